"""Things in far more shapes and looks than the simulator's own, so that the models cannot learn a few by heart."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from mgc_ros.sources.simulator.clutter import any_thing, turned
from mgc_ros.sources.simulator.furniture import board
from mgc_ros.sources.simulator.meshes import Mesh, grid_mesh, handle, lathe
from mgc_ros.sources.simulator.things import Thing, hsv_to_bgr

SIDE = 96  # pixels of a part's texture


def colour(rng: Generator) -> list[int]:
    """As in real homes, about half of all colours are near black, grey or white."""
    if rng.random() < 0.45:
        return hsv_to_bgr(rng.random(), rng.uniform(0, 0.2), rng.choice([0.08, 0.2, 0.5, 0.8, 0.92]))
    return hsv_to_bgr(rng.random(), rng.uniform(0.3, 0.95), rng.uniform(0.3, 0.95))


def printed(rng: Generator, base: list[int]) -> np.ndarray:
    """Panels, spots and lettering in a few inks."""
    texture, inks = np.full((SIDE, SIDE, 3), base, np.uint8), [base, *(colour(rng) for _ in range(3))]
    for _ in range(rng.integers(2, 16)):
        (x, y, width, height), ink = rng.integers(0, SIDE, 4).tolist(), inks[rng.integers(4)]
        mark = rng.integers(4)
        if mark == 0:
            texture[y : y + height // 2] = ink
        elif mark == 1:
            texture[y : y + height // 2, x : x + width // 2] = ink
        elif mark == 2:
            cv2.ellipse(texture, (x, y), (width // 5, height // 5), 0, 0, 360, ink, -1)
        else:
            cv2.putText(texture, "Sample", (x - 30, y), 0, width / 120, ink, 1 + height // 50)
    return texture


def assemble(parts: list[Mesh], rng: Generator, print_chance: float) -> Thing:
    """Each part is printed or plain, and in the first one's colour or its own."""
    base, textures, meshes = colour(rng), [], []
    for index, part in enumerate(parts):
        own = base if index == 0 or rng.random() < 0.55 else colour(rng)
        plain = rng.random() > print_chance / (1 + index)
        textures.append(np.full((SIDE, SIDE, 3), own, np.uint8) if plain else printed(rng, own))
        meshes.append(part.copy())
        meshes[-1][..., 7] = (index + 0.01 + 0.98 * part[..., 7]) / len(parts)
    return turned(Thing(f"thing_{rng.integers(10**9)}", np.concatenate(meshes), np.vstack(textures)), (0, 0, 0))


def at(mesh: Mesh, x: float, y: float, z: float, angles: tuple[float, float, float] = (0, 0, 0)) -> Mesh:
    """The mesh turned, and with the middle of its underside at (x, y, z)."""
    return turned(Thing("", mesh, np.empty(0)), angles).mesh + np.r_[x, y, z, np.zeros(5)]


def blob(rng: Generator, size: np.ndarray | tuple[float, ...], bumps: float = 0.0) -> Mesh:
    """A superellipsoid, from round to nearly square. `bumps` dents it by this share, as a bag or a fruit is."""
    down, around = np.linspace(0.01, np.pi - 0.01, 17)[:, None], np.linspace(0, 2 * np.pi, 25)
    rays = np.dstack([np.sin(down) * np.cos(around), np.sin(down) * np.sin(around), np.cos(down) + 0 * around])
    power = rng.choice([2, 2, 3, 5])
    radius = (abs(rays) ** power).sum(axis=2) ** (-1 / power)
    radius *= 1 + bumps * np.sin(rays @ rng.normal(0, 4, (3, 5)) + rng.uniform(0, 6, 5)).mean(axis=2)
    return at(grid_mesh(rays * radius[..., None] * size / 2, around / 2 / np.pi, down[:, 0] / np.pi), 0, 0, 0)


def tube(path: np.ndarray, radii: np.ndarray) -> Mesh:
    """A round tube along a level path (n, 2), lying on z = 0."""
    around, ahead = np.linspace(0, 2 * np.pi, 11), np.gradient(path, axis=0)
    side = ahead[:, ::-1] * (1, -1) / np.linalg.norm(ahead, axis=1, keepdims=True)
    level = path[:, None] + side[:, None] * (radii[:, None] * np.cos(around))[..., None]
    points = np.dstack([level, radii.max() + radii[:, None] * np.sin(around)])
    return grid_mesh(points, around / 2 / np.pi, np.linspace(0, 1, len(path)))


def cylinder(radius: float, bottom: float, top: float) -> Mesh:
    return lathe([(1e-4, bottom), (radius, bottom)], [(radius, bottom), (radius, top)], [(radius, top), (1e-4, top)])


