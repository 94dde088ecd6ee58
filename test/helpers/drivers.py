"""A frame, as each camera driver would publish it. Nothing here uses the code that it is meant to test.

`types` has the message classes as attributes: `mgc_ros.sources.bags.message_types.TYPES`, or rclpy's own.
"""

import struct
from array import array
from dataclasses import astuple

import cv2
import numpy as np

from mgc_ros.records.frame import Camera

MILLISECOND = 10**6
KINECT_DEPTH = Camera(587.046, 587.046, 317.39, 234.301)
KINECT_DISTORTION = (0.10265, -0.18647, 0.0, 0.0, 0.0)
AZURE_DISTORTION = (0.46, -2.62, 0.0006, -0.0003, 1.54, 0.34, -2.44, 1.46)
OPTICAL_TO_LINK = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])


def header(types, stamp, frame_id):
    return types.Header(stamp=types.Time(sec=stamp // 10**9, nanosec=stamp % 10**9), frame_id=frame_id)


def camera_info(types, head, camera, shape, distortion=(0.0,) * 5):
    fx, fy, cx, cy = map(float, astuple(camera))
    return types.CameraInfo(
        header=head,
        height=shape[0],
        width=shape[1],
        distortion_model="rational_polynomial" if len(distortion) == 8 else "plumb_bob",
        d=list(distortion),
        k=[fx, 0.0, cx, 0.0, fy, cy, 0.0, 0.0, 1.0],
        r=[1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0],
        p=[fx, 0.0, cx, 0.0, 0.0, fy, cy, 0.0, 0.0, 0.0, 1.0, 0.0],
    )


def encoded(pixels, encoding, unknown=np.nan):
    """BGR colour, or depth in metres → the array that an Image of this encoding holds."""
    if encoding in ("16UC1", "mono16"):
        return np.rint(pixels * 1000).astype(np.uint16)
    if encoding in ("32FC1", "64FC1"):
        return np.where(pixels > 0, pixels, unknown).astype(f"f{int(encoding[:2]) // 8}")
    if encoding.endswith("16"):
        return encoded(pixels, f"{encoding[:-2]}8").astype(np.uint16) << 8
    if encoding.startswith("bayer"):
        mosaic = np.empty(pixels.shape[:2], np.uint8)
        for place, letter in enumerate(encoding[6:10]):
            mosaic[place // 2 :: 2, place % 2 :: 2] = pixels[place // 2 :: 2, place % 2 :: 2, "bgr".index(letter)]
        return mosaic
    if encoding.startswith("yuv422"):
        luma, red, blue = cv2.split(cv2.cvtColor(pixels, cv2.COLOR_BGR2YCrCb).astype(float))
        chroma = np.stack([part[:, ::2] + part[:, 1::2] for part in (blue, red)], axis=-1).reshape(luma.shape) / 2
        planes = [128 + (chroma - 128) * 224 / 255, 16 + luma * 219 / 255]
        return np.rint(np.dstack(planes[::-1] if encoding.endswith("yuy2") else planes)).astype(np.uint8)
    if encoding == "mono8":
        return cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2BGRA)[..., ["bgra".index(letter) for letter in encoding[:-1]]]


def padded(rows, padding):
    rows = np.ascontiguousarray(rows).reshape(len(rows), rows[0].size).view(np.uint8)
    return array("B", np.pad(rows, ((0, 0), (0, padding)), constant_values=0xAB).tobytes())


def image(types, head, pixels, encoding, padding=0, big_endian=False, unknown=np.nan):
    samples = encoded(pixels, encoding, unknown)
    data = padded(samples.byteswap() if big_endian else samples, padding)
    height, width = pixels.shape[:2]
    layout = {"height": height, "width": width, "step": len(data) // height, "is_bigendian": int(big_endian)}
    return types.Image(header=head, encoding=encoding, data=data, **layout)


def compressed(types, head, pixels, encoding, codec):
    """As `compressed_image_transport` does it: JPEG and PNG colour is turned to BGR first, TIFF is not."""
    stored = "bgr8" if encoding in ("rgb8", "bgr8", "bgra8") and codec != "tiff" else ""
    data = cv2.imencode(f".{codec}", encoded(pixels, stored or encoding))[1].tobytes()
    return types.CompressedImage(header=head, format=f"{encoding}; {codec} compressed {stored}", data=array("B", data))


def rvl(steps):
    flat = steps.ravel().astype(np.int64)
    bounds = [0, *np.flatnonzero(np.diff(flat != 0, prepend=False)).tolist(), len(flat)]
    differences = np.diff(flat[flat != 0], prepend=0)
    values, numbers = iter(((differences << 1) ^ (differences >> 63)).tolist()), []
    for run, length in enumerate(np.diff(bounds).tolist() + [0] * (len(bounds) % 2 == 0)):
        numbers += [length, *(next(values) for _ in range(length * (run % 2)))]
    digits = []
    for number in numbers:
        while number > 7:
            digits.append(f"{number & 7 | 8:x}")
            number >>= 3
        digits.append(str(number))
    words = np.frombuffer(bytes.fromhex("".join(digits) + "0" * (-len(digits) % 8)), ">u4")
    return struct.pack("<II", *steps.shape[::-1]) + words.astype("<u4").tobytes()


def compressed_depth(types, head, depth, encoding, codec):
    a, b = 100 * 101, 1 - 100 * 101 / 10  # the plugin's defaults: a quantisation of 100, and 10 m at most
    steps = encoded(depth, "16UC1")
    if encoding == "32FC1":
        steps = np.where((depth > 0) & (depth < 10), a / np.maximum(depth, 0.2) + b, 0).astype(np.uint16)
    data = struct.pack("<iff", 0, a, b) + (rvl(steps) if codec == "rvl" else cv2.imencode(".png", steps)[1].tobytes())
    return types.CompressedImage(header=head, format=f"{encoding}; compressedDepth {codec}", data=array("B", data))


def points_of(depth, camera):
    """(height, width, 3), NaN where depth is unknown."""
    v, u = np.indices(depth.shape)
    return camera.lift(u, v, np.where(depth > 0, depth, np.nan))


def cloud(types, head, points, colour=None, padding=0, big_endian=False):
    """PCL's layout of 32 bytes a point. `points` is (height, width, 3), or (n, 3) for an unorganised cloud."""
    points = points if points.ndim == 3 else points[None]
    words = np.zeros((*points.shape[:2], 8), np.uint32)
    words[..., :3] = points.astype(np.float32).view(np.uint32)
    offsets = {"x": 0, "y": 4, "z": 8}
    if colour is not None:
        words[..., 4], offsets["rgb"] = colour.astype(np.uint32) @ [1, 1 << 8, 1 << 16] | 255 << 24, 16
    return types.PointCloud2(
        header=head,
        height=points.shape[0],
        width=points.shape[1],
        fields=[types.PointField(name=name, offset=offset, datatype=7, count=1) for name, offset in offsets.items()],
        is_bigendian=big_endian,
        point_step=32,
        row_step=32 * points.shape[1] + padding,
        data=padded(words.byteswap() if big_endian else words, padding),
        is_dense=True,  # as drivers claim, NaN or not
    )


def matrix(camera):
    return np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])


def through_lens(frame, size=None, distortion=(0.0,) * 5):
    """Colour, depth and camera at another size, and through a lens with this distortion."""
    height, width = frame.depth.shape
    size = size or (width, height)
    scaled = frame.camera.scaled(size[0] / width, size[0] / width)
    camera = scaled.cropped(0, (height * size[0] / width - size[1]) / 2)
    pixels = np.indices(size[::-1], np.float32)[::-1].transpose(1, 2, 0).reshape(-1, 1, 2)
    places = cv2.undistortPoints(pixels, matrix(camera), np.array(distortion), P=matrix(frame.camera))
    places = places.reshape(*size[::-1], 2)
    colour = cv2.remap(frame.colour, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    nearest, linear = (cv2.remap(frame.depth, places, None, way) for way in (cv2.INTER_NEAREST, cv2.INTER_LINEAR))
    return colour, np.where(np.abs(linear - nearest) < 0.005, linear, nearest), camera


def seen_from(frame, camera, shape, position, turn=(0.0, 0.0, 0.0)):
    """The depth that another camera sees. `position` and the rotation vector `turn` place it in the colour frame."""
    _, dense, fine = through_lens(frame, (2 * frame.depth.shape[1], 2 * frame.depth.shape[0]))
    points = (points_of(dense, fine)[dense > 0] - position) @ cv2.Rodrigues(np.array(turn, float))[0]
    exact = camera.project(points)
    u, v = np.rint(exact).astype(int).T
    inside = (u >= 0) & (u < shape[1]) & (v >= 0) & (v < shape[0])
    index, z = (v * shape[1] + u)[inside], points[inside, 2]
    front = np.full(shape[0] * shape[1], np.inf)
    np.minimum.at(front, index, z)
    # A pixel shows the front surface if that covers half of it, and what lies behind otherwise.
    behind = z > 1.02 * front[index]
    counts = [np.bincount(index[layer], minlength=front.size) for layer in (~behind, behind)]
    kept = behind == (counts[1] > counts[0])[index]
    total, count = (np.bincount(index[kept], weights, front.size) for weights in (z[kept], None))
    return (total / np.maximum(count, 1)).reshape(shape).astype(np.float32)


def transforms(types, stamp, parent, child, position, quaternion=(0.0, 0.0, 0.0, 1.0)):
    motion = types.Transform(
        translation=types.Vector3(**dict(zip("xyz", map(float, position), strict=True))),
        rotation=types.Quaternion(**dict(zip("xyzw", map(float, quaternion), strict=True))),
    )
    link = types.TransformStamped(header=header(types, stamp, parent), child_frame_id=child, transform=motion)
    return types.TFMessage(transforms=[link])


def stream(types, topic, head, pixels, encoding, camera, distortion=(0.0,) * 5, **layout):
    """An image, after the camera_info that lies beside it."""
    info = camera_info(types, head, camera, pixels.shape, distortion)
    return [(f"{topic.rpartition('/')[0]}/camera_info", info), (topic, image(types, head, pixels, encoding, **layout))]


def kinect(types, frame, turn=(0.0, 0.0, 0.0)):
    """`turn` is how this unit differs from the one whose calibration the driver ships."""
    shape = frame.depth.shape
    colour, _, camera = through_lens(frame, distortion=KINECT_DISTORTION)
    own = KINECT_DEPTH.scaled(shape[1] / 640, shape[0] / 480)
    depth = seen_from(frame, own, shape, (-0.025, 0, 0), turn)
    return [
        ("/kinect/camera_info", camera_info(types, header(types, 0, "kinect_rgb"), camera, shape, KINECT_DISTORTION)),
        *stream(types, "/kinect/depth/image_raw", header(types, frame.stamp, "kinect_depth"), depth, "16UC1", own),
        ("/kinect/image_raw", image(types, header(types, 0, ""), colour, "rgb8")),
    ]


def kinect2(types, frame):
    colour, depth, camera = through_lens(frame, (960, 540))
    head = header(types, frame.stamp, "kinect2_rgb_optical_frame")
    already_removed = (0.25, -0.2, 0.002, -0.001, 0.02)
    return [
        *stream(types, "/kinect2/qhd/image_color_rect", head, colour, "bgr8", camera, already_removed),
        ("/kinect2/qhd/image_depth_rect", image(types, head, depth, "16UC1")),
    ]


def azure_kinect(types, frame):
    colour, depth, camera = through_lens(frame, (2048, 1536), AZURE_DISTORTION)
    first, second = (header(types, frame.stamp + late, "rgb_camera_link") for late in (0, MILLISECOND // 7))
    return [
        *stream(types, "/depth_to_rgb/image_raw", second, depth, "32FC1", camera, AZURE_DISTORTION),
        *stream(types, "/rgb/image_raw", first, colour, "bgra8", camera, AZURE_DISTORTION),
    ]


def openni2(types, frame):
    first, second = (header(types, frame.stamp + late, "camera_rgb_optical_frame") for late in (0, 4 * MILLISECOND))
    return [
        *stream(types, "/camera/rgb/image_raw", first, frame.colour, "yuv422", frame.camera),
        *stream(types, "/camera/depth/image_raw", second, frame.depth, "16UC1", frame.camera),
    ]


def realsense(types, frame):
    head, root = header(types, frame.stamp, "camera_color_optical_frame"), "/camera/camera"
    return [
        *stream(types, f"{root}/color/image_raw", head, frame.colour, "rgb8", frame.camera),
        *stream(types, f"{root}/aligned_depth_to_color/image_raw", head, frame.depth, "16UC1", frame.camera),
    ]


def unregistered(types, frame, colour_topic, depth_topic, camera, shape, position):
    names = "camera_color_optical_frame", "camera_depth_optical_frame"
    turn = (0.0, 0.01, 0.004)
    colour_head, depth_head = (header(types, frame.stamp, name) for name in names)
    return [
        ("/tf_static", transforms(types, 0, *names, position, (*np.divide(turn, 2), 1))),
        *stream(types, colour_topic, colour_head, frame.colour, "rgb8", frame.camera),
        *stream(types, depth_topic, depth_head, seen_from(frame, camera, shape, position, turn), "16UC1", camera),
    ]


def realsense_unaligned(types, frame):
    topics = "/camera/camera/color/image_raw", "/camera/camera/depth/image_rect_raw"
    return unregistered(types, frame, *topics, Camera(425.0, 425.0, 426.2, 238.1), (480, 848), (0.015, 0, 0))


def orbbec(types, frame):
    topics = "/camera/color/image_raw", "/camera/depth/image_raw"
    return unregistered(types, frame, *topics, Camera(475.0, 475.0, 322.4, 199.0), (400, 640), (-0.025, 0, 0.001))


def zed(types, frame):
    head, root = header(types, frame.stamp, "zed_left_camera_optical_frame"), "/zed/zed_node"
    return [
        *stream(types, f"{root}/rgb/color/rect/image", head, frame.colour, "bgra8", frame.camera),
        *stream(types, f"{root}/depth/depth_registered", head, frame.depth, "mono16", frame.camera),
    ]


def renamed(messages, old, new):
    return [(topic.replace(old, new), message) for topic, message in messages]


def zed_before_5_1(types, frame):
    messages = renamed(zed(types, frame), "rgb/color/rect/image", "rgb/image_rect_color")
    return renamed(messages, "color/rect/camera_info", "camera_info")


def realsense_d405(types, frame):
    return renamed(realsense(types, frame), "/color/image_raw", "/color/image_rect_raw")


def oak(types, frame):
    """Depth is aligned to the colour camera, but has none of its distortion."""
    head, distortion = header(types, frame.stamp, "oak_rgb_camera_optical_frame"), (0.12, -0.05, *(0.0,) * 6)
    colour, _, camera = through_lens(frame, distortion=distortion)
    return [
        *stream(types, "/oak/rgb/image_raw", head, colour, "bgr8", camera, distortion),
        *stream(types, "/oak/stereo/image_raw", head, frame.depth, "16UC1", camera, (0.0,) * 8),
    ]


def gazebo(types, frame):
    head = header(types, frame.stamp, "rgbd_camera/link/rgbd_camera")
    return [
        *stream(types, "/rgbd_camera/image", head, frame.colour, "rgb8", frame.camera),
        ("/rgbd_camera/depth_image", image(types, head, frame.depth, "32FC1", unknown=np.inf)),
    ]


def gazebo_cloud(types, frame):
    """Organised, x forward, and infinite where nothing is in range. ZED's cloud has the same axes."""
    points = np.nan_to_num(points_of(frame.depth, frame.camera) @ OPTICAL_TO_LINK.T, nan=np.inf, posinf=np.inf)
    return [("/rgbd_camera/points", cloud(types, header(types, frame.stamp, "camera_link"), points, frame.colour))]


def realsense_cloud(types, frame):
    head, valid = header(types, frame.stamp, "camera_depth_optical_frame"), frame.depth > 0
    points = points_of(frame.depth, frame.camera)[valid]
    return [("/camera/camera/depth/color/points", cloud(types, head, points, frame.colour[valid]))]


# A name's first word, or the whole name, is its preset. Those that end in `cloud` need `points_topic` instead.
DRIVERS = {
    driver.__name__: driver
    for driver in (
        kinect,
        kinect2,
        azure_kinect,
        openni2,
        realsense,
        realsense_unaligned,
        realsense_d405,
        orbbec,
        oak,
        zed,
        zed_before_5_1,
        gazebo,
        gazebo_cloud,
        realsense_cloud,
    )
}


def publish(name, frame, types):
    """One frame's (topic, message) pairs, in the order in which they are sent."""
    return DRIVERS[name](types, frame)
