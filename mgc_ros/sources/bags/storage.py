"""Read the messages of a bag in any format (ROS 1, MCAP or SQLite), be it whole, split, compressed or cut off."""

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
from mgc_ros.sources.bags.salvage import MAGIC, Record, decompress, salvage, split_prefixed, zstd

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"  # no CDR message starts with these bytes
URI_SPECIAL_CHARACTERS = set("?#%")  # rosbags does not escape these in a SQLite URI, and so misses the file
IMAGE = "sensor_msgs/msg/Image"
OLD_TYPES = {"tfMessage": "tf2_msgs/msg/TFMessage"}
log = logging.getLogger(__name__)


class Bag:
    """The files of one recording, in order. metadata.yaml is not read: a recorder that is killed leaves none."""

    def __init__(self, paths: list[Path]) -> None:
        unzipped = {Path(f"{path}.zstd") for path in paths}  # `ros2 bag play` leaves both forms side by side
        files = [BagFile(path) for path in paths if path not in unzipped]
        self._files = [file for file in files if file.counts]
        self._unreadable = [file for file in files if not file.counts and file.first_error]
        if not self._files:
            raise InputError(f"{paths[0]} has no messages that can be read: it is empty, or cut off before the first")
        self.counts: Counter[str] = sum((file.counts for file in self._files), Counter())
        self.types = {
            topic: message_type
            for file in self._files
            for topic, message_type in file.types.items()
            if self.counts[topic]
        }
        # MCAP can hold ROS 1 messages too, and then names their types in ROS 1's way.
        self._ros1 = self._files[0].file_format == ".bag" or all(
            message_type.count("/") == 1 for message_type in self.types.values()
        )
        self._store = get_typestore(Stores.ROS1_NOETIC if self._ros1 else Stores.ROS2_HUMBLE)

    def topics(self, *type_names: str) -> list[str]:
        """The topics whose message type has one of these names, such as `Image`."""
        return sorted(
            topic for topic, message_type in self.types.items() if message_type.rpartition("/")[2] in type_names
        )

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        for file in self._files:
            yield from file.records(topics)

    def message(self, record: Record) -> Any:
        package, name = record.type.partition("/")[0], record.type.rpartition("/")[2]
        message_type = OLD_TYPES.get(name, f"{package}/msg/{name}")
        try:
            if self._ros1:
                data = _standard_image(memoryview(record.data)) if message_type == IMAGE else record.data
                return self._store.deserialize_ros1(data, message_type)
            compressed = record.data[:4] == ZSTD_MAGIC
            data = decompress(record.data, b"zstd") if compressed else record.data
            return self._store.deserialize_cdr(memoryview(data), message_type)  # it would copy plain bytes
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
        for file in self._files + self._unreadable:
            cause = f" ({file.first_error})" if file.first_error else ""
            if file.damaged:
                log.warning("%s is cut off or damaged; what could be read of it was used%s", file.name, cause)
            elif cause:
                log.warning("%s gave an error; what could be read of it was used%s", file.name, cause)


def _standard_image(data: memoryview) -> memoryview:
    """A ROS 1 `Image` without the fields that the RealSense and Orbbec SDKs append to it."""
    rest = data
    for fixed in 12, 8, 5:  # the bytes before its frame id, its encoding and its pixels
        rest = split_prefixed(rest[fixed:])[1]
    return data[: len(data) - len(rest)]


class BagFile:
    """One file of a bag. rosbags reads it by its index, and `salvage` reads what the index does not reach."""

    def __init__(self, path: Path) -> None:
        self.name = path.name
        self.first_error = ""  # the first error that reading had to work around, for the user's warning
        self._path = self._unzipped(path) if path.suffix == ".zstd" else path
        if self._path.suffix == ".db3" and URI_SPECIAL_CHARACTERS & set(str(self._path)):
            self._path = self._linked(self._path)
        with self._path.open("rb") as file:
            start = file.read(16)
        self.file_format = next((suffix for suffix, magic in MAGIC.items() if start.startswith(magic)), "")
        if start and not self.file_format:
            raise InputError(f"{path} is not a ROS 1 bag (version 2.0), an MCAP file or a SQLite bag")
        self.counts: Counter[str] = Counter()
        self.types: dict[str, str] = {}
        self.damaged = False
        self._indexed = self._read_index()
        if self.file_format and not self._indexed:
            self.damaged = not self._is_whole_mcap()
            for record in salvage(self._path, self.file_format, self._note_error):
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
            except Exception as error:  # each decompressor and database under rosbags raises its own type
                self._note_error(error)
        if remaining > 0:
            for record in salvage(self._path, self.file_format, self._note_error):
                if record.topic in topics and record.received > latest:
                    remaining -= 1
                    yield record
            self.damaged |= remaining > 0

    def _note_error(self, error: Exception) -> None:
        self.first_error = self.first_error or f"{error!r:.200}"

    def _reader(self) -> Any:
        return rosbag1.Reader(self._path) if self.file_format == ".bag" else rosbag2.Reader(self._path)

    def _read_index(self) -> bool:
        if Path(f"{self._path.resolve()}-wal").exists():  # rosbags would miss the messages that are still in the log
            return False
        if self.file_format == ".db3" and self._is_cut_sqlite():  # SQLite would give zeros for what is missing
            return False
        try:
            with self._reader() as reader:
                connections = list(reader.connections)
        except Exception as error:
            self._note_error(error)
            return False
        for connection in connections:
            self.counts[connection.topic] += connection.msgcount
            self.types[connection.topic] = connection.msgtype
        return self.counts.total() > 0  # an MCAP index need not count its messages

    def _is_cut_sqlite(self) -> bool:
        with self._path.open("rb") as file:
            header = file.read(32)
        page_bytes, pages = int.from_bytes(header[16:18], "big"), int.from_bytes(header[28:], "big")
        return self._path.stat().st_size < pages * (2**16 if page_bytes == 1 else page_bytes)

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
        with zstd.open(path) as source, plain.open("wb") as target:
            try:
                shutil.copyfileobj(source, target)
            except (EOFError, zstd.ZstdError) as error:
                self._note_error(error)
        return plain
