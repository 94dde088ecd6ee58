"""Per-object results as structured arrays, with a row for each object. Each stage adds columns to the last one's."""

import zlib
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from mgc_ros.records.scene import Segment
from mgc_ros.records.tracks import UNKNOWN, Label, Observation, Track
from mgc_ros.support.geometry import pose_matrix, quaternions_of, rigid

POSITION = ["x", "y", "z"]  # the 3-D box's centre in the header's frame, metres
ORIENTATION = ["qx", "qy", "qz", "qw"]
SIZE = ["size_x", "size_y", "size_z"]  # along the box's own axes, z being its support's normal
BOX = ["box_x", "box_y", "box_width", "box_height"]  # pixels
GEOMETRY_COLUMNS = [
    *((name, "<f4") for name in POSITION + ORIENTATION + SIZE),
    *((name, "<i4") for name in [*BOX, "label", "partial", "support"]),
]
# `optical` is the centre, size and rotation in the optical frame, unrounded, so that nodes and offline runs agree.
SEGMENT_ROW = np.dtype([*GEOMETRY_COLUMNS, ("optical", "<f8", 15)])
SEGMENT_BLOCKS = np.dtype([("floats", "<f4", 10), ("integers", "<i4", 7), ("optical", "<f8", 15)])  # the same bytes
LABEL_COLUMNS = [("track", "<i4"), ("class", "<i4"), ("view", "<i4"), ("kind", "<i4"), ("score", "<f4")]
OBJECT_ROW = np.dtype([*GEOMETRY_COLUMNS, *LABEL_COLUMNS, ("instance", "<i4")])
TARGET_ROW = np.dtype(
    [*((name, "<f4") for name in [*POSITION, "confidence"]), *((name, "<i4") for name in [*BOX, "track"])]
)
PATCH_SHAPE = (32, 32, 3)


def segment_rows(segments: Sequence[Segment], pose: np.ndarray) -> np.ndarray:
    """`pose` (4×4) maps the optical frame into the frame in which the rows are published."""
    if not segments:
        return np.empty(0, SEGMENT_ROW)
    parts = [part for one in segments for part in (one.centre, one.size, one.rotation.ravel())]
    rows = np.empty(len(segments), SEGMENT_BLOCKS)
    rows["optical"] = optical = np.concatenate(parts).reshape(-1, 15)
    floats = rows["floats"]
    floats[:, :3] = optical[:, :3] @ pose[:3, :3].T + pose[:3, 3]
    floats[:, 3:7] = quaternions_of(pose[:3, :3] @ optical[:, 6:].reshape(-1, 3, 3))
    floats[:, 7:] = optical[:, 3:6]
    rows["integers"] = [(*one.box, one.label, one.partial, one.support) for one in segments]
    return rows.view(SEGMENT_ROW)


def segments_of(rows: np.ndarray) -> list[Segment]:
    return [
        Segment(label, box, optical[:3], optical[3:6], optical[6:].reshape(3, 3).copy(), bool(partial), support)
        for (label, partial, support), box, optical in zip(
            rows[["label", "partial", "support"]].tolist(), rows[BOX].tolist(), rows["optical"].copy(), strict=True
        )
    ]


def camera_pose_of(row: Any) -> np.ndarray:
    """The pose that `segment_rows` was given, worked out from one of its rows."""
    optical = rigid(row["optical"][6:].reshape(3, 3), row["optical"][:3])
    return pose_matrix(row[POSITION + ORIENTATION].tolist()) @ np.linalg.inv(optical)


def extended(rows: np.ndarray, **columns: np.ndarray) -> np.ndarray:
    """`rows` with more columns. Each is an array with one entry, scalar or vector, for each row."""
    added = tuple((name, values.dtype.str, values.shape[1:]) for name, values in columns.items())
    wider = np.empty(len(rows), _wider_type(rows.dtype, added))
    wider[list(rows.dtype.names or ())] = rows
    for name, values in columns.items():
        wider[name] = values
    return wider


def tagged(rows: np.ndarray, **tags: int) -> np.ndarray:
    """`rows` with added constant columns, since a PointCloud2 has no other place for metadata."""
    return extended(rows, **{name: np.full(len(rows), tag, np.uint32) for name, tag in tags.items()})


def fingerprint(identity: str) -> int:
    """A checksum of a describer's identity, for the column `signature_type`."""
    return zlib.crc32(identity.encode())


def signature_rows(observations: Sequence[Observation], pose: np.ndarray) -> np.ndarray:
    rows = segment_rows([one.segment for one in observations], pose)
    return extended(rows, signature=_vectors([one.signature for one in observations], np.float32))


def observations_of(rows: np.ndarray, segments: Sequence[Segment]) -> tuple[Observation, ...]:
    """`segments` are those of the same rows."""
    return tuple(map(Observation, segments, rows["signature"].copy()))


def track_rows(tracks: Sequence[Track], pose: np.ndarray) -> np.ndarray:
    return extended(
        segment_rows([track.segment for track in tracks], pose),
        signature=_vectors([track.signature for track in tracks], np.float32),
        track=np.array([track.id for track in tracks], np.int32),
        confidence=np.array([track.confidence for track in tracks], np.float32),
        patch=_vectors([track.patch.ravel() for track in tracks], np.uint8),
    )


def tracks_of(rows: np.ndarray) -> tuple[Track, ...]:
    patches = rows["patch"].copy().reshape(len(rows), *PATCH_SHAPE)
    columns = rows["track"].tolist(), segments_of(rows), rows["signature"].copy(), patches, rows["confidence"].tolist()
    return tuple(map(Track, *columns))


def object_rows(tracks: np.ndarray, labels: Sequence[Label], instances: Sequence[int] | None = None) -> np.ndarray:
    """The rows of the `objects` topic: the geometry of `track_rows` and the labels, in scalar columns only."""
    rows = np.empty(len(tracks), OBJECT_ROW)
    kept = [*(name for name, _ in GEOMETRY_COLUMNS), "track"]
    rows[kept] = tracks[kept]
    rows[["class", "view", "kind", "score"]] = [(one.class_id, one.view, one.kind, one.score) for one in labels]
    rows["instance"] = UNKNOWN if instances is None else instances
    return rows


def target_rows(target: Any, pose: np.ndarray) -> np.ndarray:
    """One row for the tracker's `Target`, or none while there is none or it is lost. With no depth, x y z are NaN."""
    if target is None or target.box is None:
        return np.empty(0, TARGET_ROW)
    centre = np.full(3, np.nan) if target.centre is None else pose[:3, :3] @ target.centre + pose[:3, 3]
    return np.array([(*centre, target.confidence, *target.box, target.track_id)], TARGET_ROW)


def _vectors(vectors: Sequence[np.ndarray], dtype: type) -> np.ndarray:
    """Stack vectors into a column. With no rows its width is one, since some readers fail on a field of count 0."""
    return np.array(vectors, dtype) if vectors else np.empty((0, 1), dtype)


@lru_cache(maxsize=32)
def _wider_type(row_type: np.dtype, added: tuple[tuple[str, str, tuple[int, ...]], ...]) -> np.dtype:
    return np.dtype([*row_type.descr, *added])
