"""Render things on a table as a frame with its ground truth. The world has z up, and the tabletop at z = 0."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from mgc_ros.records.frame import Camera, Frame
from mgc_ros.sources.simulator.light import Light
from mgc_ros.sources.simulator.meshes import Mesh, rectangle
from mgc_ros.sources.simulator.raster import draw
from mgc_ros.sources.simulator.sensor import add_sensor_noise
from mgc_ros.sources.simulator.shadows import LAMP_DISTANCE_M, shadow_share
from mgc_ros.sources.simulator.things import Thing, wood_grain
from mgc_ros.support.stamps import SECOND

RATE_HZ = 30
FIRST_STAMP_NS = SECOND  # a zero stamp means "not set" in ROS
KINECT = Camera(525.0, 525.0, 319.5, 239.5)
TABLE_HEIGHT_M = 0.72
FIRST_FIXTURE = 10_000  # identities from here on are no objects: furniture, trays and bins


@dataclass(frozen=True)
class Placed:
    """A thing and where it stands, in metres and radians."""

    identity: int  # from 1: its value in the truth image
    thing: Thing
    x: float
    y: float
    yaw: float = 0.0
    z: float = 0.0


@dataclass(frozen=True)
class Studio:
    """The simulated table, room and camera. Pass one to a scenario as `studio`."""

    table: tuple[float, float] = (1.1, 0.9)  # length along x and width along y, in metres
    table_colour: tuple[int, int, int] = (150, 178, 200)  # BGR
    room: bool = True  # a floor, and a wall at y = `wall`
    wall: float = 1.1  # metres
    resolution: tuple[int, int] = (640, 480)  # width and height, in pixels
    noise: bool = True  # imitate a Kinect's noise, depth steps, shadows and holes
    holes: float = 0.004  # the share of the image that drops out at random
    anchored: bool = False  # give frames their pose in the world, as TF would
    light: Light = field(default_factory=Light)
    focal: float | None = None  # pixels; by default the image has a Kinect's field of view
    stereo: bool = False  # the noise is that of an active stereo camera, such as a RealSense
    shadows: float = 0.0  # the share of the light that a cast shadow takes away

    @cached_property
    def camera(self) -> Camera:
        width, height = self.resolution
        focal = self.focal or KINECT.fx * width / 640
        return Camera(focal, focal, (width - 1) / 2, (height - 1) / 2)

    @cached_property
    def furniture(self) -> list[tuple[Mesh, np.ndarray]]:
        length, width = self.table
        top = rectangle((-length / 2, -width / 2, 0), (length, 0, 0), (0, width, 0), 12)
        floor = rectangle((-4, -4, -TABLE_HEIGHT_M), (8, 0, 0), (0, 8, 0), 24)
        wall = rectangle((-4, self.wall, -TABLE_HEIGHT_M), (8, 0, 0), (0, 0, 2.5), 24)
        room = [(wall, wood_grain((205, 205, 200))), (floor, wood_grain((95, 92, 90)))]
        return [(top, wood_grain(self.table_colour)), *(room if self.room else [])]


@dataclass(frozen=True, eq=False)
class Shot:
    """A simulated frame and its ground truth."""

    frame: Frame
    truth: np.ndarray  # (height, width) uint16: each pixel's identity, 0 where there is no object
    identities: tuple[int, ...]  # of the things in the world, seen or not
    classes: dict[int, str]  # identity → the name of its thing
    pose: np.ndarray  # optical frame → world
    fixtures: np.ndarray  # (height, width) uint16: the identities from `FIRST_FIXTURE` on, which `truth` leaves out


def orbit(azimuth: float = 0.0, elevation: float = 0.75, distance: float = 0.95) -> np.ndarray:
    """The pose of a camera that looks at the table's centre. Angles are in radians; at azimuth 0 it looks along y."""
    forward = np.array([-np.sin(azimuth) * np.cos(elevation), np.cos(azimuth) * np.cos(elevation), -np.sin(elevation)])
    right = np.array([np.cos(azimuth), np.sin(azimuth), 0])
    pose = np.eye(4)
    pose[:3] = np.c_[right, np.cross(forward, right), forward, -distance * forward]
    return pose


def moved(mesh: Mesh, transform: np.ndarray) -> Mesh:
    corners = mesh.reshape(-1, 8).copy()
    corners[:, :3] = corners[:, :3] @ transform[:3, :3].T + transform[:3, 3]
    corners[:, 3:6] = corners[:, 3:6] @ transform[:3, :3].T
    return corners.reshape(mesh.shape)


def render(
    world: Sequence[Placed], pose: np.ndarray, studio: Studio | None = None, index: int = 0, seed: int = 0
) -> Shot:
    """Draw `world` from the camera pose `pose`. `index` sets the frame's stamp and name and, with `seed`, its noise."""
    studio = studio or Studio()
    shape = studio.resolution[::-1]
    colour, truth = np.full((*shape, 3), 40, np.uint8), np.zeros(shape, np.uint16)
    inverse_depth, facing = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    to_camera = np.linalg.inv(pose)
    meshes = []
    for item in world:
        cos, sin = np.cos(item.yaw), np.sin(item.yaw)
        place = np.array([[cos, -sin, 0, item.x], [sin, cos, 0, item.y], [0, 0, 1, item.z], [0, 0, 0, 1]])
        meshes.append((moved(item.thing.mesh, to_camera @ place), item.thing.texture, item.identity))
    meshes += [(moved(mesh, to_camera), texture, 0) for mesh, texture in studio.furniture]
    intrinsics, light = np.array(studio.camera.intrinsics), to_camera[:3, :3] @ studio.light.direction
    for mesh, texture, label in meshes:
        draw(mesh, texture, intrinsics, light, int(label), colour, inverse_depth, facing, truth)
    depth = np.divide(1, inverse_depth, out=np.zeros_like(inverse_depth), where=inverse_depth > 0)
    if studio.shadows:
        x, y, z = studio.light.direction
        to_lamp = np.linalg.inv(orbit(np.arctan2(x, -y), np.arctan2(z, np.hypot(x, y)), LAMP_DISTANCE_M)) @ pose
        shade = shadow_share(
            [moved(mesh, to_lamp) for mesh, _, label in meshes if label], depth, studio.camera, to_lamp
        )
        colour = (colour * (1 - np.float32(studio.shadows) * shade)[..., None]).astype(np.uint8)
    colour = studio.light.tint(colour)
    if studio.noise:
        rng = np.random.default_rng([seed, index])
        colour, depth = add_sensor_noise(
            colour, inverse_depth, facing, studio.camera.fx, rng, studio.holes, studio.stereo
        )
    stamp, name = FIRST_STAMP_NS + index * SECOND // RATE_HZ, f"{index:06d}"
    if studio.anchored:
        frame = Frame(colour, depth, studio.camera, stamp, name, "world", pose, anchored=True)
    else:
        frame = Frame(colour, depth, studio.camera, stamp, name)
    classes = {item.identity: item.thing.name for item in world if item.identity < FIRST_FIXTURE}
    fixtures = truth * (truth >= FIRST_FIXTURE)
    return Shot(frame, truth - fixtures, tuple(classes), classes, pose, fixtures)
