"""Simulated scenes beyond the simulator's own layouts: desks, counters, crowds, and things held in the air."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from fitting.segmentation import things
from mgc_ros.sources.simulator import furniture
from mgc_ros.sources.simulator.clutter import any_thing, carton, pile, spread, turned
from mgc_ros.sources.simulator.layouts import FLOOR, LAYOUTS, Layout
from mgc_ros.sources.simulator.render import Placed
from mgc_ros.sources.simulator.sensor import smooth_noise
from mgc_ros.sources.simulator.things import Thing


class VariedLayout(Layout):
    def things(self, least: int, most: int, lying: float = 0.2, flat: float = 0.0) -> list[Thing]:
        return [things.varied_thing(self.rng, lying, flat) for _ in range(self.rng.integers(least, most + 1))]

    def cover_table(self, texture: np.ndarray) -> None:
        sheet = Thing("cloth", furniture.board(*self.studio.table, 0, 3e-4), texture)
        self.world.append(Placed(0, sheet, 0, 0))


def marked_top(scene: VariedLayout) -> None:
    """Planks with seams between them, and a mottled finish."""
    rng, top = scene.rng, np.full((384, 384, 3), scene.studio.table_colour, float)
    for y in range(0, 384, rng.choice([25, 60, 150, 400])):
        top[y:] = np.array(scene.studio.table_colour) * rng.uniform(0.85, 1.1)
        top[y] *= rng.uniform(0.3, 1)
    top *= 1 + rng.uniform(0, 0.08) * smooth_noise(rng, (384, 384), 5)[..., None]
    scene.cover_table(top.clip(0, 255).astype(np.uint8))


def desk(scene: VariedLayout) -> None:
    """Flat things, screens and cables, with a wall, a sill or a panel close behind."""
    rng, (length, width) = scene.rng, scene.studio.table
    marked_top(scene)
    for _ in range(rng.choice([0, 1, 3, 5])):
        scene.world.append(Placed(0, things.cable(rng), *rng.uniform(-0.3, 0.3, 2), rng.uniform(0, 6)))
    scene.studio = replace(scene.studio, wall=width / 2 + rng.choice([0.0, 0.03, 0.15, 0.6]))
    for _ in range(rng.integers(0, 3)):
        size, bottom = rng.uniform((0.25, 0.02, -0.05), (1.2, 0.3, 0.5)), rng.choice([FLOOR, FLOOR, -0.1])
        yaw, along, out = rng.choice([0, 0, 1.57, -1.57]), rng.normal(0, 0.3), size[1] / 2 + rng.uniform(0, 0.12)
        place = complex(along, (length if yaw else width) / 2 + out) * np.exp(1j * yaw)
        scene.fixture("panel", furniture.board(size[0], size[1], bottom, size[2]), place.real, place.imag, yaw)
    screens = [things.screen(rng) for _ in range(rng.choice([0, 0, 1, 2]))]
    scene.put(spread(screens + scene.things(6, 18, flat=0.45), (length, width), 0.02, rng))
    scene.look((0.4, 1.2), (0.7, 1.4), azimuth=0.9)


def counter(scene: VariedLayout) -> None:
    """A narrow top against a wall that has a trim and fittings. Things stand right up to its edges."""
    rng = scene.rng
    length, width, trim, thickness = rng.uniform((0.8, 0.25, 0.005, 0.01), (2.0, 0.65, 0.12, 0.03))
    wall = width / 2 + rng.choice([0, 0, 0.05, 0.2])
    scene.studio = replace(scene.studio, table=(length, width), wall=wall)
    scene.fixture("table", furniture.board(length, width - rng.uniform(0, 0.06), rng.choice([FLOOR, -0.03]), -1e-3))
    if rng.random() < 0.5:
        scene.fixture("trim", furniture.board(length, thickness, 0, trim), y=width / 2)
    for x, z in rng.uniform((-length / 2, 0.15), (length / 2, 0.6), (rng.integers(0, 4), 2)):
        size = rng.uniform((0.08, 0.02, 0.02), (0.9, 0.1, 0.2))
        scene.fixture("fitting", furniture.board(size[0], size[1], z, z + size[2]), x, wall)
    scene.put(scene.scattered((length, width - thickness), 6, 16, flat=0.05))
    scene.look((0.2, 0.8), (0.55, 2.0), (rng.normal(0, 0.2), 0, rng.uniform(0, 0.1)), 0.9)


def close_up(scene: VariedLayout) -> None:
    """Things fill the view and run out of it, on a small table."""
    scene.studio = replace(scene.studio, table=tuple(scene.rng.uniform(0.5, 0.9, 2)))
    scene.put(scene.scattered(scene.studio.table, 6, 14, flat=0.1))
    scene.look((0.35, 1.3), (0.45, 0.8), (*scene.rng.normal(0, 0.12, 2), 0), 1.0)


def lifted(scene: VariedLayout) -> None:
    """Things in the air, as they are seen once the robot that holds them has been cut out."""
    rng = scene.rng
    placed = scene.scattered((0.7, 0.55), 3, 7)
    scene.put(
        [replace(one, thing=turned(one.thing, rng.normal(0, 0.7, 3)), z=rng.uniform(0.03, 0.35)) for one in placed[:2]]
    )
    scene.put(placed[2:])
    scene.look((0.45, 1.4), (0.85, 1.4), (0, 0, 0.1))


def dotted(scene: VariedLayout) -> None:
    """A top with rows of dots or dark holes."""
    rng, top = scene.rng, np.full((512, 512, 3), scene.studio.table_colour, np.uint8)
    pitch, radius, ink = rng.integers(22, 70), int(rng.integers(3, 10)), things.colour(rng)
    for x, y in np.mgrid[0:512:pitch, 0:512:pitch].reshape(2, -1).T.tolist():
        cv2.circle(top, (x, y), radius, ink, -1)
    scene.cover_table(top)
    scene.put(scene.scattered((0.7, 0.55), 2, 7, flat=0.1))
    scene.look((0.5, 1.5), (0.6, 1.2))


def crowd(scene: VariedLayout) -> None:
    """Things that stand shoulder to shoulder, or lie in a pile. Some come in several copies."""
    rng, items = scene.rng, scene.things(8, 20)
    items += [items[0]] * rng.choice([0, 0, 2, 4])
    room = rng.uniform((0.38, 0.3), (0.65, 0.5))
    scene.put(pile(items[:10], room, 0.3, rng) if rng.random() < 0.4 else spread(items, room, -0.002, rng))
    scene.look((0.35, 1.1), (0.65, 1.3), (0, 0, 0.05))


def rows(scene: VariedLayout) -> None:
    """Cartons and tins that are pushed together and stacked, as in a shop."""
    rng, y = scene.rng, -0.15
    for _ in range(rng.integers(2, 4)):
        x, deepest, item = -0.32, 0.0, things.carton(rng)
        for _ in range(rng.integers(3, 6)):
            if x > 0.25:
                break
            if rng.random() < 0.7:
                item = turned(rng.choice([things.carton, things.tin])(rng), (0, 0, rng.normal(0, 0.08)))
            length, width = 2 * item.mesh[..., :2].max(axis=(0, 1))
            base = Placed(0, item, x + length / 2, y + width / 2 + rng.uniform(0, 0.03))
            scene.put([base])
            if item.height < 0.13 and rng.random() < 0.4:
                scene.put(
                    [Placed(0, scene.things(1, 1)[0], *rng.normal(0, 0.015, 2), rng.normal(0, 0.5))], base, item.height
                )
            x, deepest = x + length + rng.uniform(0, 0.008), max(deepest, width)
        y += deepest + 0.03
    if rng.random() < 0.6:  # the table ends right behind them, so they hide its far part
        scene.studio = replace(scene.studio, table=(rng.uniform(0.6, 0.9), max(2 * y, 0.4)))
    scene.look((0.3, 1.0), (0.75, 1.3), (0, 0, 0.05), rng.choice([0.3, 1.2]))


def room(scene: VariedLayout) -> None:
    """A dining table from further off."""
    LAYOUTS["dining_table"](scene)
    scene.look((0.25, 0.8), (1.1, 2.2), (*scene.rng.normal(0, 0.3, 2), 0), 1.4)


def towers(scene: VariedLayout) -> None:
    """Two to four things on top of each other, in any order of size."""
    rng = scene.rng
    for x in np.linspace(-0.3, 0.3, rng.integers(3, 5))[1:-1] * 1.5:
        z, y = 0.0, rng.normal(0, 0.06)
        for _ in range(rng.integers(2, 5)):
            make = rng.choice([things.carton, things.book, things.tin, things.vessel], p=(0.5, 0.15, 0.25, 0.1))
            item = turned(make(rng), (np.pi * (make is things.vessel), 0, rng.choice([0, 1.57, rng.uniform(0, 3)])))
            if z < 0.3 and abs(item.mesh[..., 0]).max() < (abs(x) or 1):
                scene.put([Placed(0, item, x + rng.normal(0, 0.01), y + rng.normal(0, 0.01), z=z)])
                z += item.height
    scene.look((0.35, 1.1), (0.65, 1.2), (0, 0, 0.1), 0.9)


def screened(scene: VariedLayout) -> None:
    """A thing stands in front of the middle of a wider one, or of two separate ones, or lies across them."""
    rng = scene.rng
    for x in (-0.19, 0.19):
        wide = max(scene.things(3, 3, 0.8), key=lambda one: one.mesh[..., 0].max())
        wide = wide if rng.random() < 0.4 else carton(rng, (0.15, 0.04, 0.03), (0.32, 0.16, 0.18))
        behind = [Placed(0, wide, x, 0.1, rng.normal(0, 0.2))]
        if rng.random() < 0.25:
            behind = [
                Placed(0, carton(rng, (0.06, 0.04, 0.03), (0.12, 0.12, 0.18)), x + dx, 0.1, rng.normal(0, 0.2))
                for dx in (-0.075, 0.075)
            ]
        front = carton(rng, (0.025, 0.04, 0.12), (0.09, 0.16, 0.3)) if rng.random() < 0.6 else things.bottle(rng)
        room = behind[0].thing.mesh[..., 1].max() + front.mesh[..., 1].max() + rng.uniform(0.01, 0.08)
        if rng.random() < 0.25:
            across = Placed(0, turned(front, (np.pi / 2, 0, 0)), x, 0.1, z=max(one.thing.height for one in behind))
            scene.put([*behind, across])
        else:
            scene.put([*behind, Placed(0, front, x + rng.normal(0, 0.02), 0.1 - room, rng.normal(0, 0.15))])
    scene.look((0.35, 1.0), (0.7, 1.3), (0, 0, 0.05), 0.3)


def groceries(scene: VariedLayout) -> None:
    """Things with caps, lids, fins and handles, which must not be taken for stacks."""
    makers = [things.gable_top, things.gable_top, things.bottle, things.bottle, things.tub, things.drill, things.vessel]
    items = [scene.rng.choice(makers)(scene.rng) for _ in range(scene.rng.integers(5, 11))]
    scene.put(spread(items, (0.8, 0.6), 0.02, scene.rng))
    scene.look((0.35, 1.1), (0.65, 1.3), (0, 0, 0.05))


def papers(scene: VariedLayout) -> None:
    """Small things stand on, or right beside, papers and magazines."""
    rng = scene.rng
    marked_top(scene)
    for x in (-0.24, 0.24):
        length, width, thickness = rng.uniform((0.18, 0.14, 0.001), (0.34, 0.28, 0.012))
        sheet = Placed(0, things.assemble([furniture.board(length, width, 0, thickness)], rng, 0.9), x, 0, rng.normal())
        scene.put([sheet])
        for y in (rng.uniform(-0.6, 0) * width, width / 2 + rng.uniform(0, 0.05)):
            item = rng.choice([things.vessel, things.tin, things.fruit])(rng)
            scene.put([Placed(0, item, rng.normal(0, 0.06), y)] * (item.radius < 0.08), sheet, thickness)
    scene.look((0.35, 1.0), (0.8, 1.7))


def twins(scene: VariedLayout) -> None:
    """Copies of one thing that touch, as they come out of their box."""
    rng = scene.rng
    for y in (-0.15, 0.15):
        item = rng.choice([things.tin, things.tin, things.bottle, things.fruit, things.vessel, any_thing])(rng)
        pitch = 2 * abs(item.mesh[..., 0]).max() + rng.uniform(0, 0.003)
        count, yaw = min(rng.integers(2, 5), int(0.32 / pitch) + 1), rng.uniform(-0.8, 0.8)
        row = [Placed(0, item, pitch * (index - (count - 1) / 2), rng.normal(0, 0.004)) for index in range(count)]
        scene.put(row, Placed(0, item, rng.normal(0, 0.1), y, yaw))
    scene.look((0.45, 1.5), (0.65, 1.2))


def totes(scene: VariedLayout) -> None:
    """Ribbed totes side by side, from so close that they run out of the view. Their contents lie flat."""
    rng = scene.rng
    length, width, height, flare, lip = rng.uniform((0.25, 0.35, 0.12, 0.01, 0.005), (0.36, 0.55, 0.24, 0.06, 0.03))
    parts = [furniture.container(length, width, height, 0.005, flare, lip)]
    for x, y in rng.uniform((-length / 2, -1), (length / 2, 1), (rng.integers(0, 6), 2)):
        parts.append(things.at(furniture.board(0.04, 2 * flare, 0, 0.8 * height), x, np.sign(y) * width / 2, 0))
    first = scene.fixture("tote", np.concatenate(parts))
    for side in rng.choice([-1, 1], rng.integers(1, 3), replace=False):
        x = side * (length + 2 * (flare + lip) + rng.uniform(0.01, 0.04))
        scene.world.append(replace(first, identity=first.identity + len(scene.world), x=x))
    contents = [rng.choice([things.bag, things.book])(rng) for _ in range(rng.integers(0, 5))] + scene.things(
        0, 16, 1.0
    )
    scene.put(pile(contents, (length, width), height, rng), first, 0.005)
    scene.look((1.1, 1.57), (0.55, 0.85), (*rng.normal(0, 0.05, 2), 0), 0.2)


def leaning(scene: VariedLayout) -> None:
    """Books and flat packs lean on the panels of a shelf's bays. Without these, every upright slab is furniture."""
    rng = scene.rng
    bay, width, pitch = rng.uniform((0.24, 0.25, 0.22), (0.45, 0.45, 0.36))
    scene.studio = replace(scene.studio, table=(0.0, 0.0), wall=width / 2 + rng.uniform(0.02, 0.4))
    scene.fixture("shelf", furniture.shelving(3 * bay, width, [-pitch, 0.0, pitch], FLOOR, 3, rng.random() < 0.8))
    for x in (-bay, 0, bay):
        packs = []
        for side in rng.choice([-1, 1], rng.integers(1, 3), replace=False):
            height, length, thickness = rng.uniform((0.12, 0.09, 0.004), (min(pitch - 0.03, 0.28), 0.22, 0.035))
            pack = things.assemble([furniture.board(height, length, 0, thickness)], rng, 0.85)
            pack = turned(pack, (0, np.pi / 2 + side * rng.uniform(0.05, 0.45), rng.normal(0, 0.08)))
            free = np.array([bay / 2 - 0.008, width / 2]) - pack.mesh[..., :2].max(axis=(0, 1))
            packs.append(Placed(0, pack, side * free[0], rng.uniform(-1, 0.5) * free[1]))
        others = [item for item in scene.things(1, 3, 0.5) if item.height < pitch - 0.03]
        placed = packs + spread(others, (bay - 0.03, width - 0.02), 0.0, rng, tuple(packs))
        scene.put([replace(one, x=one.x + x) for one in placed])
    scene.look((0.1, 0.55), (0.45, 1.0), (0, 0, 0.08), 0.5)


