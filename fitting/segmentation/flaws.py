"""Give a labelled frame the flaws of real cameras, surfaces and drivers, each to a random degree."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from fitting.segmentation.sample import FIRST_FIXTURE_LABEL, UNKNOWN, Sample
from mgc_ros.sources.simulator.sensor import smooth_noise


def add_flaws(sample: Sample, rng: Generator) -> Sample:
    """What real cameras add: ragged and rounded edges, warp, colour that misses the depth, dark gaps, gloss, blur."""
    depth, colour, truth = sample.frame.depth, sample.frame.colour.astype(np.float32), sample.truth
    shape, (v, u) = depth.shape, np.indices(depth.shape, np.float32)
    solid, width = cv2.dilate(depth, np.ones((5, 5))) * (depth == 0) + depth, rng.uniform(1, 3)
    around = cv2.GaussianBlur(depth, (0, 0), width) / (cv2.GaussianBlur(np.sign(depth), (0, 0), width) + 1e-6)
    sunk = ((depth - around) / 0.01 - 0.2).clip(0, 1)
    colour *= (1 - rng.uniform(0, 0.5) * sunk)[..., None]
    if rng.random() < 0.25:
        add_reflections(colour, truth, rng.uniform(0.1, 0.5), rng.uniform(0.5, 3))
    colour *= np.exp(rng.uniform(0, 0.2) * smooth_noise(rng, shape, 80) + rng.normal(0, 0.15))[..., None]
    colour += rng.uniform(0, 70) * (smooth_noise(rng, shape, int(rng.integers(6, 50))) - 1.4).clip(0)[..., None]
    colour, truth = misregister(colour, truth, np.c_[np.eye(2), rng.normal(0, rng.choice([0.3, 0.8, 1.8]), 2)])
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
    return Sample(sample.source, replace(sample.frame, colour=colour.clip(0, 255).astype(np.uint8), depth=depth), truth)


def add_reflections(colour: np.ndarray, truth: np.ndarray, strength: float, blur: float) -> None:
    """Mirror each thing in the surface below it, in place."""
    mirrored, weight = colour.copy(), np.zeros(truth.shape, np.float32)
    for label in np.unique(truth[(truth > 0) & (truth < FIRST_FIXTURE_LABEL)]):
        v, u = np.nonzero(truth == label)
        base = len(truth) - 1 - (truth[::-1] == label).argmax(axis=0)
        below = np.minimum(2 * base[u] + 1 - v, len(truth) - 1)
        mirrored[below, u], weight[below, u] = colour[v, u], strength
    colour += cv2.GaussianBlur(weight[..., None] * (mirrored - colour), (0, 0), blur) * (truth == 0)[..., None]


def misregister(colour: np.ndarray, truth: np.ndarray, warp: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Move the colour against the depth. A thing then covers the pixels where either image shows it."""
    moved = cv2.warpAffine(truth, warp, truth.shape[::-1], flags=cv2.INTER_NEAREST)
    colour = cv2.warpAffine(colour, warp, truth.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    return colour, np.where((truth == 0) & (moved < FIRST_FIXTURE_LABEL), moved, truth)


def drop_depth(sample: Sample, rng: Generator) -> Sample:
    """Black, shiny and clear things return no depth, in patches or at all."""
    depth, chance = sample.frame.depth.copy(), rng.choice([0, 0.08, 0.25])
    patches = smooth_noise(rng, depth.shape, int(rng.integers(6, 30)))
    for label in np.unique(sample.truth[(sample.truth > 0) & (sample.truth < FIRST_FIXTURE_LABEL)]):
        if rng.random() < chance:
            depth[(sample.truth == label) & (patches > rng.choice([-9, 0, 0.6]))] = 0
    if rng.random() < 0.4:
        depth[(sample.frame.colour.max(axis=2) < 40) & (patches > rng.choice([-9, -1, 0]))] = 0
    return sample._replace(frame=replace(sample.frame, depth=depth))


def spoil_depth(sample: Sample, rng: Generator) -> Sample:
    """A short range, surfaces that bulge, a stereo camera's waves, and the rough depth of shiny or clear things."""
    depth, on_things = sample.frame.depth, (sample.truth > 0) & (sample.truth < FIRST_FIXTURE_LABEL)
    if rng.random() < 0.25 and on_things.any():
        depth = depth * (depth < depth[on_things].max() * rng.uniform(1.05, 1.6))
    if rng.random() < 0.25:
        bulges = (smooth_noise(rng, depth.shape, int(rng.integers(15, 70))) - 1).clip(0, 1)
        depth = depth * (1 - rng.uniform(0.004, 0.02) * depth.clip(0, 1.5) * cv2.blur(bulges, (9, 9)))
    if rng.random() < 0.12:  # a glossy shelf or wall
        depth = depth * (on_things | (smooth_noise(rng, depth.shape, int(rng.integers(15, 90))) > rng.normal(0, 0.4)))
    if rng.random() < 0.2:
        waves = smooth_noise(rng, depth.shape, int(rng.integers(5, 16)))
        depth = depth * (1 + rng.uniform(0.001, 0.004) * depth.clip(0, 2.5) * waves)
    if rng.random() < 0.3:
        chosen = on_things & (rng.random(256) < rng.uniform(0.15, 0.6))[sample.truth]
        errors, gaps = (smooth_noise(rng, depth.shape, int(rng.integers(3, 10))) for _ in range(2))
        rough = depth * (1 + rng.uniform(0.003, 0.014) * errors) * (gaps < rng.uniform(0, 2))
        depth = np.where(chosen, rough, depth)
    return sample._replace(frame=replace(sample.frame, depth=depth))


def add_bounced_light(sample: Sample, rng: Generator) -> Sample:
    """Light that bounces between the walls of a tote or a shelf deepens their colour, by an amount for each face."""
    if rng.random() > 0.3:
        return sample
    inverse = cv2.GaussianBlur(1 / cv2.dilate(sample.frame.depth, np.ones((3, 3))).clip(0.2), (0, 0), 1.5)
    down, across = np.gradient(inverse)
    facing = np.tanh(sample.frame.camera.fx * (rng.normal() * down + rng.normal() * across) / inverse)
    power = np.exp(rng.uniform(0.1, 0.5) * facing + rng.uniform(0, 0.15) * smooth_noise(rng, facing.shape, 50))
    colour = 255 * (sample.frame.colour / np.float32(255)) ** power.astype(np.float32)[..., None]
    bare = (sample.truth == 0) | ((sample.truth >= FIRST_FIXTURE_LABEL) & (sample.truth != UNKNOWN))
    colour = np.where(bare[..., None], colour.astype(np.uint8), sample.frame.colour)
    return sample._replace(frame=replace(sample.frame, colour=colour))


def reframe(sample: Sample, rng: Generator) -> Sample:
    """Cut the view so that things meet its border, and give it the faults of a driver's registration."""
    colour, depth, truth, camera = sample.frame.colour, sample.frame.depth, sample.truth, sample.frame.camera
    (height, width), fault = depth.shape, rng.random()
    if fault < 0.06:
        colour = np.full_like(colour, 128)
    elif fault < 0.1:
        colour = colour * (depth > 0)[..., None]
    elif fault < 0.16:  # not registered at all
        warp = cv2.getRotationMatrix2D((width * rng.random(), height * rng.random()), 0, rng.uniform(0.95, 1.05))
        colour, truth = misregister(colour, truth, warp)
    cut = rng.uniform(0, 0.4, 4) * (rng.random(4) < 0.2) * (width, height, width, height)
    left, top, right, bottom = cut.astype(int).tolist()
    window = np.s_[top : height - bottom, left : width - right]
    colour, depth, truth = (image[window].copy() for image in (colour, depth, truth))
    if rng.random() < 0.35:
        blind = rng.integers(1, (8, 22, 26, 6))
        depth[:, : blind[0]] = depth[: blind[1]] = depth[:, -blind[2] :] = depth[-blind[3] :] = 0
    frame = replace(sample.frame, colour=colour, depth=depth, camera=camera.cropped(left, top))
    return Sample(sample.source, frame, truth)
