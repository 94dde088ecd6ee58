"""Draw docs/pick.jpg: three moments of a trial of examples/pick/, with the map's boxes."""

import sys
from itertools import combinations, product
from pathlib import Path

import cv2
import numpy as np

from mgc_ros import Pipeline
from mgc_ros.records.frame import Camera
from mgc_ros.sources.simulator.render import orbit

sys.path.append(str(Path(__file__).parents[1] / "examples" / "pick"))
from arm import photograph
from trial import PICKED, Trial

SEED, WIDTH, HEIGHT, FOCAL = 17, 1000, 900, 1150  # drawn at twice the size, for smooth edges
CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))
EDGES = [(a, b) for a, b in combinations(range(8), 2) if np.abs(CORNERS[a] - CORNERS[b]).sum() == 1]
NAMED, OTHER, INK = (30, 30, 220), (255, 255, 255), (30, 30, 30)


def picture(trial: Trial, title: str, boxes: bool = True) -> np.ndarray:
    pose = orbit(np.radians(78), np.radians(33), 1.3)
    pose[:3, 3] += (0.36, 0, 0.19)
    image = photograph(trial.cell.world, pose, WIDTH, HEIGHT, FOCAL)[0]
    for one in trial.pipeline.memory.map.instances():
        if boxes and one.state != "gone":
            to_camera = np.linalg.inv(pose) @ one.pose
            corners = (CORNERS * one.size) @ to_camera[:3, :3].T + to_camera[:3, 3]
            pixels = Camera(FOCAL, FOCAL, WIDTH / 2, HEIGHT / 2).project(corners).round().astype(np.int32)
            cv2.polylines(image, pixels[EDGES], False, NAMED if one.name else OTHER, 2, cv2.LINE_AA)
            cv2.putText(image, one.name, (pixels.min(0) - (5, 12)).tolist(), 0, 1.1, NAMED, 2, cv2.LINE_AA)
    image = cv2.copyMakeBorder(image, 0, 70, 6, 6, cv2.BORDER_CONSTANT, value=OTHER)
    cv2.putText(image, title, (16, HEIGHT + 48), 0, 1.15, INK, 2, cv2.LINE_AA)
    cv2.putText(image, "simulated", (WIDTH - 190, HEIGHT - 20), 0, 1.1, INK, 2, cv2.LINE_AA)
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


with Pipeline() as pipeline:
    trial = Trial(SEED, pipeline)
    assert trial.teach()
    pictures = [picture(trial, f'1. It looks, learns, and is told "{trial.name}"')]
    trial.disturb()
    found = trial.picker.search(trial.name)
    pictures.append(picture(trial, "2. Swapped with a look-alike, it is found again"))
    assert found and trial.pick(found) == PICKED
    pictures.append(picture(trial, "3. It is picked by its box", boxes=False))
cv2.imwrite(str(Path(__file__).with_name("pick.jpg")), np.hstack(pictures), [cv2.IMWRITE_JPEG_QUALITY, 88])
