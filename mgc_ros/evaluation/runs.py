"""Score the detections of `mgc run` against true boxes: with hindsight, and by what a robot was told at the time."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import confusion_matrix

from mgc_ros.errors import InputError
from mgc_ros.evaluation.box_table import BOX, read_boxes
from mgc_ros.evaluation.measures import agreement, one_label_each
from mgc_ros.records import UNKNOWN
from mgc_ros.sources.files.listing import PICTURE_SUFFIXES, files_in

MIN_OVERLAP = 0.5  # intersection over union
MAX_ABSENCE_FRAMES = 10  # an object that is away for longer has left, and its next frames are another visit
CONFIDENT_SCORE = 0.9
MIN_MIXED_ROWS = 5  # of a second object, before a track counts as mixed
MEANINGS = {
    "recall": "true boxes that were found",
    "detections_per_true_box": "above 1 if the truth leaves objects or frames out",
    "true_classes": "objects that were found",
    "classes": "classes that they ended in",
    "unknown": "boxes that ended in no class",
    "purity": "with hindsight; below 1 if different objects share a class",
    "nmi": "with hindsight",
    "ari": "with hindsight",
    "live_ari": "of the classes told at the time",
    "live_wrong": "boxes told another object's class",
    "confident_share": f"boxes with a score of {CONFIDENT_SCORE} or more",
    "confident_wrong": "of those, told another object's class",
    "live_returned": "after an object came back, boxes told its earlier class",
    "track_switches": "times that an object in view got another track",
    "mixed_tracks": "tracks that covered several objects",
}
Row = dict[str, Any]


@dataclass(frozen=True, eq=False)
class RunEvaluation:
    """What `evaluate_run` returns. `str` formats it for a terminal."""

    figures: dict[str, float | None]  # by the keys that docs/cli.md lists; None if the run cannot give one
    objects: list[str]  # those that were found
    confusion: np.ndarray  # (objects, objects) box counts: rows are true, columns their class's commonest object

    def __str__(self) -> str:
        cells = {
            name: "n/a" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)
            for name, value in self.figures.items()
        }
        return "\n".join(f"{name:<23} {cell:>6}  {MEANINGS[name]}" for name, cell in cells.items())


def evaluate_run(run: Path | str, truth: Path | str) -> RunEvaluation:
    """Match a run's boxes one to one with the true ones, and measure the classes and tracks of those that match.

    Parameters:
        run: the `--out` folder of `mgc run`, or its `detections.csv`.
        truth: a CSV file with the columns `frame,identity,x,y,width,height`, in pixels; or a folder with `truth.csv`.

    Raises `InputError` if a file is malformed, or if the two have no frame in common.
    """
    run, truth = _file(Path(run), "detections.csv"), _file(Path(truth), "truth.csv")
    found = read_boxes(run, ("frame",), ("stamp", "track", "class", "live_class", "score"))
    if not (expected := read_boxes(truth, ("frame", "identity"))):
        raise InputError(f"{truth} holds no boxes")
    found_by_frame = _grouped(found, "frame")
    _respell_frames(expected, found_by_frame)
    expected_by_frame = _grouped(expected, "frame")
    if found and expected_by_frame.keys().isdisjoint(found_by_frame):
        raise InputError(
            f"{truth} and {run} have no frame in common: "
            f"one starts with {expected[0]['frame']!r}, the other with {found[0]['frame']!r}"
        )
    matched = [
        row | {"position": position}
        for frame, position in _positions(found_by_frame, truth.with_name("depth"))
        for row in _matched(expected_by_frame.get(frame, []), found_by_frame[frame])
    ]
    figures: dict[str, float | None] = dict.fromkeys(MEANINGS)
    figures |= {"recall": len(matched) / len(expected), "detections_per_true_box": len(found) / len(expected)}
    if not matched:
        return RunEvaluation(figures | {"ari": 0.0}, [], np.zeros((0, 0), int))
    identities, final, live = (np.array([row[key] for row in matched]) for key in ("identity", "class", "live_class"))
    objects = np.unique(identities).tolist()
    figures |= dict(zip(("purity", "nmi", "ari"), agreement(identities, _unknown_apart(final))[1:], strict=True))
    figures |= {
        "true_classes": len(objects),
        "classes": len(set(final) - {UNKNOWN}),
        "unknown": _mean(final == UNKNOWN),
        "live_ari": agreement(identities, _unknown_apart(live))[-1],
    }
    confusion = np.array([[len(matched)]])
    if len(objects) > 1:
        confusion = confusion_matrix(identities, one_label_each(_unknown_apart(final), identities))
    return RunEvaluation(figures | _over_time(matched), objects, confusion)


def _file(path: Path, name: str) -> Path:
    return path / name if path.is_dir() else path


def _grouped(rows: Iterable[Row], column: str) -> dict[Any, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[column]].append(row)
    return dict(groups)


def _respell_frames(rows: list[Row], frames: Collection[str]) -> None:
    """Give the rows the run's names of their frames. A spreadsheet saves `007` as `7`, and people write `007.png`."""

    def key(name: str) -> Decimal | str:
        name = Path(name).stem if name.lower().endswith(PICTURE_SUFFIXES) else name.removeprefix("'")
        try:
            return Decimal(name.replace(",", ".")) if name[:1].isdigit() and "_" not in name else name
        except InvalidOperation:
            return name

    spellings = {key(frame): frame for frame in frames}
    for row in rows:
        if row["frame"] not in frames:
            row["frame"] = spellings.get(key(row["frame"]), row["frame"])


