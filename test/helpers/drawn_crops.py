"""Crops whose geometry is known exactly, and turns of simulated things."""

import cv2
import numpy as np

from mgc_ros.records.frame import Camera
from mgc_ros.records.scene import Crop
from mgc_ros.sources.crops import write_crop
from mgc_ros.sources.simulator.render import Placed, Studio, orbit, render
from mgc_ros.sources.simulator.things import thing

FOCAL = 570.0


def ball(radius=0.04, distance=0.8, colours=((40, 40, 200), (220, 220, 220)), margin=10):
    """A striped ball on the optical axis, on black with no depth around it."""
    half = round(FOCAL * radius / distance) + margin + 1
    camera = Camera(FOCAL, FOCAL, half, half)
    v, u = np.indices((2 * half + 1,) * 2)
    rays = camera.lift(u, v, np.ones(u.shape))
    square = (rays**2).sum(2)
    inside = distance**2 - square * (distance**2 - radius**2)
    mask = inside > 0
    depth = np.where(mask, (distance - np.sqrt(inside.clip(0))) / square, 0).astype(np.float32)
    stripes = (rays[..., 0] * depth // (radius / 2) % 2).astype(int)
    return Crop(np.array(colours, np.uint8)[stripes] * mask[..., None], mask, depth, camera)


def turns(things, views, elevation=0.7, distance=0.85):
    """Up to six things that turn side by side: name → crops, with the table around each."""
    crops = {item.name: [] for item in things}
    for view in range(views):
        yaw = 2 * np.pi * view / views
        world = [Placed(i + 1, item, 0.22 * (i % 3 - 1), 0.33 * (i // 3) - 0.13, yaw) for i, item in enumerate(things)]
        shot = render(world, orbit(0, elevation, distance), Studio(room=False), view)
        for placed in world:
            mask = shot.truth == placed.identity
            x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
            x, y = max(x - 8, 0), max(y - 8, 0)
            box, frame = np.s_[y : y + height + 16, x : x + width + 16], shot.frame
            crop = Crop(frame.colour[box], mask[box], frame.depth[box], frame.camera.cropped(x, y))
            crops[placed.thing.name].append(crop)
    return crops


def write_labelled_set(folder, views):
    """Two each of three shapes from two heights, in the Washington layout."""
    things = [thing(shape, 1 + i // 3, hue=i / 6) for i, shape in enumerate(["ball", "bowl", "bottle"] * 2)]
    for height, elevation in enumerate((0.65, 0.85), 1):
        for name, crops in turns(things, views, elevation).items():
            for view, crop in enumerate(crops, 1):
                write_crop(folder / name / f"{name}_{height}_{view}", crop)
    return folder
