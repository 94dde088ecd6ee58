"""Turn `PointCloud2` messages into point clouds and frames."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.records.frame import Frame
from mgc_ros.sources.decoding.limits import check_cloud_size
from mgc_ros.sources.projection.cloud import Cloud
from mgc_ros.sources.projection.projector import Projector
from mgc_ros.support.stamps import frame_id_of, stamp_of

FIELD_TYPES = dict(enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"), 1))  # by PointField.datatype
PACKED_COLOUR = ("rgb", "rgba")
SEPARATE_COLOUR = (("blue", "green", "red"), ("b", "g", "r"), ("diffuse_blue", "diffuse_green", "diffuse_red"))
USED_FIELDS = {"x", "y", "z", *PACKED_COLOUR, *(name for names in SEPARATE_COLOUR for name in names)}


def frame_from_message(message: Any, projector: Projector | None = None) -> Frame:
    """The cloud as a frame. Pass the same `projector` for a whole stream, so that its camera is found only once."""
    frame = (projector or Projector()).frame(cloud_from_message(message))
    return frame.with_metadata(stamp=stamp_of(message), frame_id=frame_id_of(message) or frame.frame_id)


def cloud_from_message(message: Any) -> Cloud:
    width, height, point_step = int(message.width), int(message.height), int(message.point_step)
    check_cloud_size(width * height)
    # One row needs no step, and drivers that drop invalid points leave a stale one.
    row_step = int(message.row_step) if height > 1 else width * point_step
    if row_step < width * point_step or len(message.data) != height * row_step:
        raise InputError(
            f"a {width}×{height} cloud with points of {point_step} bytes and rows of {row_step} "
            f"does not agree with its {len(message.data):,} bytes of data"
        )
    columns = {}
    for field in message.fields:
        if field.name in USED_FIELDS:
            if field.datatype not in FIELD_TYPES:
                raise InputError(f"the cloud's field {field.name} has the unknown type {field.datatype}")
            sample = "u4" if field.name in PACKED_COLOUR else FIELD_TYPES[field.datatype]
            stored = np.dtype(sample).newbyteorder(">" if message.is_bigendian else "<")
            if field.offset + stored.itemsize > point_step:
                raise InputError(f"the cloud's field {field.name} lies outside its points of {point_step} bytes")
            layout = (message.data, field.offset, (row_step, point_step)) if len(message.data) else ()
            columns[field.name] = np.ndarray((height, width), stored, *layout)
    return cloud_from_columns(columns)


def cloud_from_columns(columns: Mapping[str, np.ndarray]) -> Cloud:
    """A cloud from (height, width) arrays by field name. Packed colour is four bytes, whatever its declared type."""
    if missing := [name for name in "xyz" if name not in columns]:
        raise InputError(f"the cloud has no field {', '.join(missing)}")
    with np.errstate(all="ignore"):
        x, y, z = (columns[name].astype(np.float32, copy=False) for name in "xyz")
        return Cloud(x, y, z, _packed_colour(columns))


def _packed_colour(columns: Mapping[str, np.ndarray]) -> np.ndarray | None:
    for name in PACKED_COLOUR:
        if name in columns:
            if columns[name].itemsize != 4:
                raise InputError(f"the cloud's field {name} must be four bytes, not {columns[name].itemsize}")
            return columns[name].view(f"{columns[name].dtype.byteorder}u4").astype(np.uint32)
    for names in SEPARATE_COLOUR:
        if all(name in columns for name in names):
            channels = np.stack([columns[name] for name in names])
            if channels.dtype.kind == "f":
                channels = np.rint(channels * 255) if np.nanmax(channels, initial=0) <= 1 else channels
            elif channels.max(initial=0) > 255:
                channels = channels >> 8
            blue, green, red = channels.astype(np.uint8).astype(np.uint32)
            return blue | green << 8 | red << 16
    return None
