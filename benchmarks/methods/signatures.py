"""How well the signature finds an object again, beside the published one, and with an input missing."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from sklearn.metrics import pairwise_distances

from benchmarks.common import QUICK
from benchmarks.inputs.crops import Labelled, scene_crops, signatures_of, turntable_crops
from benchmarks.tables import FITTED, REAL, WITH_HINDSIGHT, Part, Table
from mgc_ros.records.scene import Crop
from mgc_ros.sources.files.foreground import foreground

INPUTS = {
    "Default": lambda crop: crop,
    "No mask file": lambda crop: replace(crop, mask=foreground(crop.colour, crop.depth, crop.camera)),
    "No depth or mask": lambda crop: Crop(crop.colour, foreground(crop.colour, None, None)),
    "No colour": lambda crop: replace(crop, colour=np.full_like(crop.colour, 128)),
}


def found_again(vectors: np.ndarray, labelled: Labelled) -> float:
    distances, same = pairwise_distances(vectors), labelled.objects[:, None] == labelled.objects
    itself = np.where(same & (labelled.places[:, None] != labelled.places), distances, np.inf).min(axis=1)
    other, seen = np.where(same, np.inf, distances).min(axis=1), np.isfinite(itself)
    return float(np.mean(itself[seen] < other[seen]))


def measure() -> Iterator[Part]:
    yield """The share of crops that lie nearer to their own object, from another height or scene, than to any other
    object. The published signature is square-rooted."""
    sets = {name: turntable_crops(name, 40 if QUICK else 1) for name in ("turntable", "washington")}
    rows = []
    for name, labelled in (sets | {"hots": scene_crops("hots")}).items():
        vectors = [np.sqrt(signatures_of(labelled.crops, "published"))]
        vectors += [signatures_of(map(reduced, labelled.crops)) for reduced in INPUTS.values()]
        rows.append([f"`{name}`", *(found_again(it, labelled) for it in vectors)])
    yield Table(REAL | WITH_HINDSIGHT | FITTED, ["Set", "Published", *INPUTS], rows)
