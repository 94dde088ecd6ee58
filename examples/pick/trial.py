"""A Panda looks over a table and a tray, learns, is told a name, and picks that thing. It needs PyBullet, and no ROS.

python examples/pick/trial.py [SEED]
"""

import sys

import numpy as np
from arm import Arm
from cell import TABLE_SPOT, TRAY_SPOT, Cell
from picker import Picker

from mgc_ros import Pipeline
from mgc_ros.records.instances import Instance

IN_VIEW, OUT_OF_VIEW, MOVED, SWAPPED = "in view", "out of view", "moved", "swapped with its look-alike"
CASES = IN_VIEW, OUT_OF_VIEW, IN_VIEW, MOVED, IN_VIEW, SWAPPED  # the seed chooses
OUTCOMES = PICKED, WRONG, DROPPED, REFUSED, NOT_LEARNED = "picked", "wrong object", "dropped", "refused", "not learned"
POINTING_REACH, MIN_LIFT = 0.05, 0.1  # metres


class Trial:
    """Plays the person and the judge, who alone know where things truly are. The thing to fetch is the first."""

    def __init__(self, seed: int, pipeline: Pipeline) -> None:
        rng = np.random.default_rng(seed)
        self.case, self.cell, self.pipeline = CASES[seed % len(CASES)], Cell(rng), pipeline
        self.name, self.arm = self.cell.shape, Arm(self.cell.world, rng)
        self.picker = Picker(self.arm, pipeline, [TABLE_SPOT, TRAY_SPOT])
        self.state_when_named = ""

    def run(self) -> str:
        """One of `OUTCOMES`."""
        if not self.teach():
            return NOT_LEARNED
        self.disturb()
        return self.fetch()

    def teach(self) -> bool:
        """The robot looks round. Then the person points at the thing in the map, and names its class."""
        memory, place = self.pipeline.memory, self.cell.positions()[0]
        own, other = sorted(self.picker.spots, key=lambda spot: np.linalg.norm(spot - place))
        for spot in (other, own) if self.case == IN_VIEW else (own, other):
            self.picker.look_over(spot)
        for instance in memory.map.instances():
            if instance.class_id >= 0 and np.linalg.norm(instance.position - place) < POINTING_REACH:
                memory.name(instance.class_id, self.name)
                self.state_when_named = instance.state
                return True
        return False

    def disturb(self) -> None:
        """What is moved is also turned at random."""
        if self.case in (MOVED, SWAPPED):
            self.cell.exchange(0, 1 if self.case == SWAPPED else len(self.cell.things))

    def fetch(self) -> str:
        found = self.picker.search(self.name)
        return self.pick(found) if found else REFUSED

    def pick(self, found: Instance) -> str:
        """Even to reach for another thing counts as wrong."""
        before = self.cell.positions()
        self.picker.pick_up(found)
        self.arm.move_tool(self.arm.tool_pose, seconds=1.0)  # it must also stay in the gripper
        lifted = self.cell.positions()[:, 2] - before[:, 2] > MIN_LIFT
        if np.linalg.norm(before - found.position, axis=1).argmin() != 0 or lifted[1:].any():
            return WRONG
        return PICKED if lifted[0] else DROPPED


if __name__ == "__main__":
    with Pipeline() as pipeline:
        trial = Trial(int(sys.argv[1]) if sys.argv[1:] else 3, pipeline)
        print(f'Fetch the "{trial.name}" ({trial.case}): {trial.run()}')
        for one in pipeline.memory.map.instances():
            place, size = one.position.round(3), one.size.round(3)
            print(f"{one.id}: {one.name or f'class {one.class_id}'}, {one.state}, at {place} m, sides {size} m")
