"""Builds the standard messages (headers, poses, images and clouds) from arrays, and reads them back."""

from array import array
from functools import lru_cache
from typing import Any

import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.records.frame import Camera
from mgc_ros.support.stamps import SECOND

FIELD_TYPES = ("", "i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8")  # indexed by PointField.datatype
PIXEL_TYPES = {
    "bgr8": np.dtype(("u1", 3)),
    "32FC1": np.dtype("<f4"),
    "mono16": np.dtype("<u2"),
    "mono8": np.dtype("u1"),
}


def header(types: Any, stamp: int, frame_id: str) -> Any:
    seconds, nanoseconds = divmod(int(stamp), SECOND)
    return types.Header(stamp=types.Time(sec=seconds, nanosec=nanoseconds), frame_id=frame_id)


def point(types: Any, xyz: Any) -> Any:
    # Here and throughout: a NumPy scalar in a float field can abort rclpy.
    return types.Point(x=float(xyz[0]), y=float(xyz[1]), z=float(xyz[2]))


def vector(types: Any, xyz: Any) -> Any:
    return types.Vector3(x=float(xyz[0]), y=float(xyz[1]), z=float(xyz[2]))


def quaternion(types: Any, xyzw: Any) -> Any:
    return types.Quaternion(x=float(xyzw[0]), y=float(xyzw[1]), z=float(xyzw[2]), w=float(xyzw[3]))


def pose(types: Any, xyz: Any, xyzw: Any = (0, 0, 0, 1)) -> Any:
    return types.Pose(position=point(types, xyz), orientation=quaternion(types, xyzw))


def transform(types: Any, head: Any, child: str, xyz: Any, xyzw: Any) -> Any:
    motion = types.Transform(translation=vector(types, xyz), rotation=quaternion(types, xyzw))
    return types.TransformStamped(header=head, child_frame_id=child, transform=motion)


def image(types: Any, head: Any, pixels: np.ndarray, encoding: str) -> Any:
    height, width = pixels.shape[:2]
    dtype = PIXEL_TYPES[encoding]
    message = types.Image(header=head, height=height, width=width, encoding=encoding, step=width * dtype.itemsize)
    return _filled(message, pixels.astype(dtype.base, copy=False))


def pixels_of(message: Any) -> np.ndarray:
    """The inverse of `image`, with no copy. What a driver sends goes through `sources.images` instead."""
    dtype = PIXEL_TYPES.get(message.encoding)
    if dtype is None or len(message.data) != message.height * message.width * dtype.itemsize:
        raise InputError(f"a {message.encoding} image on a frame/ topic was not made by the segmentation node")
    return np.frombuffer(message.data, dtype.base).reshape(message.height, message.width, *dtype.shape)


def camera_info(types: Any, head: Any, camera: Camera, shape: tuple[int, ...]) -> Any:
    matrix = np.array([[camera.fx, 0, camera.cx, 0], [0, camera.fy, camera.cy, 0], [0, 0, 1, 0]], float)
    return types.CameraInfo(
        header=head,
        height=shape[0],
        width=shape[1],
        distortion_model="plumb_bob",
        d=[0.0] * 5,
        k=matrix[:, :3].ravel().tolist(),
        r=np.eye(3).ravel().tolist(),
        p=matrix.ravel().tolist(),
    )


def cloud(types: Any, head: Any, rows: np.ndarray) -> Any:
    """A structured array as a PointCloud2: a point for each row, a named field for each column."""
    message = types.PointCloud2(
        header=head,
        height=1,
        width=len(rows),
        fields=_fields(types.PointField, rows.dtype),
        point_step=rows.itemsize,
        row_step=rows.nbytes,
        is_dense="x" not in (rows.dtype.names or ()) or not np.isnan(rows["x"]).any(),
    )
    return _filled(message, rows)


def rows_of(message: Any) -> np.ndarray:
    """The inverse of `cloud`, with no copy."""
    fields = tuple((field.name, field.offset, field.datatype, field.count) for field in message.fields)
    try:
        return np.frombuffer(message.data, _row_type(fields, message.point_step))
    except (IndexError, TypeError, ValueError) as error:
        raise InputError(f"a cloud's fields disagree with its data: {error}") from error


def _filled(message: Any, values: np.ndarray) -> Any:
    """Fill a message's `data` in place, since rclpy's constructors and setters would each make another copy."""
    data = np.ascontiguousarray(values).reshape(-1).view(np.uint8)
    if isinstance(message.data, array):
        message.data.frombytes(data.data)
    else:  # a bag's message
        message.data = data.copy()
    return message


@lru_cache(maxsize=32)
def _fields(field_type: Any, row_type: Any) -> list[Any]:
    """All messages with such rows share the list, since a `PointField` is slow to create."""
    return [
        field_type(
            name=name,
            offset=offset,
            datatype=FIELD_TYPES.index(dtype.base.str[1:]),
            count=dtype.itemsize // dtype.base.itemsize,
        )
        for name, (dtype, offset) in row_type.fields.items()
    ]


@lru_cache(maxsize=32)
def _row_type(fields: tuple[tuple[str, int, int, int], ...], size: int) -> np.dtype:
    return np.dtype(
        {
            "names": [name for name, *_ in fields],
            "offsets": [offset for _, offset, *_ in fields],
            "formats": [("<" + FIELD_TYPES[datatype], (count,) if count > 1 else ()) for *_, datatype, count in fields],
            "itemsize": size,
        }
    )
