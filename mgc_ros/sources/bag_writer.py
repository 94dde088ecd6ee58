"""Write ROS 2 bags with no ROS install: any messages, or frames as a driver would publish them."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Final, TypeVar

from rosbags.rosbag2 import StoragePlugin, Writer

from mgc_ros.errors import InputError
from mgc_ros.messages.basic import header, transform
from mgc_ros.messages.frames import camera_messages, optical_frame, overlay_messages
from mgc_ros.records.frame import Frame
from mgc_ros.sources.bags.message_types import TYPES
from mgc_ros.support.geometry import quaternions_of
from mgc_ros.support.stamps import FRAME_PERIOD

Self = TypeVar("Self", bound="BagWriter")
METADATA_VERSION: Final = 8  # the newest that Humble can read
STORAGE = "sqlite3"  # a stock Humble has no plugin for MCAP
CAMERA_TOPICS = ("rgb/image", "depth/image", "camera_info")


class BagWriter:
    """A new bag folder, complete once the `with` block ends. It takes messages made with `TYPES`, and markers."""

    def __init__(self, path: Path | str, storage: str = STORAGE) -> None:
        if Path(path).exists():
            raise InputError(f"{path} exists already, and a bag is never written over")
        self._writer = Writer(path, version=METADATA_VERSION, storage_plugin=StoragePlugin[storage.upper()])
        self._connections: dict[str, Any] = {}
        self._time = self._offset = 0

    def __enter__(self: Self) -> Self:
        self._writer.open()
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.close()  # after an error too: what was written stays readable

    def write(self, messages: Iterable[tuple[str, Any]], stamp: int) -> None:
        """Record (topic, message) pairs at `stamp`, in nanoseconds.

        If the stamps jump back, an offset is added from then on, so that the bag's time keeps increasing.
        """
        if stamp + self._offset < self._time:
            self._offset = self._time + FRAME_PERIOD - stamp
        self._time = stamp + self._offset
        for topic, message in messages:
            message_type = message.__msgtype__
            if topic not in self._connections:
                self._connections[topic] = self._writer.add_connection(topic, message_type, typestore=TYPES.store)
            data = message if isinstance(message, bytes) else TYPES.store.serialize_cdr(message, message_type)
            self._writer.write(self._connections[topic], self._time, data)


def write_frames(path: Path | str, frames: Iterable[Frame], namespace: str = "/mgc", storage: str = STORAGE) -> None:
    """Write frames to a new ROS 2 bag, on the segmentation node's input topics.

    path: the bag's folder. If it exists already, `InputError` is raised.
    frames: each is written at its own stamp. A frame that has a pose also writes it to `/tf`.
    namespace: goes before the topics `rgb/image`, `depth/image` and `camera_info`.
    storage: `sqlite3`, which every ROS 2 release plays, or `mcap`.
    """
    topics = [f"{namespace}/{topic}" for topic in CAMERA_TOPICS]
    with BagWriter(path, storage) as bag:
        for frame in frames:
            # TF and the calibration go before the images, so that a node can use the first images of a replay.
            messages = list(zip(topics, camera_messages(TYPES, frame), strict=True))[::-1]
            messages += [(f"{namespace}/{topic}", one) for topic, one in overlay_messages(TYPES, frame).items()]
            if optical_frame(frame) != frame.frame_id:
                head, rotation = header(TYPES, frame.stamp, frame.frame_id), quaternions_of(frame.pose[:3, :3])
                link = transform(TYPES, head, optical_frame(frame), frame.pose[:3, 3], rotation)
                messages.insert(0, ("/tf", TYPES.TFMessage(transforms=[link])))
            bag.write(messages, frame.stamp)
