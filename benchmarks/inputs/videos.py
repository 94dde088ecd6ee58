"""The real videos, each with the true box of one object."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.common import DATA, few_if_quick, read_rows
from benchmarks.scoring import BOX
from mgc_ros.sources.video import read_video

QUICK_FRAMES = 20


class Video(NamedTuple):
    folder: Path
    images: list[np.ndarray]
    truth: np.ndarray  # x, y, width and height in each frame: NaN where the object is absent


def videos() -> Iterator[Video]:
    for path in few_if_quick(sorted(DATA.glob("tracking/*/truth.csv"))):
        truth = np.array([[float(row[key] or "nan") for key in BOX] for row in read_rows(path)])
        file = next(other for other in path.parent.iterdir() if other != path)
        images = few_if_quick(read_video(file), QUICK_FRAMES)
        yield Video(path.parent, images, truth[: len(images)])
