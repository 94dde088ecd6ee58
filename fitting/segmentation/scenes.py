"""The labelled frames that the models are fitted on: simulated ones, and real ones in many variations."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from benchmarks.common import DATA
from fitting.segmentation import things
from mgc_ros.records.frame import Frame
from mgc_ros.segmentation.grid import grid_of
from mgc_ros.sources.recording import open_recording
from mgc_ros.sources.simulator import furniture
from mgc_ros.sources.simulator.clutter import any_colour, pile, spread, turned
from mgc_ros.sources.simulator.layouts import FLOOR, LAYOUTS, Layout
from mgc_ros.sources.simulator.light import Light
from mgc_ros.sources.simulator.render import FIRST_FIXTURE, Placed, Studio
from mgc_ros.sources.simulator.sensor import smooth_noise
from mgc_ros.sources.simulator.things import Thing

# The values of a truth image: 0 for background, then objects, then trays and furniture.
FIRST_FIXTURE_LABEL, BOARD_LABEL, UNKNOWN = 128, 254, 255  # a board may count as an object or not
SIMULATED = "simulated"
REAL_VARIATIONS = {"osd": 5, "hots": 6, "ycb_video": 10}  # how many times each frame is used


class Sample(NamedTuple):
    source: str
    frame: Frame  # at the working grid's size
    truth: np.ndarray  # uint8


class VariedLayout(Layout):
    def things(self, least: int, most: int, lying: float = 0.2, flat: float = 0.0) -> list[Thing]:
        return [things.varied_thing(self.rng, lying, flat) for _ in range(self.rng.integers(least, most + 1))]

    def cover_table(self, texture: np.ndarray) -> None:
        sheet = Thing("cloth", furniture.board(*self.studio.table, 0, 3e-4), texture)
        self.world.append(Placed(0, sheet, 0, 0))


def desk(scene: VariedLayout) -> None:
    """Flat things and cables on a marked top, with a wall, a sill or a panel close behind."""
    rng, (length, width) = scene.rng, scene.studio.table
    top = np.full((384, 384, 3), scene.studio.table_colour, np.uint8)
    for y in range(0, 384, rng.choice([25, 60, 150, 400])):
        top[y:] = (np.array(scene.studio.table_colour) * rng.uniform(0.85, 1.1)).clip(0, 255)
        top[y] = top[y] * rng.uniform(0.3, 1)
    scene.cover_table(
        (top * (1 + rng.uniform(0, 0.08) * smooth_noise(rng, (384, 384), 5))[..., None]).clip(0, 255).astype(np.uint8)
    )
    for _ in range(rng.integers(0, 3)):
        scene.world.append(Placed(0, things.cable(rng), *rng.uniform(-0.3, 0.3, 2), rng.uniform(0, 6)))
    scene.studio = replace(scene.studio, wall=width / 2 + rng.choice([0.0, 0.03, 0.15, 0.6]))
    for _ in range(rng.integers(0, 4)):
        size, bottom = rng.uniform((0.1, 0.02, -0.05), (1.2, 0.3, 0.5)), rng.choice([FLOOR, FLOOR, -0.1])
        yaw, along, out = rng.choice([0, 0, 1.57, -1.57]), rng.normal(0, 0.3), size[1] / 2 + rng.uniform(0, 0.12)
        place = complex(along, (length if yaw else width) / 2 + out) * np.exp(1j * yaw)
        scene.fixture("panel", furniture.board(size[0], size[1], bottom, size[2]), place.real, place.imag, yaw)
    scene.put(scene.scattered((length, width), 5, 14, flat=0.35))
    scene.look((0.4, 1.2), (0.7, 1.5), azimuth=0.9)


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
    """Things that stand shoulder to shoulder, in half of the scenes with more on top. Some come in several copies."""
    rng, items = scene.rng, scene.things(8, 20)
    items += [items[0]] * rng.choice([0, 0, 2, 4])
    room = rng.uniform((0.38, 0.3), (0.65, 0.5))
    scene.put(pile(items[:10], room, rng) if rng.random() < 0.4 else spread(items, room, -0.002, rng))
    scene.look((0.35, 1.1), (0.65, 1.3), (0, 0, 0.05))


def rows(scene: VariedLayout) -> None:
    """Cartons and tins that are pushed together and stacked, as in a shop."""
    rng, y = scene.rng, -0.15
    for _ in range(rng.integers(1, 4)):
        x, deepest, item = -0.25, 0.0, things.carton(rng)
        for _ in range(rng.integers(2, 5)):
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
    scene.look((0.35, 1.2), (0.75, 1.3), (0, 0, 0.05), 1.2)


def room(scene: VariedLayout) -> None:
    """A dining table from further off."""
    LAYOUTS["dining_table"](scene)
    scene.look((0.25, 0.8), (1.1, 2.2), (*scene.rng.normal(0, 0.3, 2), 0), 1.4)


BUILDERS = [*LAYOUTS.values(), LAYOUTS["tote"], desk, desk, desk, dotted, crowd, crowd, crowd, rows, rows, room, room]


def simulate(seed: int) -> Sample:
    rng = np.random.default_rng([seed, 16])
    sun = np.r_[rng.uniform(-0.9, 0.9, 2), 1]
    studio = Studio(
        table=tuple(rng.uniform((0.95, 0.75), (1.4, 1.0))),
        table_colour=any_colour(rng, 0.6),
        wall=rng.uniform(1.05, 1.5),
        holes=rng.choice([0.001, 0.004, 0.02]),
        anchored=rng.random() < 0.5,
        light=Light(direction=tuple(sun / np.linalg.norm(sun))),
        focal=rng.uniform(450, 700),
        stereo=rng.random() < 0.35,
        shadows=max(rng.uniform(-0.1, 0.6), 0),
        noise=rng.random() < 0.95,
    )
    scene = (VariedLayout if rng.random() < 0.85 or BUILDERS[seed % len(BUILDERS)] not in LAYOUTS.values() else Layout)(
        rng, studio
    )
    BUILDERS[seed % len(BUILDERS)](scene)
    shot = scene.shoot(seed=seed)
    truth = shot.truth.astype(np.uint8)
    for index, item in enumerate(one for one in scene.world if one.identity >= FIRST_FIXTURE):
        if item.thing.name not in ("cloth", "plate", "table"):
            truth[shot.fixtures == item.identity] = (
                BOARD_LABEL if item.thing.name == "board" else FIRST_FIXTURE_LABEL + index
            )
    sample = shrink(SIMULATED, shot.frame, truth)
    return drop_depth(add_flaws(sample, rng), rng) if rng.random() < 0.8 else sample


def shrink(source: str, frame: Frame, truth: np.ndarray) -> Sample:
    grid = grid_of(frame)
    step, (height, width) = int(grid.step), grid.depth.shape
    small = replace(frame, colour=grid.colour, depth=grid.depth, camera=frame.camera.scaled(1 / step, 1 / step))
    return Sample(source, small, truth[step // 2 :: step, step // 2 :: step][:height, :width].copy())


def add_flaws(sample: Sample, rng: Generator) -> Sample:
    """What real cameras add: ragged and rounded edges, warp, colour that misses the depth, dark gaps, gloss, blur."""
    depth, colour, truth = sample.frame.depth, sample.frame.colour.astype(np.float32), sample.truth
    shape, (v, u) = depth.shape, np.indices(depth.shape, np.float32)
    solid = cv2.dilate(depth, np.ones((5, 5))) * (depth == 0) + depth
    sunk = (solid - cv2.GaussianBlur(solid, (0, 0), rng.uniform(1, 3))).clip(0, 0.01) / 0.01
    colour *= (1 - rng.uniform(0, 0.5) * sunk)[..., None]
    shift, strength = int(rng.integers(8, 30)), rng.uniform(0, 0.35) * (rng.random() < 0.3)
    mirrored = np.roll((truth > 0) & (truth < FIRST_FIXTURE_LABEL), shift, 0) & (truth == 0)
    colour += strength * cv2.blur(mirrored[..., None] * (np.roll(colour, shift, 0) - colour), (3, 7))
    colour *= np.exp(rng.uniform(0, 0.2) * smooth_noise(rng, shape, 80) + rng.normal(0, 0.15))[..., None]
    colour += rng.uniform(0, 70) * (smooth_noise(rng, shape, int(rng.integers(6, 50))) - 1.4).clip(0)[..., None]
    x, y = rng.normal(0, rng.choice([0.3, 0.8, 1.8]), 2).tolist()
    colour = cv2.remap(colour, u + x, v + y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    colour = cv2.GaussianBlur(colour, (0, 0), rng.uniform(0.2, 0.9))
    colour += rng.uniform(0, 4) * rng.standard_normal(colour.shape, np.float32)

    ragged = rng.uniform(0, 0.8)
    across, down = (axis + ragged * smooth_noise(rng, shape, 3) for axis in (u, v))
    moved = cv2.remap(depth, across, down, cv2.INTER_NEAREST, None, cv2.BORDER_REPLICATE)
    depth = np.where(abs(moved - depth) > 0.02 * depth, moved, depth)
    blurred = cv2.GaussianBlur(depth, (0, 0), rng.uniform(0.3, 1.3))
    depth = np.where(abs(blurred - depth) < 0.008 * depth, blurred, depth)
    warp = rng.uniform(0, 0.003) * smooth_noise(rng, shape, 60) + rng.uniform(0, 0.001) * smooth_noise(rng, shape, 5)
    depth = depth * (1 + depth * warp)
    steps = cv2.morphologyEx(solid, cv2.MORPH_GRADIENT, np.ones((3, 3))) > 0.04 * solid
    depth[steps & (smooth_noise(rng, shape, 6) > rng.uniform(-0.5, 3))] = 0
    return sample._replace(frame=replace(sample.frame, colour=colour.clip(0, 255).astype(np.uint8), depth=depth))


def drop_depth(sample: Sample, rng: Generator) -> Sample:
    """Black, shiny and clear things return no depth, in patches or at all."""
    depth, chance = sample.frame.depth.copy(), rng.choice([0, 0.08, 0.25])
    patches = smooth_noise(rng, depth.shape, int(rng.integers(6, 30)))
    for label in np.unique(sample.truth[(sample.truth > 0) & (sample.truth < FIRST_FIXTURE_LABEL)]):
        if rng.random() < chance:
            depth[(sample.truth == label) & (patches > rng.choice([-9, 0, 0.6]))] = 0
    if rng.random() < 0.25:
        depth[(sample.frame.colour.max(axis=2) < 45) & (patches > rng.choice([-9, 0]))] = 0
    return sample._replace(frame=replace(sample.frame, depth=depth))


def reframe(sample: Sample, rng: Generator) -> Sample:
    """Cut the view so that things meet its border, and give it the faults of a driver's registration."""
    colour, depth, truth, camera = sample.frame.colour, sample.frame.depth, sample.truth, sample.frame.camera
    (height, width), fault = depth.shape, rng.random()
    if fault < 0.06:
        colour = np.full_like(colour, 128)
    elif fault < 0.1:
        colour = colour * (depth > 0)[..., None]
    elif fault < 0.2:  # not registered at all
        warp = cv2.getRotationMatrix2D((width * rng.random(), height * rng.random()), 0, rng.uniform(0.95, 1.05))
        colour = cv2.warpAffine(colour, warp, (width, height), borderMode=cv2.BORDER_REPLICATE)
    left, top, right, bottom = (rng.uniform(0, 0.4, 4) * (rng.random(4) < 0.25) * np.tile((width, height), 2)).astype(
        int
    )
    window = np.s_[top : height - bottom, left : width - right]
    colour, depth, truth = (image[window].copy() for image in (colour, depth, truth))
    if rng.random() < 0.35:
        blind = rng.integers(1, (8, 22, 26, 6))
        depth[:, : blind[0]] = depth[: blind[1]] = depth[:, -blind[2] :] = depth[-blind[3] :] = 0
    return Sample(
        sample.source, replace(sample.frame, colour=colour, depth=depth, camera=camera.cropped(left, top)), truth
    )


