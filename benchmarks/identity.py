"""Classes on real objects, each set with a same-object model that was fitted without it.

The first run makes the examples for those fits, which takes some minutes and needs the `learned` extra.
"""

import csv
import os
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from scipy.special import expit
from sklearn.metrics import adjusted_rand_score, log_loss
from sklearn.metrics.cluster import contingency_matrix

from benchmarks.common import DATA, mgc, score, table
from fitting import identity as fitting
from fitting.identity_data import REAL, SIMULATED, samples
from mgc_ros.cli.main import main as command_line
from mgc_ros.clustering.estimator import ManifoldGrowing
from mgc_ros.ferns.tracking.association.appearance import AppearanceModel
from mgc_ros.identity.model import WEIGHTS_VARIABLE, whole_log_odds
from mgc_ros.memory import discovery
from mgc_ros.memory.learning.growth import pieces_of
from mgc_ros.memory.memory import Memory

PARADES = ("turntable", "lookalikes", "washington")
LIVE_MEASURES = ("ari", "purity", "live_ari", "live_wrong", "live_returned", "confident_wrong", "confident_share")
BANDS = (0, 0.1, 0.3, 0.7, 0.9, 1)
CUE_GROUPS = {
    "print": ("mismatch", "best_mismatch", "own_mismatch", "contrast", "layout_gap"),
    "rivals": ("known_things", "first_rival", "near_rivals", "far_rivals"),
}


def leave_out(name: str, out: Path) -> None:
    """From now on, here and in child processes, use a fit without this set."""
    if not (path := out / f"without_{name}.json").exists():
        fitting.write(path, without=name, methods=("default",))
    os.environ[WEIGHTS_VARIABLE] = str(path)


def agreement(truth: Sequence[str], classes: Sequence[int] | np.ndarray) -> str:
    """ARI / purity. Each unknown sample is a class of its own."""
    found = np.where(np.array(classes) < 0, -1 - np.arange(len(classes)), classes)
    return f"{adjusted_rand_score(truth, found):.2f} / {contingency_matrix(truth, found).max(0).sum() / len(truth):.2f}"


def after_questions(memory: Memory, truth: Sequence[str], classes: Sequence[int]) -> str:
    """A truthful person answers one question for each object, at most."""
    objects: dict[int, Counter[str]] = defaultdict(Counter)
    for name, class_id in zip(truth, classes, strict=True):
        objects[class_id][name] += 1
    for _ in set(truth):
        for question in memory.questions()[:1]:
            one, other = ([name for name, _ in objects[item].most_common(1)] for item in question["classes"])
            (memory.merge if one and one == other else memory.apart)(*question["classes"])
    return agreement(truth, [memory.resolve(class_id) for class_id in classes])


def matched(truth: Path, detections: Path) -> Iterator[tuple[str, int]]:
    """The object and the class of each detection that overlaps a true box by half."""
    sys.path.insert(0, str(DATA.parent / "tools"))
    from score import box, iou

    boxes = defaultdict(list)
    for row in csv.DictReader(truth.read_text().splitlines()):
        boxes[row["frame"]].append(row)
    for row in csv.DictReader(detections.read_text().splitlines()):
        for true in boxes[row["frame"]]:
            if iou(box(row), box(true)) >= 0.5:
                yield true["identity"], int(row["class"])


def live(out: Path) -> None:
    rows = []
    for name in (*PARADES, "hots", "table_1"):
        folder, result = out / name if name in PARADES else DATA / name, out / f"run_{name}"
        if name in PARADES:
            subprocess.run([sys.executable, DATA.parent / "tools" / "parade.py", DATA / name, folder], check=True)
        leave_out(name, out)
        mgc("run", folder, "--out", result, "--memory", out / f"{name}.db")
        files = folder / "truth.csv", result / "detections.csv"
        found = score("detections", *files)
        with Memory(out / f"{name}.db", learning=False) as memory:
            asked = after_questions(memory, *zip(*matched(*files), strict=True))
        rows.append([name, *(found[key] for key in LIVE_MEASURES), asked])
    table("`mgc run`", ["Recording", *LIVE_MEASURES, "After the questions"], rows)


