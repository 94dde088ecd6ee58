"""Read and write the object map's tables."""

import json
import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.memory.storage.map.map_classes import instance_classes
from mgc_ros.memory.storage.map.map_entries import (
    STALE_SECONDS,
    MapEntry,
    Shape,
    Submap,
    SupportEntry,
    classes_named,
    reported,
    reported_support,
)
from mgc_ros.memory.storage.registry import Registry
from mgc_ros.records.instances import Instance, MappedSupport
from mgc_ros.records.naming import ranked

PLAIN = ("first_seen", "last_seen", "born_at", "seen_at", "state", "located", "presence", "class_score", "support")
NO_SHAPE = Shape(np.empty((0, 3), np.float32), np.empty((0, 3), np.uint8), np.empty(0, np.uint8), 0.0)


@dataclass(frozen=True, eq=False)
class StoredMap:
    revision: int  # it rises by one with each saving
    next_id: int
    clock: float  # the map's clock, run on to the present
    idle_seconds: float  # since it was last saved
    submaps: list[Submap]
    entries: list[MapEntry]
    supports: list[SupportEntry]
    ids: set[int]  # of all instances, also those that `entries` leaves out


def read_revision(file: MemoryFile) -> int:
    ((revision,),) = file.rows("SELECT revision FROM map")
    return revision


def read_map(
    file: MemoryFile, clouds: bool = True, class_ids: Collection[int] | None = None, since: int = -1
) -> StoredMap:
    """The whole map; or with only the instances of some living classes, or those written after the revision `since`."""
    with file.reading():
        ((revision, next_id, clock, saved_at),) = file.rows("SELECT revision, next_id, clock, saved_at FROM map")
        submaps = {
            (frame, anchored): Submap(frame, bool(anchored), _numbers(origin).reshape(4, 4))
            for frame, anchored, origin in file.rows("SELECT frame, anchored, origin FROM submaps")
        }
        homes, entries = instance_classes(file, since), []
        ids = {item for (item,) in file.rows("SELECT id FROM instances")}
        query = f"SELECT id, frame, anchored, geometry, anchors, {', '.join(PLAIN)} FROM instances WHERE revision > ?"
        for item, frame, anchored, geometry, anchors, *plain in file.rows(f"{query} ORDER BY id", since):
            if item in homes and (class_ids is None or homes[item] in class_ids):
                numbers = _numbers(geometry)
                shape, signatures = _read_shape(file, item) if clouds else (NO_SHAPE, np.empty((0, 0), np.float32))
                entry = MapEntry(
                    item, submaps[frame, anchored], numbers[:16].reshape(4, 4), numbers[16:19], shape, signatures
                )
                vars(entry).update(zip(PLAIN, plain, strict=True))
                entry.seen_position, entry.located = numbers[19:], bool(entry.located)
                entry.class_id, entry.anchors = homes[item], tuple(json.loads(anchors))
                entries.append(entry)
        supports = []
        for item, frame, anchored, geometry, rim in file.rows("SELECT * FROM supports ORDER BY id"):
            numbers = _numbers(geometry)
            pose, outline = numbers[:16].reshape(4, 4), numbers[18:].reshape(-1, 2).astype(np.float32)
            supports.append(SupportEntry(item, submaps[frame, anchored], pose, numbers[16:18], outline, rim))
    idle = max(time.time() - saved_at, 0.0) if saved_at else 0.0
    return StoredMap(revision, next_id, clock + idle, idle, list(submaps.values()), entries, supports, ids)


def read_instances(file: MemoryFile, clouds: bool = False, name: str | int | None = None) -> list[Instance]:
    """All instances by id; or those that `name` stands for, the best first. Those that are gone are included."""
    with file.reading():
        registry = Registry.read(file)
        stored = read_map(file, clouds, None if name is None else set(classes_named(name, registry)))
    for entry in stored.entries:  # unless it is being written now, its frame may have restarted
        entry.located &= entry.submap.lasts or stored.idle_seconds < STALE_SECONDS
    instances = reported(stored.entries, registry, stored.clock)
    return instances if name is None else ranked(instances, gone=True)


def read_supports(file: MemoryFile) -> list[MappedSupport]:
    return [reported_support(entry) for entry in read_map(file, class_ids=()).supports]


def write_header(file: MemoryFile, next_id: int, clock: float, submaps: Iterable[Submap]) -> None:
    """It starts a new revision, so it comes before `write_instances`."""
    changes = "revision = revision + 1, next_id = max(next_id, ?), clock = ?, saved_at = ?"
    file.run(f"UPDATE map SET {changes}", next_id, clock, time.time())
    rows = [(it.frame_id, it.anchored, _blob(it.origin)) for it in submaps]
    file.run_each("REPLACE INTO submaps VALUES (?, ?, ?)", rows)


def write_instances(file: MemoryFile, entries: Iterable[MapEntry]) -> None:
    rows = [
        (
            *(it.id, it.submap.frame_id, it.submap.anchored, it.class_id, json.dumps(it.anchors)),
            _blob(it.pose, it.size, it.seen_position),
            *(getattr(it, name) for name in PLAIN),
        )
        for it in entries
    ]
    file.run_each(
        f"REPLACE INTO instances VALUES ({', '.join('?' * (6 + len(PLAIN)))}, (SELECT revision FROM map))", rows
    )


def write_shapes(file: MemoryFile, entries: Iterable[MapEntry]) -> None:
    for entry in entries:
        shape, (points, colours) = entry.shape, entry.shape.cloud
        arrays = points.astype("<f4"), colours, shape.weights[: len(points)], entry.signatures.astype("<f4")
        values = entry.id, shape.voxel, len(entry.signatures), *(array.tobytes() for array in arrays)
        file.run("REPLACE INTO shapes VALUES (?, ?, ?, ?, ?, ?, ?)", *values)


def write_supports(file: MemoryFile, supports: Sequence[SupportEntry]) -> None:
    file.run("DELETE FROM supports")
    rows = [
        (it.id, it.submap.frame_id, it.submap.anchored, _blob(it.pose, it.size, it.outline), it.rim) for it in supports
    ]
    file.run_each("INSERT INTO supports VALUES (?, ?, ?, ?, ?)", rows)


def _read_shape(file: MemoryFile, item: int) -> tuple[Shape, np.ndarray]:
    query = "SELECT voxel, views, points, colours, weights, signatures FROM shapes WHERE instance = ?"
    try:
        ((voxel, views, points, colours, weights, signatures),) = file.rows(query, item)
        count = len(weights)
        shape = Shape(
            np.frombuffer(points, "<f4").reshape(count, 3).copy(),
            np.frombuffer(colours, np.uint8).reshape(count, 3).copy(),
            np.frombuffer(weights, np.uint8).copy(),
            voxel,
        )
        return shape, np.frombuffer(signatures, "<f4").reshape(views, -1 if views else 0).copy()
    except ValueError as error:
        raise file.damaged(f"the shape of instance {item} is not whole") from error


def _blob(*arrays: np.ndarray) -> bytes:
    return np.concatenate([array.ravel() for array in arrays], dtype="<f8").tobytes()


def _numbers(blob: bytes) -> np.ndarray:
    return np.frombuffer(blob, "<f8").copy()
