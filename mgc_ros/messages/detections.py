"""Builds the vision_msgs messages: detections in 2-D and 3-D, and the names of the classes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mgc_ros.messages.basic import pose, vector
from mgc_ros.messages.rows import BOX, ORIENTATION, POSITION, SIZE

MAX_LABEL_INFO_ID = 2**16 - 1  # LabelInfo holds ids in 16 bits


def detections_3d(types: Any, head: Any, rows: np.ndarray) -> Any:
    found = [
        types.Detection3D(
            bbox=types.BoundingBox3D(center=_pose(types, row), size=vector(types, row[SIZE])),
            **_common_fields(types, head, row),
        )
        for row in rows
    ]
    return types.Detection3DArray(header=head, detections=found)


def detections_2d(types: Any, head: Any, rows: np.ndarray) -> Any:
    found = []
    for row, (x, y, width, height) in zip(rows, rows[BOX].tolist(), strict=True):
        centre = types.Pose2D(position=types.Point2D(x=x + width / 2, y=y + height / 2))
        box = types.BoundingBox2D(center=centre, size_x=float(width), size_y=float(height))
        found.append(types.Detection2D(bbox=box, **_common_fields(types, head, row)))
    return types.Detection2DArray(header=head, detections=found)


def label_info(types: Any, head: Any, names: Mapping[int, str]) -> Any:
    classes = [
        types.VisionClass(class_id=class_id, class_name=name or f"class {class_id}")
        for class_id, name in names.items()
        if class_id <= MAX_LABEL_INFO_ID
    ]
    return types.LabelInfo(header=head, class_map=classes)


def _pose(types: Any, row: Any) -> Any:
    return pose(types, row[POSITION], row[ORIENTATION])


def _common_fields(types: Any, head: Any, row: Any) -> dict[str, Any]:
    """The fields that both detection types have. An unknown object gets class "-1", so `results[0]` always exists."""
    hypothesis = types.ObjectHypothesis(class_id=str(row["class"]), score=float(row["score"]))
    result = types.ObjectHypothesisWithPose(
        hypothesis=hypothesis, pose=types.PoseWithCovariance(pose=_pose(types, row))
    )
    return {"header": head, "id": str(row["track"]), "results": [result]}
