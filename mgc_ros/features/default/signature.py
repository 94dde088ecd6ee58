"""The default signature: colour, texture, metric size, shape and view, weighted for plain Euclidean distance.

The scale is absolute. Neighbouring views of an object lie about 0.3 apart; the same object from another height or
under another light, about 0.7; and from 1 on, two views are more likely two objects than one.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.features.default.appearance import add_appearance
from mgc_ros.features.default.cells import Images, cells_of, extent_of
from mgc_ros.features.default.geometry import add_solid
from mgc_ros.features.default.outline import add_silhouette, outline_of
from mgc_ros.records.frame import Camera
from mgc_ros.records.scene import Box
from mgc_ros.support.jit import frozen, helper, kernel


class Part(NamedTuple):
    """A run of numbers in the signature, and its weights. Where a sense is missing, the others make up for it."""

    block: str
    size: int
    full: float  # with colour and depth
    picture: float  # with no depth
    grey: float  # with no depth, in shades of grey
    surface: float  # with no colour
    form: float  # in the comparison of kinds


# The weights set the same object, seen from elsewhere, nearer than the nearest other object on real recordings.
PARTS = {
    "tint": Part("colour", 2, 1.35, 1.4, 0, 0, 0),
    "hues": Part("colour", 16, 2.35, 2.35, 0, 0, 0),
    "vivid": Part("colour", 24, 1.05, 1.05, 0, 0, 0),
    "accents": Part("colour", 8, 3.4, 4.3, 0, 0, 0),
    "saturation": Part("colour", 6, 0.75, 1.5, 0, 0, 0),
    "lightness": Part("colour", 1, 3.0, 3.6, 4.0, 0, 0),
    "bands": Part("colour", 15, 3.0, 7.0, 28.0, 0, 0),
    "pattern": Part("texture", 12, 2.05, 1.4, 5.0, 0, 0),
    "contrast": Part("texture", 1, 3.3, 3.9, 6.0, 0, 0),
    "grain": Part("texture", 1, 0.7, 1.55, 3.5, 0, 0),
    "length": Part("size", 14, 1.3, 0, 0, 2.4, 0.7),
    "breadth": Part("size", 14, 0.4, 0, 0, 1.2, 0.8),
    "width": Part("size", 14, 0.65, 0, 0, 1.8, 0.4),
    "area": Part("size", 14, 1.2, 0, 0, 3.4, 0.3),
    "curvature": Part("shape", 13, 1.0, 0, 0, 2.0, 1.4),
    "elongation": Part("shape", 1, 0.3, 1.3, 2.8, 0.6, 0.5),
    "fill": Part("shape", 1, 1.9, 2.1, 4.0, 3.2, 1.1),
    "profile": Part("shape", 15, 0.5, 1.45, 5.0, 2.0, 2.1),
    "layout": Part("view", 9, 1.0, 1.2, 2.0, 0, 0),
    "lean": Part("view", 3, 0.25, 0.35, 0.8, 0.8, 0),
    "facing": Part("view", 2, 0.3, 0, 0, 0.8, 0),
}
REACH = 1.0
OUTLINE_ALONE = 2.4  # with no depth, the outline has to tell kinds apart by itself
SIZES = {
    block: sum(part.size for part in PARTS.values() if part.block == block)
    for block in dict.fromkeys(part.block for part in PARTS.values())
}
_BLOCK_OF = {block: np.repeat(list(SIZES), list(SIZES.values())) == block for block in SIZES}
_WEIGHTS = np.repeat([part[2:] for part in PARTS.values()], [part.size for part in PARTS.values()], axis=0).T
FULL, PICTURE, GREY, SURFACE, FORM = range(5)  # its rows
UNSEEN = -1
_RECORD = np.dtype([(name, float, (part.size,)) for name, part in PARTS.items()])


def default_signatures(
    colour: np.ndarray, depth: np.ndarray, labels: np.ndarray, camera: Camera, objects: Sequence[tuple[int, Box]]
) -> np.ndarray:
    """A row for each object, given as its label and a box around that label's pixels."""
    if not colour.shape[:2] == depth.shape == labels.shape:
        raise InputError("colour, depth and labels must be of the same size")
    images = Images(frozen(colour, np.uint8), frozen(depth, np.float32), frozen(labels, np.uint16), camera.intrinsics)
    rows = np.array([(label, *box) for label, box in objects], np.int64).reshape(-1, 5)
    parts = np.zeros(len(rows), _RECORD)
    senses = _describe(images, rows, parts)
    if (senses == UNSEEN).any():
        raise InputError("an object's mask is empty")
    return (parts.view(float).reshape(-1, _WEIGHTS.shape[1]) * _WEIGHTS[senses]).astype(np.float32)


def form(signatures: np.ndarray) -> np.ndarray:
    """The size and shape in default signatures (n, D), weighted for telling kinds apart."""
    has_depth, has_texture = (signatures[:, _BLOCK_OF[block]].any(1, keepdims=True) for block in ("size", "texture"))
    has_hue = signatures[:, : PARTS["tint"].size].any(1, keepdims=True)
    weights = _WEIGHTS[
        np.where(has_depth, np.where(has_texture, FULL, SURFACE), np.where(has_hue, PICTURE, GREY))[:, 0]
    ]
    wanted = _WEIGHTS[FORM] * np.where(has_depth, 1, OUTLINE_ALONE)
    return (signatures * wanted / np.where(weights > 0, weights, 1))[:, _WEIGHTS[FORM] > 0].astype(np.float32)


@kernel()
def _describe(images: Images, objects: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """Fill in each object's parts, and give its row of the weights. One call a frame leaves other threads in peace."""
    senses = np.empty(len(objects), np.int64)
    for i in range(len(objects)):
        box, area = extent_of(
            images.labels, objects[i, 0], (objects[i, 1], objects[i, 2], objects[i, 3], objects[i, 4])
        )
        if not area:
            senses[i] = UNSEEN
            continue
        cells = cells_of(images, objects[i, 0], box, area)
        outline = outline_of(cells)
        add_silhouette(parts[i], outline)
        grey, blank = _lack_of_colour(images.colour, box)
        if cells.measured:
            senses[i] = SURFACE if blank else FULL
            add_solid(parts[i], cells, outline)
        else:
            senses[i] = GREY if grey else PICTURE
        if senses[i] != SURFACE:
            add_appearance(parts[i], cells, outline)
    return senses


@helper()
def _lack_of_colour(colour: np.ndarray, box: Box) -> tuple[bool, bool]:
    """Whether the box is all grey; and whether it is one flat grey, which stands for no colour at all.

    Pure black and white are not that: a real camera saturates to them.
    """
    left, top, width, height = box
    first = colour[top, left, 0]
    blank = 0 < first < 255
    for v in range(top, top + height):
        for u in range(left, left + width):
            if not colour[v, u, 0] == colour[v, u, 1] == colour[v, u, 2]:
                return False, False
            blank &= colour[v, u, 0] == first
    return True, blank
