"""Whether a box holds nothing but a bare surface. Boosting cannot tell: it learns any patch of grain by heart."""

from itertools import product

import cv2
import numpy as np

from mgc_ros.ferns.detection.scanning import SURROUND
from mgc_ros.ferns.tracking.pyramid import Pyramid
from mgc_ros.ferns.view_clusters.similarity_graph import DARK

GRID = 12  # cells a side: coarse enough that noise and fine grain average out
FAINT = 0.05  # of the brightness. Bare tables reach 0.03; pale cutlery on a pale table has 0.06
FAINT_IN_FRAME = 0.1  # of the whole image's deviation, which exposes a dark desk in a bright room
STANDS_OUT = 3.0  # times the relief of the surface around it: a faint thing on a smooth table is still a thing
NOISE = 0.5  # grey levels


def is_bare(image: np.ndarray, box: np.ndarray) -> bool:
    """Whether the centred box shows only faint marks, which hardly exceed those beside it."""
    pyramid, size = Pyramid(image), SURROUND * box[2:]
    own = _cells(pyramid, box[:2], size)
    steps = np.array([step for step in product((-1, 0, 1), repeat=2) if any(step)])
    beside = np.clip(box[:2] + steps * size, size / 2, image.shape[1::-1] - size / 2)
    surface = sorted(_relief(_cells(pyramid, centre, size)) for centre in beside)[1]  # the others may hold things
    faint = max(FAINT * (own.mean() + DARK), FAINT_IN_FRAME * cv2.meanStdDev(image)[1].mean())
    return bool(_relief(own) < min(faint, STANDS_OUT * (surface + NOISE)))


def _cells(pyramid: Pyramid, centre: np.ndarray, size: np.ndarray) -> np.ndarray:
    window = pyramid.sample(np.r_[centre, size], (4 * GRID, 4 * GRID))
    return cv2.resize(window, (GRID, GRID), interpolation=cv2.INTER_AREA).reshape(-1, 3).astype(float)


def _relief(cells: np.ndarray) -> float:
    """The deviation in the strongest channel, once an even slope of the light is taken away."""
    plane = np.c_[np.ones(GRID**2), np.indices((GRID, GRID)).reshape(2, -1).T]
    return float((cells - plane @ np.linalg.lstsq(plane, cells, rcond=None)[0]).std(axis=0).max())
