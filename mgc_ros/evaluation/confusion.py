"""The confusion matrix as a picture (the thesis's figure 4.7)."""

from collections.abc import Sequence

import cv2
import numpy as np

CELL = 18  # pixels: a line of text
PAD = 8
FONT, FONT_SCALE = cv2.FONT_HERSHEY_SIMPLEX, 0.42
PAPER, RULE, INK, FULL = (255, 255, 255), (225, 225, 225), (40, 40, 40), (120, 50, 10)  # BGR


def confusion_picture(counts: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """A BGR image with a row for each true object. Shade goes by the root of the share, so that a few views show."""
    shade = np.sqrt(counts / counts.sum(1, keepdims=True))[..., None]
    cells = np.rint(PAPER + shade * np.subtract(FULL, PAPER)).astype(np.uint8).repeat(CELL, 0).repeat(CELL, 1)
    cells[::CELL] = cells[:, ::CELL] = cells[-1] = cells[:, -1] = RULE
    margin = max(cv2.getTextSize(text, FONT, FONT_SCALE, 1)[0][0] for text in (*names, "Columns: found")) + 2 * PAD
    side = _lines(names, margin, len(cells))
    corner = _lines(["", "Rows: true", "Columns: found"], margin, margin)
    picture = np.vstack([np.hstack([side, cells]), np.hstack([corner, np.rot90(side)])])
    return np.pad(picture, ((PAD, 0), (0, PAD), (0, 0)), constant_values=PAPER[0])


def _lines(texts: Sequence[str], width: int, height: int) -> np.ndarray:
    """Right-aligned, one to a cell."""
    picture = np.full((height, width, 3), PAPER, np.uint8)
    for row, text in enumerate(texts):
        left = width - PAD - cv2.getTextSize(text, FONT, FONT_SCALE, 1)[0][0]
        cv2.putText(picture, text, (left, row * CELL + CELL * 3 // 4), FONT, FONT_SCALE, INK, 1, cv2.LINE_AA)
    return picture
