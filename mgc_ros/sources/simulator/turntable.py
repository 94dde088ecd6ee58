"""Simulated things shown on one spot: crops of a turn, and recordings in which one thing replaces another."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from mgc_ros.records.scene import Crop
from mgc_ros.sources.simulator.light import Light, random_light
from mgc_ros.sources.simulator.render import KINECT, Placed, Shot, Studio, orbit, render
from mgc_ros.sources.simulator.sensor import smooth_noise
from mgc_ros.sources.simulator.things import Thing

HEIGHTS = (0.52, 0.79, 1.05)  # the camera's elevations in radians: 30°, 45° and 60°
EDGE_ERROR_PIXELS = 0.8  # the scatter of a depth edge about the true outline
FLICKER = 0.015  # the scatter of the exposure from one view to the next


def turn(
    thing: Thing,
    yaws: Sequence[float] | np.ndarray,
    elevation: float = HEIGHTS[0],
    distance: float = 0.8,
    light: Light | None = None,
    seed: int = 0,
    margin: float = 0.15,
) -> list[Crop]:
    """A crop of `thing` at each of `yaws` (radians), with depth, intrinsics and the table's plane.

    Only a window around the thing is drawn, which is quick. As from a real camera, the colour is blurred and lies a
    pixel or so off the depth, and the mask's edge is ragged. `margin` is the share of the box added on each side.
    """
    rng, light = np.random.default_rng(seed), light or Light()
    reach = np.hypot(thing.radius, thing.height / 2)
    side = int(2 * (1 + 2 * margin) * KINECT.fx * reach / (distance - reach)) + 8
    studio = Studio(room=False, resolution=(side, side), focal=KINECT.fx, light=light)
    pose = orbit(0, elevation, distance)
    pose[2, 3] += thing.height / 2
    blur, pixels = rng.uniform(0.5, 1.2), np.indices((side, side)) + rng.normal(0, 0.8, (2, 1, 1))
    crops = []
    for index, yaw in enumerate(yaws):
        shot = render([Placed(1, thing, 0, 0, yaw)], pose, studio, index, seed)
        error = EDGE_ERROR_PIXELS * np.array([smooth_noise(rng, (side, side), 4) for _ in "yx"])
        rows, columns = (pixels + error).round().astype(int).clip(0, side - 1)
        depth, truth = shot.frame.depth[rows, columns], shot.truth[rows, columns]
        colour = cv2.GaussianBlur(shot.frame.colour, (0, 0), blur) * np.float32(rng.normal(1, FLICKER))
        colour = (colour + 2 * rng.standard_normal(colour.shape, np.float32)).clip(0, 255).astype(np.uint8)
        x, y, width, height = cv2.boundingRect(truth.astype(np.uint8))
        pad_x, pad_y = round(margin * width), round(margin * height)
        left, top = max(x - pad_x, 0), max(y - pad_y, 0)
        window = np.s_[top : y + height + pad_y, left : x + width + pad_x]
        camera = studio.camera.cropped(left, top)
        crops.append(Crop(colour[window].copy(), truth[window] > 0, depth[window].copy(), camera, pose[2]))
    return crops


def swaps(
    things: Sequence[Thing],
    seed: int = 0,
    frames: int = 15,
    gap: int = 0,
    step: float = 0.1,
    light_change: float = 0.0,
    studio: Studio | None = None,
) -> Iterator[Shot]:
    """One thing after another on the same spot, before a fixed camera. The nth has the label n, from 1.

    frames: how long each stays.
    gap: the frames of empty table between two things.
    step: how far a thing turns in each frame, in radians.
    light_change: how much the light differs for each thing, as in `random_light`.
    """
    rng, index = np.random.default_rng(seed), 0
    for identity, thing in enumerate(things, 1):
        yaw, lit = rng.uniform(0, 2 * np.pi), replace(studio or Studio(), light=random_light(rng, light_change))
        for shown in range(-gap * (identity > 1), frames):
            world = [Placed(identity, thing, 0, 0, yaw + step * shown)] if shown >= 0 else []
            yield render(world, orbit(), lit, index, seed)
            index += 1
