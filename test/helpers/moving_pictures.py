"""Small synthetic videos and scenes with known truth, for the trackers."""

import cv2
import numpy as np

from mgc_ros.features.describer import Describer
from mgc_ros.records.frame import Camera, Frame
from mgc_ros.records.scene import Scene, Segment

CAMERA = Camera(260.0, 260.0, 159.5, 119.5)
TABLE = 1.0  # metres below the camera, which looks straight down
SIDE = 0.1  # of the blocks on it


def texture(seed, width, height, grain=6):
    coarse = np.random.default_rng(seed).integers(256, size=(height // grain, width // grain, 3), dtype=np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


BACKGROUND, TARGET = texture(1, 320, 240, 12) // 2 + 60, texture(2, 48, 48)


def picture(*boxes, background=BACKGROUND, target=TARGET):
    """The background, with the target drawn in each box."""
    image = background.copy()
    for x, y, width, height in boxes:
        to_box = np.array([[width / target.shape[1], 0, x], [0, height / target.shape[0], y]])
        cv2.warpAffine(target, to_box, image.shape[1::-1], image, borderMode=cv2.BORDER_TRANSPARENT)
    return image


def blocks(placed, index, camera=(0.0, 0.0), anchored=False):
    """A scene and its observations, of blocks given as (appearance, x, y) and the camera's position over the table."""
    colour, depth = np.full((240, 320, 3), 90, np.uint8), np.full((240, 320), TABLE, np.float32)
    labels, segments = np.zeros((240, 320), np.uint16), []
    for appearance, x, y in placed:
        centre = np.array([x - camera[0], y - camera[1], TABLE - SIDE / 2])
        left, top = (CAMERA.project(centre) - 14).astype(int).tolist()
        if 0 <= left <= 320 - 28 and 0 <= top <= 240 - 28:
            window = np.s_[top : top + 28, left : left + 28]
            tint = cv2.cvtColor(np.uint8([[[appearance * 69 % 180, 230, 170]]]), cv2.COLOR_HSV2BGR)
            colour[window], depth[window] = tint + texture(appearance, 28, 28) // 4, TABLE - SIDE
            labels[window] = len(segments) + 1
            segments.append(Segment(len(segments) + 1, (left, top, 28, 28), centre, np.full(3, SIDE), np.eye(3)))
    pose = np.array([[1, 0, 0, camera[0]], [0, -1, 0, -camera[1]], [0, 0, -1, TABLE], [0, 0, 0, 1]], float)
    frame = Frame(
        colour, depth, CAMERA, (index + 1) * 10**9 // 30, pose=pose if anchored else np.eye(4), anchored=anchored
    )
    scene = Scene(frame, labels, tuple(segments), np.array([0, 0, -1, TABLE]))
    return scene, list(Describer().observe(scene))
