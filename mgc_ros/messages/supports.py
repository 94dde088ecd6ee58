"""Converts a scene's supports to and from the forms in which they are published."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mgc_ros.records.scene import Support

FIXED_NUMBERS = 8  # of a packed support: its plane, parent, rim, label and number of corners
PLANE = ["a", "b", "c", "d"]  # in the header's frame: ax + by + cz + d is the height above the support


def pack_supports(supports: Sequence[Support]) -> np.ndarray:
    """The supports as one vector, unrounded and in the optical frame. It begins with their number."""
    parts: list[Any] = [(len(supports), 0.0)]  # a field of one number would be read as a scalar
    for one in supports:
        parts += one.plane, (one.parent, one.rim, one.label, len(one.outline)), one.outline.ravel()
    return np.concatenate(parts)


def unpack_supports(packed: np.ndarray) -> tuple[Support, ...]:
    supports, rest = [], packed[2:].copy()
    for _ in range(int(packed[0])):
        parent, rim, label, corners = rest[4:FIXED_NUMBERS].tolist()
        end = FIXED_NUMBERS + 3 * int(corners)
        supports.append(Support(rest[:4], rest[FIXED_NUMBERS:end].reshape(-1, 3), int(parent), rim, int(label)))
        rest = rest[end:]
    return tuple(supports)


def support_rows(supports: Sequence[Support], pose: np.ndarray) -> np.ndarray:
    """The rows of the `supports` topic. `pose` (4×4) maps the optical frame into the frame in which they are published.

    `outline` holds x, y and z of each corner in turn, and is padded with zeros after the first `corners` of them.
    """
    width = 3 * max([1, *(len(one.outline) for one in supports)])
    floats, integers = [*"xyz", *PLANE, "rim"], ["support", "parent", "label", "corners"]
    row_type = [*((name, "<f4") for name in floats), *((name, "<i4") for name in integers), ("outline", "<f4", width)]
    rows = np.zeros(len(supports), row_type)
    for index, one in enumerate(supports):
        corners, normal = one.outline @ pose[:3, :3].T + pose[:3, 3], pose[:3, :3] @ one.plane[:3]
        middle = corners.mean(axis=0) if len(corners) else pose[:3, 3] - one.plane[3] * normal
        numbers = *middle, *normal, one.plane[3] - normal @ pose[:3, 3], one.rim
        rows[index] = (
            *numbers,
            index,
            one.parent,
            one.label,
            len(corners),
            np.pad(corners.ravel(), (0, width - corners.size)),
        )
    return rows


def outline_of(row: np.void) -> np.ndarray:
    """The corners (n, 3) in a row of `support_rows`."""
    return row["outline"].reshape(-1, 3)[: row["corners"]]
