"""Detect a box that holds only a bare surface. Boosting would not notice, since it can memorise any fine grain."""

from itertools import product

import cv2
import numpy as np

from mgc_ros.ferns.detection.scanning import WINDOW_TO_BOX_RATIO
from mgc_ros.ferns.tracking.pyramid import Pyramid
from mgc_ros.ferns.view_clusters.similarity_graph import DARK_OFFSET_GREY_LEVELS

GRID_CELLS = 12  # cells a side: coarse enough that noise and fine grain average out
FAINT_BRIGHTNESS_SHARE = 0.05  # of the brightness. Bare tables reach 0.03; pale cutlery on a pale table has 0.06
FAINT_DEVIATION_SHARE = 0.1  # of the whole image's deviation; this catches a dark, bare desk in a bright room
MIN_TEXTURE_RATIO = 3.0  # a faint object still counts if it has this many times the texture of the surface round it
NOISE_GREY_LEVELS = 0.5


def is_bare(image: np.ndarray, box: np.ndarray) -> bool:
    """Whether the centred box shows only faint marks, which hardly exceed those beside it."""
    pyramid, size = Pyramid(image), WINDOW_TO_BOX_RATIO * box[2:]
    own = _cells(pyramid, box[:2], size)
    steps = np.array([step for step in product((-1, 0, 1), repeat=2) if any(step)])
    beside = np.clip(box[:2] + steps * size, size / 2, image.shape[1::-1] - size / 2)
    surface = sorted(_texture(_cells(pyramid, centre, size)) for centre in beside)[1]  # the others may hold things
    faint = max(
        FAINT_BRIGHTNESS_SHARE * (own.mean() + DARK_OFFSET_GREY_LEVELS),
        FAINT_DEVIATION_SHARE * cv2.meanStdDev(image)[1].mean(),
    )
    return bool(_texture(own) < min(faint, MIN_TEXTURE_RATIO * (surface + NOISE_GREY_LEVELS)))


def _cells(pyramid: Pyramid, centre: np.ndarray, size: np.ndarray) -> np.ndarray:
    window = pyramid.sample(np.r_[centre, size], (4 * GRID_CELLS, 4 * GRID_CELLS))
    return cv2.resize(window, (GRID_CELLS, GRID_CELLS), interpolation=cv2.INTER_AREA).reshape(-1, 3).astype(float)


def _texture(cells: np.ndarray) -> float:
    """The deviation in the strongest channel, once an even slope of the light is taken away."""
    plane = np.c_[np.ones(GRID_CELLS**2), np.indices((GRID_CELLS, GRID_CELLS)).reshape(2, -1).T]
    return float((cells - plane @ np.linalg.lstsq(plane, cells, rcond=None)[0]).std(axis=0).max())
