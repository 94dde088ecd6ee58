"""The robot's program. All that it knows of the things comes from `Pipeline`."""

import numpy as np
from arm import Arm

from mgc_ros import Pipeline
from mgc_ros.records.instances import VISIBLE, Instance
from mgc_ros.sources.simulator.render import orbit
from mgc_ros.support.geometry import euler_matrix

MIN_SCORE = 0.5
VIEW_DISTANCE, VIEW_ELEVATION, SWEEP = 0.55, np.radians(55), np.radians(35)
GRASP_DEPTH, CLEARANCE = 0.03, 0.16  # metres below a thing's top, and above it


class Picker:
    """`spots` are the middles of the areas that the robot can look at and reach."""

    def __init__(self, arm: Arm, pipeline: Pipeline, spots: list[np.ndarray]) -> None:
        self.arm, self.pipeline, self.spots = arm, pipeline, spots
        self._side = 1  # from which the next sweep starts

    def look_over(self, spot: np.ndarray) -> None:
        """Sweep the camera round a spot, so that it sees three sides of the things there."""
        for turn in self._side, 0, -self._side:
            self._look_at(spot, turn * SWEEP, frames=3)
        self._side = -self._side

    def search(self, name: str) -> Instance | None:
        """Look where the map has it, and then everywhere. Returns it once it is in view, or else None."""
        for remembered in self.pipeline.find(name)[:1]:
            self._look_at(remembered.position, 0, frames=6)
            if found := self._in_view(name):
                return found
        for spot in sorted(self.spots, key=lambda spot: np.linalg.norm(spot - self.arm.tool_pose[:3, 3])):
            self.look_over(spot)
            if found := self._in_view(name):
                return found
        return None

    def pick_up(self, instance: Instance) -> None:
        """Close the fingers across the short side of its box, from above, and lift it."""
        long_side = instance.pose[:3, np.argmax(instance.size[:2])]
        outward = np.arctan2(instance.position[1], instance.position[0])
        yaw = outward + (np.arctan2(long_side[1], long_side[0]) - outward + np.pi / 2) % np.pi - np.pi / 2
        x, y, top = instance.position + np.array([0, 0, instance.size[2] / 2])
        above = euler_matrix(x, y, top + CLEARANCE, np.pi, 0, yaw)
        self.arm.move_tool(above, seconds=1.2)
        self.arm.move_tool(euler_matrix(x, y, top - GRASP_DEPTH, np.pi, 0, yaw), seconds=0.8)
        self.arm.grip(0)
        self.arm.move_tool(above, seconds=0.8)

    def _look_at(self, point: np.ndarray, turn: float, frames: int) -> None:
        pose = orbit(np.arctan2(-point[0], point[1]) + turn, VIEW_ELEVATION, VIEW_DISTANCE)
        pose[:3, 3] += point
        for frame in self.arm.move_camera(pose, frames):
            self.pipeline.process(frame)

    def _in_view(self, name: str) -> Instance | None:
        """A hidden thing may have been exchanged for another since, so it is never grasped unseen."""
        return next((one for one in self.pipeline.find(name) if one.state == VISIBLE and one.score >= MIN_SCORE), None)
