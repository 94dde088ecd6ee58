"""The labelled frames that the models are fitted on: simulated ones, and real ones in many variations."""

import csv
from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from benchmarks.common import DATA
from fitting.segmentation.flaws import add_flaws, drop_depth
from fitting.segmentation.layouts import BUILDERS, VariedLayout
from fitting.segmentation.sample import BOARD_LABEL, FIRST_FIXTURE_LABEL, UNKNOWN, Sample, shrink
from mgc_ros.records.frame import Frame
from mgc_ros.sources.recording import open_recording
from mgc_ros.sources.settings import InputSettings
from mgc_ros.sources.simulator.clutter import any_colour
from mgc_ros.sources.simulator.layouts import LAYOUTS, Layout
from mgc_ros.sources.simulator.light import Light
from mgc_ros.sources.simulator.render import FIRST_FIXTURE, Studio

SIMULATED = "simulated"
REAL_VARIATIONS = {"osd": 5, "hots": 6, "ycb_video": 10, "kitchen": 3}  # how many times each frame is used
KITCHEN_COUNTER_HEIGHT = 0.13  # metres above the table. Nothing lower is an object, but for the things on the table
KITCHEN_RADII = {"white_mug": 0.08, "patterned_mug": 0.08, "plastic_box": 0.19, "gamepad": 0.1}  # metres


def simulate(name: str, seed: int) -> Sample:
    rng = np.random.default_rng([seed, *name.encode(), 1])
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
        shadows=max(rng.uniform(-0.15, 0.8), 0),
        noise=rng.random() < 0.95,
    )
    BUILDERS[name](scene := (Layout if name in LAYOUTS and rng.random() < 0.3 else VariedLayout)(rng, studio))
    scene.pose[:3, :3] = scene.pose[:3, :3] @ Rotation.from_euler("z", rng.normal(0, 0.08)).as_matrix()
    shot = scene.shoot(seed=seed)
    truth = shot.truth.astype(np.uint8)
    for label, item in enumerate((one for one in scene.world if one.identity >= FIRST_FIXTURE), FIRST_FIXTURE_LABEL):
        if item.thing.name not in ("cloth", "plate", "table"):
            truth[shot.fixtures == item.identity] = BOARD_LABEL if item.thing.name in ("board", "tray") else label
    sample = shrink(SIMULATED, shot.frame, truth)
    return drop_depth(add_flaws(sample, rng), rng) if rng.random() < 0.8 else sample


def labelled_frames(name: str) -> Iterator[tuple[Frame, np.ndarray]]:
    for frame in open_recording(DATA / name):
        truth = cv2.imread(str(DATA / name / "truth" / f"{frame.name}.png"), cv2.IMREAD_UNCHANGED).astype(np.uint8)
        # The pixels that have no depth are unlabelled. Away from the objects, they are background.
        near = cv2.dilate(((truth > 0) & (truth != UNKNOWN)).view(np.uint8), np.ones((31, 31)))
        yield frame, truth * near


def kitchen_frames() -> Iterator[tuple[Frame, np.ndarray]]:
    """The kitchen has no masks, but its poses tell which points are furniture, and which are things on the table."""
    with (DATA / "kitchen" / "things.csv").open(newline="") as file:
        places = {row["identity"]: (float(row["x"]), float(row["y"])) for row in csv.DictReader(file)}
    for frame in open_recording(DATA / "kitchen", InputSettings(fixed_frame="world")):
        v, u = np.indices(frame.depth.shape)
        x, y, z = frame.pose[:3, :3] @ frame.camera.lift(u, v, frame.depth).reshape(-1, 3).T + frame.pose[:3, 3:]
        measured, distances = frame.depth.ravel() > 0, {name: np.hypot(x - a, y - b) for name, (a, b) in places.items()}
        near = (np.min(list(distances.values()), axis=0) < 0.28) & (z > -0.03)
        truth = np.where(measured & ~near & (z < KITCHEN_COUNTER_HEIGHT), 0, UNKNOWN).astype(np.uint8)
        for label, name in enumerate(("papers", "magazines"), len(KITCHEN_RADII) + 1):
            truth[measured & (distances[name] < 0.08) & (z > -0.03)] = label
        for label, (name, radius) in enumerate(KITCHEN_RADII.items(), 1):
            truth[measured & (distances[name] < radius) & (z > 0.02)] = label
        yield frame, truth.reshape(frame.depth.shape)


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
    for frame, truth in kitchen_frames() if name == "kitchen" else labelled_frames(name):
        yield shrink(name, frame, truth)
        for _ in range(REAL_VARIATIONS[name] - 1):
            yield vary(name, frame, truth, rng)
