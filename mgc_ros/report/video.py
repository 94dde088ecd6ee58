"""Draws the pipeline's results on their frames, and writes them as a video."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import numpy as np

from mgc_ros.messages.annotation import annotate
from mgc_ros.messages.markers import caption
from mgc_ros.messages.rows import object_rows, track_rows
from mgc_ros.sources.video import DEFAULT_RATE_HZ, VideoWriter
from mgc_ros.support.private_files import make_private
from mgc_ros.support.stamps import SECOND

if TYPE_CHECKING:
    from mgc_ros.pipeline import Result

RATE_FRAMES = 10  # the first ones wait until their stamps have given the frame rate
MIN_RATE_HZ, MAX_RATE_HZ = 1.0, 120.0


def annotated(result: "Result") -> np.ndarray:
    """The frame's (height, width, 3) uint8 BGR picture, with each object's outline and label."""
    rows = object_rows(track_rows(result.tracks, result.scene.frame.pose), result.labels)
    return annotate(result.scene, rows, [caption(label) for label in result.labels])


class AnnotatedVideo:
    """An MP4 file of the frames that `add` is given, at the recording's own rate. Use it in a `with` block.

    `path` is replaced if the block succeeds, by a file that only its owner can read.
    """

    def __init__(self, path: Path | str) -> None:
        self._path = Path(path)
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._staging = TemporaryDirectory(prefix=".video-", dir=self._path.parent)
        self._draft = Path(self._staging.name, "draft.mp4")
        self._waiting: list[tuple[int, np.ndarray]] = []
        self._writer: VideoWriter | None = None

    def add(self, result: "Result") -> None:
        """Append one frame, with the labels that a robot was told in it. `result` is from `Pipeline.process`."""
        self._waiting.append((result.scene.frame.stamp, annotated(result)))
        if self._writer or len(self._waiting) == RATE_FRAMES:
            self._write_waiting()

    def _write_waiting(self) -> None:
        stamps, pictures = zip(*self._waiting, strict=True)
        if not self._writer:
            gaps = np.diff(stamps)
            rate = SECOND / float(np.median(gaps[gaps > 0])) if (gaps > 0).any() else DEFAULT_RATE_HZ
            self._writer = VideoWriter(self._draft, round(min(max(rate, MIN_RATE_HZ), MAX_RATE_HZ), 2), pictures[0])
        for picture in pictures:
            self._writer.add(picture)
        self._waiting.clear()

    def __enter__(self) -> "AnnotatedVideo":
        return self

    def __exit__(self, *error: object) -> None:
        with self._staging:
            if self._waiting and not any(error):
                self._write_waiting()
            if self._writer:
                self._writer.close()
                if not any(error):
                    make_private(self._draft)
                    self._draft.replace(self._path)