def sorted_crops(batch: discovery.CropBatch, truth: Sequence[str]) -> list[str]:
    with Memory() as memory:
        classes = [label.class_id for label in discovery.discover(memory, batch)]
        return [agreement(truth, classes), after_questions(memory, truth, classes)]


def discoveries(out: Path) -> None:
    rows = []
    for name in (name for name in REAL if name != "hots"):
        leave_out(name, out)
        truth, _, crops = zip(*samples(name), strict=True)
        with Memory() as memory:
            batch = discovery.CropBatch.of(memory, crops)
        with patch.object(discovery, "pieces_of", lambda signatures, *_: np.arange(len(signatures))):
            without_growth = sorted_crops(batch, truth)[0]
        others = (
            pieces_of(batch.signatures, memory.clustering, 1),
            ManifoldGrowing(reach=1).fit_predict(batch.signatures),
        )
        rows.append([name, *sorted_crops(batch, truth), without_growth, *(agreement(truth, it) for it in others)])
    header = ["Set", "`mgc discover`", "After the questions", "Model alone", "Growth alone", "Growth and a fixed reach"]
    table("Discovery: ARI / purity", header, rows)


def pairs() -> None:
    """How well the probabilities hold on left-out pairs of sets of views, and what each group of cues adds."""
    examples = [
        it for name in (*SIMULATED, *REAL) for it in fitting.examples(name, "default") if "patches" in it["cues"]
    ]
    outcomes: dict[str, list[tuple[float, bool]]] = defaultdict(list)
    for name in REAL:
        others, own = ([it for it in examples if (it["source"] == name) == side] for side in (False, True))
        for group, cues in (CUE_GROUPS | {"nothing": ()}).items():
            with patch.multiple(fitting, UNUSED_CUES=(*fitting.UNUSED_CUES, *cues), STARTS=1):
                fitted = {inputs: fitting.fit(others, inputs) for inputs in ("signatures", "patches")}
            outcomes[f"Without {group}"] += [
                (whole_log_odds(fitted, it["cues"]["patches"]), fitting.is_same(it)) for it in own
            ]
        added = fitting.fit(others, "embeddings", vetoes=0, base=fitted)
        for it in (it for it in own if "embeddings" in it["cues"]):
            plain = whole_log_odds(fitted, it["cues"]["patches"])
            outcomes["Pairs with embeddings, without them"].append((plain, fitting.is_same(it)))
            outcomes["The same, with them"].append((plain + added.of(it["cues"]["embeddings"]), fitting.is_same(it)))
    results = {key: (np.array(found)[:, 1], expit(np.array(found)[:, 0])) for key, found in outcomes.items()}
    table("Log loss", ["Cues", "Pairs", "Loss"], [[key, len(it[0]), log_loss(*it)] for key, it in results.items()])
    same, probabilities = results["Without nothing"]
    bands = [(low, high, (probabilities > low) & (probabilities <= high)) for low, high in pairwise(BANDS)]
    rows = [
        [f"{low} to {high}", band.sum(), probabilities[band].mean(), same[band].mean()] for low, high, band in bands
    ]
    table("Calibration", ["Probability", "Pairs", "Mean", "Share that are the same"], rows)


def ferns(out: Path) -> None:
    """What the tracker's ferns add. Without them, a segment gets the same fern score for every track."""
    cues, rows = AppearanceModel.cues, []

    def levelled(*arguments: Any) -> np.ndarray:
        found = cues(*arguments)
        found[..., 0] = found[..., 0].max(axis=1, keepdims=True)
        return found

    for name, function in {"With": cues, "Without": levelled}.items():
        with patch.object(AppearanceModel, "cues", function):
            command_line(["run", str(DATA / "table_1"), "--out", str(out / name)])
        found = score("detections", DATA / "table_1" / "truth.csv", out / name / "detections.csv")
        rows.append([name, *(found[key] for key in ("track_switches", "ari", "live_ari", "live_wrong"))])
    table("The tracker's ferns, on `table_1`", ["Ferns", "Track switches", "ARI", "Live ARI", "live_wrong"], rows)


def main() -> None:
    pairs()
    with tempfile.TemporaryDirectory() as folder:
        ferns(Path(folder))
        discoveries(Path(folder))
        live(Path(folder))


if __name__ == "__main__":
    main()
