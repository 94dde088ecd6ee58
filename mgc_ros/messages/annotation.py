"""Draws each object's outline and label on the colour image."""

from collections.abc import Sequence

import cv2
import numpy as np

from mgc_ros.messages.rows import BOX
from mgc_ros.records.scene import Box, Scene
from mgc_ros.records.summary import colour_of

FONT = cv2.FONT_HERSHEY_SIMPLEX
FONT_SCALE_PER_PIXEL = 0.4 / 640  # of the image's width
LUMA_WEIGHTS = (0.114, 0.587, 0.299)  # of blue, green and red
WHITE, BLACK = (255, 255, 255), (0, 0, 0)


def annotate(scene: Scene, rows: np.ndarray, captions: Sequence[str], target: Box | None = None) -> np.ndarray:
    """A BGR copy of the frame that shows each of `rows` (see `object_rows`) with its caption, and the target's box."""
    picture = scene.frame.colour.copy()
    colours = [tuple(round(255 * part) for part in colour_of(class_id)[::-1]) for class_id in rows["class"].tolist()]
    boxes = rows[BOX].tolist()
    for (x, y, width, height), label, colour in zip(boxes, rows["label"].tolist(), colours, strict=True):
        mask = (scene.labels[y : y + height, x : x + width] == label).view(np.uint8)
        contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=(x, y))
        cv2.drawContours(picture, contours, -1, colour, 2)
    for box, text, colour in zip(boxes, captions, colours, strict=True):
        _draw_caption(picture, text.replace("\n", ", "), box, colour)
    if target:
        cv2.rectangle(picture, target, WHITE, 2)
        _draw_caption(picture, "target", (target[0], target[1] + target[3], target[2], 0), WHITE)
    return picture


def _draw_caption(picture: np.ndarray, text: str, box: Box, colour: tuple[int, ...]) -> None:
    """Draw text on a coloured background, centred above the box and kept inside the picture."""
    scale = FONT_SCALE_PER_PIXEL * max(picture.shape[1], 640)
    (width, height), descent = cv2.getTextSize(text, FONT, scale, 1)
    x = max(min(box[0] + (box[2] - width) // 2, picture.shape[1] - width - 2), 2)
    y = max(box[1] - descent - 2, height + 2)
    cv2.rectangle(picture, (x - 2, y - height - 2), (x + width + 1, y + descent), colour, cv2.FILLED)
    ink = BLACK if np.dot(colour, LUMA_WEIGHTS) > 110 else WHITE
    cv2.putText(picture, text, (x, y), FONT, scale, ink, 1, cv2.LINE_AA)
