"""Converts a `CoarseScene` to and from `coarse_scenes`: one row, with a field for each array that is not empty."""

from typing import Any

import numpy as np

from mgc_ros.messages.basic import cloud, header, rows_of
from mgc_ros.messages.supports import pack_supports, unpack_supports
from mgc_ros.records.frame import Camera
from mgc_ros.records.instances import CoarseScene
from mgc_ros.support.stamps import stamp_of

COARSE_TOPIC = "coarse_scenes"
FIELDS = {
    **dict.fromkeys(["intrinsics", "pose", "supports"], "<f8"),
    **dict.fromkeys(["anchored", "width", "objects"], "<i4"),
    **{"points": "<f4", "depth": "<u2", "colour": "u1", "point_colours": "u1"},
}


def coarse_message(types: Any, scene: CoarseScene) -> Any:
    values = vars(scene) | {
        "intrinsics": scene.camera.intrinsics,
        "width": scene.depth.shape[1],
        "supports": pack_supports(scene.supports),
    }
    arrays = {name: np.ravel(values[name]) for name in FIELDS if np.size(values[name])}
    row = np.array([tuple(arrays.values())], [(name, FIELDS[name], array.shape) for name, array in arrays.items()])
    return cloud(types, header(types, scene.stamp, scene.frame_id), row)


def coarse_of(message: Any) -> CoarseScene:
    row = rows_of(message)

    def field(name: str, *shape: int) -> np.ndarray:
        return np.array(row[name] if name in (row.dtype.names or ()) else [], FIELDS[name]).reshape(-1, *shape)

    width = int(field("width")[0])
    return CoarseScene(
        stamp_of(message),
        message.header.frame_id,
        field("pose", 4),
        bool(field("anchored")[0]),
        Camera(*field("intrinsics").tolist()),
        field("depth", width),
        field("colour", width, 3),
        field("points", 3),
        field("point_colours", 3),
        field("objects", 3),
        unpack_supports(field("supports")),
    )
