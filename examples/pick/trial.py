"""A Panda looks over a table and a tray, learns, is told a name, and picks that thing. It needs PyBullet, and no ROS.

python examples/pick/trial.py [SEED]
"""

import sys

import numpy as np
from arm import Arm
from cell import TABLE_SPOT, TRAY_SPOT, Cell
from picker import Picker

from mgc_ros import Pipeline

CASES = ("in view", "out of view", "in view", "moved", "in view", "swapped with its look-alike")
OUTCOMES = PICKED, WRONG, DROPPED, REFUSED, NOT_LEARNED = "picked", "wrong object", "dropped", "refused", "not learned"
POINTING_REACH, MIN_LIFT = 0.05, 0.1  # metres


class Trial:
    """Plays the person and the judge, who alone know where things truly are. The thing to fetch is the first."""

    def __init__(self, seed: int, pipeline: Pipeline) -> None:
        rng = np.random.default_rng(seed)
        self.case, self.cell, self.pipeline = CASES[seed % len(CASES)], Cell(rng), pipeline
        self.name, self.arm = self.cell.shape, Arm(self.cell.world, rng)
        self.picker = Picker(self.arm, pipeline, [TABLE_SPOT, TRAY_SPOT])

    def run(self) -> str:
        """One of `OUTCOMES`."""
        own, other = sorted(self.picker.spots, key=lambda spot: np.linalg.norm(spot - self.cell.positions()[0]))
        for spot in (other, own) if self.case == "in view" else (own, other):
            self.picker.look_over(spot)
        if not self._point_and_name():
            return NOT_LEARNED
        if self.case == "moved":
            self.cell.exchange(0, len(self.cell.things))
        elif self.case == "swapped with its look-alike":
            self.cell.exchange(0, 1)
        self.found = self.picker.search(self.name)
        if not self.found:
            return REFUSED
        before = self.cell.positions()
        self.picker.grasp(self.found)
        self.picker.lift()
        self.arm.move_tool(self.arm.tool_pose, seconds=1.0)  # it must also stay in the gripper
        lifted = self.cell.positions()[:, 2] - before[:, 2] > MIN_LIFT
        aimed_at = np.linalg.norm(before - self.found.position, axis=1).argmin()
        if aimed_at != 0 or lifted[1:].any():
            return WRONG
        return PICKED if lifted[0] else DROPPED

    def _point_and_name(self) -> bool:
        """The person points at the thing in the map, and names its class."""
        memory, place = self.pipeline.memory, self.cell.positions()[0]
        for instance in memory.map.instances():
            if instance.class_id >= 0 and np.linalg.norm(instance.position - place) < POINTING_REACH:
                memory.name(instance.class_id, self.name)
                return True
        return False


if __name__ == "__main__":
    with Pipeline() as pipeline:
        trial = Trial(int(sys.argv[1]) if sys.argv[1:] else 3, pipeline)
        print(f'Fetch the "{trial.name}" ({trial.case}): {trial.run()}')
        for one in pipeline.memory.map.instances():
            place, size = one.position.round(3), one.size.round(3)
            print(f"{one.id}: {one.name or f'class {one.class_id}'}, {one.state}, at {place} m, sides {size} m")