def carton(rng: Generator) -> Thing:
    size = rng.permutation(rng.uniform((0.08, 0.05, 0.02), (0.28, 0.19, 0.09)))
    return assemble([board(size[0], size[1], 0, size[2])], rng, 0.85)


def book(rng: Generator) -> Thing:
    length, width, height = rng.uniform((0.1, 0.07, 0.001), (0.42, 0.22, 0.03))
    return assemble([board(length, width, 0, height)], rng, 0.8)


def tin(rng: Generator) -> Thing:
    """Its top may be sunk within a rim, or be a lid that overhangs."""
    radius, height = rng.uniform((0.02, 0.03), (0.06, 0.22))
    if rng.random() < 0.5:
        top = cylinder(radius + rng.uniform(0, 0.004), height, height + rng.uniform(0.003, 0.02))
    else:
        top = lathe(
            [(radius, height), (radius, height + 0.006), (radius - 0.004, height + 1e-3), (1e-4, height + 1e-3)]
        )
    return assemble([cylinder(radius, 0, height), top], rng, 0.85)


def gable_top(rng: Generator) -> Thing:
    """A milk carton: a roof, and a fin along its ridge."""
    side, height, rise, fin = rng.uniform((0.055, 0.09, 0.015, 0.008), (0.1, 0.2, 0.04, 0.022))
    roof = board(side, side, height, height + rise)
    roof[..., 1] *= 1 - 0.95 * (roof[..., 2] - height) / rise
    top = np.concatenate([roof, board(side, 0.005, height + rise, height + rise + fin)])
    return assemble([board(side, side, 0, height), top], rng, 1.0)


def bottle(rng: Generator) -> Thing:
    radius, height, neck, shoulder, cap = rng.uniform((0.02, 0.07, 0.3, 0.005, 0.012), (0.05, 0.22, 0.7, 0.06, 0.04))
    radii = radius * np.r_[0.01, 1 + rng.normal(0, 0.06, 4), 0.85, neck]
    body = lathe(np.c_[radii, [0, *np.linspace(0, height, 4), height + shoulder / 2, height + shoulder]])
    body[..., 1] *= rng.choice([1, 1, 0.6])
    parts = [body, cylinder(radius * neck * rng.uniform(0.9, 1.2), height + shoulder, height + shoulder + cap)]
    if rng.random() < 0.2:
        parts.append(at(blob(rng, (0.08, 0.025, 0.03)), 0.015, 0, height + shoulder + 0.7 * cap))
    return assemble(parts, rng, 0.8)


def vessel(rng: Generator) -> Thing:
    """A cup, a mug, a pot, a bowl or a plate. Its inside may have a colour of its own."""
    radius, height, foot = rng.uniform(
        *[
            ((0.03, 0.06, 0.65), (0.055, 0.13, 1.0)),
            ((0.05, 0.035, 0.35), (0.11, 0.09, 0.9)),
            ((0.08, 0.012, 0.5), (0.13, 0.035, 0.8)),
        ][rng.choice(3, p=(0.5, 0.35, 0.15))]
    )
    rise = np.linspace(0, 1, 6)
    outside = np.c_[radius * (foot + (1 - foot) * rise ** rng.uniform(0.5, 1)), height * rise]
    inside = np.c_[outside[:, 0] - 0.004, np.maximum(outside[:, 1], 0.005)][::-1]
    parts = [lathe(outside, [outside[-1], inside[0]]), lathe(inside, [inside[-1], (1e-4, 0.005)])]
    if height > radius and rng.random() < 0.6:
        parts[0] = np.concatenate([parts[0], handle(outside[2, 0], height / 2, 0.32 * height, 0.006)])
    return assemble(parts, rng, 0.35)


def mug(rng: Generator) -> Thing:
    """Its wall may bulge, and its handle is a strap, from narrow to wide."""
    radius, height, foot, reach, strap = rng.uniform((0.035, 0.07, 0.6, 0.8, 1), (0.048, 0.12, 1, 1.4, 2))
    rise = np.linspace(0, 1, 7)
    outside = np.c_[radius * (1 - (1 - foot) * (1 - rise) ** rng.uniform(2, 5)), height * rise]
    inside = np.c_[outside[:, 0] - 0.005, np.maximum(outside[:, 1], 0.006)][::-1]
    ear = handle(0, height * rng.uniform(0.5, 0.6), height * rng.uniform(0.25, 0.36), rng.uniform(0.004, 0.007))
    ear[..., :2] = ear[..., :2] * (reach, strap) + (radius - 0.003, 0)
    body = np.concatenate([lathe(outside, [outside[-1], inside[0]]), ear])
    return assemble([body, lathe(inside, [inside[-1], (1e-4, 0.006)])], rng, 0.25)


