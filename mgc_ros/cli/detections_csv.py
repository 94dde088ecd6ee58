"""`detections.csv`: a row for each object in each frame, with the class that its track ended up in."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np

from mgc_ros.cli.output import as_text, write_csv
from mgc_ros.ferns.patch import PATCH_SIZE
from mgc_ros.memory.memory import Memory
from mgc_ros.pipeline import Result
from mgc_ros.support.geometry import quaternions_of
from mgc_ros.support.stamps import SECOND

HEADER = (
    *("frame", "stamp", "track", "class", "live_class", "name", "view", "score", "x", "y", "width", "height"),
    *("centre_x", "centre_y", "centre_z", "size_x", "size_y", "size_z", "qx", "qy", "qz", "qw"),
    *("kind", "kind_name", "partial"),
)
ROW = np.dtype(
    [
        ("frame", int),
        ("track", int),
        ("live_class", int),
        ("score", float),
        ("box", int, 4),
        ("centre", float, 3),
        ("size", float, 3),
        ("rotation", float, (3, 3)),
        ("partial", int),
        ("patch", np.uint8, (PATCH_SIZE, PATCH_SIZE, 3)),
    ]
)
BATCH = 1024  # rows held in memory at a time


class Detections:
    """Rows wait in `spool`, a temporary file, for the end of the recording, when classes and views are final."""

    def __init__(self, spool: IO[bytes]) -> None:
        self.spool = spool
        self.frames: list[tuple[str, int]] = []

    def add(self, result: Result) -> None:
        frame = result.scene.frame
        turn, shift = frame.pose[:3, :3], frame.pose[:3, 3]
        for track, label in zip(result.tracks, result.labels, strict=True):
            segment = track.segment
            solid = turn @ segment.centre + shift, segment.size, turn @ segment.rotation
            row = len(self.frames), track.id, label.class_id, label.score, segment.box, *solid, segment.partial
            self.spool.write(np.array((*row, track.patch), ROW).tobytes())
        self.frames.append((frame.name, frame.stamp))

    def write(self, path: Path, memory: Memory) -> None:
        write_csv(path, HEADER, self.rows(memory))

    def rows(self, memory: Memory) -> Iterator[tuple[object, ...]]:
        self.spool.seek(0)
        while len(batch := np.frombuffer(self.spool.read(BATCH * ROW.itemsize), ROW)):
            places = defaultdict(list)
            for index, track in enumerate(batch["track"].tolist()):
                places[track].append(index)
            labels = {track: memory.final_label(track) for track in places}
            views = np.empty(len(batch), int)
            for track, indices in places.items():
                views[indices] = memory.views_of(labels[track].class_id, batch["patch"][indices])
            solids = np.c_[batch["centre"], batch["size"], quaternions_of(batch["rotation"])]
            for row, view, solid in zip(batch, views.tolist(), solids.tolist(), strict=True):
                label = labels[row["track"]]
                name, stamp = self.frames[row["frame"]]
                yield (
                    *(as_text(name), f"{stamp // SECOND}.{stamp % SECOND:09d}", row["track"]),
                    *(label.class_id, row["live_class"], as_text(label.name), view, f"{row['score']:.3f}"),
                    *row["box"].tolist(),
                    *(f"{number:.4f}" for number in solid),
                    *(label.kind, as_text(label.kind_name), row["partial"]),
                )
