"""The default signature: colour, texture, metric size, shape and view, weighted for plain Euclidean distance.

The scale is absolute. Neighbouring views of an object lie about 0.3 apart; the same object from another height or
under another light, about 0.7; and from 1 on, two views are more likely two objects than one.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.features.default.appearance import add_appearance
from mgc_ros.features.default.cells import LabelledImages, cells_of, extent_of
from mgc_ros.features.default.geometry import add_geometry
from mgc_ros.features.default.outline import add_silhouette, outline_of
from mgc_ros.records.frame import Camera
from mgc_ros.records.scene import Box
from mgc_ros.support.jit import helper, kernel, read_only


class WeightedFeature(NamedTuple):
    """One feature of the signature: its block, its length, and its weight for each sort of input.

    Where depth or colour is missing, the remaining features weigh more.
    """

    block: str
    size: int
    full: float  # with colour and depth
    no_depth: float  # with no depth
    grey: float  # with no depth, in shades of grey
    no_colour: float  # with no colour
    kind: float  # in the comparison of kinds


# The weights were chosen on real recordings, so that another view of an object is nearer than any other object.
FEATURES = {
    "tint": WeightedFeature("colour", 2, 1.35, 1.4, 0, 0, 0),
    "hues": WeightedFeature("colour", 16, 2.35, 2.35, 0, 0, 0),
    "vivid": WeightedFeature("colour", 24, 1.05, 1.05, 0, 0, 0),
    "accents": WeightedFeature("colour", 8, 3.4, 4.3, 0, 0, 0),
    "saturation": WeightedFeature("colour", 6, 0.75, 1.5, 0, 0, 0),
    "lightness": WeightedFeature("colour", 1, 3.0, 3.6, 4.0, 0, 0),
    "bands": WeightedFeature("colour", 15, 3.0, 7.0, 28.0, 0, 0),
    "pattern": WeightedFeature("texture", 12, 2.05, 1.4, 5.0, 0, 0),
    "contrast": WeightedFeature("texture", 1, 3.3, 3.9, 6.0, 0, 0),
    "grain": WeightedFeature("texture", 1, 0.7, 1.55, 3.5, 0, 0),
    "length": WeightedFeature("size", 14, 1.3, 0, 0, 2.4, 0.7),
    "breadth": WeightedFeature("size", 14, 0.4, 0, 0, 1.2, 0.8),
    "width": WeightedFeature("size", 14, 0.65, 0, 0, 1.8, 0.4),
    "area": WeightedFeature("size", 14, 1.2, 0, 0, 3.4, 0.3),
    "curvature": WeightedFeature("shape", 13, 1.0, 0, 0, 2.0, 1.4),
    "elongation": WeightedFeature("shape", 1, 0.3, 1.3, 2.8, 0.6, 0.5),
    "fill": WeightedFeature("shape", 1, 1.9, 2.1, 4.0, 3.2, 1.1),
    "profile": WeightedFeature("shape", 15, 0.5, 1.45, 5.0, 2.0, 2.1),
    "layout": WeightedFeature("view", 9, 1.0, 1.2, 2.0, 0, 0),
    "lean": WeightedFeature("view", 3, 0.25, 0.35, 0.8, 0.8, 0),
    "facing": WeightedFeature("view", 2, 0.3, 0, 0, 0.8, 0),
}
SAME_OBJECT_DISTANCE = 1.0  # beyond this, two signatures are more likely two objects than one
NO_DEPTH_KIND_WEIGHT = 2.4  # with no depth, the outline has to tell kinds apart by itself
SIZES = {
    block: sum(feature.size for feature in FEATURES.values() if feature.block == block)
    for block in dict.fromkeys(feature.block for feature in FEATURES.values())
}
_BLOCK_OF = {block: np.repeat(list(SIZES), list(SIZES.values())) == block for block in SIZES}
_WEIGHTS = np.repeat(
    [feature[2:] for feature in FEATURES.values()], [feature.size for feature in FEATURES.values()], axis=0
).T
FULL, NO_DEPTH, GREY, NO_COLOUR, KIND = range(5)  # the rows of _WEIGHTS
EMPTY_MASK = -1
_RECORD = np.dtype([(name, float, (feature.size,)) for name, feature in FEATURES.items()])


def default_signatures(
    colour: np.ndarray, depth: np.ndarray, labels: np.ndarray, camera: Camera, objects: Sequence[tuple[int, Box]]
) -> np.ndarray:
    """A row for each object, given as its label and a box around that label's pixels."""
    if not colour.shape[:2] == depth.shape == labels.shape:
        raise InputError("colour, depth and labels must be of the same size")
    channels = read_only(colour, np.uint8).reshape(len(colour), -1)
    images = LabelledImages(channels, read_only(depth, np.float32), read_only(labels, np.uint16), camera.intrinsics)
    rows = np.array([(label, *box) for label, box in objects], np.int64).reshape(-1, 5)
    records = np.zeros(len(rows), _RECORD)
    weight_rows = _describe(images, rows, records)
    if (weight_rows == EMPTY_MASK).any():
        raise InputError("an object's mask is empty")
    return (records.view(float).reshape(-1, _WEIGHTS.shape[1]) * _WEIGHTS[weight_rows]).astype(np.float32)


