"""Segmentation's accuracy and speed, beside the Open3D recipe that ROS users run today."""

import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial import cKDTree

from benchmarks.common import DATA, score, table, timed
from mgc_ros.cli.output import write_csv
from mgc_ros.records.frame import Frame
from mgc_ros.segmentation import published
from mgc_ros.segmentation.segmenter import Segmenter
from mgc_ros.segmentation.settings import SegmentationSettings
from mgc_ros.sources.recording import open_recording
from mgc_ros.sources.simulator.render import Studio
from mgc_ros.sources.simulator.scenarios import random_table

Method = Callable[[Frame], tuple[np.ndarray, float]]  # a label image, and the seconds that count
RESOLUTIONS = [(320, 240), (640, 480), (1280, 720), (2048, 1536)]
DBSCAN_NEIGHBOURS = 5


def recipe(frame: Frame) -> tuple[np.ndarray, float]:
    """Range cut, voxels, plane, outlier removal, DBSCAN. In its favour, taking labels back to pixels is not timed."""
    open3d = published.load_open3d()
    open3d.utility.random.seed(0)

    def cluster() -> tuple[np.ndarray, ...]:
        v, u = np.nonzero((frame.depth > 0) & (frame.depth < SegmentationSettings().range_cut))
        points = frame.camera.lift(u, v, frame.depth[v, u].astype(float))
        cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points)).voxel_down_sample(published.VOXEL)
        plane = cloud.segment_plane(published.PLANE_TOLERANCE, 3, published.RANSAC_TRIALS)[0]
        plane = plane * np.sign(plane[3]) - (0, 0, 0, published.MIN_HEIGHT)
        cloud = cloud.select_by_index(np.flatnonzero(np.asarray(cloud.points) @ plane[:3] > -plane[3]))
        cloud = cloud.remove_statistical_outlier(published.OUTLIER_NEIGHBOURS, published.OUTLIER_DEVIATIONS)[0]
        clusters = np.asarray(cloud.cluster_dbscan(published.GROWING_DISTANCE, DBSCAN_NEIGHBOURS), int) + 1
        clusters *= np.bincount(clusters)[clusters] >= published.MIN_VOXELS
        return v, u, points, plane, np.asarray(cloud.points), clusters

    (v, u, points, plane, voxels, clusters), seconds = timed(cluster)
    labels, raised = np.zeros(frame.depth.shape, np.uint16), points @ plane[:3] > -plane[3]
    nearest = cKDTree(voxels).query(points[raised], distance_upper_bound=2 * published.VOXEL)[1]
    labels[v[raised], u[raised]] = np.append(clusters, 0)[nearest]
    return labels, seconds


def ours(method: str) -> Method:
    segmenter = Segmenter(SegmentationSettings(method=method))
    return lambda frame: timed(lambda: segmenter.segment(frame).labels)


def run(method: Method, frames: list[Frame]) -> tuple[list[np.ndarray], float]:
    """The label images, and the median milliseconds once warm."""
    method(frames[0])
    # Results are copied into memory taken beforehand, so that each is freed at once, as in a running pipeline.
    labels, seconds = [np.ones(frame.depth.shape, np.uint16) for frame in frames], np.zeros(len(frames))
    for index, frame in enumerate(frames):
        labels[index][:], seconds[index] = method(frame)
    return labels, 1000 * float(np.median(seconds))


def mask_scores(name: str, frames: list[Frame], images: list[np.ndarray], folder: Path) -> list[float]:
    for frame, labels in zip(frames, images, strict=True):
        cv2.imwrite(str(folder / f"{frame.name}.png"), labels)
    scores = score("segments", DATA / name, folder)
    return [scores["f"], scores["found_75"], scores["f_cluttered"]]


def box_scores(name: str, frames: list[Frame], images: list[np.ndarray], folder: Path) -> list[float]:
    rows = (
        (frame.name, *cv2.boundingRect((labels == label).view(np.uint8)))
        for frame, labels in zip(frames, images, strict=True)
        for label in np.unique(labels[labels > 0])
    )
    write_csv(folder / "boxes.csv", ("frame", "x", "y", "width", "height"), rows)
    scores = score("detections", DATA / name / "truth.csv", folder / "boxes.csv")
    return [scores["recall"], scores["detections_per_true_box"]]


def compare(name: str, scores: Callable[..., list[float]], methods: list[str]) -> Iterable[list[object]]:
    frames, baseline = list(open_recording(DATA / name)), None
    for title, method in [("Open3D recipe", recipe), *((method, ours(method)) for method in methods)]:
        images, milliseconds = run(method, frames)
        baseline = baseline or milliseconds
        with tempfile.TemporaryDirectory() as folder:
            figures = scores(name, frames, images, Path(folder))
        yield [name, title, *figures, f"{milliseconds:.1f}", f"{baseline / milliseconds:.1f}×"]


def by_resolution() -> Iterable[list[object]]:
    for width, height in RESOLUTIONS:
        shots = random_table(0, 8, 10, studio=Studio(resolution=(width, height)))
        milliseconds = run(ours("default"), [shot.frame for shot in shots])[1]
        yield [f"{width}×{height}", f"{milliseconds:.1f}", f"{milliseconds * 1e6 / (width * height):.1f}"]


def main() -> None:
    masks = partial(compare, scores=mask_scores, methods=["published", "default"])
    speed = ["ms a frame", "Speed"]
    table(
        "Segmentation: masks", ["Data", "Method", "F", "%75", "F, cluttered", *speed], [*masks("osd"), *masks("hots")]
    )
    boxes = list(compare("table_1", box_scores, ["default"]))
    table("Segmentation: boxes", ["Data", "Method", "Recall", "Detections per true box", *speed], boxes)
    table("Segmentation: eight simulated objects", ["Resolution", "ms a frame", "ns a pixel"], list(by_resolution()))


if __name__ == "__main__":
    main()
