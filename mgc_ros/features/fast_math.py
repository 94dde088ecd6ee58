"""Stand-ins for the C library's functions, which the compiler can inline and vectorise, as it cannot those."""

import math

import numpy as np

from mgc_ros.support.jit import helper

FRACTION_BITS = 23  # of a float32
ROOT_HALF_BITS = int(np.float32(math.sqrt(0.5)).view(np.int32))
LOG_TWO = math.log(2)


@helper(fastmath=True, forceinline=True)
def log(x: float) -> float:
    """The natural logarithm of a positive number, to the precision of a float32."""
    bits = np.float32(x).view(np.int32)
    exponent = np.int32(bits - ROOT_HALF_BITS) >> FRACTION_BITS
    rest = np.int32(bits - (exponent << FRACTION_BITS)).view(np.float32)  # from √½ to √2
    ratio = (rest - np.float32(1)) / (rest + np.float32(1))
    square = ratio * ratio
    return float(np.int32(exponent) * LOG_TWO + ratio * (2 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7)))))


@helper(fastmath=True, forceinline=True)
def arcsinh(x: float) -> float:
    """A scale that is even near 0 and logarithmic far from it."""
    return math.copysign(log(abs(x) + math.sqrt(x * x + 1)), x)


@helper(fastmath=True, forceinline=True)
def turn(x: float, y: float) -> float:
    """The angle of (x, y) as a share of a full turn, from 0 to 1. Within 0.005° of `atan2`."""
    ratio = min(abs(x), abs(y)) / (max(abs(x), abs(y)) + 1e-300)
    square = ratio * ratio
    share = ratio * (0.9992150 + square * (-0.3211819 + square * (0.1462766 - square * 0.0389929))) / math.tau
    share = 0.25 - share if abs(y) > abs(x) else share
    share = 0.5 - share if x < 0 else share
    return 1 - share if y < 0 else share
