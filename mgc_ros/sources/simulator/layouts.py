"""Seeded scenes of the places that a robot picks from, with their truth: trays, bins, shelves, several levels."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from mgc_ros.sources.simulator import furniture
from mgc_ros.sources.simulator.clutter import any_colour, any_thing, carton, cloth, pile, spread, turned
from mgc_ros.sources.simulator.light import Light
from mgc_ros.sources.simulator.meshes import Mesh
from mgc_ros.sources.simulator.render import FIRST_FIXTURE, TABLE_HEIGHT_M, Placed, Shot, Studio, orbit, render
from mgc_ros.sources.simulator.things import Thing, wood_grain

FLOOR = -TABLE_HEIGHT_M
Range = tuple[float, float]


@dataclass
class Layout:
    """A world and a view of it. The methods add to it, drawing from `rng`."""

    rng: np.random.Generator
    studio: Studio
    pose: np.ndarray = field(default_factory=orbit)
    world: list[Placed] = field(default_factory=list)
    levels: dict[int, float] = field(default_factory=dict)  # identity → the world z of the surface that holds it

    def fixture(self, name: str, mesh: Mesh, x: float = 0, y: float = 0, yaw: float = 0, z: float = 0) -> Placed:
        """Add something that is no object."""
        texture = wood_grain(any_colour(self.rng, 0.7))
        self.world.append(Placed(FIRST_FIXTURE + len(self.world), Thing(name, mesh, texture), x, y, yaw, z))
        return self.world[-1]

    def put(self, things: list[Placed], on: Placed | None = None, level: float = 0.0) -> None:
        """Add objects. Their places are relative to the point at the height `level` on the axis of `on`."""
        x, y, yaw, z = (on.x, on.y, on.yaw, on.z + level) if on else (0, 0, 0, level)
        for item in things:
            place = complex(x, y) + complex(item.x, item.y) * np.exp(1j * yaw)
            identity = len(self.levels) + 1
            self.world.append(Placed(identity, item.thing, place.real, place.imag, item.yaw + yaw, item.z + z))
            self.levels[identity] = z

    def things(self, least: int, most: int, lying: float = 0.2, flat: float = 0.0) -> list[Thing]:
        return [any_thing(self.rng, lying, flat) for _ in range(self.rng.integers(least, most + 1))]

    def scattered(
        self, room: Range, least: int, most: int, flat: float = 0.0, around: Placed | None = None
    ) -> list[Placed]:
        taken = (replace(around, thing=turned(around.thing, (0, 0, around.yaw)), yaw=0),) if around else ()
        return spread(self.things(least, most, flat=flat), room, self.rng.choice([0.0, 0.01, 0.03]), self.rng, taken)

    def look(self, elevation: Range, distance: Range, at: tuple[float, ...] = (0, 0, 0), azimuth: float = 0.6) -> None:
        rng = self.rng
        self.pose = orbit(rng.uniform(-azimuth, azimuth), rng.uniform(*elevation), rng.uniform(*distance))
        self.pose[:3, 3] += at + rng.normal(0, 0.02, 3)

    def shoot(self, index: int = 0, seed: int = 0) -> Shot:
        return render(self.world, self.pose, self.studio, index, seed)


def open_table(scene: Layout) -> None:
    scene.put(scene.scattered((0.7, 0.55), 3, 11, flat=0.2))
    scene.look((0.45, 1.5), (0.7, 1.25))


def tablecloth(scene: Layout) -> None:
    length, width = scene.studio.table
    sheet = scene.fixture("cloth", furniture.board(length, width, 0, 5e-4))
    scene.world[-1] = replace(sheet, thing=replace(sheet.thing, texture=cloth(scene.rng)))
    scene.put(scene.scattered((0.7, 0.55), 3, 8))
    scene.look((0.5, 1.5), (0.7, 1.2))


def table_with_holes(scene: Layout) -> None:
    pitch, share = scene.rng.uniform((0.05, 0.15), (0.11, 0.35))
    scene.fixture("plate", furniture.perforated_plate(*scene.studio.table, pitch, share * pitch, 0.02))
    scene.studio = replace(scene.studio, table=(0.0, 0.0))
    scene.put(scene.scattered((0.65, 0.5), 3, 7))
    scene.look((0.6, 1.5), (0.7, 1.1))


def holder(scene: Layout, name: str, mesh: Mesh) -> Placed:
    """Set a tray, board or bin near the table's centre, with a few things beside it in half of the scenes."""
    x, y = scene.rng.normal(0, 0.03, 2)
    placed = scene.fixture(name, mesh, x, y, scene.rng.uniform(-0.8, 0.8))
    if scene.rng.random() < 0.5:
        scene.put(scene.scattered((0.9, 0.7), 2, 4, around=placed))
    return placed


