"""The views that the same-object model is fitted on: simulated collections of look-alikes, and the real data sets."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from benchmarks.cache import cached
from benchmarks.inputs.crops import scene_crops, turntable_crops
from mgc_ros.features.describer import Describer
from mgc_ros.features.embedding import Embedder
from mgc_ros.features.settings import FeatureSettings
from mgc_ros.ferns.patch import patch_of
from mgc_ros.records.scene import Crop
from mgc_ros.sources.simulator.families import family, overprint, random_palette
from mgc_ros.sources.simulator.light import random_light
from mgc_ros.sources.simulator.things import Thing
from mgc_ros.sources.simulator.turntable import turn

REAL = ("turntable", "lookalikes", "washington", "coil50", "eth40", "hots")
SIMULATED = tuple(f"simulated_{seed}" for seed in range(20))
LIKENESSES = ("other_print", "other_print", "other_shape", "other_size", *["near_colour"] * 2, *["unrelated"] * 3)
METHODS = ("default", "published")
TURN_VIEWS, CUT_VIEWS = 24, 400
EMBEDDING_MODEL, EMBEDDED_VIEWS = "facebook/dinov2-small", 550  # of each real set, at most
Sample = tuple[str, str, Crop]  # the object, the turn or scene, and the picture


@dataclass(frozen=True, eq=False)
class Collection:
    """Objects that might meet in one memory. A row for each view; those of a turn are in turning order."""

    objects: np.ndarray
    turns: np.ndarray
    patches: np.ndarray
    signatures: dict[str, np.ndarray]  # by method


def reprinted(things: list[Thing], rng: np.random.Generator) -> list[Thing]:
    """The things printed all over in one palette, so that they have no mark in common."""
    palette = random_palette(rng)
    return [replace(thing, texture=overprint(rng, thing.texture, palette, 90)) for thing in things]


def resized(thing: Thing, factor: float) -> Thing:
    return replace(thing, mesh=thing.mesh * np.r_[[factor] * 3, [1] * 5])


def spoilt(crop: Crop, severity: float, seed: int) -> Crop:
    """With the faults of real crops that the renderer lacks. One seed gives the same faults throughout a turn.

    Tone curves and saturation differ, a highlight and a shadow fall on it, and its mask has holes and a wrong edge.
    """
    rng, shape = np.random.default_rng(seed), crop.mask.shape
    tone = np.exp(severity * (rng.normal(0, 0.15) + rng.normal(0, 0.04, 3))).astype(np.float32)
    saturation, gloss, loss = np.exp(severity * rng.normal(0, 0.15)), *severity * rng.exponential((0.15, 0.08))
    shade, shine, holes = (cv2.resize(rng.standard_normal((side, side), np.float32), shape[::-1]) for side in (2, 5, 4))
    colour = (crop.colour / np.float32(160)) ** tone * np.exp(0.15 * severity * shade)[..., None]
    grey = colour.mean(axis=2, keepdims=True)
    colour = grey + saturation * (colour - grey) + gloss * (shine - 0.7).clip(0)[..., None]
    mask = crop.mask & (holes >= np.quantile(holes[crop.mask], min(loss, 0.4)))
    if edge := round(severity * rng.normal(0, 1.2)):
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * abs(edge) + 1,) * 2)
        changed = (cv2.dilate if edge > 0 else cv2.erode)(mask.astype(np.uint8), disc) > 0
        mask = changed if 2 * changed.sum() > mask.sum() else mask
    return replace(crop, colour=(160 * colour).clip(0, 255).astype(np.uint8), mask=mask)


def simulated(seed: int) -> Iterator[Sample]:
    """Pairs of look-alikes, each in three turns: a first, one under another light, and one from another height."""
    rng = np.random.default_rng(seed)
    step, severity = np.radians(rng.choice([7, 12, 15])), (0.4, 1.0, 1.3)[seed % 3]
    for number, likeness in enumerate(LIKENESSES):
        things, factor = family(likeness, 100 * seed + number, 2), np.exp(rng.normal(0, 0.25))
        heights = rng.uniform(0.15, 0.7) + np.array([0, rng.normal(0, 0.05), rng.uniform(0.2, 0.6)])
        distances = factor**0.7 * rng.uniform(0.8, 1.4) * np.exp(rng.normal(0, (0, 0.05, 0.15)))
        lights = [random_light(rng, change) for change in (0.2, rng.choice([0.3, 0.8]), 0.4)]
        faults = rng.integers(2**31, size=3).tolist()  # both members are seen alike, as on one turntable
        for thing in reprinted(things, rng) if number == 0 else things:
            yaws = rng.uniform(0, 2 * np.pi) + step * np.arange(TURN_VIEWS)
            for index, setting in enumerate(zip(heights, distances, lights, strict=True)):
                for crop in turn(resized(thing, factor), yaws + rng.normal(0, 0.3), *setting, int(rng.integers(2**31))):
                    crop = spoilt(crop, severity, faults[index if seed % 2 else index // 2])
                    yield thing.name, str(index), Crop(crop.colour, crop.mask) if seed % 5 == 4 else crop


def real(name: str) -> Iterator[Sample]:
    crops, objects, places = scene_crops(name) if name == "hots" else turntable_crops(name)
    return zip(objects.tolist(), places.tolist(), crops, strict=True)


def samples(name: str) -> Iterator[Sample]:
    return real(name) if name in REAL else simulated(SIMULATED.index(name))


def collection(name: str) -> Collection:
    """One of `REAL` or `SIMULATED`."""

    return Collection(*cached(name, lambda: _described(samples(name))))


def cut_off(name: str) -> tuple[np.ndarray, Collection]:
    """Some rows of a collection, and their views with up to half of one side missing, as at the image's border."""

    def cut() -> tuple[np.ndarray, tuple[Any, ...]]:
        rng, all_samples, chosen = np.random.default_rng(0), list(samples(name)), []
        rows = rng.permutation(len(all_samples))[:CUT_VIEWS]
        for thing, place, crop in (all_samples[row] for row in rows):
            along = np.indices(crop.mask.shape)[rng.integers(2)] * rng.choice([-1, 1])
            kept = along >= np.quantile(along[crop.mask], rng.uniform(0, 0.55))
            chosen.append((thing, place, replace(crop, mask=crop.mask & kept)))
        return rows, _described(chosen)

    rows, arrays = cached(f"{name}_cut_off", cut)
    return rows, Collection(*arrays)


def _described(chosen: Iterable[Sample]) -> tuple[Any, ...]:
    objects, turns, crops = zip(*chosen, strict=True)
    describers = {method: Describer(FeatureSettings(method=method)) for method in METHODS}
    signatures = {method: np.array([it.signature(crop) for crop in crops]) for method, it in describers.items()}
    return np.array(objects), np.array(turns), np.array([patch_of(crop) for crop in crops]), signatures


def embeddings(name: str) -> dict[int, np.ndarray]:
    """Of some rows of a real collection. The network is too slow for all, and the live memory embeds few views too."""

    def embed() -> dict[int, np.ndarray]:
        crops = [crop for *_, crop in samples(name)]
        rows = range(0, len(crops), -(-len(crops) // EMBEDDED_VIEWS))
        return dict(zip(rows, Embedder(EMBEDDING_MODEL).embed([crops[row] for row in rows]), strict=True))

    return cached(f"{name}_embeddings", embed)
