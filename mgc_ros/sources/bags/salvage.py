"""Walk through a bag's file from its start, for when its index is lost: the recorder was killed, or a copy cut off."""

import bz2
import mmap
import sqlite3
import struct
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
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
DAMAGE = (struct.error, KeyError, IndexError, ValueError, OSError, RuntimeError, zstd.ZstdError, sqlite3.Error)
MCAP_SCHEMA, MCAP_CHANNEL, MCAP_MESSAGE, MCAP_CHUNK = 3, 4, 5, 6
ROS1_MESSAGE, ROS1_CHUNK, ROS1_CONNECTION = b"\2", b"\5", b"\7"


class Record(NamedTuple):
    topic: str
    type: str  # such as sensor_msgs/msg/Image
    received: int  # nanoseconds
    data: Any  # the serialised message


def salvage(path: Path, kind: str) -> Iterator[Record]:
    """Every whole message, in the order of the file. `kind` is a key of `MAGIC`."""
    if kind == ".db3":
        yield from _sqlite(path)
    else:
        with path.open("rb") as file:
            content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))[len(MAGIC[kind]) :]
        yield from _mcap(content, {}, {}) if kind == ".mcap" else _ros1(content, {})


def inflate(data: Any, codec: bytes) -> memoryview:
    """As much as is there, up to the size limit."""
    return memoryview(data if codec in (b"", b"none") else DECOMPRESSORS[codec]().decompress(data, MAX_MESSAGE_BYTES))


def sized(data: memoryview, width: int = 4) -> tuple[memoryview, memoryview, bool]:
    """The part that its length precedes, what follows it, and whether it is all there."""
    end = width + int.from_bytes(data[:width], "little")
    return data[width:end], data[end:], end <= len(data)


def _mcap(
    data: memoryview, types: dict[bytes, str], channels: dict[bytes, tuple[str, str]], top: bool = True
) -> Iterator[Record]:
    while len(data) and (operation := data[0]):
        body, data, whole = sized(data[1:], 8)
        with suppress(*DAMAGE):
            key = bytes(body[:2])
            if operation == MCAP_CHUNK and top:
                codec, rest, _ = sized(body[28:])
                yield from _mcap(inflate(rest[8:], bytes(codec)), types, channels, top=False)
            elif operation == MCAP_SCHEMA:
                types[key] = str(sized(body[2:])[0], "utf-8")
            elif operation == MCAP_CHANNEL:
                channels[key] = str(sized(body[4:])[0], "utf-8"), types[bytes(body[2:4])]
            elif operation == MCAP_MESSAGE and whole:
                yield Record(*channels[key], struct.unpack_from("<Q", body, 6)[0], body[22:])


def _ros1(data: memoryview, connections: dict[bytes, tuple[str, str]], top: bool = True) -> Iterator[Record]:
    while len(data):
        header, data, _ = sized(data)
        body, data, whole = sized(data)
        if not len(header):
            return
        with suppress(*DAMAGE):
            fields = _ros1_fields(header)
            if fields[b"op"] == ROS1_CHUNK and top:
                if not len(body):  # the recorder writes a chunk's length only when it closes the chunk
                    body, data = data, data[:0]
                yield from _ros1(inflate(body, fields[b"compression"]), connections, top=False)
            elif fields[b"op"] == ROS1_CONNECTION:
                kind = _ros1_fields(body)[b"type"].decode().replace("/", "/msg/")
                connections[fields[b"conn"]] = fields[b"topic"].decode(), kind
            elif fields[b"op"] == ROS1_MESSAGE and whole:
                seconds, nanoseconds = struct.unpack("<II", fields[b"time"])
                yield Record(*connections[fields[b"conn"]], seconds * SECOND + nanoseconds, body)


def _ros1_fields(data: memoryview) -> dict[bytes, bytes]:
    fields = {}
    while len(data):
        field, data, _ = sized(data)
        name, value = bytes(field).split(b"=", 1)
        fields[name] = value
    return fields


def _sqlite(path: Path) -> Iterator[Record]:
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    address = f"{path.resolve().as_uri()}?{mode}"
    with suppress(*DAMAGE), closing(sqlite3.connect(address, uri=True, check_same_thread=False)) as database:
        database.execute("PRAGMA writable_schema = ON")  # SQLite then reads a file that is shorter than it says
        topics = {key: (name, kind) for key, name, kind in database.execute("SELECT id, name, type FROM topics")}
        rows: Any = database.execute("SELECT topic_id, timestamp, data FROM messages")
        if path.stat().st_size % database.execute("PRAGMA page_size").fetchone()[0]:
            rows = (row for row, _ in pairwise(rows))  # SQLite fills a cut page, and so the last message, with zeros
        for key, received, data in rows:
            yield Record(*topics[key], received, data)
