"""Writes `detections.csv`: a row for each object in each frame, with the class that its track ended up in."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np

from mgc_ros.cli.output import as_text, write_csv
from mgc_ros.ferns.patch import PATCH_SIZE
from mgc_ros.memory.memory import Memory
from mgc_ros.pipeline import Result
from mgc_ros.records.tracks import Label
from mgc_ros.support.geometry import quaternions_of
from mgc_ros.support.stamps import SECOND

HEADER = (
    *("frame", "stamp", "track", "class", "live_class", "name", "view", "score", "x", "y", "width", "height"),
    *("centre_x", "centre_y", "centre_z", "size_x", "size_y", "size_z", "qx", "qy", "qz", "qw"),
    *("kind", "kind_name", "partial", "support", "instance"),
)
SPOOLED_ROW = np.dtype(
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
        ("support", int),
        ("instance", int),
        ("patch", np.uint8, (PATCH_SIZE, PATCH_SIZE, 3)),
    ]
)
BATCH_ROWS = 1024  # held in memory at a time


class DetectionsCsv:
    """Rows wait in `spool`, a temporary file, for the end of the recording, when classes and views are final."""

    def __init__(self, spool: IO[bytes]) -> None:
        self.spool = spool
        self.frames: list[tuple[str, int]] = []

    def add(self, result: Result) -> None:
        frame = result.scene.frame
        if segments := [track.segment for track in result.tracks]:
            rotation, translation = frame.pose[:3, :3], frame.pose[:3, 3]
            rows = np.empty(len(segments), SPOOLED_ROW)
            rows["frame"], rows["instance"] = len(self.frames), result.instances
            rows[["track", "patch"]] = [(track.id, track.patch) for track in result.tracks]
            rows[["live_class", "score"]] = [(label.class_id, label.score) for label in result.labels]
            for name in "box", "centre", "size", "rotation", "partial", "support":
                rows[name] = [getattr(segment, name) for segment in segments]
            rows["centre"], rows["rotation"] = rows["centre"] @ rotation.T + translation, rotation @ rows["rotation"]
            self.spool.write(rows.tobytes())
        self.frames.append((frame.name, frame.stamp))

    def write(self, path: Path, memory: Memory) -> None:
        write_csv(path, HEADER, self.rows(memory))

    def rows(self, memory: Memory) -> Iterator[tuple[object, ...]]:
        self.spool.seek(0)
        while len(batch := np.frombuffer(self.spool.read(BATCH_ROWS * SPOOLED_ROW.itemsize), SPOOLED_ROW)):
            indices_by_track = defaultdict(list)
            for index, track in enumerate(batch["track"].tolist()):
                indices_by_track[track].append(index)
            labels, views = dict[int, Label](), np.empty(len(batch), int)
            for track, indices in indices_by_track.items():
                stamps = [self.frames[frame][1] for frame in batch["frame"][indices]]
                labels.update(zip(indices, memory.final_labels(track, stamps), strict=True))
                for class_id in {labels[index].class_id for index in indices}:
                    shown = [index for index in indices if labels[index].class_id == class_id]
                    views[shown] = memory.views_of(class_id, batch["patch"][shown])
            boxes_3d = np.c_[batch["centre"], batch["size"], quaternions_of(batch["rotation"])]
            columns = batch[["frame", "track", "live_class", "score", "partial", "support", "instance"]].tolist()
            for index, (row, view, box, box_3d) in enumerate(
                zip(columns, views.tolist(), batch["box"].tolist(), boxes_3d.tolist(), strict=True)
            ):
                if (label := labels[index]).ignored:
                    continue
                frame, track, live_class, score, *last_columns = row
                name, stamp = self.frames[frame]
                yield (
                    *(as_text(name), f"{stamp // SECOND}.{stamp % SECOND:09d}", track),
                    *(label.class_id, live_class, as_text(label.name), view, f"{score:.3f}", *box),
                    *[f"{number:.4f}" for number in box_3d],
                    *(label.kind, as_text(label.kind_name), *last_columns),
                )