def labelled_frames(name: str) -> Iterator[tuple[Frame, np.ndarray]]:
    for frame in open_recording(DATA / name):
        yield frame, cv2.imread(str(DATA / name / "truth" / f"{frame.name}.png"), cv2.IMREAD_UNCHANGED).astype(np.uint8)


def vary(source: str, frame: Frame, truth: np.ndarray, rng: Generator) -> Sample:
    """The real scene mirrored, larger or smaller, at another resolution, and in other colours."""
    colour, depth, camera = frame.colour, frame.depth * np.float32(rng.uniform(0.75, 1.3)), frame.camera
    if rng.random() < 0.5:
        colour, depth, truth = colour[:, ::-1], depth[:, ::-1], truth[:, ::-1]
        camera = replace(camera, cx=depth.shape[1] - 1 - camera.cx)
    zoom = rng.uniform(0.75, 1.25)
    colour, depth, truth = (
        cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_NEAREST_EXACT)
        for image in (colour, depth, truth)
    )
    sample = shrink(source, Frame(colour, depth, camera.scaled(zoom, zoom)), truth)
    tinted = sample.frame.colour[..., rng.permutation(3)] * rng.uniform(0.6, 1.15) * rng.uniform(0.9, 1.1, 3)
    sample = sample._replace(frame=replace(sample.frame, colour=tinted.clip(0, 255).astype(np.uint8)))
    return drop_depth(add_flaws(sample, rng) if rng.random() < 0.3 else sample, rng)


def real_samples(name: str) -> Iterator[Sample]:
    rng = np.random.default_rng(list(name.encode()))
    for frame, truth in labelled_frames(name):
        yield shrink(name, frame, truth)
        for _ in range(REAL_VARIATIONS[name] - 1):
            yield vary(name, frame, truth, rng)