def tray(scene: Layout) -> None:
    length, width, height, wall, flare = scene.rng.uniform((0.3, 0.22, 0.015, 0.003, 0), (0.5, 0.36, 0.05, 0.01, 0.02))
    placed = holder(scene, "tray", furniture.container(length, width, height, wall, flare))
    scene.put(scene.scattered((length, width), 4, 9), placed, wall)
    scene.look((0.6, 1.55), (0.65, 1.15))


def cutting_board(scene: Layout) -> None:
    length, width, height = scene.rng.uniform((0.3, 0.22, 0.008), (0.5, 0.36, 0.035))
    placed = holder(scene, "board", furniture.board(length, width, 0, height))
    scene.put(scene.scattered((length, width), 4, 9), placed, height)
    scene.look((0.55, 1.55), (0.65, 1.15))


def open_bin(scene: Layout) -> None:
    rng = scene.rng
    length, width, height, wall = rng.uniform((0.3, 0.22, 0.07, 0.003), (0.55, 0.4, 0.2, 0.012))
    flare, lip = rng.uniform(0, (0.2 * height, 0.02)) * (rng.random(2) < 0.5)
    placed = holder(scene, "bin", furniture.container(length, width, height, wall, flare, lip))
    scene.put(scene.scattered((length, width), 4, 10), placed, wall)
    scene.look((0.85, 1.57), (0.7, 1.15))


def tote(scene: Layout) -> None:
    """A deep tote from above, on the table or the floor, and anything from empty to full."""
    rng = scene.rng
    length, width, height, flare, lip = rng.uniform((0.35, 0.26, 0.12, 0, 0), (0.55, 0.38, 0.26, 0.05, 0.025))
    z = FLOOR * (rng.random() < 0.4)
    if z:
        scene.studio = replace(scene.studio, table=(0.0, 0.0))
    mesh = furniture.container(length, width, height, 0.005, flare, lip)
    placed = scene.fixture("tote", mesh, yaw=rng.uniform(-0.3, 0.3), z=z)
    things = scene.things(6, 26, lying=0.8) if rng.random() < 0.9 else []
    scene.put(pile(things, (length, width), height - 0.02, rng), placed, 0.005)
    scene.look((1.15, 1.57), (0.65, 1.0), (0, 0, z), 0.3)


