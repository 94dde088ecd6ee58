"""Turn what segmenters and simulators give into one label image on a frame: 0 for no object, and a number for each."""

import math

import cv2
import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.records.frame import Frame

MAX_LABELS = 1000
NETWORK_STRIDE = 32  # pixels: YOLO pads its input evenly to a multiple of this, and gives its masks at that size
MAX_STRETCH = 0.02  # by which the masks' aspect ratio may differ from the frame's
# SAM gives a thing's parts too. A part lies within its whole, and unlike a thing on a tray, is flush with it.
MIN_NESTED_SHARE, MAX_WHOLE_SHARE, MAX_STEPPED_SHARE = 0.9, 0.25, 0.15  # of the part, the frame, the part's outline
MIN_STEP = 0.008  # metres across three pixels, at a depth of 1 m
NEIGHBOURS = np.ones((3, 3), np.uint8)


def with_masks(frame: Frame, masks: np.ndarray) -> Frame:
    """The frame with another segmenter's result, which then takes the place of ours.

    `masks` is a label image (height, width), a picture (height, width, 3 or 4) with one colour for each object, or a
    stack (objects, height, width) of masks that may overlap. The background is black, transparent or 0, or negative
    if any label is. It may be smaller or larger than the frame. Raises `InputError` if it is none of these.
    """
    masks = np.asarray(masks)
    if masks.dtype.kind not in "biuf":
        raise InputError(f"masks must be numbers, not {masks.dtype}")
    if masks.ndim == 4 and 1 in masks.shape[:2]:
        masks = masks[:, 0] if masks.shape[1] == 1 else masks[0]
    if masks.ndim == 3 and masks.shape[2] == 1:
        masks = masks[..., 0]
    if masks.ndim == 3 and masks.shape[2] in (3, 4):
        labels = _on_frame(_numbered(_packed(masks)), frame)
    elif masks.ndim == 3 and len(masks) == 1 and masks.max(initial=0) > 1 and masks.dtype.kind != "f":
        labels = _on_frame(_numbered(masks[0]), frame)
    elif masks.ndim == 3:
        labels = _flattened(masks, frame)
    elif masks.ndim == 2:
        labels = _on_frame(_numbered(masks), frame)
    elif masks.size == 0:
        labels = np.zeros(frame.depth.shape, np.uint16)
    else:
        raise InputError(f"masks of shape {masks.shape} are no label image, and no stack of masks")
    return frame.with_metadata(masks=labels)


def _packed(picture: np.ndarray) -> np.ndarray:
    """One number for each colour. A grey picture gives its grey levels."""
    channels = (picture * 255 if picture.dtype.kind == "f" and picture.max(initial=0) <= 1 else picture).astype(int)
    first, second, third = (channels[..., index] for index in range(3))
    grey = (first == second).all() and (first == third).all()
    packed = first if grey else first << 32 | second << 16 | third
    if picture.shape[2] == 4 and not channels[..., 3].all():
        return np.where(channels[..., 3] > 0, np.maximum(packed, 1), 0)
    return packed


def _numbered(image: np.ndarray) -> np.ndarray:
    """The labels as uint16 from 1, in the order of their values."""
    if not image.size:
        raise InputError("the masks are an empty image")
    if image.dtype.kind == "f":
        image = np.nan_to_num(image, posinf=0, neginf=0)
        if (image % 1).any():
            raise InputError("the masks hold fractions, not labels; threshold the scores first")
    # Every value starts a run somewhere, and there are far fewer runs than pixels.
    flat = image.ravel()
    starts = np.r_[0, np.flatnonzero(flat[1:] != flat[:-1]) + 1]
    values, runs = np.unique(flat[starts], return_inverse=True)
    if len(values) > MAX_LABELS:
        raise InputError(f"the masks have over {MAX_LABELS} values: is it a photograph, or saved with loss?")
    is_object = values >= 0 if values[0] < 0 else values != 0
    numbers = (is_object.cumsum() * is_object).astype(np.uint16)
    labels = np.repeat(numbers[runs], np.diff(starts, append=flat.size)).reshape(image.shape)
    if image.dtype == bool or values.tolist() == [0, 255]:  # a foreground mask, in which all objects are white
        return cv2.connectedComponents(labels.astype(np.uint8), ltype=cv2.CV_32S)[1].clip(0, 65535).astype(np.uint16)
    return labels


def _on_frame(image: np.ndarray, frame: Frame) -> np.ndarray:
    """An image that was drawn on the camera's own colour image, at any size, in the frame's pixels."""
    (height, width), (rows, columns) = frame.depth.shape, image.shape
    if (rows, columns) != (height, width):
        scale = min(rows / height, columns / width)
        pad_y, pad_x = rows - round(height * scale), columns - round(width * scale)
        if rows % NETWORK_STRIDE == columns % NETWORK_STRIDE == 0 and max(pad_x, pad_y) < NETWORK_STRIDE:
            image = image[pad_y // 2 : rows - (pad_y + 1) // 2, pad_x // 2 : columns - (pad_x + 1) // 2]
        elif not math.isclose(columns * height, rows * width, rel_tol=MAX_STRETCH):
            raise InputError(f"the masks are {columns}×{rows}, which is not the shape of the image, {width}×{height}")
        image = cv2.resize(image, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    return cv2.remap(image, *frame.raw_pixels, cv2.INTER_NEAREST) if frame.raw_pixels else image


def _flattened(stack: np.ndarray, frame: Frame) -> np.ndarray:
    """One label image of masks that may overlap. The smaller mask is on top, unless it is a part of the larger."""
    if len(stack) > MAX_LABELS:
        raise InputError(f"{len(stack)} masks are past the limit of {MAX_LABELS}")
    threshold = 0.5 if stack.min(initial=0) >= 0 else 0  # probabilities, or logits
    masks = [_on_frame((mask > threshold).view(np.uint8), frame) for mask in stack]
    areas = [0, *map(cv2.countNonZero, masks)]
    depth, labels = frame.depth, np.zeros(frame.depth.shape, np.uint16)
    stepped = cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, NEIGHBOURS) > MIN_STEP * depth
    for label in sorted(np.flatnonzero(areas), key=lambda label: -areas[label]):
        mask = masks[label - 1].view(bool)
        below = np.bincount(labels[mask])
        whole = below.argmax()
        if whole and below[whole] > MIN_NESTED_SHARE * areas[label] and areas[whole] < MAX_WHOLE_SHARE * depth.size:
            outline = mask & (cv2.erode(masks[label - 1], NEIGHBOURS) == 0)
            inner = outline & (cv2.erode((labels == whole).view(np.uint8), NEIGHBOURS, iterations=2) > 0)
            if np.count_nonzero(stepped & inner) <= MAX_STEPPED_SHARE * np.count_nonzero(inner):
                continue
        labels[mask] = label
    return labels
