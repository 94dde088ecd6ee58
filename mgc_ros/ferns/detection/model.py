"""One learned object: its detector, its view clusters, and their file."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.ferns.detection.bootstrapping import train_detector
from mgc_ros.ferns.detection.samples import TrackedSamples, box_in
from mgc_ros.ferns.detection.scanning import SAME_OBJECT_IOU, Detector
from mgc_ros.ferns.detection.settings import LearnSettings
from mgc_ros.ferns.patch import PATCH_SIZE
from mgc_ros.ferns.tracking.boxes import clipped, overlap
from mgc_ros.ferns.tracking.pyramid import Pyramid
from mgc_ros.ferns.view_clusters.model import MAX_NEGATIVES, ViewModel
from mgc_ros.records.tracks import UNKNOWN

# Raise it with any change to the arrays or to how windows and patches are made, and go on reading the older ones.
FORMAT_VERSION = 1
VERSION_ENTRY = "mgc_object_model"


@dataclass(frozen=True)
class Detection:
    """One object found in an image: its box in pixels, its score, and the id of its view cluster."""

    box: tuple[float, float, float, float]  # x, y, width, height, within the image
    score: float  # 0 is the learned threshold, 1 a typical training sample
    view: int


@dataclass(frozen=True, eq=False)
class ObjectModel:
    """The detector and the view clusters of one object, as `mgc learn` saves them."""

    detector: Detector
    views: ViewModel

    @classmethod
    def learn(cls, samples: TrackedSamples, settings: LearnSettings | None = None) -> "ObjectModel":
        settings = settings or LearnSettings()
        background = background_patches(samples, np.random.default_rng(settings.seed))
        views = ViewModel.train(
            positive_patches(samples), background, method=settings.method, seed=settings.seed, clusters=settings.views
        )
        return cls(train_detector(samples, settings), views)

    def detect(
        self, images: Iterable[np.ndarray], min_score: float = 0.0
    ) -> Iterator[tuple[np.ndarray, list[Detection]]]:
        """Find the object in each frame of a video.

        Args:
            images: uint8 frames in time order, BGR (height, width, 3) or grey (height, width).
            min_score: The lowest score to report. 0 is the learned threshold, and 1 a typical training sample.

        Yields:
            Each image and its list of `Detection`, best first. A detection that overlaps one in the previous frame
            keeps that one's view until another view is clearly better.
        """
        last_boxes, last_views = np.empty((0, 4)), np.empty(0, int)
        for image in images:
            boxes, scores = self.detector.detect(image, min_score)
            held = np.full(len(boxes), UNKNOWN)
            if len(last_boxes):
                iou = overlap(boxes[:, None], last_boxes)
                held = np.where(iou.max(1) > SAME_OBJECT_IOU, last_views[iou.argmax(1)], UNKNOWN)
            last_boxes, last_views = boxes, self.views.assign(patches_in(image, boxes), held)
            found = zip(boxes, scores.tolist(), last_views.tolist(), strict=True)
            yield image, [Detection(clipped(box, image.shape), score, view) for box, score, view in found]

    def save(self, path: Path | str) -> None:
        """A NumPy `.npz` archive of plain numbers, whatever the name. An earlier file is replaced in one step."""
        path = Path(path)
        parts = {"detector": self.detector.to_arrays(), "views": self.views.to_arrays()}
        arrays: dict = {f"{part}.{name}": array for part in parts for name, array in parts[part].items()}
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{path.name}.{os.getpid()}")
        try:
            with draft.open("wb") as file:
                np.savez_compressed(file, **{VERSION_ENTRY: np.array(FORMAT_VERSION), **arrays})
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)

    @classmethod
    def load(cls, path: Path | str) -> "ObjectModel":
        """Read the model file at `path`. No code in it is run. A damaged or newer file raises `InputError`."""
        with open(path, "rb") as file:
            try:
                with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                    version = int(archive[VERSION_ENTRY].item())
                    if version == FORMAT_VERSION:
                        return cls(
                            Detector.from_arrays(entries(archive, "detector.")),
                            ViewModel.from_arrays(entries(archive, "views.")),
                        )
            except Exception as error:  # zipfile and NumPy's header parser have no one exception for bad bytes
                raise InputError(f"{path} is damaged, or is not a model from `mgc learn` ({error})") from error
        raise InputError(f"{path} has format version {version}, and this mgc reads {FORMAT_VERSION}: upgrade mgc_ros")


def entries(archive: np.lib.npyio.NpzFile, prefix: str) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): archive[name] for name in archive.files if name.startswith(prefix)}


def patches_in(image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """The patches of centred boxes. With no mask to go by, each is the whole box, stretched to a square."""
    pyramid, size = Pyramid(image), (PATCH_SIZE, PATCH_SIZE)
    squares = (pyramid.sample(box, (2 * PATCH_SIZE, 2 * PATCH_SIZE)) for box in boxes)
    patches = [cv2.resize(square, size, interpolation=cv2.INTER_AREA) for square in squares]
    return np.array(patches, np.uint8).reshape(-1, *size, 3)


def positive_patches(samples: TrackedSamples) -> np.ndarray:
    return np.concatenate([patches_in(crop, box_in(crop)[None]) for crop in samples.positive_crops])


def background_patches(samples: TrackedSamples, rng: np.random.Generator) -> np.ndarray:
    patches = []
    for image, box in samples.negative_frames:
        boxes = np.tile(box, (MAX_NEGATIVES // len(samples.negative_frames) + 1, 1))
        boxes[:, :2] = rng.uniform(0, image.shape[1::-1], (len(boxes), 2))
        patches.append(patches_in(image, boxes[overlap(boxes, box) < SAME_OBJECT_IOU]))
    return np.concatenate(patches)
