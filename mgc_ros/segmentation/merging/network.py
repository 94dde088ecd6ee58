"""The two fitted models, "same object" and "is an object": small neural networks, run inside kernels.

`python -m fitting.segmentation` makes their weights. Kernels take them as arrays, so a new fit compiles nothing.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mgc_ros.segmentation.jit import fastmath_helper

WEIGHTS_FILE = Path(__file__).with_name("weights.npz")
MAX_WIDTH = 160  # the most values in any layer, the inputs included
VECTOR = 32  # a sum over a multiple of this many inputs has no slow remainder


class Network(NamedTuple):
    """A perceptron with two hidden layers, in float32. Each layer has a row for each output, with its bias last."""

    limits: np.ndarray  # (2, inputs): inputs are clipped to the range that the fit saw, so it never extrapolates far
    first: np.ndarray
    second: np.ndarray
    last: np.ndarray


class Models(NamedTuple):
    same_object: Network
    is_object: Network


@cache
def fitted_models() -> Models:
    with np.load(WEIGHTS_FILE) as file:
        networks = [Network(*(file[f"{model}.{part}"] for part in Network._fields)) for model in Models._fields]
    return Models(*(network._replace(first=padded(network.first)) for network in networks))


def padded(layer: np.ndarray) -> np.ndarray:
    """The layer with further inputs, which have no weight."""
    count = layer.shape[1] - 1
    return np.ascontiguousarray(np.insert(layer, [count] * (-count % VECTOR), 0, axis=1))


@fastmath_helper
def log_odds(network: Network, inputs: np.ndarray, spare: np.ndarray) -> float:
    """The network's output. Overwrites `inputs` and `spare`, which are float32 and `MAX_WIDTH` long."""
    for i in range(network.limits.shape[1]):
        inputs[i] = min(max(inputs[i], network.limits[0, i]), network.limits[1, i])
    for i in range(network.limits.shape[1], network.first.shape[1] - 1):
        inputs[i] = 0
    apply_layer(network.first, inputs, spare, np.float32(0))
    apply_layer(network.second, spare, inputs, np.float32(0))
    apply_layer(network.last, inputs, spare, np.float32(-1e9))
    return float(spare[0])


@fastmath_helper
def apply_layer(weights: np.ndarray, inputs: np.ndarray, outputs: np.ndarray, least: np.float32) -> None:
    count, last = weights.shape[1] - 1, len(weights) - 1
    for j in range(0, last + 1, 4):  # four outputs share each load of the inputs; the last may be done more than once
        k, m, n = min(j + 1, last), min(j + 2, last), min(j + 3, last)
        first, second, third, fourth = weights[j], weights[k], weights[m], weights[n]
        a, b, c, d = first[count], second[count], third[count], fourth[count]
        for i in range(count):
            a, b = a + first[i] * inputs[i], b + second[i] * inputs[i]
            c, d = c + third[i] * inputs[i], d + fourth[i] * inputs[i]
        outputs[j], outputs[k], outputs[m], outputs[n] = max(a, least), max(b, least), max(c, least), max(d, least)
