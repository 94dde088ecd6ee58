"""The stored views of one class, as arrays in RAM. They are never changed in place, so any thread may read them."""

import zlib
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from mgc_ros.ferns.patch import SKETCH_SIZE
from mgc_ros.identity.views import Views
from mgc_ros.memory.storage.class_model import ClassModel
from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.memory.view_spacing import DistanceScale

FLOATS = np.dtype("<f4")


def blob(vector: np.ndarray) -> bytes:
    return vector.astype(FLOATS).tobytes()


@dataclass(frozen=True, eq=False)
class ClassViews:
    ids: np.ndarray  # (views,) ascending
    tracklets: np.ndarray
    pinned: np.ndarray
    signatures: np.ndarray  # (views, size)
    sketches: np.ndarray
    embeddings: np.ndarray | None = None  # (views, size), zero where not yet computed; None if none is
    model: ClassModel | None = None
    origins: np.ndarray = field(default_factory=lambda: np.empty(0, int))  # the class before its first merge, or -1

    @classmethod
    def read(cls, file: MemoryFile, class_id: int, size: int = -1) -> "ClassViews":
        rows = file.rows(
            "SELECT id, strand, pinned, coalesce(former, -1), checksum, signature, sketch, embedding "
            "FROM views JOIN signatures ON view = id WHERE class = ? ORDER BY id",
            class_id,
        )
        ids, tracklets, pinned, origins, checksums, signatures, sketches, embeddings = (
            zip(*rows, strict=True) if rows else ((),) * 8
        )
        if tuple(map(zlib.crc32, signatures)) != checksums:
            raise file.damaged(f"a signature of class {class_id} has changed")
        blank = bytes(max(map(len, filter(None, embeddings)), default=0))
        model = file.rows("SELECT graph, ferns FROM charts WHERE class = ?", class_id)
        return cls(
            np.array(ids, int),
            np.array(tracklets, int),
            np.array(pinned, bool),
            np.frombuffer(b"".join(signatures), FLOATS).reshape(len(ids), size),
            np.frombuffer(b"".join(sketches), np.uint8).reshape(len(ids), SKETCH_SIZE),
            np.frombuffer(b"".join(e or blank for e in embeddings), FLOATS).reshape(len(ids), -1) if blank else None,
            ClassModel(*model[0]) if model else None,
            np.array(origins, int),
        )

    def __len__(self) -> int:
        return len(self.ids)

    def keeping_model_of(self, earlier: "ClassViews | None") -> "ClassViews":
        """An unchanged model need not be unpacked again."""
        return replace(self, model=earlier.model) if earlier is not None and earlier.model == self.model else self

    def plus(self, view_id: int, tracklet: int, signature: np.ndarray, sketch: np.ndarray) -> "ClassViews":
        return replace(
            self,
            ids=np.append(self.ids, view_id),
            tracklets=np.append(self.tracklets, tracklet),
            pinned=np.append(self.pinned, False),
            origins=np.append(self.origins, -1),
            signatures=np.concatenate([self.signatures, signature[None]]),
            sketches=np.concatenate([self.sketches, sketch[None]]),
            embeddings=None if self.embeddings is None else np.pad(self.embeddings, ((0, 1), (0, 0))),
        )

    @cached_property
    def embedded(self) -> np.ndarray:
        """Which views have their embedding."""
        return np.zeros(len(self), bool) if self.embeddings is None else np.count_nonzero(self.embeddings, axis=1) > 0

    @cached_property
    def decided(self) -> bool:
        return bool(self.pinned.any())

    def without_tracklet(self, tracklet: int) -> Views:
        """The signatures of all other tracklets."""
        return Views(self.signatures[self.tracklets != tracklet]) if tracklet in self._tracklet_ids else self._views

    @cached_property
    def _views(self) -> Views:
        return Views(self.signatures)

    @cached_property
    def _tracklet_ids(self) -> set[int]:
        return set(self.tracklets.tolist())

    def points(self, scale: DistanceScale) -> np.ndarray:
        return scale.with_sketch(self.signatures, self.sketches)
