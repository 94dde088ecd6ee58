"""Segmentation beyond one open table: simulated trays, bins and levels, a real shelf, and the small real cases."""

import tempfile
from collections.abc import Iterator

import cv2
import numpy as np

from benchmarks.common import DATA, few_if_quick, mgc
from benchmarks.scoring import score, score_masks
from benchmarks.tables import FITTED, LEFT_OUT, LIVE, REAL, SIMULATED, Part, Table
from mgc_ros.records.scene import Scene
from mgc_ros.segmentation.segmenter import Segmenter
from mgc_ros.sources.recording import open_recording
from mgc_ros.sources.simulator.layouts import picking_scene

SEEDS = range(10_000, 10_030)  # every fit uses lower ones
LAYOUTS = {
    "tray": "Tray",
    "cutting_board": "Cutting board",
    "open_bin": "Bin",
    "tote": "Tote with a pile",
    "several_levels": "Several levels",
    "shelf": "Shelf",
}
MIDDLE_BIN = "1.38,1.85,-0.15,0.13,1.03,1.29"  # metres, in the world frame of the real shelf
TOTE_CONTENTS = np.s_[110:470, 190:470]  # pixels
RIGHT_COUNTS = {"tote_empty": 0, "shelf_real": 4, "no_depth_object": 2, "realsense_splits": 10, "robot_in_view": 1}


def simulated(name: str) -> list[float]:
    """F without gravity, and with it."""
    shots = [shot for seed in few_if_quick(SEEDS) if (shot := picking_scene(name, seed, anchored=True)).truth.any()]
    return [
        score_masks(
            (shot.truth for shot in shots),
            (Segmenter().segment(shot.frame.with_metadata(anchored=anchored)).labels for shot in shots),
        )["f"]
        for anchored in (False, True)
    ]


def real_shelf(*options: object) -> str:
    with tempfile.TemporaryDirectory() as out:
        mgc("segment", DATA / "shelf", "--out", out, *options)
        return "F {f:.2f}: precision {precision:.2f}, recall {recall:.2f}".format(
            **score("segments", DATA / "shelf", out)
        )


def case(name: str) -> Scene:
    return Segmenter().segment(next(iter(open_recording(DATA / "cases" / name))))


def piles() -> Iterator[list[str]]:
    covered = np.mean(case("tote_contents").labels[TOTE_CONTENTS] > 0)
    yield ["`cases/tote_contents`", f"{covered:.1%} covered by objects; over 70% is right"]
    pile = cv2.imread(str(DATA / "cases" / "bin_wall_as_table" / "objects_mask.png"), cv2.IMREAD_GRAYSCALE) > 0
    yield [
        "`cases/bin_wall_as_table`",
        f"{pile[case('bin_wall_as_table').labels > 0].mean():.0%} of the objects' pixels are on the pile",
    ]


def measure() -> Iterator[Part]:
    yield f"The overlap F on {len(SEEDS)} scenes of each sort. A fixed frame tells which way is up."
    without, given = zip(*map(simulated, LAYOUTS), strict=True)
    yield Table(
        SIMULATED | LIVE | LEFT_OUT, ["Fixed frame", *LAYOUTS.values()], [["Given", *given], ["None", *without]]
    )
    yield "The thresholds that find supports were set by hand on these inputs. `shelf` labels only its middle bin."
    rows = [
        [
            "`shelf`, with poses and that bin as workspace",
            real_shelf("--fixed-frame", "world", "--workspace", MIDDLE_BIN),
        ],
        ["`shelf`, with neither", real_shelf()],
        *([f"`cases/{name}`", f"{len(case(name).segments)} found, {n} there"] for name, n in RIGHT_COUNTS.items()),
        *piles(),
    ]
    yield Table(REAL | LIVE | FITTED, ["Input", "Result"], rows)
