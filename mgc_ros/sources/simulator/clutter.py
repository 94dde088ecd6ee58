"""Things of many sizes and looks, and ways to set them down: apart, touching, stacked or in a pile."""

from dataclasses import replace

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from mgc_ros.sources.simulator.furniture import board
from mgc_ros.sources.simulator.meshes import Mesh, lathe
from mgc_ros.sources.simulator.render import Placed, moved
from mgc_ros.sources.simulator.things import SHAPES, TEXTURE_SHAPE, Thing, hsv_to_bgr, packaging

PILE_CELL_M = 0.008
PLACING_TRIES = 40


def any_colour(rng: np.random.Generator, saturation: float = 0.9) -> tuple[int, int, int]:
    blue, green, red = hsv_to_bgr(rng.random(), saturation * rng.random(), rng.uniform(0.2, 0.95))
    return blue, green, red


def cloth(rng: np.random.Generator) -> np.ndarray:
    """The texture of a tablecloth: checks, stripes, dots or blotches."""
    period, pattern = int(rng.integers(14, 60)), rng.integers(4)
    v, u = np.indices((512, 512)) % period / period - 0.5
    blotches = cv2.resize(rng.normal(size=(1024 // period,) * 2), (512, 512), interpolation=cv2.INTER_CUBIC) > 0.6
    ink = [((u > 0) * 1.0 + (v > 0)) / 2, u > 0.1, np.hypot(u, v) < rng.uniform(0.12, 0.3), blotches][pattern]
    return (ink[..., None] * any_colour(rng) + (1.0 - ink[..., None]) * any_colour(rng, 0.4)).astype(np.uint8)


def carton(rng: np.random.Generator, smallest: tuple[float, ...], largest: tuple[float, ...]) -> Thing:
    length, width, height = rng.uniform(smallest, largest)
    return painted("carton", board(length, width, 0, height), rng)


def painted(shape: str, mesh: Mesh, rng: np.random.Generator) -> Thing:
    """A thing that is plain, printed, or in two colours."""
    texture, look = np.full(TEXTURE_SHAPE, any_colour(rng), np.uint8), rng.random()
    if look < 0.55:
        texture = packaging(rng, rng.random())
    elif look < 0.7:
        texture[: rng.integers(20, 90)] = any_colour(rng)
    return Thing(f"{shape}_{rng.integers(10**9)}", mesh, texture)


def any_thing(rng: np.random.Generator, lying: float = 0.2, flat: float = 0.0) -> Thing:
    """A household shape, a carton or a tube. `lying` is the chance that it is on its side; `flat`, that it is thin."""
    if rng.random() < flat:
        return carton(rng, (0.06, 0.012, 0.002), (0.17, 0.07, 0.014))
    shape = str(rng.choice([*SHAPES, "carton", "carton", "tube"]))
    if shape == "carton":
        return carton(rng, (0.05, 0.035, 0.02), (0.17, 0.11, 0.12))
    if shape == "tube":
        radius, height = rng.uniform((0.014, 0.04), (0.045, 0.18))
        mesh = lathe([(radius, 0), (radius, height)], [(radius, height), (1e-4, height)])
    else:
        mesh = SHAPES[shape](*rng.uniform(0.7, 1.2, 2))
    base = mesh[..., :2][mesh[..., 2] < 1e-6]
    if shape == "box":
        mesh = np.concatenate([mesh, board(np.ptp(base[:, 0]), np.ptp(base[:, 1]), 0, 1e-4)])
    elif len(base):
        mesh = np.concatenate([mesh, lathe([(1e-4, 1e-4), (base.max(), 1e-4)])])
    item = painted(shape, mesh, rng)
    return turned(item, (np.pi / 2, 0, 0)) if shape != "bowl" and rng.random() < lying else item


def turned(item: Thing, angles: tuple[float, ...] | np.ndarray) -> Thing:
    """The thing turned about x, y and z in turn, and then centred and set down on z = 0."""
    transform = np.eye(4)
    transform[:3, :3] = Rotation.from_euler("xyz", angles).as_matrix()
    mesh = moved(item.mesh, transform)
    low, high = mesh[..., :3].min(axis=(0, 1)), mesh[..., :3].max(axis=(0, 1))
    mesh[..., :3] -= (*(low + high)[:2] / 2, low[2])
    return replace(item, mesh=mesh)


def spread(
    things: list[Thing], room: tuple[float, float], gap: float, rng: np.random.Generator, taken: tuple[Placed, ...] = ()
) -> list[Placed]:
    """Stand things on a rectangle `room` about the origin, `gap` metres apart or more, as many as fit."""
    placed = list(taken)
    for item in things:
        item = turned(item, (0, 0, rng.uniform(0, 2 * np.pi)))
        free = np.array(room) / 2 - item.mesh[..., :2].max(axis=(0, 1))
        for x, y in rng.uniform(-1, 1, (PLACING_TRIES * bool(free.min() > 0), 2)) * free:
            candidate = Placed(0, item, x, y)
            if all(are_apart(candidate, other, gap) for other in placed):
                placed.append(candidate)
                break
    return placed[len(taken) :]


def are_apart(one: Placed, other: Placed, gap: float) -> bool:
    """Is there a gap between the footprints, along the line through their centres? Neither may have a yaw."""
    line = np.array([other.x - one.x, other.y - one.y])
    distance = np.linalg.norm(line) + 1e-9
    reach = (one.thing.mesh[..., :2] @ line).max() - (other.thing.mesh[..., :2] @ line).min()
    return bool(distance - reach / distance >= gap)


def pile(things: list[Thing], room: tuple[float, float], ceiling: float, rng: np.random.Generator) -> list[Placed]:
    """Drop things one by one into a rectangle `room` about the origin.

    Each tilts to lie low on those before it, and is left out if its middle would be above `ceiling`.
    """
    heights, placed = np.zeros((np.array(room) / PILE_CELL_M).astype(int) + 2), []
    for item in things:
        corners = item.mesh[..., :3]
        areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1)
        chosen, weights = rng.choice(len(areas), 3000, p=areas / areas.sum()), rng.dirichlet((1, 1, 1), 3000)
        tries = []
        for _ in range(6):
            tilted = turned(item, (*rng.normal(0, 0.25, 2) * (rng.random() < 0.7), rng.uniform(0, 2 * np.pi)))
            free = np.array(room) / 2 - tilted.mesh[..., :2].max(axis=(0, 1))
            if free.min() > 0:
                place = rng.uniform(-1, 1, 2) * free
                points = np.einsum("nc,nck->nk", weights, tilted.mesh[chosen, :, :3])
                cells = tuple(((points[:, :2] + place + np.array(room) / 2) / PILE_CELL_M).astype(int).T)
                z = max((heights[cells] - points[:, 2]).max(), 0)
                tries.append(
                    (z + tilted.height / 2, Placed(0, tilted, place[0], place[1], z=z), cells, points[:, 2] + z)
                )
        if tries := [attempt for attempt in tries if attempt[0] < ceiling]:
            _, lowest, cells, tops = min(tries, key=lambda attempt: attempt[0])
            np.maximum.at(heights, cells, tops)
            placed.append(lowest)
    return placed
