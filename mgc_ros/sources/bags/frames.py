"""Turn a bag's messages into frames."""

import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.records.frame import Frame
from mgc_ros.sources.assembly import FrameAssembler
from mgc_ros.sources.bags.overlays import Overlays
from mgc_ros.sources.bags.salvage import Record
from mgc_ros.sources.bags.storage import Bag
from mgc_ros.sources.bags.topics import find_topics
from mgc_ros.sources.camera.approximate_sync import Pair
from mgc_ros.sources.camera.tf_tree import TransformTree
from mgc_ros.sources.jobs import FrameJob, failing
from mgc_ros.sources.settings import InputSettings
from mgc_ros.support.geometry import inverse, pose_of

# The RealSense SDK records bags of its own design: no TF, no frame ids, and the depth unit as an option.
SDK_IMAGE, SDK_EXTRINSICS, SDK_UNIT = "/image/data", "/tf/0", "/option/Depth Units/value"
EXPECTED_UNPAIRED_IMAGES = 2  # one at each end of a recording
log = logging.getLogger(__name__)


class BagFrames:
    """One job for each frame of a bag. Each job must be run before the next is asked for."""

    def __init__(self, paths: list[Path], settings: InputSettings) -> None:
        self._bag = Bag(paths)
        self._settings = settings = self._with_sdk_unit(find_topics(self._bag, settings))
        streams = [settings.points_topic] if settings.points_topic else [settings.colour_topic, settings.depth_topic]
        self._streams = [topic for topic in streams if topic in self._bag.counts]
        self._overlays = Overlays(self._bag, settings, self._lookup)
        log.info("reading %s", " and ".join(self._streams))

    def __len__(self) -> int:
        """The most frames that there can be."""
        return min(self._bag.counts[topic] for topic in self._streams)

    def __iter__(self) -> Iterator[FrameJob]:
        self._overlays.rewind()
        for name, run in self._camera_jobs():
            yield FrameJob(name, partial(self._overlaid, run))

    def _overlaid(self, run: Callable[[], Frame]) -> Frame:
        return self._overlays.add_to(run())

    def _camera_jobs(self) -> Iterator[FrameJob]:
        assembler = FrameAssembler(self._settings, self._lookup)
        if self._settings.points_topic:
            for index, record in enumerate(self._bag.records(self._streams)):
                yield FrameJob(str(index), partial(self._cloud_frame, assembler, record))
        else:
            yield from self._image_jobs(assembler)
        self._bag.warn_of_damage()

    def _cloud_frame(self, assembler: FrameAssembler, record: Record) -> Frame:
        return assembler.cloud_frame(self._bag.message(record), record.received)

    def _image_jobs(self, assembler: FrameAssembler) -> Iterator[FrameJob]:
        made = 0
        for made, pair in enumerate(self._pairs(assembler), 1):
            yield FrameJob(str(made - 1), partial(assembler.frame, pair) if isinstance(pair, Pair) else failing(pair))
        if not made:
            raise InputError(assembler.why_unpaired())
        if len(self) - made > EXPECTED_UNPAIRED_IMAGES:
            log.warning(
                "%d of %d images had no partner near enough in time; see --max-skew", len(self) - made, len(self)
            )

    def _pairs(self, assembler: FrameAssembler) -> Iterator[Pair | InputError]:
        settings = self._settings
        infos = {settings.info_topic, settings.depth_info_topic} & self._bag.counts.keys()

        def calibrate(topic: str, info: Any) -> None:
            if topic == settings.info_topic:
                assembler.add_info(info)
            if topic == settings.depth_info_topic:
                assembler.add_depth_info(info)

        for topic, info in self._bag.first_messages(infos).items():  # so that the very first images have one
            calibrate(topic, info)
        for record in self._bag.records({*self._streams, *infos}):
            try:
                message = self._bag.message(record)
            except InputError as error:
                if record.topic not in infos:
                    yield error
                continue
            if record.topic in infos:
                calibrate(record.topic, message)
                continue
            if record.topic.endswith(SDK_IMAGE):
                message.header.frame_id = record.topic.removesuffix(SDK_IMAGE)
            add = assembler.add_depth if record.topic == settings.depth_topic else assembler.add_colour
            yield from add(message, record.received)
        yield from assembler.flush()

    def _with_sdk_unit(self, settings: InputSettings) -> InputSettings:
        topic = settings.depth_topic.rsplit("/", 3)[0] + SDK_UNIT
        if not settings.depth_unit and (unit := self._bag.first_messages([topic]).get(topic)):
            return replace(settings, depth_unit=float(unit.data))
        return settings

    def _lookup(self, target: str, source: str, stamp: int) -> np.ndarray:
        return self._transforms.lookup(target, source, stamp)

    @cached_property
    def _transforms(self) -> TransformTree:
        """The TF tree, read on first use in a separate pass.

        Most recordings never need it, and interpolating at an image's stamp needs transforms recorded after the image.
        """
        tree, bag = TransformTree(), self._bag
        extrinsics = [topic for topic in bag.topics("Transform") if topic.endswith(SDK_EXTRINSICS)]
        for topic, transform in bag.first_messages(extrinsics).items():
            # It carries points from the device's reference camera to this one, the other way round from TF.
            stream = topic.removesuffix(SDK_EXTRINSICS).lstrip("/")
            tree.link(stream.partition("/")[0], stream, inverse(pose_of(transform)))
        for record in bag.records(bag.topics("TFMessage", "tfMessage")):
            with suppress(InputError):
                tree.add(bag.message(record), static=record.topic.endswith("tf_static"))
        return tree
