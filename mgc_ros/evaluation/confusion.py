"""The confusion matrix as a picture (the thesis's figure 4.7)."""

from collections.abc import Sequence

import cv2
import numpy as np

CELL_PIXELS = 18  # the height of a line of text
PADDING_PIXELS = 8
FONT, FONT_SCALE = cv2.FONT_HERSHEY_SIMPLEX, 0.42
BACKGROUND_BGR, GRID_BGR, TEXT_BGR, FULL_CELL_BGR = (255, 255, 255), (225, 225, 225), (40, 40, 40), (120, 50, 10)


def confusion_picture(counts: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """A BGR image with a row for each true object. Shade is the square root of the share, so small errors show."""
    shade = np.sqrt(counts / counts.sum(1, keepdims=True))[..., None]
    cells = (
        np.rint(BACKGROUND_BGR + shade * np.subtract(FULL_CELL_BGR, BACKGROUND_BGR))
        .astype(np.uint8)
        .repeat(CELL_PIXELS, 0)
        .repeat(CELL_PIXELS, 1)
    )
    cells[::CELL_PIXELS] = cells[:, ::CELL_PIXELS] = cells[-1] = cells[:, -1] = GRID_BGR
    margin = (
        max(cv2.getTextSize(text, FONT, FONT_SCALE, 1)[0][0] for text in (*names, "Columns: found"))
        + 2 * PADDING_PIXELS
    )
    side = _lines(names, margin, len(cells))
    corner = _lines(["", "Rows: true", "Columns: found"], margin, margin)
    picture = np.vstack([np.hstack([side, cells]), np.hstack([corner, np.rot90(side)])])
    return np.pad(picture, ((PADDING_PIXELS, 0), (0, PADDING_PIXELS), (0, 0)), constant_values=BACKGROUND_BGR[0])


def _lines(texts: Sequence[str], width: int, height: int) -> np.ndarray:
    """A picture of the texts, right-aligned, one for each row of cells."""
    picture = np.full((height, width, 3), BACKGROUND_BGR, np.uint8)
    for row, text in enumerate(texts):
        left = width - PADDING_PIXELS - cv2.getTextSize(text, FONT, FONT_SCALE, 1)[0][0]
        cv2.putText(
            picture, text, (left, row * CELL_PIXELS + CELL_PIXELS * 3 // 4), FONT, FONT_SCALE, TEXT_BGR, 1, cv2.LINE_AA
        )
    return picture