def footed_bowl(rng: Generator) -> Thing:
    """Its rim flares out, so that from above it hides all but a sliver of the foot."""
    radius, height, foot, lift, rim = rng.uniform((0.06, 0.04, 0.35, 0.004, 0), (0.1, 0.08, 0.6, 0.012, 0.02))
    rise = np.linspace(0, 1, 6)
    wall = np.c_[(radius - rim) * (foot + (1 - foot) * rise**0.6), lift + height * rise]
    outside = np.r_[[(wall[0, 0], 0)], wall, [(radius, lift + height + 0.002)]]
    inside = outside[:0:-1] + np.array([-0.003, 0.003])
    return assemble([lathe(outside, [outside[-1], inside[0]], inside, [inside[-1], (1e-4, inside[-1, 1])])], rng, 0.2)


def fruit(rng: Generator) -> Thing:
    return assemble([blob(rng, rng.uniform(0.04, 0.1) * rng.uniform(0.7, 1.25, 3), 0.08)], rng, 0.15)


def bag(rng: Generator) -> Thing:
    return assemble([blob(rng, rng.uniform((0.08, 0.05, 0.02), (0.24, 0.17, 0.08)), rng.uniform(0, 0.35))], rng, 0.7)


def banana(rng: Generator) -> Thing:
    along, (length, radius, bend) = np.linspace(-1, 1, 13), rng.uniform((0.06, 0.012, 0), (0.12, 0.024, 0.5))
    return assemble([tube(length * np.c_[along, bend * along**2], radius * np.sqrt(1.01 - along**4))], rng, 0.15)


def utensil(rng: Generator) -> Thing:
    """A pen, a piece of cutlery or a small tool: a grip and a head."""
    length, radius, head, width = rng.uniform((0.07, 0.003, 0.03, 0.006), (0.16, 0.011, 0.1, 0.04))
    grip = at(cylinder(radius, 0, length), -length / 2, 0, 0, (0, np.pi / 2, 0))
    grip[..., 2] *= rng.uniform(0.2, 1)
    parts = [grip, at(blob(rng, (head, width, rng.uniform(0.002, 0.014))), head / 2 - 0.01, 0, 0)]
    if rng.random() < 0.2:  # scissors
        turn = np.linspace(0, 2 * np.pi, 13)
        ring = tube(np.c_[0.022 * np.cos(turn), 0.014 * np.sin(turn)], np.full(13, 0.004))
        parts[1] = np.concatenate([at(ring, 0.015, y, 0) for y in (-0.016, 0.016)])
    item = assemble(parts, rng, 0.2)
    if rng.random() < 0.4:  # bare metal mirrors light and dark
        streaks = cv2.resize(rng.uniform(20, 255, (10, 5, 1)) * rng.uniform(0.85, 1, 3), (SIDE, 2 * SIDE))
        item.texture[:] = streaks
    return item


def tool(rng: Generator) -> Thing:
    """A drill, a hammer or a lamp: a stem with a head, and perhaps a foot."""
    stem, radius, shift = rng.uniform((0.07, 0.01, 0), (0.17, 0.024, 0.035))
    head, foot = (
        rng.uniform((0.07, 0.03, 0.03), (0.18, 0.06, 0.06)),
        rng.uniform((0.06, 0.05, 0.02), (0.11, 0.08, 0.05)),
    )
    parts = [at(blob(rng, head), shift, 0, stem - 0.01), cylinder(radius, 0, stem)]
    if rng.random() < 0.5:
        return turned(assemble(parts, rng, 0.4), (np.pi / 2, 0, 0))
    return assemble([*parts, at(blob(rng, foot), shift / 2, 0, 0)], rng, 0.4)


def drill(rng: Generator) -> Thing:
    """A power tool that stands on its battery, or lies on its side."""
    scale, lean = rng.uniform((0.85, 0), (1.25, 0.3))
    motor = at(cylinder(0.027, 0, rng.uniform(0.1, 0.14)), 0.02, 0, 0.125, (0, np.pi / 2, 0))
    grip = at(blob(rng, (0.046, 0.034, 0.14)), 0, 0, 0.015, (0, lean, 0))
    shoe = at(blob(rng, (0.08, 0.052, 0.03)), 0.005, 0, 0.02)
    battery = at(blob(rng, rng.uniform((0.08, 0.055, 0.025), (0.12, 0.08, 0.05))), 0.01, 0, 0)
    chuck = at(cylinder(0.017, 0, 0.06), 0.09, 0, 0.135, (0, np.pi / 2, 0))
    item = assemble([motor, grip, shoe, battery, chuck], rng, 0.5)
    item.texture[rng.choice([2, 3]) * SIDE :] = rng.integers(15, 70)
    item.mesh[..., :3] *= scale
    return turned(item, (np.pi / 2 * (rng.random() < 0.35), 0, 0))


