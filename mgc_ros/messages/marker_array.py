"""Serialises a visualization_msgs/MarkerArray straight to CDR, which both rclpy and bags take in place of a message.

As rclpy's objects, each marker is a dozen of them and each point another: ten times the cost, on every frame's path.
The layout of a marker has been the same since Humble.
"""

import struct
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mgc_ros.support.stamps import SECOND

CUBE, SPHERE, LINE_LIST, SPHERE_LIST, TEXT = 1, 2, 5, 7, 9  # Marker.type
ADD, DELETE_ALL = 0, 3  # Marker.action
LITTLE_ENDIAN_CDR = b"\0\1\0\0"  # a message's first bytes; its fields are aligned from their end
COUNT, STAMP, IDS = struct.Struct("<I"), struct.Struct("<iI"), struct.Struct("<3i")
STYLE = struct.Struct("<10d4fi8x")  # pose, scale, color, lifetime, frame_locked


class Marker(NamedTuple):
    """The fields that we use."""

    ns: str
    id: int
    type: int
    scale: Sequence[float]
    colour: Sequence[float]  # red, green, blue and opacity, from 0 to 1
    position: Sequence[float] = (0, 0, 0)
    orientation: Sequence[float] = (0, 0, 0, 1)
    text: str = ""
    points: np.ndarray | None = None  # (n, 3)
    colours: np.ndarray | None = None  # (n, 4), for the points
    action: int = ADD


class SerialisedMarkers(bytes):
    __msgtype__ = "visualization_msgs/msg/MarkerArray"  # as on a bag's messages


def marker_array(stamp: int, frame_id: str, markers: Iterable[Marker], lifetime: int = 0) -> SerialisedMarkers:
    """An array that replaces all earlier markers of its topic. They last `lifetime` seconds, or for ever with 0."""
    # The first has the empty namespace to itself, since RViz wants its id unique too.
    markers = [Marker("", 0, 0, (0, 0, 0), (0, 0, 0, 0), action=DELETE_ALL), *markers]
    head = STAMP.pack(*divmod(stamp, SECOND)) + _string(frame_id)
    no_texture = _string("") + bytes(STAMP.size) + 2 * _string("") + 2 * COUNT.pack(0)
    no_mesh = 2 * _string("") + 2 * COUNT.pack(0)
    data = bytearray(COUNT.pack(len(markers)))
    for one in markers:
        data += head + _string(one.ns) + IDS.pack(one.id, one.type, one.action)
        data += bytes(len(data) % 8) + STYLE.pack(*one.position, *one.orientation, *one.scale, *one.colour, lifetime)
        for values, dtype, alignment in (one.points, "<f8", 8), (one.colours, "<f4", 4):
            data += COUNT.pack(0 if values is None else len(values))
            if values is not None and len(values):
                data += bytes(len(data) % alignment) + values.astype(dtype).tobytes()
        data += no_texture + _string(one.text) + no_mesh
    return SerialisedMarkers(LITTLE_ENDIAN_CDR + data)


@lru_cache(maxsize=256)
def _string(text: str) -> bytes:
    """Padded to whole words, as whatever follows a string in a marker begins with one."""
    data = text.encode() + b"\0"
    return COUNT.pack(len(data)) + data + bytes(-len(data) % 4)