def shelf(scene: Layout) -> None:
    rng = scene.rng
    length, width, pitch = rng.uniform((0.7, 0.25, 0.24), (1.1, 0.42, 0.4))
    bays, levels = int(rng.integers(1, 4)), [-pitch, 0.0, pitch, 2 * pitch]
    scene.studio = replace(scene.studio, table=(0.0, 0.0), wall=width / 2 + rng.uniform(0.02, 0.4))
    scene.fixture("shelf", furniture.shelving(length, width, levels, FLOOR, bays, rng.random() < 0.7))
    for level in levels[:3]:
        for bay in range(bays):
            things = scene.scattered((length / bays - 0.03, width - 0.02), 3 // bays, 6 // bays)
            x = length * ((bay + 0.5) / bays - 0.5)
            scene.put([replace(one, x=one.x + x) for one in things if one.thing.height < pitch - 0.03], level=level)
    scene.look((0.15, 0.6), (0.7, 1.35), (0, 0, 0.08), 0.4)


def several_levels(scene: Layout) -> None:
    """Two tables of different heights, side by side or one behind the other, and things on the floor."""
    rng = scene.rng
    scene.studio = replace(scene.studio, table=(0.0, 0.0))
    rise, gap = rng.uniform(0.08, 0.4), rng.uniform(0, 0.15)
    beside = rng.random() < 0.5
    length, width = rng.uniform((0.5, 0.5), (0.75, 0.8)) if beside else rng.uniform((0.8, 0.35), (1.2, 0.5))
    offset = np.array([(length + gap) * rng.choice([-0.5, 0.5]), 0] if beside else [0, (width + gap) / 2])
    for side, top in ((-1, 0.0), (1, rise)):
        solid = rng.random() < 0.3
        mesh = furniture.board(length, width, FLOOR, top) if solid else furniture.table(length, width, top, FLOOR)
        placed = scene.fixture("table", mesh, *side * offset)
        scene.put(scene.scattered((length - 0.06, width - 0.06), 2, 5), placed, top)
    if beside and rng.random() < 0.5:
        scene.put([replace(one, y=one.y + 0.75) for one in scene.scattered((1.4, 0.5), 1, 3)], level=FLOOR)
    scene.look((0.5, 1.0), (1.05, 1.5), (0, 0, rise / 2), 0.4)


def floor(scene: Layout) -> None:
    scene.studio = replace(scene.studio, table=(0.0, 0.0))
    scene.put(scene.scattered((1.0, 0.8), 3, 9), level=FLOOR)
    scene.look((0.4, 1.1), (0.9, 1.6), (0, 0, FLOOR))


def stacks(scene: Layout) -> None:
    rng = scene.rng
    cartons = [carton(rng, (0.12, 0.1, 0.025), (0.26, 0.18, 0.12)) for _ in range(rng.integers(1, 4))]
    for base in spread(cartons + scene.things(0, 3), (0.7, 0.55), 0.02, rng):
        scene.put([base])
        if base.thing.name in [one.name for one in cartons]:
            item, (x, y) = any_thing(rng), rng.normal(0, 0.012, 2)
            scene.put([Placed(0, item, x, y, rng.uniform(0, 6))], base, base.thing.height)
    scene.look((0.45, 1.2), (0.75, 1.15), (0, 0, 0.05))


def heap(scene: Layout) -> None:
    scene.put(pile(scene.things(5, 12, lying=0.7), (0.42, 0.34), 0.16, scene.rng))
    scene.look((0.6, 1.5), (0.7, 1.1))


def dining_table(scene: Layout) -> None:
    """Chairs are pushed up to the table, and a cupboard stands by the wall."""
    rng, (length, width) = scene.rng, scene.studio.table
    scene.fixture("table", furniture.table(length, width, -1e-3, FLOOR))
    for x, y, yaw in ((-0.25, width / 2, 0), (0.25, width / 2, 0), (length / 2, 0, -1.57), (-length / 2, 0, 1.57)):
        if rng.random() < 0.75:
            out, mesh = rng.uniform(0.03, 0.3), furniture.chair(FLOOR, rng.uniform(0.8, 1), rng.choice([0, 0, 2, 4]))
            scene.fixture("chair", mesh, x - out * np.sin(yaw), y + out * np.cos(yaw), yaw + rng.normal(0, 0.1))
    scene.fixture("cupboard", furniture.board(0.9, 0.3, FLOOR, rng.uniform(0.1, 1)), rng.normal(), scene.studio.wall)
    scene.put(scene.scattered((length - 0.05, width - 0.05), 3, 8, flat=0.1))
    scene.look((0.4, 0.9), (1.0, 1.6), azimuth=1.0)


LAYOUTS: dict[str, Callable[[Layout], None]] = {
    build.__name__: build
    for build in (
        *(open_table, tablecloth, table_with_holes, dining_table, floor, stacks, heap),
        *(tray, cutting_board, open_bin, tote, shelf, several_levels),
    )
}


def layout(name: str, seed: int, **studio: object) -> Layout:
    """One of `LAYOUTS`. The seed sets things, view, light and sensor; `studio` overrides fields of `Studio`."""
    rng = np.random.default_rng([seed, *name.encode()])
    length, width, wall = rng.uniform((0.95, 0.75, 1.05), (1.4, 1.0, 1.5))
    scene = Layout(rng, Studio((length, width), any_colour(rng, 0.5), wall=wall))
    sun_x, sun_y, shadows = rng.uniform((-0.8, -0.8, 0), (0.8, 0.8, 0.5))
    stereo, light = (
        rng.random() < 0.4,
        Light(direction=tuple(np.array([sun_x, sun_y, 1]) / np.hypot(np.hypot(sun_x, sun_y), 1))),
    )
    LAYOUTS[name](scene)
    drawn = replace(scene.studio, stereo=stereo, shadows=shadows, light=light)
    scene.studio = replace(drawn, **studio)  # type: ignore[arg-type]
    return scene


def picking_scene(name: str, seed: int, **studio: object) -> Shot:
    """One shot of `layout(name, seed, **studio)`."""
    return layout(name, seed, **studio).shoot(seed=seed)