def crockery(scene: VariedLayout) -> None:
    """Mugs and bowls, whose handles and feet come out from behind them, among small things that do so too."""
    rng = scene.rng
    items = [rng.choice([things.mug, things.footed_bowl], p=(0.65, 0.35))(rng) for _ in range(rng.integers(6, 11))]
    scene.put(spread(items + scene.things(0, 4, flat=0.2), (0.8, 0.6), rng.choice([0.01, 0.03]), rng))
    scene.look((0.35, 1.0), (0.6, 1.25), (0, 0, 0.03), 1.2)


def legs(scene: VariedLayout) -> None:
    """The floor beside a table, where the legs of the table and its chairs show among things that do lie there."""
    rng, (length, width) = scene.rng, scene.studio.table
    LAYOUTS["dining_table"](scene)
    for _ in range(rng.integers(0, 3)):
        place = rng.uniform(-0.5, 0.5) * length, -width / 2 + rng.uniform(-0.3, 0.1)
        scene.fixture("chair", furniture.chair(FLOOR, 0.85, rng.choice([0, 3])), *place, rng.normal(np.pi, 0.3))
    beside = scene.scattered((0.4, width), 0, 3)
    scene.put([replace(one, x=one.x + rng.choice([-1, 1]) * (length / 2 + 0.6)) for one in beside], level=FLOOR)
    scene.look((0.4, 1.0), (1.2, 2.0), (rng.normal(0, 0.3), -0.2, -0.2), 1.0)


def top_shelf(scene: VariedLayout) -> None:
    """A shelf whose upper board is near eye level, and whose dividers run out of the view."""
    LAYOUTS["shelf"](scene)
    scene.look((0.05, 0.45), (0.7, 1.3), (scene.rng.normal(0, 0.15), 0, 0.14), 0.5)


# How many frames of each layout are drawn.
OWN_COUNTS = {desk: 260, crowd: 200, rows: 180, room: 160, counter: 140, groceries: 140}
OWN_COUNTS |= {close_up: 120, towers: 120, screened: 120, totes: 120, lifted: 70, dotted: 70, twins: 70, papers: 120}
OWN_COUNTS |= {leaning: 200, crockery: 200, legs: 140, top_shelf: 140}
SCENE_COUNTS = dict.fromkeys(LAYOUTS, 70) | {"shelf": 200}
SCENE_COUNTS |= {build.__name__: count for build, count in OWN_COUNTS.items()}
BUILDERS: dict[str, Callable[..., None]] = LAYOUTS | {build.__name__: build for build in OWN_COUNTS}
