"""Write ROS 2 bags with no ROS install: any messages, or frames as a driver would publish them."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Final, TypeVar

from rosbags.rosbag2 import StoragePlugin, Writer

from mgc_ros.errors import InputError
from mgc_ros.messages.basic import header, transform
from mgc_ros.messages.frames import camera_messages, optical_frame
from mgc_ros.records.frame import Frame
from mgc_ros.sources.bags.message_types import TYPES
from mgc_ros.support.geometry import quaternions_of
from mgc_ros.support.stamps import FRAME_PERIOD

Self = TypeVar("Self", bound="BagWriter")
VERSION: Final = 8  # of the metadata: the last that Humble can read
CAMERA_TOPICS = ("rgb/image", "depth/image", "camera_info")


class BagWriter:
    """A new bag folder, complete once the `with` block ends. It takes messages made with `TYPES`."""

    def __init__(self, path: Path | str, storage: str = "mcap") -> None:
        if Path(path).exists():
            raise InputError(f"{path} exists already, and a bag is never written over")
        self._writer = Writer(path, version=VERSION, storage_plugin=StoragePlugin[storage.upper()])
        self._connections: dict[str, Any] = {}
        self._time = self._offset = 0

    def __enter__(self: Self) -> Self:
        self._writer.open()
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.close()  # after an error too: what was written stays readable

    def write(self, messages: Iterable[tuple[str, Any]], stamp: int) -> None:
        """Record topics and their messages at `stamp`, or, where stamps have jumped back, after what came before."""
        if stamp + self._offset < self._time:
            self._offset = self._time + FRAME_PERIOD - stamp
        self._time = stamp + self._offset
        for topic, message in messages:
            kind = message.__msgtype__
            if topic not in self._connections:
                self._connections[topic] = self._writer.add_connection(topic, kind, typestore=TYPES.store)
            self._writer.write(self._connections[topic], self._time, TYPES.store.serialize_cdr(message, kind))


def write_frames(path: Path | str, frames: Iterable[Frame], namespace: str = "/mgc", storage: str = "mcap") -> None:
    """A bag of the segmentation node's input topics. `storage` is `mcap` or `sqlite3`."""
    topics = [f"{namespace}/{topic}" for topic in CAMERA_TOPICS]
    with BagWriter(path, storage) as bag:
        for frame in frames:
            # What the images depend on goes first, so that a node which hears the replay can use the very first ones.
            messages = list(zip(topics, camera_messages(TYPES, frame), strict=True))[::-1]
            if optical_frame(frame) != frame.frame_id:
                head, turn = header(TYPES, frame.stamp, frame.frame_id), quaternions_of(frame.pose[:3, :3])
                link = transform(TYPES, head, optical_frame(frame), frame.pose[:3, 3], turn)
                messages.insert(0, ("/tf", TYPES.TFMessage(transforms=[link])))
            bag.write(messages, frame.stamp)
