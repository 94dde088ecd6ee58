"""Ready-made simulated recordings. Each is repeatable from its seed, and yields one `Shot` for each frame at 30 Hz."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.sources.simulator.render import RATE_HZ, Placed, Shot, Studio, orbit, render
from mgc_ros.sources.simulator.things import SHAPES, Thing, thing

PLACING_TRIES = 300


def assortment(seed: int, count: int) -> list[Thing]:
    """Things of every shape in turn, with hues that lie far apart."""
    shapes = list(SHAPES)
    return [thing(shapes[i % len(shapes)], 100 * seed + i, (0.13 * seed + 0.382 * i) % 1) for i in range(count)]


def scatter(things: list[Thing], rng: np.random.Generator, gap: float) -> list[Placed]:
    """Put things at random in the camera's view, with `gap` metres or more between their footprints."""
    for _ in range(PLACING_TRIES):
        world: list[Placed] = []
        for item in things:
            for x, y in rng.uniform((-0.33, -0.2), (0.33, 0.26), (PLACING_TRIES, 2)):
                if all(np.hypot(x - o.x, y - o.y) >= item.radius + o.thing.radius + gap for o in world):
                    world.append(Placed(len(world) + 1, item, x, y, rng.uniform(0, 2 * np.pi)))
                    break
        if len(world) == len(things):
            return world
    raise InputError(f"{len(things)} things do not fit on the simulated table, {gap} m apart")


def swaying(index: int) -> np.ndarray:
    """The pose of a camera carried slowly to and fro."""
    seconds = index / RATE_HZ
    return orbit(0.3 * np.sin(0.6 * seconds), 0.85 + 0.07 * np.sin(0.45 * seconds), 0.98 + 0.03 * np.sin(0.8 * seconds))


def random_table(
    seed: int, objects: int = 6, frames: int = 1, gap: float = 0.04, studio: Studio | None = None, moving: bool = True
) -> Iterator[Shot]:
    """Things that stand still at random places on the table.

    seed: sets the things, their places and the noise.
    objects: how many things there are. If they do not fit, `InputError` is raised.
    frames: how many shots are yielded.
    gap: the least distance between two things' footprints, in metres.
    studio: the table, room and camera; by default `Studio()`.
    moving: whether the camera sways slowly.

    Each `Shot` has a `frame`, a (height, width) uint16 label image `truth` that is 0 outside the things, and `classes`,
    which maps each label to its thing's name.
    """
    world = scatter(assortment(seed, objects), np.random.default_rng(seed), gap)
    for index in range(frames):
        yield render(world, swaying(index * moving), studio, index, seed)


def demo(seed: int = 0, frames: int = 300, studio: Studio | None = None) -> Iterator[Shot]:
    """Seven things and a second, identical can. Arguments and result are as for `random_table`.

    Three things turn, the second can arrives late, and the ball leaves and comes back at another place.
    """
    can, box, mug, bowl, bottle, ball, tin = assortment(seed, 7)
    for index in range(frames):
        done, turn = index / frames, 0.8 * index / RATE_HZ
        world = [
            Placed(1, can, -0.27, -0.04, turn),
            Placed(2, box, -0.13, 0.24, 0.3 + turn),
            Placed(3, mug, 0.0, 0.0, -turn),
            Placed(4, bowl, 0.2, -0.17),
            Placed(5, bottle, 0.12, 0.26),
            Placed(7, tin, -0.35, 0.24),
        ]
        if done < 0.4:
            world.append(Placed(6, ball, -0.13, -0.2))
        elif done > 0.6:
            world.append(Placed(6, ball, -0.03, -0.22))
        if done > 0.3:
            world.append(Placed(8, can, 0.3, 0.1, 1.0))
        yield render(world, swaying(index), studio, index, seed)


def crossing(seed: int = 0, frames: int = 150, studio: Studio | None = None) -> Iterator[Shot]:
    """Things that hide each other. Arguments and result are as for `random_table`.

    Two things swap places, a third slides behind a box, and a hand (label 9) sweeps in front of them all.
    """
    can, box, mug, _, bottle, ball = assortment(seed, 6)
    hand = replace(thing("box", seed, 0.05, plain=True), name="hand")
    for index in range(frames):
        done = index / frames
        angle = np.pi * np.clip(2.5 * done - 0.25, 0, 1)
        x, y = 0.11 * np.cos(angle), 0.075 * np.sin(angle)
        world = [
            Placed(1, can, x - 0.14, y - 0.08),
            Placed(2, mug, -x - 0.14, -y - 0.08, 1.0),
            Placed(3, box, 0.2, 0.06),
            Placed(4, ball, 0.38 - 0.4 * done, 0.17),
            Placed(5, bottle, -0.2, 0.25),
        ]
        if 0.6 < done < 0.9:
            world.append(Placed(9, hand, 3 * (done - 0.75), -0.27, z=0.15))
        yield render(world, swaying(index), studio, index, seed)
