"""Real crops with their true objects."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.common import DATA, read_rows
from benchmarks.scoring import BOX, true_masks
from mgc_ros.features.describer import Describer
from mgc_ros.features.settings import FeatureSettings
from mgc_ros.records.scene import Crop
from mgc_ros.sources.crops import read_crop
from mgc_ros.sources.recording import open_recording


class Labelled(NamedTuple):
    crops: list[Crop]
    objects: np.ndarray
    places: np.ndarray  # the camera's height, or the scene


def truth_of(name: str) -> list[dict[str, str]]:
    return read_rows(DATA / name / "truth.csv")


def in_turning_order(name: str) -> list[dict[str, str]]:
    """The truth of a turntable set, by object, then by height, then round the turn."""
    return sorted(truth_of(name), key=lambda row: (row["identity"], row["height"], int(row["step"])))


def turntable_crops(name: str, stride: int = 1) -> Labelled:
    rows = in_turning_order(name)[::stride]
    crops = [read_crop(DATA / name / row["sample"]) for row in rows]
    return Labelled(crops, *np.array([(row["identity"], row["height"]) for row in rows]).T)


def scene_crops(name: str) -> Labelled:
    """Each true box, with the true mask that fills most of it."""
    rows, crops, labels = truth_of(name), [], []
    for frame in open_recording(DATA / name):
        masks = true_masks(name, frame.name)
        boxes = {label: cv2.boundingRect((masks == label).view(np.uint8)) for label in np.unique(masks)[1:]}
        for row in (row for row in rows if row["frame"] == frame.name):
            x, y, width, height = box = [int(row[key]) for key in BOX]
            label = min(boxes, key=lambda label: abs(np.subtract(boxes[label], box)).sum())
            window = np.s_[y : y + height, x : x + width]
            mask = masks[window] == label
            crops.append(Crop(frame.colour[window], mask, frame.depth[window], frame.camera.cropped(x, y)))
            labels.append((row["identity"], frame.name))
    return Labelled(crops, *np.array(labels).T)


def signatures_of(crops: Iterable[Crop], method: str = "default") -> np.ndarray:
    describer = Describer(FeatureSettings(method=method))
    return np.array([describer.signature(crop) for crop in crops])
