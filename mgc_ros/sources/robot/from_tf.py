"""Mark the robot in the frames of a bag or a camera, from its description and TF."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.records.frame import Frame
from mgc_ros.sources.camera.tf_tree import Lookup
from mgc_ros.sources.camera_presets import NO_TOPIC

if TYPE_CHECKING:
    from mgc_ros.sources.robot.model import Robot

DESCRIPTION_TOPIC = "robot_description"


class RobotFromTf:
    """`description` is a URDF file or text. `warn` gets each problem that does not stop a frame, once.

    A description that the user named is `required`: what cannot be left out as asked raises `InputError`. One that
    was only found on a topic must not stop a camera that works without it.
    """

    def __init__(self, description: str, required: bool, warn: Callable[[str], None]) -> None:
        from mgc_ros.sources.robot.model import Robot  # the mesh library is slow to import

        self._required, self._warn = required, warn
        self._warned: set[str] = set()
        self._robot: Robot | None = None
        try:
            self._robot = Robot(description, strict=required)
        except InputError as error:
            self._fail(error)
        if self._robot and (problems := self._robot.problems):
            warn(f"{len(problems)} of the robot's links are not left out; {problems[0]}")

    @classmethod
    def named(cls, setting: str, warn: Callable[[str], None]) -> "RobotFromTf | None":
        """The robot that the setting `robot_description` names, if it names one."""
        return cls(setting, True, warn) if setting not in ("", NO_TOPIC) else None

    def warm_up(self) -> bool:
        """Compile the kernels, so that the first frame does not wait for them. False if there is no robot to mark."""
        if self._robot:
            self._robot.warm_up()
        return self._robot is not None

    def mark(self, frame: Frame, lookup: Lookup) -> Frame:
        if self._robot is None:
            return frame
        poses, errors = self._poses(self._robot, frame, lookup)
        missing = [name for name in self._robot.link_names if name not in poses]
        if len(missing) == len(self._robot.link_names):
            self._fail(errors[missing[0]])
            return frame
        if missing:
            self._warn_once(missing[0], f"{len(missing)} of the robot's links are not left out: {errors[missing[0]]}")
        return self._robot.mark(frame, poses)

    def _poses(
        self, robot: "Robot", frame: Frame, lookup: Lookup
    ) -> tuple[dict[str, np.ndarray], dict[str, InputError]]:
        """Each link's pose in the frame's `frame_id`, or why it has none. One joint at a time is the least work."""
        poses, errors = {frame.frame_id: np.eye(4)}, {}
        for link in robot.links:
            try:
                if link.name in poses:
                    continue
                if link.parent not in poses:
                    poses[link.name] = lookup(frame.frame_id, link.name, frame.stamp)
                elif link.fixed_pose is None:
                    poses[link.name] = poses[link.parent] @ lookup(link.parent, link.name, frame.stamp)
                else:
                    poses[link.name] = poses[link.parent] @ link.fixed_pose
            except InputError as error:
                errors[link.name] = error
        return poses, errors

    def _fail(self, error: InputError) -> None:
        if self._required:
            raise InputError(f"the robot cannot be left out: {error}") from error
        self._warn_once("", f"the robot is not left out: {error}")

    def _warn_once(self, key: str, text: str) -> None:
        if key not in self._warned:
            self._warned.add(key)
            self._warn(text)
