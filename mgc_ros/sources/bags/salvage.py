"""Read a bag file without its index, which is lost when the recorder is killed or a copy is cut off."""

import bz2
import mmap
import sqlite3
import struct
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import lz4.frame

from mgc_ros.sources.decoding.limits import MAX_MESSAGE_BYTES
from mgc_ros.support.stamps import SECOND

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAGIC = {".mcap": b"\x89MCAP0\r\n", ".bag": b"#ROSBAG V2.0\n", ".db3": b"SQLite format 3\0"}
DECOMPRESSORS: dict[bytes, Any] = {
    b"zstd": zstd.ZstdDecompressor,
    b"lz4": lz4.frame.LZ4FrameDecompressor,
    b"bz2": bz2.BZ2Decompressor,
}
DAMAGE_ERRORS = (struct.error, KeyError, IndexError, ValueError, OSError, RuntimeError, zstd.ZstdError, sqlite3.Error)
MCAP_SCHEMA, MCAP_CHANNEL, MCAP_MESSAGE, MCAP_CHUNK = 3, 4, 5, 6
ROS1_MESSAGE, ROS1_CHUNK, ROS1_CONNECTION = b"\2", b"\5", b"\7"
OnError = Callable[[Exception], None]


class Record(NamedTuple):
    """One message of a bag, not yet deserialised."""

    topic: str
    type: str  # such as sensor_msgs/msg/Image
    received: int  # nanoseconds
    data: Any  # the serialised message


def salvage(path: Path, file_format: str, report: OnError) -> Iterator[Record]:
    """Every whole message, in the order of the file.

    `file_format` is a key of `MAGIC`. A damaged record is skipped, and its error is passed to `report`.
    """
    if file_format == ".db3":
        yield from _sqlite(path, report)
    else:
        with path.open("rb") as file:
            content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))[len(MAGIC[file_format]) :]
        yield from _mcap(content, {}, {}, report) if file_format == ".mcap" else _ros1(content, {}, report)


def decompress(data: Any, codec: bytes) -> memoryview:
    """Decompress as much as is there, even if the data is cut off, up to the size limit of a message."""
    return memoryview(data if codec in (b"", b"none") else DECOMPRESSORS[codec]().decompress(data, MAX_MESSAGE_BYTES))


def split_prefixed(data: memoryview, width: int = 4) -> tuple[memoryview, memoryview, bool]:
    """Split off a field that starts with its length in `width` bytes: (the field, the rest, whether it is whole)."""
    end = width + int.from_bytes(data[:width], "little")
    return data[width:end], data[end:], end <= len(data)


@contextmanager
def _skipping_damage(report: OnError) -> Iterator[None]:
    try:
        yield
    except DAMAGE_ERRORS as error:
        report(error)


def _mcap(
    data: memoryview,
    types: dict[bytes, str],
    channels: dict[bytes, tuple[str, str]],
    report: OnError,
    outside_chunk: bool = True,
) -> Iterator[Record]:
    while len(data) and (operation := data[0]):
        body, data, whole = split_prefixed(data[1:], 8)
        with _skipping_damage(report):
            key = bytes(body[:2])
            if operation == MCAP_CHUNK and outside_chunk:
                codec, rest, _ = split_prefixed(body[28:])
                yield from _mcap(decompress(rest[8:], bytes(codec)), types, channels, report, outside_chunk=False)
            elif operation == MCAP_SCHEMA:
                types[key] = str(split_prefixed(body[2:])[0], "utf-8")
            elif operation == MCAP_CHANNEL:
                channels[key] = str(split_prefixed(body[4:])[0], "utf-8"), types[bytes(body[2:4])]
            elif operation == MCAP_MESSAGE and whole:
                yield Record(*channels[key], struct.unpack_from("<Q", body, 6)[0], body[22:])


def _ros1(
    data: memoryview, connections: dict[bytes, tuple[str, str]], report: OnError, outside_chunk: bool = True
) -> Iterator[Record]:
    while len(data):
        header, data, _ = split_prefixed(data)
        body, data, whole = split_prefixed(data)
        if not len(header):
            return
        with _skipping_damage(report):
            fields = _ros1_fields(header)
            if fields[b"op"] == ROS1_CHUNK and outside_chunk:
                if not len(body):  # the recorder writes a chunk's length only when it closes the chunk
                    body, data = data, data[:0]
                yield from _ros1(decompress(body, fields[b"compression"]), connections, report, outside_chunk=False)
            elif fields[b"op"] == ROS1_CONNECTION:
                message_type = _ros1_fields(body)[b"type"].decode().replace("/", "/msg/")
                connections[fields[b"conn"]] = fields[b"topic"].decode(), message_type
            elif fields[b"op"] == ROS1_MESSAGE and whole:
                seconds, nanoseconds = struct.unpack("<II", fields[b"time"])
                yield Record(*connections[fields[b"conn"]], seconds * SECOND + nanoseconds, body)


def _ros1_fields(data: memoryview) -> dict[bytes, bytes]:
    fields = {}
    while len(data):
        field, data, _ = split_prefixed(data)
        name, value = bytes(field).split(b"=", 1)
        fields[name] = value
    return fields


def _sqlite(path: Path, report: OnError) -> Iterator[Record]:
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    address = f"{path.resolve().as_uri()}?{mode}"
    with _skipping_damage(report), closing(sqlite3.connect(address, uri=True, check_same_thread=False)) as database:
        database.execute("PRAGMA writable_schema = ON")  # SQLite then reads a file that is shorter than it says
        topics = {
            key: (name, message_type)
            for key, name, message_type in database.execute("SELECT id, name, type FROM topics")
        }
        rows: Any = database.execute("SELECT topic_id, timestamp, data FROM messages")
        if path.stat().st_size % database.execute("PRAGMA page_size").fetchone()[0]:
            rows = (row for row, _ in pairwise(rows))  # SQLite fills a cut page, and so the last message, with zeros
        for key, received, data in rows:
            yield Record(*topics[key], received, data)
