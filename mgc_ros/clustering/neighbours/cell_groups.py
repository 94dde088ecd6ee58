"""The IVF index's upper level: groups of nearby cells, so that a search need not look at every cell's centre."""

import numpy as np

from mgc_ros.clustering.neighbours.ivf_kernels import Groups, two_means_split

MAX_UNGROUPED_CELLS = 2048  # about 130,000 vectors. Among fewer, groups cost more time than they save
GROUP_SIZE = 96  # cells


class CellGroups:
    """Groups split when full, as cells do. A cell never moves to another group, so a search retraces the insertion."""

    def __init__(self, dimension: int) -> None:
        self.arrays = Groups(
            np.empty((0, dimension), np.float32), np.empty((0, GROUP_SIZE), np.int32), np.empty(0, np.int32)
        )
        self._group_of: dict[int, int] = {}  # by cell

    @property
    def exist(self) -> bool:
        return bool(self._group_of)

    def add_cell(self, centres: np.ndarray, parent: int) -> None:
        """Take in the last of all the cells' `centres`, which has just split from the cell `parent`."""
        if self.exist:
            group = self._group_of[parent]
            self._fill(
                group, np.append(self.arrays.cells[group, : self.arrays.sizes[group]], len(centres) - 1), centres
            )
        elif len(centres) > MAX_UNGROUPED_CELLS:
            self._fill(self._new_group(), np.arange(len(centres)), centres)

    def in_order(self, count: int) -> np.ndarray:
        """All `count` cells, group by group."""
        if not self.exist:
            return np.arange(count)
        return self.arrays.cells[np.arange(GROUP_SIZE) < self.arrays.sizes[:, None]]

    def _fill(self, group: int, cells: np.ndarray, centres: np.ndarray) -> None:
        while len(cells) > GROUP_SIZE:
            side = two_means_split(centres[cells])
            smaller, cells = sorted((cells[side], cells[~side]), key=len)
            self._fill(self._new_group(), smaller, centres)
        self.arrays.centres[group] = centres[cells].mean(axis=0)
        self.arrays.cells[group, : len(cells)], self.arrays.sizes[group] = cells, len(cells)
        self._group_of.update(dict.fromkeys(cells.tolist(), group))

    def _new_group(self) -> int:
        self.arrays = Groups(*(np.insert(array, len(array), 0, axis=0) for array in self.arrays))
        return len(self.arrays.sizes) - 1
