"""A seeded room in which a camera goes to and fro between two ends of a table, while things move, vanish and return."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from mgc_ros.sources.simulator.meshes import cuboid
from mgc_ros.sources.simulator.render import Placed, Shot, Studio, orbit, render
from mgc_ros.sources.simulator.scenarios import assortment
from mgc_ros.sources.simulator.things import Thing, wood_grain
from mgc_ros.support.geometry import euler_matrix

ENDS = (-0.75, 0.75)  # x, in metres
SPOTS = [
    (end + x, y)
    for end in ENDS
    for x, y in ((-0.27, 0.16), (0, 0.24), (0.27, 0.16), (-0.22, -0.1), (0, -0.14), (0.22, -0.1))
]
FRAME_STEP = 6  # of the simulator's 30 Hz
STAY_FRAMES, TRAVEL_FRAMES = 9, 3
COVER = 99  # the identity of the carton that is put over a thing
EVENTS = ("move", "vanish", "return", "swap", "cover", "twin")
POSE_ERRORS = ("none", "drift", "jump")
DRIFT_METRES = 0.0006  # in each frame, in one direction


@dataclass(frozen=True, eq=False)
class RoomShot:
    shot: Shot
    world: tuple[Placed, ...]
    error: np.ndarray  # (4, 4): the true world → the frame in which the camera's pose is reported
    round: int  # from 0. A round visits both ends, and the room changes early in each but the first
    ends_round: bool


def room(seed: int, rounds: int = 4, pose_error: str = "none", studio: Studio | None = None) -> Iterator[RoomShot]:
    """Frames at 5 Hz. There are six things and a twin of one. `pose_error` is one of `POSE_ERRORS`."""
    rng, index = np.random.default_rng(seed), 0
    studio = studio or Studio(table=(2.6, 0.9), anchored=True, stereo=seed % 4 == 3)
    things = assortment(seed, 6)
    state = _Room(rng, [*things, things[rng.integers(6)]])
    heading, error = rng.uniform(0, 2 * np.pi), np.eye(4)
    jump_at = rng.integers(2, 2 * rounds - 1) * (STAY_FRAMES + TRAVEL_FRAMES) + rng.integers(STAY_FRAMES)
    path = np.r_[np.linspace(1, 0, TRAVEL_FRAMES + 2)[1:-1], np.zeros(STAY_FRAMES)]
    for number in range(rounds):
        change_at = rng.choice([1, TRAVEL_FRAMES + 2])  # on the way, or before the camera's eyes
        for step, share in enumerate(shares := np.r_[path, 1 - path]):
            if number and step == change_at:
                state.change()
            pose = orbit(0.35 * np.sin(0.11 * index + seed), 0.85 + 0.08 * np.sin(0.07 * index), 1.05)
            pose[0, 3] += ENDS[0] + share * (ENDS[1] - ENDS[0])
            if pose_error == "drift":
                error = (
                    euler_matrix(DRIFT_METRES * np.cos(heading), DRIFT_METRES * np.sin(heading), 0, 0, 0, 2e-4) @ error
                )
            elif pose_error == "jump" and index == jump_at:
                error = euler_matrix(0.4 * np.cos(heading), 0.4 * np.sin(heading), 0, 0, 0, rng.uniform(-0.3, 0.3))
            shot = render(world := state.world(), pose, studio, FRAME_STEP * index, seed)
            shot = replace(shot, frame=shot.frame.with_metadata(pose=error @ pose))
            yield RoomShot(shot, world, error, number, step == len(shares) - 1)
            index += 1


class _Room:
    def __init__(self, rng: np.random.Generator, things: list[Thing]) -> None:
        self._rng, self._things = rng, things
        self._spots: dict[int, tuple[int, Placed]] = {}  # by identity
        self._covered = 0
        for identity in range(1, len(things) + 1):
            self._put(identity, self._free_spot())

    def world(self) -> tuple[Placed, ...]:
        world = [placed for _, placed in self._spots.values()]
        if self._covered:
            under = self._spots[self._covered][1]
            side = 2 * under.thing.radius + 0.05
            carton = Thing("carton", cuboid(side, side, under.thing.height + 0.04), wood_grain((60, 110, 160)))
            world.append(Placed(COVER, carton, under.x, under.y))
        return tuple(world)

    def change(self) -> None:
        """Two events, to different things."""
        rng, self._covered = self._rng, 0
        idle = [int(identity) for identity in rng.permutation(list(self._spots))]
        taken = [spot for spot, _ in self._spots.values()]
        for event in rng.choice(EVENTS, 2, replace=False):
            away = [identity for identity in range(1, len(self._things) + 1) if identity not in self._spots]
            one, spot = idle.pop(), self._free_spot(taken)
            taken.append(spot)
            if event == "vanish":
                del self._spots[one]
            elif event == "cover":
                self._covered = one
            elif event == "swap":
                other = idle.pop()
                spots = self._spots[other][0], self._spots[one][0]
                self._put(one, spots[0])
                self._put(other, spots[1])
            elif event == "twin" and len(self._spots) < len(SPOTS) - 4:
                self._things.append(self._things[one - 1])
                self._put(len(self._things), spot)
            else:
                self._put(away[0] if event == "return" and away else one, spot)

    def _free_spot(self, taken: list[int] | None = None) -> int:
        used = {spot for spot, _ in self._spots.values()}.union(taken or ())
        return int(self._rng.choice([spot for spot in range(len(SPOTS)) if spot not in used]))

    def _put(self, identity: int, spot: int) -> None:
        x, y = SPOTS[spot] + self._rng.uniform(-0.015, 0.015, 2)
        self._spots[identity] = (
            spot,
            Placed(identity, self._things[identity - 1], x, y, self._rng.uniform(0, 2 * np.pi)),
        )
