"""The default signature: colour, texture, metric size, shape and view, weighted for plain Euclidean distance.

The scale is absolute. Neighbouring views of an object lie about 0.3 apart; the same object from another height or
under another light, about 0.7; and from 1 on, two views are more likely two objects than one.
"""

from typing import NamedTuple

import numpy as np

from mgc_ros.features.appearance import appearance
from mgc_ros.features.cells import coarse
from mgc_ros.features.geometry import solid
from mgc_ros.features.outline import Parts, outline_of, silhouette
from mgc_ros.records.scene import Crop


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
_FULL, _PICTURE, _GREY, _SURFACE, _FORM = np.repeat(
    [part[2:] for part in PARTS.values()], [part.size for part in PARTS.values()], axis=0
).T
_ABSENT: Parts = {name: np.zeros(part.size) for name, part in PARTS.items()}


def default_signature(crop: Crop) -> np.ndarray:
    """The crop must be cut to its mask's box."""
    cells = coarse(crop)
    outline = outline_of(cells.mask)
    parts = _ABSENT | silhouette(outline)
    if cells.depth is None:
        weights = _GREY if _is_grey(crop.colour) else _PICTURE
    else:
        weights = _SURFACE if _is_blank(crop.colour) else _FULL
        parts |= solid(cells, outline)
    if weights is not _SURFACE:
        parts |= appearance(cells, outline)
    return (np.concatenate(list(parts.values())) * weights).astype(np.float32)


def form(signatures: np.ndarray) -> np.ndarray:
    """The size and shape in default signatures (n, D), weighted for telling kinds apart."""
    has_depth, has_texture = (signatures[:, _BLOCK_OF[block]].any(1, keepdims=True) for block in ("size", "texture"))
    has_hue = signatures[:, : PARTS["tint"].size].any(1, keepdims=True)
    weights = np.where(has_depth, np.where(has_texture, _FULL, _SURFACE), np.where(has_hue, _PICTURE, _GREY))
    wanted = _FORM * np.where(has_depth, 1, OUTLINE_ALONE)
    return (signatures * wanted / np.where(weights > 0, weights, 1))[:, _FORM > 0].astype(np.float32)


def _is_grey(colour: np.ndarray) -> bool:
    return bool((colour[..., 0] == colour[..., 1]).all() and (colour[..., 1] == colour[..., 2]).all())


def _is_blank(colour: np.ndarray) -> bool:
    """One flat grey stands for no colour at all. Pure black and white are what a real camera saturates to."""
    first = colour[0, 0, 0]
    return bool(0 < first < 255 and first == colour[-1, -1, 2] and (colour == first).all())
