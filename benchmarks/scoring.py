"""Score results against the truth, with the scorer that comes with the data."""

import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import DATA, TOOLS, module_in
from mgc_ros.cli.output import write_csv

BOX = ("x", "y", "width", "height")


def score(kind: str, *paths: Path | str) -> dict[str, float]:
    """What `score.py KIND PATH…` prints."""
    return getattr(module_in(TOOLS, "score"), kind)(*map(str, paths))


def score_rows(kind: str, truth: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        write_csv(path := Path(folder, "found.csv"), header, rows)
        return score(kind, truth, path)


def score_masks(truths: Iterable[np.ndarray], found: Iterable[np.ndarray]) -> dict[str, float]:
    """Of label images, in pairs."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "truth").mkdir()
        for index, (truth, labels) in enumerate(zip(truths, found, strict=True)):
            cv2.imwrite(f"{folder}/truth/{index}.png", truth)
            cv2.imwrite(f"{folder}/{index}.png", labels)
        return score("segments", folder, folder)


def true_masks(name: str, frame: str) -> np.ndarray:
    return cv2.imread(str(DATA / name / "truth" / f"{frame}.png"), cv2.IMREAD_UNCHANGED)


def score_segments(name: str, found: dict[str, np.ndarray]) -> float:
    """Of a real set's label images, by frame: the overlap F, or the recall if the truth has only boxes."""
    if (DATA / name / "truth").is_dir():
        return score_masks((true_masks(name, frame) for frame in found), found.values())["f"]
    rows = (
        (frame, *cv2.boundingRect((labels == label).view(np.uint8)))
        for frame, labels in found.items()
        for label in np.unique(labels[labels > 0])
    )
    return score_rows("detections", DATA / name / "truth.csv", ("frame", *BOX), rows)["recall"]


def agreement(truth: Iterable[object], classes: Iterable[int]) -> dict[str, float]:
    """`ari`, `nmi`, `purity` and more. Each sample of class -1 counts as a class of its own."""
    return module_in(TOOLS, "score").agreement(list(map(str, truth)), list(map(str, classes)))
