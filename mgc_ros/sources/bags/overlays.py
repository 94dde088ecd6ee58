"""Add to a bag's frames what other topics say of their pixels: the robot's links, and another segmenter's masks."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from mgc_ros.errors import InputError
from mgc_ros.messages.frames import MASKS_TOPIC, ROBOT_MASK_TOPIC
from mgc_ros.records.frame import Frame
from mgc_ros.sources.bags.storage import Bag
from mgc_ros.sources.bags.topics import IMAGE_TYPES, named_topic
from mgc_ros.sources.camera.tf_tree import Lookup
from mgc_ros.sources.camera_presets import NO_TOPIC, without_transport
from mgc_ros.sources.masks.messages import RecordedMasks, add_masks, add_robot_mask
from mgc_ros.sources.robot.from_tf import DESCRIPTION_TOPIC, RobotFromTf
from mgc_ros.sources.settings import InputSettings

log = logging.getLogger(__name__)


class Overlays:
    def __init__(self, bag: Bag, settings: InputSettings, lookup: Lookup) -> None:
        self._bag, self._settings, self._lookup = bag, settings, lookup
        self._topics = {}
        if not settings.masks and settings.masks_topic != NO_TOPIC:
            given = settings.masks_topic
            self._topics[add_masks] = named_topic(bag, given, *IMAGE_TYPES) if given else self._only(MASKS_TOPIC)
        if not settings.robot_description:
            self._topics[add_robot_mask] = self._only(ROBOT_MASK_TOPIC)
        self._named_robot = RobotFromTf.named(settings.robot_description, log.warning)
        self.rewind()

    def rewind(self) -> None:
        self._masks = {add: RecordedMasks(topic, self._messages(topic)) for add, topic in self._topics.items() if topic}

    def add_to(self, frame: Frame) -> Frame:
        for add, masks in self._masks.items():
            frame = add(frame, masks.at(frame.stamp))
        for robot in self._robots:
            frame = robot.mark(frame, self._lookup)
        return frame

    @cached_property
    def _robots(self) -> list[RobotFromTf]:
        """A cell with two arms may have a description for each, in a namespace of its own."""
        if self._settings.robot_description:
            return [self._named_robot] if self._named_robot else []
        found = self._bag.first_messages(self._called(DESCRIPTION_TOPIC, "String"))
        return [RobotFromTf(text, False, log.warning) for text in sorted({one.data for one in found.values()})]

    def _called(self, name: str, *type_names: str) -> list[str]:
        return [topic for topic in self._bag.topics(*type_names) if without_transport(topic).split("/")[-1] == name]

    def _only(self, name: str) -> str:
        topics = self._called(name, *IMAGE_TYPES)
        if len({without_transport(topic) for topic in topics}) > 1:
            cure = "--masks-topic" if name == MASKS_TOPIC else f"--robot-description FILE or {NO_TOPIC}"
            raise InputError(f"the bag has {' and '.join(topics)}; choose with {cure}")
        if topics:
            log.info("taking %s from %s", name, topics[0])
        return topics[0] if topics else ""

    def _messages(self, topic: str) -> Iterator[Any]:
        for record in self._bag.records([topic]):
            with suppress(InputError):  # its frame is then reported as having no masks
                yield self._bag.message(record)
