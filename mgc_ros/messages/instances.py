"""Converts the map's instances to and from the rows of the topics `instances` and `instances/points`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mgc_ros.messages.frames import coloured_points
from mgc_ros.messages.rows import ORIENTATION, POSITION, SIZE, extended
from mgc_ros.records.instances import GONE, STATES, VISIBLE, Instance
from mgc_ros.support.geometry import pose_matrix, quaternions_of
from mgc_ros.support.stamps import SECOND

INSTANCE_ROW = np.dtype(
    [
        *((name, "<f8") for name in ["first_seen", "last_seen", *POSITION]),  # a map's coordinates may be large
        *((name, "<f4") for name in [*ORIENTATION, *SIZE, "age", "score"]),
        *((name, "<i4") for name in ["instance", "class", "kind", "support", "state", "located"]),
    ]
)
MAX_HIDDEN_POINTS = 50_000  # 1 MB, for named things, and as many for the others; of more, every nth is sent


def instance_rows(instances: Sequence[Instance]) -> np.ndarray:
    """`state` is an index into `STATES`, stamps are in seconds, and names are UTF-8, padded with zeros."""
    turns = quaternions_of(np.array([one.pose[:3, :3] for one in instances])).tolist() if instances else []
    rows = [
        (
            *(one.first_seen / SECOND, one.last_seen / SECOND, *one.position.tolist()),
            *(*turn, *one.size.tolist(), one.age, one.score),
            *(one.id, one.class_id, one.kind, one.support, STATES.index(one.state), one.located),
        )
        for one, turn in zip(instances, turns, strict=True)
    ]
    names, kind_names = _text_column([one.name for one in instances]), _text_column([it.kind_name for it in instances])
    return extended(np.array(rows, INSTANCE_ROW), name=names, kind_name=kind_names)


def instance_of(row: np.void, frame_id: str, elapsed: float = 0.0) -> Instance:
    """The inverse of `instance_rows` for one row that was made `elapsed` seconds ago. It has no cloud."""
    return Instance(
        id=int(row["instance"]),
        state=STATES[row["state"]],
        frame_id=frame_id,
        pose=pose_matrix(row[POSITION + ORIENTATION].tolist()),
        size=np.array(row[SIZE].tolist()),
        first_seen=round(row["first_seen"] * SECOND),
        last_seen=round(row["last_seen"] * SECOND),
        age=float(row["age"]) + elapsed,
        score=float(row["score"]),
        class_id=int(row["class"]),
        name=text_of(row["name"]),
        kind=int(row["kind"]),
        kind_name=text_of(row["kind_name"]),
        support=int(row["support"]),
        located=bool(row["located"]),
    )


def is_placed(instance: Instance) -> bool:
    """Whether the thing is believed to be where its pose says."""
    return instance.located and instance.state != GONE


def instance_points(instances: Sequence[Instance]) -> np.ndarray:
    """The clouds of the instances that have a place, as `x y z rgb instance`."""
    placed = [one for one in instances if is_placed(one)]
    hidden = {False: 0, True: 0}  # points, by whether their thing has a name
    for one in placed:
        hidden[bool(one.name)] += len(one.colours) * (one.state != VISIBLE)
    xyz, colours = [np.empty((0, 3))], [np.empty((0, 3), np.uint8)]
    for one in placed:
        kept = slice(None, None, 1 if one.state == VISIBLE else 1 + hidden[bool(one.name)] // MAX_HIDDEN_POINTS)
        xyz.append(one.local_points[kept] @ one.pose[:3, :3].T + one.position)
        colours.append(one.colours[kept])
    ids = np.repeat([0, *(one.id for one in placed)], [len(part) for part in xyz])
    return coloured_points(np.concatenate(xyz), np.concatenate(colours), instance=ids)


def with_cloud(instance: Instance, points: np.ndarray) -> Instance:
    """The instance with its own part of `instance_points`."""
    own = points[points["instance"] == instance.id]
    local = (np.column_stack([own[axis] for axis in POSITION]) - instance.position) @ instance.pose[:3, :3]
    colours = own["rgb"].copy().view(np.uint8).reshape(-1, 4)[:, :3]
    return replace(instance, local_points=local.astype(np.float32), colours=colours)


def text_of(field: np.ndarray) -> str:
    return field.tobytes().rstrip(b"\0").decode()


def _text_column(texts: list[str]) -> np.ndarray:
    encoded = [text.encode() for text in texts]
    width = 8 * (1 + max(map(len, encoded), default=0) // 8)  # whole words keep the other fields aligned
    return np.array(encoded, f"S{width}").view(np.uint8).reshape(len(texts), width)