def _positions(rows_by_frame: dict[str, list[Row]], pictures: Path) -> list[tuple[str, int]]:
    """Each frame with its number in the recording, in order.

    A frame with no objects has no row. The recording's own pictures count those, or else the gaps between stamps do.
    """
    frames = sorted(rows_by_frame, key=lambda frame: rows_by_frame[frame][0]["stamp"])
    listed = files_in(pictures, PICTURE_SUFFIXES) if pictures.is_dir() else []
    if (numbers := {path.stem: number for number, path in enumerate(listed)}).keys() >= set(frames):
        return sorted(((frame, numbers[frame]) for frame in frames), key=lambda pair: pair[1])
    gaps = np.diff([rows_by_frame[frame][0]["stamp"] for frame in frames])
    steps = np.rint(gaps / (np.median(gaps[gaps > 0]) if gaps.any() else 1)).clip(1).astype(int)
    return list(zip(frames, np.cumsum([0, *steps]).tolist(), strict=True))


def _matched(expected: list[Row], found: list[Row]) -> Iterator[Row]:
    """Those of one frame's detections that lie on a true box, each with its identity."""
    if not expected:
        return
    ours, theirs = (np.array([[row[name] for name in BOX] for row in rows]) for rows in (expected, found))
    starts = np.maximum(ours[:, None, :2], theirs[:, :2])
    ends = np.minimum((ours[:, :2] + ours[:, 2:])[:, None], theirs[:, :2] + theirs[:, 2:])
    shared = np.maximum(ends - starts, 0).prod(axis=2)
    overlaps = shared / (np.add.outer(ours[:, 2] * ours[:, 3], theirs[:, 2] * theirs[:, 3]) - shared)
    for true, detected in zip(*linear_sum_assignment(-overlaps), strict=True):
        if overlaps[true, detected] >= MIN_OVERLAP:
            yield found[detected] | {"identity": expected[true]["identity"]}


def _unknown_apart(classes: np.ndarray) -> np.ndarray:
    """Each unknown box as a class of its own, so that saying nothing earns nothing."""
    return np.where(classes == UNKNOWN, -1 - np.arange(len(classes)), classes).astype(int)


def _over_time(matched: list[Row]) -> dict[str, float | None]:
    """The figures that depend on the order of the rows. A live class stands for the first object that was told it."""
    switches = 0
    for rows in _grouped(matched, "identity").values():
        rows[0]["visit"] = 0
        for earlier, row in pairwise(rows):
            stayed = row["position"] - earlier["position"] <= MAX_ABSENCE_FRAMES
            row["visit"] = earlier["visit"] + (not stayed)
            switches += stayed and row["track"] != earlier["track"]
    first_told = {item: rows[0] for item, rows in _grouped(matched, "live_class").items() if item != UNKNOWN}
    owners = [(row, first_told.get(row["live_class"], row)) for row in matched]
    wrong = np.array([row["identity"] != owner["identity"] for row, owner in owners])
    confident = np.array([row["score"] >= CONFIDENT_SCORE for row in matched])
    from_earlier_visit = np.array([owner["visit"] < row["visit"] for row, owner in owners])
    lasting = Counter((row["track"], row["identity"]) for row in matched)
    objects_by_track = Counter(track for (track, _), count in lasting.items() if count >= MIN_MIXED_ROWS)
    return {
        "live_wrong": _mean(wrong),
        "confident_share": _mean(confident),
        "confident_wrong": _mean(wrong[confident]) or 0.0,
        "live_returned": _mean((from_earlier_visit & ~wrong)[[row["visit"] > 0 for row in matched]]),
        "track_switches": switches,
        "mixed_tracks": sum(count > 1 for count in objects_by_track.values()),
    }


def _mean(flags: np.ndarray) -> float | None:
    return float(flags.mean()) if len(flags) else None