def size_and_shape(signatures: np.ndarray) -> np.ndarray:
    """The size and shape in default signatures (n, D), weighted for telling kinds apart."""
    has_depth, has_texture = (signatures[:, _BLOCK_OF[block]].any(1, keepdims=True) for block in ("size", "texture"))
    has_hue = signatures[:, : FEATURES["tint"].size].any(1, keepdims=True)
    weights = _WEIGHTS[
        np.where(has_depth, np.where(has_texture, FULL, NO_COLOUR), np.where(has_hue, NO_DEPTH, GREY))[:, 0]
    ]
    wanted = _WEIGHTS[KIND] * np.where(has_depth, 1, NO_DEPTH_KIND_WEIGHT)
    return (signatures * wanted / np.where(weights > 0, weights, 1))[:, _WEIGHTS[KIND] > 0].astype(np.float32)


@kernel()
def _describe(images: LabelledImages, objects: np.ndarray, records: np.ndarray) -> np.ndarray:
    """Fill in each object's record of features, and give its row of the weights.

    One call handles the whole frame, since each return to Python competes with other threads for the interpreter.
    """
    weight_rows = np.empty(len(objects), np.int64)
    for i in range(len(objects)):
        box, area = extent_of(
            images.labels, objects[i, 0], (objects[i, 1], objects[i, 2], objects[i, 3], objects[i, 4])
        )
        if not area:
            weight_rows[i] = EMPTY_MASK
            continue
        cells = cells_of(images, objects[i, 0], box, area)
        outline = outline_of(cells)
        add_silhouette(records[i], outline)
        grey, blank = _lack_of_colour(images.colour, box)
        if cells.measured:
            weight_rows[i] = NO_COLOUR if blank else FULL
            add_geometry(records[i], cells, outline)
        else:
            weight_rows[i] = GREY if grey else NO_DEPTH
        if weight_rows[i] != NO_COLOUR:
            add_appearance(records[i], cells, outline)
    return weight_rows


@helper()
def _lack_of_colour(colour: np.ndarray, box: Box) -> tuple[bool, bool]:
    """Whether the box is all grey; and whether it is one flat grey, which stands for no colour at all.

    Pure black and pure white do not count as flat grey, because a real camera saturates to them.
    """
    left, top, width, height = box
    first = colour[top, 3 * left]
    blank = 0 < first < 255
    for v in range(top, top + height):
        for u in range(3 * left, 3 * (left + width), 3):
            if not colour[v, u] == colour[v, u + 1] == colour[v, u + 2]:
                return False, False
            blank &= colour[v, u] == first
    return True, blank
