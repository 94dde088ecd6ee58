"""How well the robot is left out: PyBullet's Panda with its model, and real arms with none."""

import csv
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.common import DATA, mgc, score, table
from mgc_ros.segmentation.segmenter import Segmenter

sys.path.append(str(Path(__file__).parents[1] / "test" / "helpers"))
from panda import Cell, camera_at, miscalibrated, robot

VIEWS = 20


def with_model() -> None:
    cell, rng, pictures = Cell(), np.random.default_rng(0), []
    for seed in range(VIEWS):
        cell.reach(rng.uniform((-0.05, -0.05, 0.1), (0.05, 0.05, 0.22)), holding=True)
        pictures.append(cell.shoot(camera_at(*rng.uniform((0, 25, 0.6), (180, 55, 1.3))), seed))
    robot().warm_up()
    rows = []
    for error in 0.0, 0.01, 0.02:
        found = []
        for seed, (_, picture) in enumerate(product(range(3), pictures)):
            poses, start = miscalibrated(picture.poses, error, seed), time.thread_time()
            frame = robot().mark(picture.frame, poses)
            milliseconds = (time.thread_time() - start) * 1000
            labels, arm = Segmenter().segment(frame).labels, picture.bodies == cell.arm
            held = np.mean(labels[picture.bodies == cell.things[0]] > 0)
            found.append((frame.robot[arm].mean(), np.mean(labels[arm] > 0), held > 0.25, held, milliseconds))
        rows.append([f"{error * 100:g} cm, {error * 50:g}°", *np.mean(found, axis=0).tolist()])
    header = ["Error", "Robot marked", "Robot in objects", "Held thing found", "Its pixels kept", "CPU ms"]
    table("A Panda that holds a box, 640×480 (simulated)", header, rows)


def with_no_model() -> None:
    with tempfile.TemporaryDirectory() as out:
        mgc("run", DATA / "handover", "--out", out)
        scores = score("detections", DATA / "handover" / "truth.csv", Path(out, "detections.csv"))
        classes = {row["class"] for row in csv.DictReader(Path(out, "detections.csv").read_text().splitlines())}
    row = [scores["recall"], scores["detections_per_true_box"], len(classes - {"-1"})]
    table("Two arms pass a bottle (real)", ["Recall", "Detections per true box", "Classes"], [row])


if __name__ == "__main__":
    with_model()
    with_no_model()
