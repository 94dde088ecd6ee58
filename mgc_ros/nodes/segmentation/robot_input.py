"""Marks the robot's own links in each frame, from `robot_description` and TF."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.nodes.base.stage_node import StageNode
from mgc_ros.nodes.ros.message_types import TYPES
from mgc_ros.nodes.ros.tf import LATEST, Transforms
from mgc_ros.records.frame import Frame
from mgc_ros.sources.robot.from_tf import DESCRIPTION_TOPIC, RobotFromTf

JOINT_WAIT_SECONDS = 0.15  # robot_state_publisher sends at 20 Hz, so a joint's transform may follow its image
RETRY_SECONDS = 5.0  # after waiting in vain for a joint, its latest transform is used for this long without waiting


class RobotInput:
    """`description` is the setting. `transforms` gives the TF listener, which is started only if there is a robot."""

    def __init__(self, node: StageNode, description: str, transforms: Callable[[], Transforms]) -> None:
        self._node, self._description, self._transforms = node, description, transforms
        self._robot: RobotFromTf | None = None
        self._heard = ""
        self._wait_from = 0.0  # seconds on the steady clock
        if not description:
            node.subscribe(
                DESCRIPTION_TOPIC,
                [TYPES.String],
                self._on_description,
                depth=1,
                fallback_topics=[f"/{DESCRIPTION_TOPIC}"],
                latched=True,
            )

    def prepare(self) -> None:
        if robot := RobotFromTf.named(self._description, self._warn):
            self._use(robot)

    def mark(self, frame: Frame) -> Frame:
        return self._robot.mark(frame, self._lookup) if self._robot else frame

    def _on_description(self, message: Any) -> None:
        if message.data != self._heard:
            self._heard = message.data
            self._node.run_on_worker(partial(self._load, message.data))

    def _load(self, text: str) -> None:
        self._use(RobotFromTf(text, False, self._warn))

    def _use(self, robot: RobotFromTf) -> None:
        with suppress(InputError):  # if tf2 is missing, the first lookup says so
            self._transforms()
        if robot.warm_up():
            self._node.get_logger().info("the robot's description is loaded")
        self._robot = robot

    def _warn(self, text: str) -> None:
        self._node.diagnostics.warn_throttled(text)

    def _lookup(self, target: str, source: str, stamp: int) -> np.ndarray:
        transforms = self._transforms()
        with suppress(InputError):
            return transforms.lookup(target, source, stamp)
        latest = transforms.lookup(target, source, LATEST)  # if they are not connected at all, waiting is no use
        if time.monotonic() > self._wait_from:
            with suppress(InputError):
                return transforms.lookup(target, source, stamp, JOINT_WAIT_SECONDS)
            self._wait_from = time.monotonic() + RETRY_SECONDS
            self._warn(f"TF has no pose of {source!r} at the image's stamp, so its latest is used")
        return latest
