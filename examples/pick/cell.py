"""The simulated world: a table, a tray and five things, in PyBullet. Only the trial may look inside it."""

import tempfile
from pathlib import Path

import cv2
import numpy as np
import pybullet
from pybullet_utils.bullet_client import BulletClient

from mgc_ros.sources.simulator.things import Thing, thing

TABLE_SPOT, TRAY_SPOT = np.array([0.46, -0.25, 0]), np.array([0.46, 0.25, 0])  # the robot's base is at the origin
TRAY_HALF_SIDE, TRAY_FLOOR, TRAY_HEIGHT = 0.17, 0.006, 0.035  # metres, as all lengths
CORNERS = [np.array([x, y, 0]) for x in (-0.085, 0.085) for y in (-0.085, 0.085)]
PLACES = [spot + corner for spot in (TABLE_SPOT, TRAY_SPOT) for corner in CORNERS]
SHAPES = "can", "box", "mug", "bottle"
SCALE = 0.68  # of the simulator's things, so that the widest fits the Panda's 8 cm gripper
MASS_KG = 0.15


class Cell:
    """`things[0]` and `things[1]` have one shape and differ in their print. They stand at `PLACES[places[i]]`."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.world = BulletClient(pybullet.DIRECT)
        self.world.setGravity(0, 0, -9.81)
        self._add_furniture()
        self.shape = str(rng.choice(SHAPES))
        models = [thing(shape, int(rng.integers(10**9))) for shape in (self.shape, self.shape, *rng.choice(SHAPES, 3))]
        models[1] = Thing(models[1].name, models[0].mesh, models[1].texture)
        self.things = [self._add_thing(model) for model in models]
        self.places = rng.permutation(len(PLACES)).tolist()  # those after the things' own are free
        for index in range(len(self.things)):
            self._put(index)

    def exchange(self, one: int, other: int) -> None:
        """Let two things change places; or move one to a free place, if `other` is the index of none."""
        self.places[one], self.places[other] = self.places[other], self.places[one]
        for index in sorted({one, other} & set(range(len(self.things)))):
            self._put(index)

    def take_away(self, index: int) -> None:
        self.world.resetBasePositionAndOrientation(self.things[index], (-2, 0, -0.6), (0, 0, 0, 1))

    def positions(self) -> np.ndarray:
        """(things, 3): the true centres."""
        return np.array([self.world.getBasePositionAndOrientation(body)[0] for body in self.things])

    def _put(self, index: int) -> None:
        body, place = self.things[index], PLACES[self.places[index]] + (*self.rng.uniform(-0.015, 0.015, 2), 0)
        place[2] = self.world.getDynamicsInfo(body, -1)[3][2] + (TRAY_FLOOR if place[1] > 0 else 0) + 0.001
        turn = self.world.getQuaternionFromEuler((0, 0, self.rng.uniform(0, 2 * np.pi)))
        self.world.resetBasePositionAndOrientation(body, place, turn)

    def _add_furniture(self) -> None:
        self._add_block((0.35, 0, -0.02), (0.6, 0.75, 0.02), (0.78, 0.68, 0.55, 1))
        self._add_block((0, 0, -0.77), (3, 3, 0.02), (0.45, 0.45, 0.47, 1))
        colour, half = (*self.rng.uniform(0.3, 0.9, 3), 1), TRAY_HALF_SIDE
        self._add_block(TRAY_SPOT, (half, half, TRAY_FLOOR), colour)
        for x, y in (half, 0), (-half, 0), (0, half), (0, -half):
            self._add_block(TRAY_SPOT + np.array([x, y, 0]), (abs(y) + 0.004, abs(x) + 0.004, TRAY_HEIGHT), colour)

    def _add_block(self, centre: tuple | np.ndarray, half_sides: tuple, colour: tuple) -> None:
        solid = self.world.createCollisionShape(pybullet.GEOM_BOX, halfExtents=half_sides)
        look = self.world.createVisualShape(pybullet.GEOM_BOX, halfExtents=half_sides, rgbaColor=colour)
        self.world.createMultiBody(0, solid, look, centre)

    def _add_thing(self, model: Thing) -> int:
        back = model.mesh[:, ::-1] * (1, 1, 1, -1, -1, -1, 1, 1)  # PyBullet draws only one side of a triangle
        world, corners = self.world, np.concatenate([model.mesh, back]).reshape(-1, 8)
        points = corners[:, :3] * SCALE
        solid = world.createCollisionShape(pybullet.GEOM_MESH, vertices=np.unique(points.round(4), axis=0).tolist())
        look = world.createVisualShape(
            pybullet.GEOM_MESH,
            vertices=points.tolist(),
            indices=list(range(len(points))),
            normals=corners[:, 3:6].tolist(),
            uvs=corners[:, 6:].clip(0.001, 0.999).tolist(),
        )
        body = world.createMultiBody(MASS_KG, solid, look, baseInertialFramePosition=(0, 0, model.height * SCALE / 2))
        with tempfile.TemporaryDirectory() as folder:  # PyBullet takes textures only from files
            cv2.imwrite(path := str(Path(folder, f"{model.name}.png")), model.texture[::-1])
            world.changeVisualShape(body, -1, textureUniqueId=world.loadTexture(path), rgbaColor=(1, 1, 1, 1))
        world.changeDynamics(body, -1, lateralFriction=0.8)
        return body
