"""Segmentation of real scenes, with each set left out of the fit, beside the Open3D recipe."""

from collections.abc import Iterator

from benchmarks.common import DATA, QUICK, few_if_quick
from benchmarks.open3d_recipe import recipe
from benchmarks.scoring import score_segments
from benchmarks.tables import FITTED, LEFT_OUT, LIVE, REAL, Part, Table
from fitting.segmentation.fits import MASKED, evaluate, left_out_fits
from mgc_ros.segmentation.merging.network import fitted_models
from mgc_ros.segmentation.segmenter import Segmenter
from mgc_ros.segmentation.settings import SegmentationSettings
from mgc_ros.sources.recording import open_recording


def measure() -> Iterator[Part]:
    yield """The overlap F of found and true objects, frame by frame. `table_1` has only boxes, so its figure is recall;
    no fit uses it. The shipped models are the fitted ones. The Open3D recipe is what ROS users run today: voxels, a
    RANSAC plane, outlier removal and DBSCAN."""
    left_out, rows = dict.fromkeys(MASKED, fitted_models()) if QUICK else left_out_fits(), []
    for name in (*MASKED, "table_1"):
        frames = few_if_quick(open_recording(DATA / name))
        shipped, published = (
            evaluate(name, frames, fitted_models()),
            Segmenter(SegmentationSettings(method="published")),
        )
        ours = [evaluate(name, frames, left_out[name]), shipped] if name in left_out else [shipped, ""]
        peers = (
            {frame.name: published.segment(frame).labels for frame in frames},
            {frame.name: recipe(frame)[0] for frame in frames},
        )
        rows.append([f"`{name}`", *ours, *(score_segments(name, found) for found in peers)])
    yield Table(REAL | LIVE | FITTED | LEFT_OUT, ["Set", "Left out", "Fitted", "Published", "Open3D recipe"], rows)
