"""An inverted-file (IVF) index: approximate nearest neighbours among vectors that can be added and removed."""

import numpy as np

from mgc_ros.clustering.neighbours import ivf_kernels
from mgc_ros.clustering.neighbours.cell_groups import CellGroups
from mgc_ros.clustering.neighbours.ivf_kernels import CELL_SIZE

PROJECTION_AXES = 64  # principal axes that the shortlist is made on
BASIS_SAMPLE_VECTORS = 1024  # vectors that the axes are taken from
MAX_EXACT_VECTORS = 256  # up to here every vector is measured in full
REBUILD_GROWTH = 4  # the axes are renewed each time the index has grown this many times over
PROBED_CELLS = 12  # cells that a query looks into
PROBED_GROUPS, INSERTION_GROUPS = 12, 4  # groups whose cells a query, and a new vector, are compared with
FIRST_CELLS = 2  # a query visits its nearest cells first, so that few far candidates get on its shortlist
SPARE_CANDIDATES = 24  # added to each shortlist
QUERY_BATCH = 2048  # bounds the working memory


def principal_axes(vectors: np.ndarray, count: int) -> np.ndarray:
    """Orthonormal columns that span about the `count` main directions of the rows, by subspace iteration."""
    sample = vectors[:: -(-len(vectors) // BASIS_SAMPLE_VECTORS)]
    sample = sample - sample.mean(axis=0)
    sample /= np.abs(sample).max() or 1
    axes = np.random.default_rng(0).standard_normal((vectors.shape[1], count), dtype=np.float32)
    for _ in range(2):
        axes = np.linalg.qr(sample.T @ (sample @ axes))[0]
    return axes


class NeighbourIndex:
    """Finds neighbours by `euclidean` or `l1` distance: exactly among few vectors, and nearly so among many.

    A query is projected on the principal axes, shortlisted in the nearest cells, and then measured in full.
    Rows are numbered in the order of adding, and a number is never used again. It is not thread-safe.
    Up to `capacity` rows, adding one never copies the others.
    """

    def __init__(self, dimension: int, metric: str = "euclidean", capacity: int = 0) -> None:
        self._l1 = {"euclidean": False, "l1": True}[metric]
        self._vectors = np.empty((capacity, dimension), np.float32)
        self._added = 0
        self._built_at = 0
        self._origin = np.zeros(dimension, np.float32)
        self._axes = np.eye(dimension, min(dimension, PROJECTION_AXES), dtype=np.float32)
        self._clear()

    def __len__(self) -> int:
        return int(self._sizes.sum())

    @property
    def vectors(self) -> np.ndarray:
        """Every row ever added, removed ones included."""
        return self._vectors[: self._added]

    def add(self, vectors: np.ndarray, *, copy: bool = True) -> np.ndarray:
        """Store (count, dimension) vectors and give their rows. With `copy=False` the first array may be kept as is."""
        rows = np.arange(self._added, self._added + len(vectors), dtype=np.int32)
        if not self._added and not copy:
            self._vectors = np.require(vectors, np.float32, ["C", "W"])
        else:
            self._vectors = with_room(self._vectors, self._added + len(rows))
            self._vectors[self._added : self._added + len(rows)] = vectors
        self._added += len(rows)
        inserted = rows
        if self._added >= max(MAX_EXACT_VECTORS, REBUILD_GROWTH * self._built_at):
            inserted = np.concatenate([self._members[self._in_use()], rows])
            self._renew_axes()
        self._insert(inserted)
        if self._built_at == self._added and self._groups.exist:
            self._settle()
        return rows

    def remove(self, rows: np.ndarray) -> None:
        """Leave these rows out of later searches."""
        gone = np.isin(self._members, rows) & self._in_use()
        for cell in np.flatnonzero(gone.any(axis=1)).tolist():
            kept = np.flatnonzero(~gone[cell, : self._sizes[cell]])
            self._fill(cell, self._projections[cell, kept], self._members[cell, kept])

    def search(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Rows and distances of each query's `k` nearest, nearest first, padded with -1 and infinity."""
        queries = np.require(queries, np.float32, ["C", "W"])
        rows, distances = np.full((len(queries), k), -1, np.int32), np.full((len(queries), k), np.inf, np.float32)
        for start in range(0, len(queries) if k else 0, QUERY_BATCH):
            part = slice(start, start + QUERY_BATCH)
            rows[part], distances[part] = self._search(queries[part], k)
        return rows, distances

    def neighbours(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        """`search` for every stored row, itself left out."""
        rows, distances = np.full((self._added, k), -1, np.int32), np.full((self._added, k), np.inf, np.float32)
        by_cell, homes = self._by_cell()
        for start in range(0, len(by_cell), QUERY_BATCH):
            own, cells = by_cell[start : start + QUERY_BATCH], homes[start : start + QUERY_BATCH]
            rows[own], distances[own] = without_self(*self._search(self._vectors[own], k + 1, cells), own)
        if self._built_at:
            ivf_kernels.symmetrise(rows, distances)
        return rows, distances

    def _search(self, queries: np.ndarray, k: int, homes: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        length, probes = k, self._cells
        if self._l1 or len(self._axes) > PROJECTION_AXES:
            length = (4 if self._l1 else 1) * (k + k // 2 + SPARE_CANDIDATES) if self._built_at else MAX_EXACT_VECTORS
        if self._built_at:
            probes = min(probes, PROBED_CELLS + 4 * length // CELL_SIZE)
        listed, bounds = np.full((len(queries), length), -1, np.int32), np.full((len(queries), length), np.inf, "f4")
        projected = self._project(queries)
        visits = self._visits(projected, probes, homes)
        ivf_kernels.shortlist(projected, *visits, self._projections, self._members, self._sizes, bounds, listed)
        rows, distances = np.full((len(queries), k), -1, np.int32), np.full((len(queries), k), np.inf, np.float32)
        ivf_kernels.rerank(queries, self._vectors, listed, bounds, self._l1, distances, rows)
        return rows, distances

    def _visits(self, queries: np.ndarray, probes: int, homes: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """The cells to search for each projected query, and in which order. `homes` are the cells that hold them."""
        cells = self._nearest_cells(queries, max(PROBED_GROUPS, probes // 2), probes)
        if not self._groups.exist:
            return cells, np.arange(cells.size)
        if homes is not None:
            missed = (cells != homes[:, None]).all(axis=1)
            cells[missed, -1] = homes[missed]
        # So large an index is beyond the processor's cache, so all queries visit a cell while it is loaded.
        turns = (cells + 1).astype(np.uint16)  # sorts fastest; cells that share a turn only cost time
        turns[:, :FIRST_CELLS] = 0
        return cells, np.argsort(turns, axis=None, kind="stable")

    def _nearest_cells(self, queries: np.ndarray, groups: int, count: int) -> np.ndarray:
        return ivf_kernels.nearest_cells(queries, self._centres[: self._cells], self._groups.arrays, groups, count)

    def _project(self, vectors: np.ndarray) -> np.ndarray:
        return (vectors - self._origin) @ self._axes

    def _in_use(self) -> np.ndarray:
        return np.arange(CELL_SIZE) < self._sizes[:, None]

    def _by_cell(self) -> tuple[np.ndarray, np.ndarray]:
        """All rows and their cells, in an order in which successive searches touch the same memory."""
        cells = self._groups.in_order(self._cells)
        return self._members[cells][self._in_use()[cells]], cells.repeat(self._sizes[cells])

    def _clear(self) -> None:
        self._cells, self._groups = 1, CellGroups(self._axes.shape[1])
        self._centres = np.zeros((1, self._axes.shape[1]), np.float32)
        self._projections = np.zeros((1, CELL_SIZE, self._axes.shape[1]), np.float32)
        self._members = np.zeros((1, CELL_SIZE), np.int32)
        self._sizes = np.zeros(1, np.int32)

    def _renew_axes(self) -> None:
        if len(self._axes) > PROJECTION_AXES:
            self._origin, self._axes = self.vectors.mean(axis=0), principal_axes(self.vectors, PROJECTION_AXES)
        self._built_at = self._added
        self._clear()

    def _insert(self, rows: np.ndarray) -> None:
        if len(rows) > CELL_SIZE:  # sorted input would split the first cells along unrepresentative directions
            rows = np.random.default_rng(0).permutation(rows)
        for start in range(0, len(rows), QUERY_BATCH):
            waiting = rows[start : start + QUERY_BATCH]
            new = self._project(self._vectors[waiting])
            while len(waiting):
                route = self._centres[: self._cells], self._groups.arrays, INSERTION_GROUPS
                done, full = ivf_kernels.insert(new, waiting, *route, self._projections, self._members, self._sizes)
                new, waiting = new[done:], waiting[done:]
                if full >= 0:
                    self._split(full)

    def _settle(self) -> None:
        """Insert again the vectors that the groups no longer lead to, since cells and groups have split and moved."""
        (rows, homes), nearest = self._by_cell(), []
        for start in range(0, len(rows), QUERY_BATCH):
            projections = self._project(self._vectors[rows[start : start + QUERY_BATCH]])
            nearest.append(self._nearest_cells(projections, INSERTION_GROUPS, 1)[:, 0])
        strayed = rows[np.concatenate(nearest) != homes]
        self.remove(strayed)
        self._insert(strayed)

    def _split(self, cell: int) -> None:
        self._cells += 1
        if self._cells > len(self._sizes):
            room = max(self._cells, self._built_at * 3 // (2 * CELL_SIZE))  # cells end up about two thirds full
            self._centres, self._projections, self._members, self._sizes = (
                with_room(array, room) for array in (self._centres, self._projections, self._members, self._sizes)
            )
        projections, members = self._projections[cell].copy(), self._members[cell].copy()
        side = ivf_kernels.two_means_split(projections)
        self._fill(cell, projections[side], members[side])
        self._fill(self._cells - 1, projections[~side], members[~side])
        self._groups.add_cell(self._centres[: self._cells], cell)

    def _fill(self, cell: int, projections: np.ndarray, members: np.ndarray) -> None:
        self._sizes[cell] = len(members)
        self._projections[cell, : len(members)], self._members[cell, : len(members)] = projections, members
        if len(members):
            self._centres[cell] = projections.mean(axis=0)


def with_room(array: np.ndarray, rows: int) -> np.ndarray:
    """The array, or a copy padded with zeros, of at least `rows` rows. Spare rows take no memory until written."""
    if rows <= len(array):
        return array
    larger = np.zeros((rows + rows // 2, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


def without_self(rows: np.ndarray, distances: np.ndarray, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Drop each query's own row from its neighbours, or the last one where duplicates have crowded it out."""
    dropped = rows == own[:, None]
    dropped[~dropped.any(axis=1), -1] = True
    shape = len(rows), rows.shape[1] - 1
    return rows[~dropped].reshape(shape), distances[~dropped].reshape(shape)
