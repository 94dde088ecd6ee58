"""A labelled frame, as the fit holds it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mgc_ros.records.frame import Frame
from mgc_ros.segmentation.grid import grid_of

# The values of a truth image: 0 for background, then objects, then trays and furniture.
FIRST_FIXTURE_LABEL, BOARD_LABEL, UNKNOWN = 128, 254, 255  # a board or a tray may count as an object or not


class Sample(NamedTuple):
    source: str
    frame: Frame  # at the working grid's size
    truth: np.ndarray  # uint8


def shrink(source: str, frame: Frame, truth: np.ndarray) -> Sample:
    grid = grid_of(frame)
    step, (height, width) = int(grid.step), grid.depth.shape
    small = replace(frame, colour=grid.colour, depth=grid.depth, camera=frame.camera.scaled(1 / step, 1 / step))
    return Sample(source, small, truth[step // 2 :: step, step // 2 :: step][:height, :width].copy())