def toy(rng: Generator) -> Thing:
    """A body with limbs, knobs or a brim."""
    size = rng.uniform((0.06, 0.05, 0.035), (0.16, 0.11, 0.11))
    parts = [blob(rng, size, 0.1)]
    for angle in rng.uniform(0, 2 * np.pi, rng.integers(1, 5)):
        x, y, z = size * (0.45 * np.cos(angle), 0.45 * np.sin(angle), rng.uniform(0, 0.6))
        parts.append(at(blob(rng, size * rng.uniform(0.2, (0.8, 0.5, 0.5))), x, y, z, (0, 0, angle)))
    return assemble(parts, rng, 0.3)


def tub(rng: Generator) -> Thing:
    """A food box or a jar, with a lid that overhangs."""
    length, width, height, lip, thickness = rng.uniform((0.07, 0.07, 0.03, 0, 0.005), (0.28, 0.18, 0.11, 0.012, 0.02))
    body = board(length, width, 0, height)
    body[..., :2] *= 1 - rng.uniform(0, 0.25) * (1 - body[..., 2:3] / height)
    return assemble([body, board(length + 2 * lip, width + 2 * lip, height, height + thickness)], rng, 0.4)


def hat(rng: Generator) -> Thing:
    """A cap with a peak, or anything else that is a dome with a low flange."""
    size = rng.uniform((0.1, 0.1, 0.1), (0.19, 0.17, 0.22))
    dome = blob(rng, size, 0.1)
    dome[..., 2] = (dome[..., 2] - size[2] / 2).clip(0)
    item = assemble([dome, at(blob(rng, (0.14, 0.95 * size[1], rng.uniform(0.01, 0.04))), size[0] / 2, 0, 0)], rng, 0.3)
    item.texture[SIDE:] = item.texture[:SIDE]
    return item


def screen(rng: Generator) -> Thing:
    """An open laptop, or a monitor on its stand."""
    length, width, lean, lift = rng.uniform((0.24, 0.16, 0, 0.05), (0.42, 0.25, 0.4, 0.12))
    panel = board(length, 0.015, 0, width)
    if rng.random() < 0.5:
        lid = at(panel, 0, width / 2 * (1 + np.sin(lean)), 0.01, (-lean, 0, 0))
        item = assemble([lid, board(length, width, 0, 0.018)], rng, 0.3)
    else:
        stand = np.concatenate([board(0.2, 0.15, 0, 0.015), board(0.06, 0.03, 0, lift + 0.05)])
        item = assemble([at(panel, 0, -0.025, lift), stand], rng, 0.3)
    item.texture[:SIDE] //= rng.choice([1, 10, 20]).item()
    return item


def cable(rng: Generator) -> Thing:
    heading = np.cumsum(np.convolve(rng.normal(0, 0.22, 50), np.ones(6) / 2, "valid"))
    path = np.cumsum(0.012 * np.c_[np.cos(heading), np.sin(heading)], axis=0)
    item = assemble([tube(path, np.full(len(path), rng.uniform(0.0015, 0.004)))], rng, 0)
    item.texture[:] //= rng.choice([1, 8, 16]).item()
    return item


MAKERS: dict[Callable[[Generator], Thing], float] = {
    **{carton: 4, tin: 2.5, bottle: 2, vessel: 3, fruit: 1.5, bag: 1.5, banana: 0.7},
    **{tool: 0.8, drill: 0.8, toy: 1.2, tub: 0.7, hat: 0.4, book: 0.8, screen: 0.3, any_thing: 2},
}


def varied_thing(rng: Generator, lying: float, flat: float) -> Thing:
    """`lying` is the chance that a tin or a bottle is on its side; `flat`, that the thing is thin."""
    if rng.random() < flat:
        return utensil(rng) if rng.random() < 0.7 else book(rng)
    odds = np.array(list(MAKERS.values()))
    make = list(MAKERS)[rng.choice(len(odds), p=odds / odds.sum())]
    item = make(rng)
    if make is carton and lying > 0.5 and item.height > 0.1:
        return min((turned(item, np.pi / 2 * axis) for axis in np.eye(3)), key=lambda one: one.height)
    return turned(item, (np.pi / 2, 0, 0)) if make in (tin, bottle) and rng.random() < lying else item
