"""Show a learned object: its view clusters for the report page, and its detections drawn into a video."""

from collections.abc import Sequence

import cv2
import numpy as np

from mgc_ros.clustering.isomap import embed
from mgc_ros.ferns.detection.model import Detection, ObjectModel, positive_patches
from mgc_ros.ferns.detection.samples import TrackedSamples, box_in
from mgc_ros.ferns.tracking.pyramid import Pyramid, grid_for
from mgc_ros.ferns.view_clusters.model import half_size
from mgc_ros.ferns.view_clusters.similarity_graph import edge_features
from mgc_ros.records.summary import ClassSummary, colour_of

THUMBNAIL_AREA_PIXELS = 72**2


def summary_of(model: ObjectModel, samples: TrackedSamples, name: str) -> ClassSummary:
    """The tracked samples by view cluster, in the order of the video."""
    patches = positive_patches(samples)
    embedding = embed(edge_features(half_size(patches)))
    thumbnails = tuple(thumbnail_of(crop) for crop in samples.positive_crops)
    return ClassSummary(0, thumbnails, model.views.assign(patches), embedding.layout, embedding.edges, name)


def thumbnail_of(crop: np.ndarray) -> bytes:
    box = box_in(crop)
    return cv2.imencode(".jpg", Pyramid(crop).sample(box, grid_for(box, THUMBNAIL_AREA_PIXELS, 8)))[1].tobytes()


def drawn(image: np.ndarray, detections: Sequence[Detection]) -> np.ndarray:
    """A copy with each box in its view's colour, which is the same as in the report."""
    image, line = image.copy(), max(round(image.shape[0] / 240), 1)
    for detection in reversed(detections):
        colour = [round(255 * part) for part in colour_of(detection.view + 1)[::-1]]
        x, y, width, height = map(round, detection.box)
        cv2.rectangle(image, (x, y), (x + width, y + height), colour, line + 2)
        corner = (x, max(y - 4 * line, 10 * line))
        cv2.putText(image, f"view {detection.view}", corner, cv2.FONT_HERSHEY_SIMPLEX, 0.4 * line, colour, line)
    return image
