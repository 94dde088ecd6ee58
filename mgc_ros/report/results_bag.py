"""Writes the results of `mgc run` as a bag with the nodes' topics, for RViz and Foxglove."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from mgc_ros.errors import InputError
from mgc_ros.messages import basic, markers, table
from mgc_ros.messages.frames import optical_frame, segment_points
from mgc_ros.messages.rows import object_rows, track_rows
from mgc_ros.messages.supports import support_rows
from mgc_ros.report.video import annotated
from mgc_ros.sources.bag_writer import STORAGE, BagWriter
from mgc_ros.sources.bags.message_types import TYPES

if TYPE_CHECKING:
    from mgc_ros.pipeline import Result

TABLE_FRAME = "mgc_table"
METADATA_TAG = ("contents", "mgc_ros results")  # so that a user's recording is never mistaken for old results


class ResultsBag(BagWriter):
    """Replaces earlier results at `path` if the `with` block succeeds. It refuses to replace anything else."""

    def __init__(self, path: Path, storage: str = STORAGE) -> None:
        _check_replaceable(path)
        self._path, self._staging = path, TemporaryDirectory(prefix=".results-", dir=path.parent)
        super().__init__(Path(self._staging.name, path.name), storage)
        self._writer.set_custom_data(*METADATA_TAG)

    def __exit__(self, *error: object) -> None:
        with self._staging as staging:
            super().__exit__()
            if not any(error):
                _check_replaceable(self._path)
                if self._path.exists():
                    shutil.rmtree(self._path)
                Path(staging, self._path.name).rename(self._path)

    def add(self, result: "Result") -> None:
        scene, frame = result.scene, result.scene.frame
        head = basic.header(TYPES, frame.stamp, frame.frame_id)
        rows = object_rows(track_rows(result.tracks, frame.pose), result.labels, result.instances)
        picture = annotated(result)
        supports = support_rows(scene.supports, frame.pose)
        transforms = [] if scene.plane is None else [table.transform(TYPES, scene, TABLE_FRAME)]
        messages = {
            "/tf": TYPES.TFMessage(transforms=transforms),
            "/mgc/objects": basic.cloud(TYPES, head, rows),
            "/mgc/markers": markers.object_markers(frame.stamp, frame.frame_id, rows, result.labels),
            "/mgc/segments": basic.cloud(TYPES, head, segment_points(scene)),
            "/mgc/supports": basic.cloud(TYPES, head, supports),
            "/mgc/supports/markers": markers.support_markers(frame.stamp, frame.frame_id, supports),
            "/mgc/table/outline": table.outline(TYPES, scene),
            "/mgc/annotated": basic.image(
                TYPES, basic.header(TYPES, frame.stamp, optical_frame(frame)), picture, "bgr8"
            ),
        }
        self.write(messages.items(), frame.stamp)


def _check_replaceable(path: Path) -> None:
    if path.exists() and not (path.is_dir() and _holds_results(path)):
        raise InputError(f"{path} exists already, and holds something other than earlier results")


def _holds_results(path: Path) -> bool:
    names = {file.name for file in path.iterdir()} - {".DS_Store"}
    return (
        names in [{"metadata.yaml", path.name + ending} for ending in (".db3", ".mcap")]
        and METADATA_TAG[1].encode() in (path / "metadata.yaml").read_bytes()
    )
