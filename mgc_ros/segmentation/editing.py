"""Change a finished scene: cut pixels out of its segments, drop some, and number the rest from 1 again."""

from collections.abc import Iterable
from dataclasses import replace

import cv2
import numpy as np

from mgc_ros.records.scene import Box, Scene, Segment


def window_of(box: Box, margin: int = 0) -> tuple[slice, slice]:
    x, y, width, height = box
    return np.s_[max(y - margin, 0) : y + height + margin, max(x - margin, 0) : x + width + margin]


def keep_segments(scene: Scene, kept: Iterable[Segment], removed: np.ndarray | None = None) -> Scene:
    """The scene with these of its segments only, less the pixels that are true in `removed`."""
    labels, segments = np.zeros_like(scene.labels), []
    numbers: dict[int, int] = {}
    for segment in kept:
        window = window_of(segment.box)
        mask = scene.labels[window] == segment.label
        if removed is not None:
            mask &= ~removed[window]
        x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
        if width:
            numbers[segment.label] = label = len(numbers) + 1
            np.copyto(labels[window], label, where=mask)
            segments.append(replace(segment, label=label, box=(segment.box[0] + x, segment.box[1] + y, width, height)))
    supports = tuple(replace(support, label=numbers.get(support.label, 0)) for support in scene.supports)
    return replace(scene, labels=labels, segments=tuple(segments), supports=supports)
