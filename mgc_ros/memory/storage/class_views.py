"""The stored views of one class, held in RAM. A manifold is never changed, so any thread may read it."""

import zlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mgc_ros.features.embedding import joined
from mgc_ros.ferns.patch import SKETCH_SIZE
from mgc_ros.memory.storage.class_model import Chart
from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.memory.thresholds import Scale

FLOATS = np.dtype("<f4")


def blob(vector: np.ndarray) -> bytes:
    return vector.astype(FLOATS).tobytes()


@dataclass(frozen=True, eq=False)
class Manifold:
    ids: np.ndarray  # (views,) ascending
    strands: np.ndarray
    pinned: np.ndarray
    signatures: np.ndarray  # (views, size)
    sketches: np.ndarray
    embeddings: np.ndarray | None = None  # (views, size), zero where one is yet to come; None if all are
    chart: Chart | None = None

    @classmethod
    def read(cls, file: MemoryFile, class_id: int, size: int = -1) -> "Manifold":
        rows = file.rows(
            "SELECT id, strand, pinned, checksum, signature, sketch, embedding FROM views JOIN signatures ON view = id "
            "WHERE class = ? ORDER BY id",
            class_id,
        )
        ids, strands, pinned, checksums, signatures, sketches, embeddings = (
            zip(*rows, strict=True) if rows else ((),) * 7
        )
        if tuple(map(zlib.crc32, signatures)) != checksums:
            raise file.damaged(f"a signature of class {class_id} has changed")
        blank = bytes(max(map(len, filter(None, embeddings)), default=0))
        chart = file.rows("SELECT graph, ferns FROM charts WHERE class = ?", class_id)
        return cls(
            np.array(ids, int),
            np.array(strands, int),
            np.array(pinned, bool),
            np.frombuffer(b"".join(signatures), FLOATS).reshape(len(ids), size),
            np.frombuffer(b"".join(sketches), np.uint8).reshape(len(ids), SKETCH_SIZE),
            np.frombuffer(b"".join(e or blank for e in embeddings), FLOATS).reshape(len(ids), -1) if blank else None,
            Chart(*chart[0]) if chart else None,
        )

    def __len__(self) -> int:
        return len(self.ids)

    def keeping_chart_of(self, earlier: "Manifold | None") -> "Manifold":
        """An unchanged chart need not be unpacked again."""
        return replace(self, chart=earlier.chart) if earlier is not None and earlier.chart == self.chart else self

    def plus(self, view_id: int, strand: int, signature: np.ndarray, sketch: np.ndarray) -> "Manifold":
        return replace(
            self,
            ids=np.append(self.ids, view_id),
            strands=np.append(self.strands, strand),
            pinned=np.append(self.pinned, False),
            signatures=np.concatenate([self.signatures, signature[None]]),
            sketches=np.concatenate([self.sketches, sketch[None]]),
            embeddings=None if self.embeddings is None else np.pad(self.embeddings, ((0, 1), (0, 0))),
        )

    @cached_property
    def embedded(self) -> np.ndarray:
        """Which views have their embedding."""
        return np.zeros(len(self), bool) if self.embeddings is None else np.count_nonzero(self.embeddings, axis=1) > 0

    def points(self, scale: Scale) -> np.ndarray:
        return scale.sided(self.signatures, self.sketches)

    def vectors(self, embedded: bool) -> np.ndarray:
        """Signatures, or signatures joined with embeddings. A view that awaits its own borrows its neighbour's."""
        if not embedded or self.embeddings is None:
            return self.signatures
        have = np.flatnonzero(self.embedded)
        lenders = np.arange(len(self))
        for row in np.flatnonzero(~self.embedded):
            lenders[row] = have[np.linalg.norm(self.signatures[have] - self.signatures[row], axis=1).argmin()]
        return joined(self.signatures, self.embeddings[lenders])
