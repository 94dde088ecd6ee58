"""Put another segmenter's labels in the place of ours."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from mgc_ros.records.scene import Scene
from mgc_ros.segmentation.editing import keep_segments
from mgc_ros.segmentation.limits import Limits
from mgc_ros.segmentation.masks.mask_segments import segment_of_mask


def scene_of_masks(found: Scene, limits: Limits, history: np.ndarray) -> Scene:
    """`found` with the labels in its frame's `masks`, but for those outside the `limits`.

    Only the supports of `found` are used, and it need have none. `history` holds recent boxes, to steady the yaw.
    """
    frame = found.frame
    assert frame.masks is not None
    labels = frame.masks
    if labels.dtype != np.uint16:
        labels = np.unique(np.r_[0, np.maximum(labels, 0).ravel()], return_inverse=True)[1][1:].reshape(labels.shape)
    segments = []
    for label, window in enumerate(ndimage.find_objects(labels), 1):
        if window is not None:
            rows, columns = window
            box = columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start
            segment = segment_of_mask(frame, labels, label, box, found.supports, history)
            if segment and limits.allow(segment.centre[None], segment.size[None])[0]:
                segments.append(segment)
    supports = tuple(replace(support, label=0) for support in found.supports)
    scene = keep_segments(replace(found, labels=labels, supports=supports), segments)
    problem = "" if segments or frame.depth.any() else found.problem
    return replace(scene, labels=scene.labels.astype(np.uint16, copy=False), problem=problem)
