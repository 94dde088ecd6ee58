"""Classes on real objects, each set with a same-object model that was fitted without it."""

import os
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

from benchmarks.cache import cached_path, left_out_key
from benchmarks.common import QUICK, TOOLS, few_if_quick, mgc, module_in, read_rows
from benchmarks.inputs.crops import turntable_crops
from benchmarks.inputs.scenes import PARADES, recording_of
from benchmarks.scoring import agreement, score
from benchmarks.tables import LEFT_OUT, LIVE, REAL, WITH_HINDSIGHT, Part, Table
from fitting import identity, identity_data
from mgc_ros.identity.model import WEIGHTS, WEIGHTS_VARIABLE
from mgc_ros.memory.discovery import CropBatch, discover
from mgc_ros.memory.memory import Memory
from mgc_ros.records.scene import Crop

CROP_SETS = (*PARADES, "coil50", "eth40")
CROP_STRIDE = 20 if QUICK else 1
SCORES = {
    "Live: wrong": "live_wrong",
    "Live: known on return": "live_returned",
    "Live: sure": "confident_share",
    "Live: sure, but wrong": "confident_wrong",
    "With hindsight: ARI": "ari",
    "Purity": "purity",
}


def leave_out(name: str) -> None:
    """From now on, here and in child processes, use a fit without this set."""
    path = WEIGHTS
    if name in identity_data.REAL and not QUICK:
        key = f"{left_out_key(WEIGHTS)}_{name}.json"
        path = cached_path(key, lambda out: identity.write(out, without=name, methods=("default",)))
    os.environ[WEIGHTS_VARIABLE] = str(path)


def after_questions(memory: Memory, truth: Sequence[str], classes: Sequence[int]) -> float:
    """The ARI once a truthful person has answered one question for each object, at most."""
    objects: dict[int, Counter[str]] = defaultdict(Counter)
    for name, class_id in zip(truth, classes, strict=True):
        objects[class_id][name] += 1
    for _ in set(truth):
        for question in memory.questions()[:1]:
            one, other = ([name for name, _ in objects[item].most_common(1)] for item in question["classes"])
            (memory.merge if one and one == other else memory.apart)(*question["classes"])
    return agreement(truth, [memory.resolve(class_id) for class_id in classes])["ari"]


def matched(truth: Path, detections: Path) -> Iterator[tuple[str, int]]:
    """The object and the class of each detection that overlaps a true box by half."""
    scorer, boxes = module_in(TOOLS, "score"), defaultdict(list)
    for row in read_rows(truth):
        boxes[row["frame"]].append(row)
    for row in read_rows(detections):
        for true in boxes[row["frame"]]:
            if scorer.iou(scorer.box(row), scorer.box(true)) >= 0.5:
                yield true["identity"], int(row["class"])


def run(name: str) -> list[object]:
    leave_out(name)
    with tempfile.TemporaryDirectory() as out:
        mgc("run", folder := recording_of(name), "--out", out, "--memory", path := Path(out, "memory.db"))
        files = folder / "truth.csv", Path(out, "detections.csv")
        with Memory(path, learning=False) as memory:
            asked = after_questions(memory, *zip(*matched(*files), strict=True))
        found = score("detections", *files)
    return [f"{'Parade of ' * (name in PARADES)}`{name}`", *(found[key] for key in SCORES.values()), asked]


def sort(memory: Memory, crops: Sequence[Crop]) -> tuple[np.ndarray, list[int]]:
    """What `mgc discover` does: the signatures, and each crop's class."""
    batch = CropBatch.of(memory, crops)
    return batch.signatures, [label.class_id for label in discover(memory, batch)]


def discovery(name: str) -> list[object]:
    leave_out(name)
    crops, objects, _ = turntable_crops(name, CROP_STRIDE)
    with Memory(live_views=False) as memory:
        classes = sort(memory, crops)[1]
        found = agreement(objects, classes)
        return [f"`{name}`", found["ari"], found["purity"], after_questions(memory, objects, classes)]


def open_set() -> Table:
    leave_out("turntable")
    crops, objects, heights = turntable_crops("turntable", CROP_STRIDE)
    unseen = np.char.endswith(objects, "3")
    known, shown = np.flatnonzero((heights == "1") & ~unseen), np.flatnonzero(heights == "2")
    with Memory(live_views=False) as memory:
        stored, learned = sort(memory, [crops[row] for row in known])
        memory.learning = False
        signatures, frozen = sort(memory, [crops[row] for row in shown])
    distances, learned, rows = cdist(signatures, stored), np.array(learned), []
    nearest = np.where(distances.min(axis=1) <= memory.describer.reach, learned[distances.argmin(axis=1)], -1)
    meaning = {item: Counter(objects[known][learned == item]).most_common(1)[0][0] for item in set(learned) - {-1}}
    for method, classes in {"`mgc discover --freeze`": np.array(frozen), "Nearest neighbour": nearest}.items():
        right = np.array([meaning.get(item, "") for item in classes]) == objects[shown]
        rows.append([method, right[~unseen[shown]].mean(), np.mean(classes[unseen[shown]] == -1)])
    return Table(REAL | WITH_HINDSIGHT | LEFT_OUT, ["Method", "Known, and right", "Unseen, and unknown"], rows)


def measure() -> Iterator[Part]:
    yield """`mgc run` starts with an empty memory. The same-object model was fitted without the set; the earlier stages
    are as shipped. A parade stages turntable crops as visits to a table. Live figures are shares of the detections, and
    "sure" means a score of 0.9 or more. "After questions" is the ARI once a truthful person has answered at most one
    question for each object. Two of `washington`'s objects are yellow apples that look the same."""
    rows = [run(name) for name in few_if_quick(["table_1", *PARADES, "hots"])]
    yield Table(REAL | LIVE | WITH_HINDSIGHT | LEFT_OUT, ["Recording", *SCORES, "After questions"], rows)
    yield "`mgc discover` sorts a folder of crops."
    rows = [discovery(name) for name in few_if_quick(CROP_SETS)]
    yield Table(REAL | WITH_HINDSIGHT | LEFT_OUT, ["Set", "ARI", "Purity", "After questions"], rows)
    yield """Caution has a price. Two thirds of `turntable`'s objects are learned from one height, and all are shown
    from the other. The figures are shares of the crops."""
    yield open_set()
