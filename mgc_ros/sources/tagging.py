"""Give a frame its name, stamp and place."""

from copy import copy
from typing import Any

from mgc_ros.records.frame import Frame


def tagged(frame: Frame, **tags: Any) -> Frame:
    """As `dataclasses.replace`, for all but the images, which that would check again pixel by pixel."""
    frame = copy(frame)
    vars(frame).update(tags)
    return frame
