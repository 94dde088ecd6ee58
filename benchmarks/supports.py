"""Segmentation beyond one open table: simulated trays, bins and levels, a real shelf, and the small real cases."""

import tempfile
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import DATA, mgc, score, table
from mgc_ros.records.scene import Scene
from mgc_ros.segmentation.segmenter import Segmenter
from mgc_ros.sources.recording import open_recording
from mgc_ros.sources.simulator.layouts import picking_scene

SEEDS = range(10_000, 10_030)  # every fit uses lower ones
LAYOUTS = "tray", "cutting_board", "open_bin", "tote", "several_levels", "shelf"
MIDDLE_BIN = "1.38,1.85,-0.15,0.13,1.03,1.29"  # metres, in the world frame of the real shelf
TOTE_WINDOW = np.s_[110:470, 190:470]
RIGHT_COUNTS = {"tray": 4, "cutting_board": 4, "bin_on_table": 4, "tote_empty": 0, "shelf_real": 4, "table_holes": 4}
RIGHT_COUNTS |= {"no_depth_object": 2, "realsense_splits": 10, "robot_in_view": 1}


def simulated(name: str) -> list[object]:
    shots = [shot for seed in SEEDS if (shot := picking_scene(name, seed, anchored=True)).truth.any()]
    with tempfile.TemporaryDirectory() as folder:
        (truth := Path(folder, "truth")).mkdir()
        figures = []
        for anchored in False, True:
            for index, shot in enumerate(shots):
                labels = Segmenter().segment(shot.frame.with_metadata(anchored=anchored)).labels
                cv2.imwrite(str(truth / f"{index}.png"), shot.truth)
                cv2.imwrite(f"{folder}/{index}.png", labels)
            figures.append(score("segments", folder, folder))
    return [name, figures[0]["f"], figures[1]["f"], figures[1]["found_75"]]


def real_shelf(title: str, *options: object) -> list[object]:
    with tempfile.TemporaryDirectory() as out:
        mgc("segment", DATA / "shelf", "--out", out, *options)
        scores = score("segments", DATA / "shelf", out)
    return [title, scores["precision"], scores["recall"], scores["f"]]


def case(name: str) -> Scene:
    return Segmenter().segment(next(iter(open_recording(DATA / "cases" / name))))


def cases() -> list[list[object]]:
    rows: list[list[object]] = []
    for name, count in RIGHT_COUNTS.items():
        rows.append([name, len(case(name).segments), f"{count} is right"])
    pile, tote = case("bin_wall_as_table"), case("tote_contents")
    mask = cv2.imread(str(DATA / "cases" / "bin_wall_as_table" / "objects_mask.png"), cv2.IMREAD_GRAYSCALE) > 0
    inside = f"{mask[pile.labels > 0].mean():.0%} of their pixels are on the pile"
    rows.append(["bin_wall_as_table", len(pile.segments), f"{inside}; plane {np.round(pile.supports[0].plane, 2)}"])
    covered, outside = (
        np.mean(tote.labels[TOTE_WINDOW] > 0),
        1 - (tote.labels[TOTE_WINDOW] > 0).sum() / (tote.labels > 0).sum(),
    )
    rows.append(
        [
            "tote_contents",
            len(tote.segments),
            f"they cover {covered:.0%} of the contents; {outside:.0%} of them lie outside",
        ]
    )
    return rows


def main() -> None:
    header = ["Scene", "F", "F with gravity", "%75 with gravity"]
    table("Supports (simulated)", header, [simulated(name) for name in LAYOUTS])
    posed = real_shelf("Poses and a workspace", "--fixed-frame", "world", "--workspace", MIDDLE_BIN)
    table("A warehouse shelf (real)", ["Given", "Precision", "Recall", "F"], [posed, real_shelf("Nothing")])
    table("Cases", ["Case", "Objects", ""], cases())


if __name__ == "__main__":
    main()
