"""Measure segmentation accuracy and decoding time for the same real scenes, in each driver's form and as clouds."""

import sys
import time
import timeit
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt

from benchmarks.common import DATA, score, table
from mgc_ros.records.frame import Frame
from mgc_ros.records.scene import Scene
from mgc_ros.segmentation.segmenter import Segmenter
from mgc_ros.sources.assembly import warm_up
from mgc_ros.sources.bag_writer import BagWriter
from mgc_ros.sources.bags.message_types import TYPES
from mgc_ros.sources.files.cloud_files import read_cloud
from mgc_ros.sources.recording import open_recording
from mgc_ros.support.geometry import euler_matrix, rigid
from mgc_ros.support.stamps import FRAME_PERIOD, SECOND

sys.path.append(str(Path(__file__).parents[1] / "test" / "helpers"))
import drivers

EVERY = {"osd": 8, "hots": 5}  # of the scenes, to keep the run short
REPEATS = 25
Form = tuple[
    Callable[[Frame], list[tuple[str, Any]]], np.ndarray
]  # the messages, and the optical frame's pose in theirs
ON_A_ROBOT = euler_matrix(0.1, 0.2, 1.3, -2.3, 0, -1.2)
TURNED = euler_matrix(0, 0, 0, 0.7, -2.1, 0.4)


def loose_cloud(frame: Frame, pose: np.ndarray, voxel: float = 0.0) -> list[tuple[str, Any]]:
    """Unorganised, shuffled and moved."""
    valid = frame.depth > 0
    points = drivers.points_of(frame.depth, frame.camera)[valid] @ pose[:3, :3].T + pose[:3, 3]
    colour = frame.colour[valid]
    if voxel:
        cell = np.unique(np.floor(points / voxel) @ (1, 1e4, 1e8), return_inverse=True)[1]
        means = [np.bincount(cell, column) / np.bincount(cell) for column in (*points.T, *colour.T)]
        points, colour = np.column_stack(means[:3]), np.column_stack(means[3:])
    order = np.random.default_rng(0).permutation(len(points))
    return [("/points", drivers.cloud(TYPES, drivers.header(TYPES, frame.stamp, "base"), points[order], colour[order]))]


def packed(frame: Frame, codec: str) -> list[tuple[str, Any]]:
    head = drivers.header(TYPES, frame.stamp, "camera")
    return [
        ("/camera_info", drivers.camera_info(TYPES, head, frame.camera, frame.depth.shape)),
        ("/rgb/compressed", drivers.compressed(TYPES, head, frame.colour, "rgb8", "jpeg")),
        ("/depth/compressedDepth", drivers.compressed_depth(TYPES, head, frame.depth, "16UC1", codec)),
    ]


FORMS: dict[str, Form] = {
    **{name: (partial(driver, TYPES), np.eye(4)) for name, driver in drivers.DRIVERS.items()},
    "gazebo_cloud": (partial(drivers.gazebo_cloud, TYPES), rigid(drivers.OPTICAL_TO_LINK, (0, 0, 0))),
    "kinect, a unit 1.4° off": (partial(drivers.kinect, TYPES, turn=(0.015, -0.02, 0)), np.eye(4)),
    "JPEG and PNG": (partial(packed, codec="png"), np.eye(4)),
    "JPEG and RVL": (partial(packed, codec="rvl"), np.eye(4)),
    "cloud, shuffled and turned": (partial(loose_cloud, pose=TURNED), TURNED),
    "cloud, shuffled, in a robot's frame": (partial(loose_cloud, pose=ON_A_ROBOT), ON_A_ROBOT),
    "cloud, 5 mm voxels": (partial(loose_cloud, pose=np.eye(4), voxel=0.005), np.eye(4)),
}


def record(path: Path, messages: list[tuple[str, Any]], repeats: int = 1) -> Path:
    with BagWriter(path) as bag:
        for index in range(repeats):
            bag.write(messages, SECOND + index * FRAME_PERIOD)
            for head in {id(head): head for _, item in messages if (head := getattr(item, "header", None))}.values():
                head.stamp.nanosec += FRAME_PERIOD * bool(head.stamp.sec)
    return path


def labels_as_in(original: Frame, scene: Scene, pose: np.ndarray) -> np.ndarray:
    """The scene's labels, carried back to the original's pixels."""
    nearest = distance_transform_edt(original.depth == 0, return_distances=False, return_indices=True)
    points = drivers.points_of(original.depth[tuple(nearest)], original.camera)
    move = np.linalg.solve(scene.frame.pose, pose)
    pixels = scene.frame.camera.project(points @ move[:3, :3].T + move[:3, 3])
    return cv2.remap(scene.labels, pixels.astype(np.float32), None, cv2.INTER_NEAREST)


def segment_score(dataset: str, frames: list[Frame], form: Form | None) -> float:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "truth").mkdir()
        for frame in frames:
            given = frame
            if form:
                (given,) = open_recording(record(folder / frame.name, form[0](replace(frame, stamp=SECOND))))
            labels = labels_as_in(frame, Segmenter().segment(given), form[1] if form else np.eye(4))
            cv2.imwrite(str(folder / f"{frame.name}.png"), labels)
            (folder / "truth" / f"{frame.name}.png").symlink_to(
                DATA.resolve() / dataset / "truth" / f"{frame.name}.png"
            )
        return score("segments", folder, folder)["f"]


def milliseconds(path: Path) -> float:
    """Processor time for each frame, from the file to the frame."""
    frames = iter(open_recording(path))
    start = time.process_time()
    count = sum(1 for _ in frames)
    return 1000 * (time.process_time() - start) / count


def cloud_file_times() -> None:
    try:
        from open3d.io import read_point_cloud
    except (ImportError, OSError) as error:
        print(f"\nCloud files are not compared, since Open3D does not load: {error}")
        return
    readers = read_cloud, lambda path: read_point_cloud(str(path))
    rows = [
        [
            path.name,
            *(
                f"{1000 * min(timeit.repeat(partial(read, path), timer=time.process_time, number=1)):.1f}"
                for read in readers
            ),
        ]
        for path in sorted((DATA / "clouds").glob("*.pcd"))
    ]
    table("Reading a cloud file", ["File", "mgc_ros, ms", "Open3D, ms"], rows)


def main() -> None:
    cv2.setNumThreads(1)
    warm_up()
    scenes = {name: list(islice(open_recording(DATA / name), 0, None, step)) for name, step in EVERY.items()}
    scores = [segment_score(name, frames, None) for name, frames in scenes.items()]
    rows = [["frames folder (JPEG, PNG)", *scores, f"{milliseconds(DATA / 'hots'):.1f}"]]
    for title, form in FORMS.items():
        scores = [segment_score(name, frames, form) for name, frames in scenes.items()]
        with TemporaryDirectory() as scratch:
            bag = record(Path(scratch, "bag"), form[0](replace(scenes["hots"][0], stamp=SECOND)), REPEATS)
            rows.append([title, *scores, f"{milliseconds(bag):.1f}"])
    header = ["Form", *(f"F, {len(frames)} scenes of {name}" for name, frames in scenes.items()), "ms a frame"]
    table("The same scenes in every form", header, rows)
    cloud_file_times()


if __name__ == "__main__":
    main()
