"""The height map: for each pixel, the support that it is over, and its height above that support."""

from typing import NamedTuple

import numpy as np

# The pixel types: no depth; as low as its support; above it; and out of the search (over no support, or a wall).
HOLE, TABLE_LEVEL, RAISED, IGNORED = 0, 1, 2, 3
# Until the map is finished, each wall has a type of its own: that of a support's edge or walls is WALL plus the
# support's index, and those of the room's walls follow from ROOM_WALL on. In the end they are all IGNORED.
WALL, ROOM_WALL, TYPES = 4, 16, 48


class HeightMap(NamedTuple):
    """Images of the grid's size."""

    inverse_depth: np.ndarray  # float32: smoothed inverse depth, 0 where unknown
    height: np.ndarray  # float32 metres above the pixel's support
    pixel_type: np.ndarray  # uint8: HOLE, TABLE_LEVEL, RAISED or IGNORED
    over_table: np.ndarray  # uint8: 1 where the pixel's ray meets a support within its outline
    inset: np.ndarray  # float32 metres inside the support's outline, seen from above; negative outside
    support: np.ndarray  # uint8: the index of the pixel's support
    plan: np.ndarray  # (3, rows, columns) float32 metres: along the table's first two axes, and height above the table
