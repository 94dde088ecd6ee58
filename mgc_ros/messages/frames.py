"""Converts a frame and its scene to and from the `frame/…` messages that the segmentation node publishes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mgc_ros.messages.basic import camera_info, cloud, header, image, pixels_of, rows_of
from mgc_ros.messages.rows import extended, segment_rows, segments_of
from mgc_ros.messages.supports import pack_supports, unpack_supports
from mgc_ros.records.frame import Camera, Frame
from mgc_ros.records.scene import Scene
from mgc_ros.support.stamps import stamp_of

# The one point of `frame/geometry`. A plane of zeros means that there is none. The packed `supports` follow,
# and where the robot is marked, `robot` with a bit for each pixel.
FRAME_GEOMETRY = np.dtype([("intrinsics", "<f8", 4), ("plane", "<f8", 4), ("pose", "<f8", 16), ("anchored", "<i4")])
MASKS_TOPIC, ROBOT_MASK_TOPIC = "masks", "robot_mask"
# Each topic of a scene, with the name of its message class.
FRAME_TOPICS = {
    "frame/image": "Image",
    "frame/depth": "Image",
    "frame/labels": "Image",
    "frame/geometry": "PointCloud2",
}
SCENE_TOPICS = FRAME_TOPICS | {"frame/objects": "PointCloud2"}


def optical_frame(frame: Frame) -> str:
    """The name of the images' TF frame: `frame_id`, or a name derived from it if the frame has a pose in another."""
    return frame.frame_id if np.array_equal(frame.pose, np.eye(4)) else f"{frame.frame_id}_mgc_optical"


def camera_messages(types: Any, frame: Frame) -> tuple[Any, Any, Any]:
    """Colour, depth and camera info, as a driver publishes them."""
    head = header(types, frame.stamp, optical_frame(frame))
    return (
        image(types, head, frame.colour, "bgr8"),
        image(types, head, frame.depth, "32FC1"),
        camera_info(types, head, frame.camera, frame.depth.shape),
    )


def robot_image(types: Any, head: Any, frame: Frame) -> Any:
    """A mono8 image that is 255 on the robot's own links, and 0 elsewhere or where they are not known."""
    robot = np.zeros(frame.depth.shape, bool) if frame.robot is None else frame.robot
    return image(types, head, robot * np.uint8(255), "mono8")


def overlay_messages(types: Any, frame: Frame) -> dict[str, Any]:
    """The frame's masks and its robot, where it has them, by the segmentation node's input topic for each."""
    head, messages = header(types, frame.stamp, optical_frame(frame)), {}
    if frame.masks is not None:
        messages[MASKS_TOPIC] = image(types, head, frame.masks, "mono16")
    if frame.robot is not None:
        messages[ROBOT_MASK_TOPIC] = robot_image(types, head, frame)
    return messages


def frame_builders(types: Any, frame: Frame, images_frame: str) -> dict[str, Callable[[], Any]]:
    """What builds the message of each of `SCENE_TOPICS` that needs no segmentation. They are in `images_frame`."""
    return {
        "frame/image": lambda: image(types, header(types, frame.stamp, images_frame), frame.colour, "bgr8"),
        "frame/depth": lambda: image(types, header(types, frame.stamp, images_frame), frame.depth, "32FC1"),
    }


def scene_builders(types: Any, scene: Scene, images_frame: str) -> dict[str, Callable[[], Any]]:
    """The same for the other topics. The labels are in `images_frame`, the rest in the frame's `frame_id`."""
    frame = scene.frame
    return {
        "frame/labels": lambda: image(types, header(types, frame.stamp, images_frame), scene.labels, "mono16"),
        "frame/geometry": lambda: frame_cloud(types, frame, _geometry_row(scene)),
        "frame/objects": lambda: frame_cloud(types, frame, segment_rows(scene.segments, frame.pose)),
    }


def frame_cloud(types: Any, frame: Frame, rows: np.ndarray) -> Any:
    """Rows as a cloud with the frame's stamp and `frame_id`."""
    return cloud(types, header(types, frame.stamp, frame.frame_id), rows)


def _geometry_row(scene: Scene) -> np.ndarray:
    frame = scene.frame
    row = np.array(
        [(frame.camera.intrinsics, plane_column(scene.plane), frame.pose.flat, frame.anchored)], FRAME_GEOMETRY
    )
    packed = {"supports": pack_supports(scene.supports)[None]}
    if frame.robot is not None:
        packed["robot"] = np.packbits(frame.robot)[None]
    return extended(row, **packed)


def scene_of(colour: Any, depth: Any, labels: Any, geometry: Any, objects: Any) -> Scene:
    """The scene in the messages of `SCENE_TOPICS`. The rows of `objects` may have more columns."""
    geometry = rows_of(geometry)[0]
    depth, robot = pixels_of(depth), None
    if "robot" in geometry.dtype.names:
        robot = np.unpackbits(geometry["robot"], count=depth.size).view(bool).reshape(depth.shape)
    frame = Frame(
        pixels_of(colour),
        depth,
        Camera(*geometry["intrinsics"].tolist()),
        stamp_of(objects),
        frame_id=objects.header.frame_id,
        pose=geometry["pose"].reshape(4, 4).copy(),
        anchored=bool(geometry["anchored"]),
        robot=robot,
    )
    segments = tuple(segments_of(rows_of(objects)))
    supports = unpack_supports(geometry["supports"])
    outline = supports[0].outline if supports else np.empty((0, 3))
    return Scene(frame, pixels_of(labels), segments, plane_of(geometry["plane"]), outline, supports=supports)


def plane_column(plane: np.ndarray | None) -> np.ndarray:
    return np.zeros(4) if plane is None else np.asarray(plane, float)


def plane_of(column: np.ndarray) -> np.ndarray | None:
    return column.copy() if column.any() else None


def segment_points(scene: Scene) -> np.ndarray:
    """The points of all objects in the frame's `frame_id`, each with its colour and its object's label."""
    frame = scene.frame
    pixels = np.flatnonzero(scene.labels.ravel() != 0)
    pixels = pixels[frame.depth.ravel()[pixels] > 0]
    v, u = np.divmod(pixels, frame.depth.shape[1])
    xyz = frame.camera.lift(u, v, frame.depth[v, u]) @ frame.pose[:3, :3].T + frame.pose[:3, 3]
    return coloured_points(xyz, frame.colour[v, u], label=scene.labels[v, u])


def plain_points(xyz: np.ndarray) -> np.ndarray:
    """(n, 3) positions as the rows of a cloud."""
    return np.ascontiguousarray(xyz, "<f4").view([(axis, "<f4") for axis in "xyz"])[:, 0]


def coloured_points(xyz: np.ndarray, bgr: np.ndarray, **ids: np.ndarray) -> np.ndarray:
    """Rows of `x y z rgb`, as RViz and PCL read them, with a whole-number column for each of `ids`."""
    bgra = np.zeros((len(bgr), 4), np.uint8)
    bgra[:, :3] = bgr
    columns = {name: values.astype("<u4") for name, values in ids.items()}
    return extended(plain_points(xyz), rgb=bgra.view("<f4")[:, 0], **columns)
