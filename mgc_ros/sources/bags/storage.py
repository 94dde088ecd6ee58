"""The messages of a bag of any kind: ROS 1, MCAP or SQLite; whole, split, compressed or cut off."""

import logging
import os
import shutil
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from mgc_ros.errors import InputError
from mgc_ros.sources.bags.salvage import MAGIC, Record, inflate, salvage, sized, zstd

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"  # no CDR message starts so
URI_MARKS = set("?#%")  # rosbags puts a SQLite path into a URI unescaped, and so misses the file
IMAGE = "sensor_msgs/msg/Image"
OLD_TYPES = {"tfMessage": "tf2_msgs/msg/TFMessage"}
log = logging.getLogger(__name__)


class Bag:
    """The files of one recording, in order. metadata.yaml is not read: a recorder that is killed leaves none."""

    def __init__(self, paths: list[Path]) -> None:
        unzipped = {Path(f"{path}.zstd") for path in paths}  # `ros2 bag play` leaves both forms side by side
        self._parts = [part for path in paths if path not in unzipped and (part := Part(path)).counts]
        if not self._parts:
            raise InputError(f"{paths[0]} has no messages that can be read: it is empty, or cut off before the first")
        self.counts: Counter[str] = sum((part.counts for part in self._parts), Counter())
        self.types = {topic: kind for part in self._parts for topic, kind in part.types.items() if self.counts[topic]}
        # MCAP can hold ROS 1 messages too, and then names their types in ROS 1's way.
        self._ros1 = self._parts[0].kind == ".bag" or all(kind.count("/") == 1 for kind in self.types.values())
        self._store = get_typestore(Stores.ROS1_NOETIC if self._ros1 else Stores.ROS2_HUMBLE)

    def topics(self, *kinds: str) -> list[str]:
        """Those whose type has one of these bare names."""
        return sorted(topic for topic, kind in self.types.items() if kind.rpartition("/")[2] in kinds)

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        for part in self._parts:
            yield from part.records(topics)

    def message(self, record: Record) -> Any:
        package, name = record.type.partition("/")[0], record.type.rpartition("/")[2]
        kind = OLD_TYPES.get(name, f"{package}/msg/{name}")
        try:
            if self._ros1:
                data = _standard_image(memoryview(record.data)) if kind == IMAGE else record.data
                return self._store.deserialize_ros1(data, kind)
            compressed = record.data[:4] == ZSTD_MAGIC
            return self._store.deserialize_cdr(inflate(record.data, b"zstd") if compressed else record.data, kind)
        except Exception as error:  # rosbags has no one exception for bad bytes
            raise InputError(f"a message on {record.topic} is damaged") from error

    def first_messages(self, topics: Collection[str]) -> dict[str, Any]:
        """The first readable message of each topic that has one."""
        found: dict[str, Any] = {}
        for record in self.records(topics):
            if record.topic not in found:
                with suppress(InputError):
                    found[record.topic] = self.message(record)
                if len(found) == len(topics):
                    break
        return found

    def warn_of_damage(self) -> None:
        for part in self._parts:
            if part.damaged:
                log.warning("%s is cut off or damaged; what could be read of it was used", part.name)


def _standard_image(data: memoryview) -> memoryview:
    """A ROS 1 `Image` without the fields that the RealSense and Orbbec SDKs append to it."""
    rest = data
    for fixed in 12, 8, 5:  # the bytes before its frame id, its encoding and its pixels
        rest = sized(rest[fixed:])[1]
    return data[: len(data) - len(rest)]


class Part:
    """One file. rosbags reads it by its index; what the index does not reach is salvaged."""

    def __init__(self, path: Path) -> None:
        self.name = path.name
        self._path = self._unzipped(path) if path.suffix == ".zstd" else path
        if self._path.suffix == ".db3" and URI_MARKS & set(str(self._path)):
            self._path = self._linked(self._path)
        with self._path.open("rb") as file:
            start = file.read(16)
        self.kind = next((kind for kind, magic in MAGIC.items() if start.startswith(magic)), "")
        if start and not self.kind:
            raise InputError(f"{path} is not a ROS 1 bag (version 2.0), an MCAP file or a SQLite bag")
        self.counts: Counter[str] = Counter()
        self.types: dict[str, str] = {}
        self.damaged = False
        self._indexed = self._read_index()
        if self.kind and not self._indexed:
            self.damaged = not self._is_whole_mcap()
            for record in salvage(self._path, self.kind):
                self.counts[record.topic] += 1
                self.types[record.topic] = record.type

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        remaining, latest = sum(self.counts[topic] for topic in set(topics)), -1
        if remaining and self._indexed:
            try:
                with self._reader() as reader:
                    wanted = [connection for connection in reader.connections if connection.topic in topics]
                    for connection, latest, data in reader.messages(wanted):
                        remaining -= 1
                        yield Record(connection.topic, connection.msgtype, latest, data)
            except Exception as error:  # each decompressor and database under rosbags has its own
                log.debug("the index of %s failed: %r", self.name, error)
        if remaining > 0:
            for record in salvage(self._path, self.kind):
                if record.topic in topics and record.received > latest:
                    remaining -= 1
                    yield record
            self.damaged |= remaining > 0

    def _reader(self) -> Any:
        return rosbag1.Reader(self._path) if self.kind == ".bag" else rosbag2.Reader(self._path)

    def _read_index(self) -> bool:
        if Path(f"{self._path.resolve()}-wal").exists():  # rosbags would miss the messages that are still in the log
            return False
        try:
            with self._reader() as reader:
                connections = list(reader.connections)
        except Exception as error:
            log.debug("%s has no usable index: %r", self.name, error)
            return False
        for connection in connections:
            self.counts[connection.topic] += connection.msgcount
            self.types[connection.topic] = connection.msgtype
        return self.counts.total() > 0  # an MCAP index need not count its messages

    def _is_whole_mcap(self) -> bool:
        with self._path.open("rb") as file:
            file.seek(-len(MAGIC[".mcap"]), os.SEEK_END)
            return file.read() == MAGIC[".mcap"]

    @cached_property
    def _scratch(self) -> TemporaryDirectory[str]:
        return TemporaryDirectory(prefix="mgc-bag-")  # removed with this object

    def _linked(self, path: Path) -> Path:
        link = Path(self._scratch.name, "link.db3")
        link.symlink_to(path.resolve())
        return link

    def _unzipped(self, path: Path) -> Path:
        plain = Path(self._scratch.name, f"part{Path(path.stem).suffix}")
        with zstd.open(path) as source, plain.open("wb") as target, suppress(EOFError, zstd.ZstdError):
            shutil.copyfileobj(source, target)
        return plain
