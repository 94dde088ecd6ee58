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
        return Models(*(Network(*(file[f"{model}.{part}"] for part in Network._fields)) for model in Models._fields))


@fastmath_helper
def log_odds(network: Network, inputs: np.ndarray, spare: np.ndarray) -> float:
    """The network's output. Overwrites `inputs` and `spare`, which are float32 and `MAX_WIDTH` long."""
    for i in range(network.limits.shape[1]):
        inputs[i] = min(max(inputs[i], network.limits[0, i]), network.limits[1, i])
    apply_layer(network.first, inputs, spare, np.float32(0))
    apply_layer(network.second, spare, inputs, np.float32(0))
    apply_layer(network.last, inputs, spare, np.float32(-1e9))
    return float(spare[0])


@fastmath_helper
def apply_layer(weights: np.ndarray, inputs: np.ndarray, outputs: np.ndarray, least: np.float32) -> None:
    count = weights.shape[1] - 1
    for j in range(0, len(weights), 2):  # two outputs share each load of the inputs; an odd last one is done twice
        k = min(j + 1, len(weights) - 1)
        one, other, a, b = weights[j], weights[k], weights[j, count], weights[k, count]
        for i in range(count):
            a, b = a + one[i] * inputs[i], b + other[i] * inputs[i]
        outputs[j], outputs[k] = max(a, least), max(b, least)
