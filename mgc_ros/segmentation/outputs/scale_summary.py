"""The table's distance and the objects' size in one sentence, from which a person can tell a wrong depth unit."""

from array import array

import numpy as np

from mgc_ros.errors import option
from mgc_ros.records.scene import Scene


class ScaleSummary:
    """Medians over the scenes that are added. Its text is empty until one of them has a table."""

    def __init__(self) -> None:
        self._distances, self._lengths = array("f"), array("f")

    def add(self, scene: Scene) -> "ScaleSummary":
        if scene.plane is not None:
            middle = np.linalg.norm(scene.outline.mean(axis=0)) if len(scene.outline) else scene.plane[3]
            self._distances.append(float(middle))
        self._lengths.extend(segment.size.max() for segment in scene.segments)
        return self

    def __str__(self) -> str:
        if not self._distances:
            return ""
        objects = f", and a typical object is {100 * np.median(self._lengths):.0f} cm long" if self._lengths else ""
        advice = f"if not, give the right {option('depth_unit', 'METRES')}"
        return f"the table is {np.median(self._distances):.2f} m away{objects}; {advice}"
