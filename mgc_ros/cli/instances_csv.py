"""Writes `instances.csv`: a row for each instance in the map. `mgc where --json` gives the same values."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from mgc_ros.cli.output import as_text, write_csv
from mgc_ros.records.instances import Instance
from mgc_ros.support.geometry import quaternions_of
from mgc_ros.support.stamps import SECOND

HEADER = (
    *("instance", "class", "name", "state", "first_seen", "last_seen", "x", "y", "z"),
    *("size_x", "size_y", "size_z", "qx", "qy", "qz", "qw"),
    *("score", "age", "kind", "kind_name", "support", "frame", "located"),
)


def values_of(it: Instance) -> dict[str, Any]:
    """By the names in `HEADER`. Times are in seconds, and lengths in metres."""
    box = *it.position, *it.size, *quaternions_of(it.pose[:3, :3])
    values = (
        *(it.id, it.class_id, it.name, it.state, it.first_seen / SECOND, it.last_seen / SECOND),
        *(round(float(number), 4) for number in box),
        *(round(it.score, 3), round(it.age, 3), it.kind, it.kind_name, it.support, it.frame_id, it.located),
    )
    return dict(zip(HEADER, values, strict=True))


def write_instances(path: Path, instances: Iterable[Instance]) -> None:
    rows = []
    for it in instances:
        row = {key: as_text(value) if isinstance(value, str) else value for key, value in values_of(it).items()}
        for key, stamp in ("first_seen", it.first_seen), ("last_seen", it.last_seen):
            row[key] = f"{stamp // SECOND}.{stamp % SECOND:09d}"
        rows.append(list((row | {"located": int(it.located)}).values()))
    write_csv(path, HEADER, rows)
