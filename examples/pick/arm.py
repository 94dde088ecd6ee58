"""A Panda with an RGB-D camera on its wrist, driven by its motors in PyBullet. On a robot, this is your driver."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pybullet
import pybullet_data
from pybullet_utils.bullet_client import BulletClient
from scipy.spatial.transform import Rotation, Slerp

from mgc_ros.records.frame import Camera, Frame
from mgc_ros.sources.simulator.sensor import add_sensor_noise
from mgc_ros.support.geometry import euler_matrix, pose_matrix, quaternions_of, rigid

URDF = Path(pybullet_data.getDataPath(), "franka_panda", "panda.urdf")
JOINTS, FINGERS, TOOL_LINK = range(7), (9, 10), 11  # the tool frame lies between the fingertips, with z along them
HOME = (0, -0.6, 0, -2.2, 0, 1.9, 0.785)  # radians
TORQUES = (87, 87, 87, 87, 12, 12, 12)  # newton metres
OPENING, GRIP_NEWTONS = 0.08, 40
CAMERA_IN_TOOL = euler_matrix(0.06, 0, -0.07, 0, 0, np.pi / 2)
WIDTH, HEIGHT, FOCAL = 320, 240, 262.5  # pixels
NEAR, FAR = 0.1, 4.0
STEPS_PER_SECOND, STEPS_PER_COMMAND, COMMANDS_PER_FRAME = 240, 8, 6  # so five frames a second


class Arm:
    """Poses are 4×4 matrices in the frame of the robot's base, in metres."""

    def __init__(self, world: BulletClient, rng: np.random.Generator) -> None:
        self.world, self._rng, self._steps = world, rng, STEPS_PER_SECOND
        self.body = world.loadURDF(str(URDF), useFixedBase=True)
        for joint, angle in zip(JOINTS, HOME, strict=True):
            world.resetJointState(self.body, joint, angle)
        for finger in FINGERS:
            world.changeDynamics(self.body, finger, lateralFriction=1.0, spinningFriction=0.005)
        gear = world.createConstraint(
            self.body, FINGERS[0], self.body, FINGERS[1], pybullet.JOINT_GEAR, (1, 0, 0), (0, 0, 0), (0, 0, 0)
        )
        world.changeConstraint(gear, gearRatio=-1, erp=0.1, maxForce=50)  # one motor drives both fingers
        # No hand-eye calibration is exact.
        self._true_camera = CAMERA_IN_TOOL @ euler_matrix(*rng.normal(0, 0.001, 3), *rng.normal(0, 0.003, 3))
        self._drive(HOME)
        self.grip(OPENING)

    @property
    def tool_pose(self) -> np.ndarray:
        position, turn = self.world.getLinkState(self.body, TOOL_LINK, computeForwardKinematics=True)[4:6]
        return pose_matrix((*position, *turn))

    def move_camera(self, pose: np.ndarray, frames: int) -> Iterator[Frame]:
        """Move the camera to `pose`, and give the frames that it takes on the way."""
        for command in self._travel(pose @ np.linalg.inv(CAMERA_IN_TOOL), frames * COMMANDS_PER_FRAME):
            if command % COMMANDS_PER_FRAME == 0:
                yield self._shoot()

    def move_tool(self, pose: np.ndarray, seconds: float) -> None:
        """Move the fingertips to `pose` in a straight line."""
        for _ in self._travel(pose, round(seconds * STEPS_PER_SECOND / STEPS_PER_COMMAND)):
            pass

    def grip(self, opening: float) -> None:
        for finger in FINGERS:
            self.world.setJointMotorControl2(
                self.body, finger, pybullet.POSITION_CONTROL, opening / 2, force=GRIP_NEWTONS, maxVelocity=0.1
            )
        self._step(STEPS_PER_SECOND // 2)

    def _travel(self, goal: np.ndarray, commands: int) -> Iterator[int]:
        start = self.tool_pose
        turn = Slerp([0, 1], Rotation.from_matrix([start[:3, :3], goal[:3, :3]]))
        for command in range(1, commands + 1):
            share = (1 - np.cos(np.pi * command / commands)) / 2
            pose = rigid(turn(share).as_matrix(), start[:3, 3] + share * (goal[:3, 3] - start[:3, 3]))
            angles = self.world.calculateInverseKinematics(
                self.body, TOOL_LINK, pose[:3, 3], quaternions_of(pose[:3, :3]), maxNumIterations=50
            )
            self._drive(angles[:7])
            self._step(STEPS_PER_COMMAND)
            yield command

    def _drive(self, angles: tuple) -> None:
        self.world.setJointMotorControlArray(
            self.body, JOINTS, pybullet.POSITION_CONTROL, angles, forces=TORQUES, positionGains=[0.3] * 7
        )

    def _step(self, steps: int) -> None:
        for _ in range(steps):
            self.world.stepSimulation()
        self._steps += steps

    def _shoot(self) -> Frame:
        colour, depth = photograph(self.world, self.tool_pose @ self._true_camera, WIDTH, HEIGHT, FOCAL)
        camera = Camera(FOCAL, FOCAL, WIDTH / 2, HEIGHT / 2 - 1)  # where PyBullet's renderer has its centre
        # A Kinect's noise, depth steps, shadows and holes. They depend on how squarely a surface faces the camera.
        points = camera.lift(*np.meshgrid(np.arange(WIDTH), np.arange(HEIGHT)), depth)
        normals = np.cross(np.gradient(points, axis=0), np.gradient(points, axis=1))
        facing = np.abs((normals * points).sum(2)) / np.linalg.norm(normals, axis=2) / np.linalg.norm(points, axis=2)
        inverse_depth = np.where(depth < 0.99 * FAR, 1 / depth, 0).astype(np.float32)
        colour, depth = add_sensor_noise(colour, inverse_depth, facing.astype(np.float32), FOCAL, self._rng, 0.004)
        stamp, pose = self._steps * 10**9 // STEPS_PER_SECOND, self.tool_pose @ CAMERA_IN_TOOL
        return Frame(colour, depth, camera, stamp, frame_id="panda_link0", pose=pose, anchored=True)


def photograph(world: BulletClient, pose: np.ndarray, width: int, height: int, focal: float) -> tuple:
    """A BGR image and its depth in metres, from an optical frame at `pose`."""
    view = (np.diag([1, -1, -1, 1]) @ np.linalg.inv(pose)).T.ravel()
    lens = world.computeProjectionMatrixFOV(np.degrees(2 * np.arctan(height / 2 / focal)), width / height, NEAR, FAR)
    _, _, rgba, buffer, _ = world.getCameraImage(width, height, view, lens, flags=pybullet.ER_NO_SEGMENTATION_MASK)
    colour = np.reshape(rgba, (height, width, 4))[..., 2::-1].astype(np.uint8, order="C")
    return colour, FAR * NEAR / (FAR - (FAR - NEAR) * np.reshape(buffer, (height, width)).astype(float))
