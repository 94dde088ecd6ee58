"""How well the robot is left out: PyBullet's Panda with its model, and real arms with none."""

import tempfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.common import DATA, TEST_HELPERS, few_if_quick, mgc, module_in, read_rows
from benchmarks.scoring import score
from benchmarks.tables import FITTED, LIVE, REAL, SIMULATED, Part, Table
from mgc_ros.segmentation.segmenter import Segmenter

VIEWS, ERROR_DRAWS = 20, 3
ERRORS = {"None": 0.0, "2 cm and 1°": 0.02}


def with_model() -> Table:
    panda = module_in(TEST_HELPERS, "panda")
    cell, rng, pictures, rows = panda.Cell(), np.random.default_rng(0), [], []
    for seed in few_if_quick(range(VIEWS)):
        cell.reach(rng.uniform((-0.05, -0.05, 0.1), (0.05, 0.05, 0.22)), holding=True)
        pictures.append(cell.shoot(panda.camera_at(*rng.uniform((0, 25, 0.6), (180, 55, 1.3))), seed))
    for title, error in ERRORS.items():
        found = []
        for seed, (_, picture) in enumerate(product(range(ERROR_DRAWS), pictures)):
            frame = panda.robot().mark(picture.frame, panda.miscalibrated(picture.poses, error, seed))
            in_objects = Segmenter().segment(frame).labels > 0
            held = in_objects[picture.bodies == cell.things[0]].mean()
            found.append((in_objects[picture.bodies == cell.arm].mean(), held > 0.25, held))
        rows.append([title, *np.mean(found, axis=0)])
    header = ["Error of the link poses", "Arm's pixels in objects", "Box found", "Its pixels kept"]
    return Table(SIMULATED | LIVE | FITTED, header, rows)


def with_no_model() -> Table:
    with tempfile.TemporaryDirectory() as out:
        mgc("run", DATA / "handover", "--out", out)
        scores = score("detections", DATA / "handover" / "truth.csv", found := Path(out, "detections.csv"))
        classes = {row["live_class"] for row in read_rows(found)} - {"-1"}
    row = [scores["recall"], f"{scores['detections_per_true_box']:.1f}", len(classes)]
    return Table(REAL | LIVE | FITTED, ["Recall of the bottle", "Detections for each true box", "Classes"], [row])


def measure() -> Iterator[Part]:
    yield f"With the robot's description: PyBullet's Panda holds a box, in {VIEWS} views. Each figure is a share."
    yield with_model()
    yield "With no description: in `handover`, two arms pass a bottle."
    yield with_no_model()
