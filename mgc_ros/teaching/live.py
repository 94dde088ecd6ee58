"""The Live tab's frames: the camera's picture, and an outline and a caption for each object."""

import threading
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.messages.rows import BOX
from mgc_ros.nodes.ros.availability import require_ros
from mgc_ros.records import UNKNOWN
from mgc_ros.records.labelled_frame import LabelledFrame
from mgc_ros.teaching.catalogue import Catalogue
from mgc_ros.teaching.wording import css_colour, jpeg_address

if TYPE_CHECKING:
    from mgc_ros.nodes.frame_watcher import FrameWatcher

JPEG_QUALITY = 80
OUTLINE_TOLERANCE_PIXELS = 1.0


class LiveView:
    """ROS starts when a frame is first asked for, so that the other tabs need none, and cause no ROS traffic."""

    def __init__(self, namespace: str) -> None:
        self._namespace, self._lock = namespace, threading.Lock()
        self._watcher: FrameWatcher | None = None

    def latest(self) -> LabelledFrame:
        """Raises `InputError`, which says what is missing, if there is no frame."""
        with self._lock:
            if self._watcher is None:
                require_ros("Live")
                from mgc_ros.nodes import frame_watcher

                self._watcher = frame_watcher.FrameWatcher(self._namespace)
            return self._watcher.latest()

    def close(self) -> None:
        with self._lock:
            if self._watcher:
                self._watcher.close()


def drawn(frame: LabelledFrame, catalogue: Catalogue) -> dict[str, Any]:
    """What the page's script draws. Another memory's frame is refused, as its ids would name the wrong classes."""
    if frame.memory != catalogue.identity:
        if not frame.memory_path:
            raise InputError("the nodes keep their classes in no file: start them with this page's as `memory`")
        raise InputError(f"the nodes use another memory: on their machine, run mgc teach {frame.memory_path}")
    height, width = frame.labels.shape
    picture = cv2.imencode(".jpg", frame.colour, (cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY))[1].tobytes()
    objects = [_object(row, frame.labels, catalogue) for row in np.sort(frame.objects, order="track")]
    return {"picture": jpeg_address(picture), "width": width, "height": height, "objects": objects}


def _object(row: Any, labels: np.ndarray, catalogue: Catalogue) -> dict[str, Any]:
    x, y, width, height = row[BOX].tolist()
    mask = (labels[y : y + height, x : x + width] == row["label"]).view(np.uint8)
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=(x, y))
    polygons = (cv2.approxPolyDP(contour, OUTLINE_TOLERANCE_PIXELS, True).ravel() for contour in contours)
    class_id = catalogue.classes.display_id(int(row["class"]))
    return {
        "track": int(row["track"]),
        "id": class_id,
        "caption": "" if class_id == UNKNOWN else catalogue.title(class_id),
        "colour": css_colour(class_id),
        "outline": "".join(f"M{' '.join(map(str, polygon))}Z" for polygon in polygons),
        "x": x + width / 2,
        "y": y,
    }
