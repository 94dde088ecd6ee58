"""PyBullet's Panda at a table with three things, drawn by PyBullet's own renderer."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pybullet
import pybullet_data
from pybullet_utils.bullet_client import BulletClient

from mgc_ros.records.frame import Camera, Frame
from mgc_ros.sources.robot.model import Robot
from mgc_ros.sources.simulator.render import orbit
from mgc_ros.support.geometry import euler_matrix, pose_matrix

URDF = Path(pybullet_data.getDataPath(), "franka_panda", "panda.urdf")
NEAR, FAR, GRASP_LINK = 0.05, 5.0, 11
THINGS = [  # half sides, colour and place
    ((0.035, 0.02, 0.05), (0.85, 0.1, 0.1, 1), (0.0, 0.0)),
    ((0.03, 0.05, 0.025), (0.1, 0.7, 0.2, 1), (0.12, 0.2)),
    ((0.04, 0.04, 0.04), (0.1, 0.2, 0.8, 1), (0.1, -0.22)),
]


class Picture(NamedTuple):
    frame: Frame  # anchored in `world`
    bodies: np.ndarray  # PyBullet's label image
    poses: dict  # of each link, in `world`


@cache
def robot():
    return Robot(URDF)


def camera_at(azimuth, elevation, distance):
    """In degrees and metres. The robot stands at -x."""
    return orbit(np.radians(azimuth), np.radians(elevation), distance)


class Cell:
    def __init__(self):
        self.world = world = BulletClient(pybullet.DIRECT)
        self._box((0.8, 0.7, 0.02), (0.6, 0.5, 0.35, 1), (-0.1, 0, -0.02))
        self.arm = world.loadURDF(str(URDF), (-0.5, 0, 0), useFixedBase=True)
        self.things = [self._box(half, colour, (*place, half[2])) for half, colour, place in THINGS]
        self.reach((0, 0, 0.4))

    def _box(self, half, colour, place):
        shape = self.world.createVisualShape(pybullet.GEOM_BOX, halfExtents=half, rgbaColor=colour)
        return self.world.createMultiBody(0, -1, shape, place)

    def reach(self, place, holding=False):
        """Put the gripper, pointing down, at `place`; with the first thing between its fingers if `holding`."""
        for joint, angle in enumerate((0, 0, 0, -2, 0, 2, 0.8)):
            self.world.resetJointState(self.arm, joint, angle)
        angles = self.world.calculateInverseKinematics(self.arm, GRASP_LINK, place, (1, 0, 0, 0), maxNumIterations=200)
        opening = THINGS[0][0][1] if holding else 0.04
        for joint, angle in zip((*range(7), 9, 10), (*angles[:7], opening, opening), strict=True):
            self.world.resetJointState(self.arm, joint, angle)
        if holding:
            grasp = np.array(self.world.getLinkState(self.arm, GRASP_LINK, computeForwardKinematics=True)[4])
            self.world.resetBasePositionAndOrientation(self.things[0], grasp - (0, 0, 0.03), (0, 0, 0, 1))

    def shoot(self, pose=None, seed=0, width=640):
        pose, height = camera_at(120, 35, 0.9) if pose is None else pose, width * 3 // 4
        focal = 525 * width / 640
        view = (np.diag([1, -1, -1, 1]) @ np.linalg.inv(pose)).T.ravel()
        lens = self.world.computeProjectionMatrixFOV(np.degrees(2 * np.arctan(height / 2 / focal)), 4 / 3, NEAR, FAR)
        *_, colour, buffer, bodies = self.world.getCameraImage(width, height, view, lens)
        bodies, buffer = np.reshape(bodies, (height, width)), np.reshape(buffer, (height, width))
        depth = np.where(bodies < 0, 0, FAR * NEAR / (FAR - (FAR - NEAR) * buffer))
        depth += np.random.default_rng(seed).normal(0, 0.0012, depth.shape) * depth**2
        colour = np.reshape(colour, (height, width, 4))[..., 2::-1].astype(np.uint8, order="C")
        camera = Camera(focal, focal, width / 2, height / 2 - 1)
        return Picture(Frame(colour, depth, camera, frame_id="world", pose=pose, anchored=True), bodies, self.poses())

    def poses(self):
        poses = {"panda_link0": euler_matrix(-0.5, 0, 0, 0, 0, 0)}
        for index in range(self.world.getNumJoints(self.arm)):
            position, turn = self.world.getLinkState(self.arm, index, computeForwardKinematics=True)[4:6]
            poses[self.world.getJointInfo(self.arm, index)[12].decode()] = pose_matrix((*position, *turn))
        return poses


def miscalibrated(poses, metres, seed):
    """The poses, shifted by `metres` in a random direction and turned by a degree for each 2 cm of that."""
    shift, turn = (one / np.linalg.norm(one) for one in np.random.default_rng(seed).normal(size=(2, 3)))
    error = euler_matrix(*shift * metres, *turn * np.radians(metres / 0.02))
    return {name: error @ pose for name, pose in poses.items()}
