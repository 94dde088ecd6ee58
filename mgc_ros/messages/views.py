"""Converts a view to and from one row of the `views` topic: its track's columns and its crop."""

from typing import Any

import numpy as np

from mgc_ros.messages.frames import plane_column, plane_of
from mgc_ros.messages.rows import extended, track_rows, tracks_of
from mgc_ros.records.frame import Camera
from mgc_ros.records.scene import Crop
from mgc_ros.records.tracks import View


def view_row(view: View, pose: np.ndarray) -> np.ndarray:
    crop = view.crop
    assert crop.depth is not None and crop.camera is not None  # it was cut from a frame
    return extended(
        track_rows([view.track], pose),
        crop_shape=np.array([crop.mask.shape], np.int32),
        intrinsics=np.array([crop.camera.intrinsics], float),
        plane=plane_column(crop.plane)[None],
        depth=crop.depth.reshape(1, -1),
        colour=crop.colour.reshape(1, -1),
        mask=crop.mask.reshape(1, -1).view(np.uint8),
    )


def view_of(rows: np.ndarray) -> View:
    row: Any = rows[0]
    shape = row["crop_shape"].tolist()
    crop = Crop(
        row["colour"].reshape(*shape, 3).copy(),
        row["mask"].reshape(shape) != 0,
        row["depth"].reshape(shape).copy(),
        Camera(*row["intrinsics"].tolist()),
        plane_of(row["plane"]),
    )
    return View(tracks_of(rows)[0], crop)
