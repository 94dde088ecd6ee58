"""Output that the commands share: progress bars, CSV files and the closing counts of frames and objects."""

import csv
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from tqdm import tqdm

from mgc_ros.cli.overwriting import note_checksum

if TYPE_CHECKING:
    from mgc_ros.records.scene import Scene

Item = TypeVar("Item")
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def progress(items: Iterable[Item], unit: str, total: int | None = None) -> Iterable[Item]:
    """Show a bar on standard error once the job has taken two seconds; in a log file, only now and then."""
    return tqdm(
        items, unit=f" {unit}", total=total, delay=2, leave=False, mininterval=0.2 if sys.stderr.isatty() else 10
    )


def as_text(text: str) -> str:
    """Make a name safe for a CSV cell: one that starts like a spreadsheet formula gets a leading apostrophe."""
    return f"'{text}" if text.startswith(FORMULA_STARTS) else text


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
        try:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(header)
            writer.writerows(rows)
        finally:  # after Ctrl-C too, or the next run would take the file for an edited one
            file.flush()
            note_checksum(path)


class SceneCounts:
    """Counts frames, objects and segmentation problems, for the last lines of `mgc run` and `mgc segment`."""

    def __init__(self) -> None:
        from mgc_ros.segmentation.outputs.scale_summary import ScaleSummary  # NumPy is slow to import

        self.frames = self.objects = 0
        self._scale = ScaleSummary()
        self._problems: Counter[str] = Counter()
        self._first_frames: dict[str, str] = {}

    def add(self, scene: "Scene") -> None:
        self.frames, self.objects = self.frames + 1, self.objects + len(scene.segments)
        self._scale.add(scene)
        if scene.problem:
            self._problems[scene.problem] += 1
            self._first_frames.setdefault(scene.problem, scene.frame.name)

    def print_scale(self) -> None:
        if sentence := str(self._scale):
            print(sentence)

    def print_problems(self) -> None:
        for problem, count in self._problems.most_common():
            print(f"{count} of {self.frames} frames, first {self._first_frames[problem]}: {problem}", file=sys.stderr)
