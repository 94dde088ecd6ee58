"""Fit both models, on all the data or with a real set left out, and score them."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from joblib import Memory

from benchmarks.cache import cached, left_out_key
from benchmarks.scoring import score_segments
from fitting.segmentation.examples import Examples, LabelledGraph, label_graph, object_examples, pair_examples
from fitting.segmentation.flaws import add_bounced_light, reframe, spoil_depth
from fitting.segmentation.layouts import SCENE_COUNTS
from fitting.segmentation.sample import Sample
from fitting.segmentation.scenes import REAL_VARIATIONS, SIMULATED, real_samples, simulate
from fitting.segmentation.training import average, train, undecided
from mgc_ros.records.frame import Frame
from mgc_ros.segmentation.merging.network import WEIGHTS_FILE, Models, Network
from mgc_ros.segmentation.segmenter import Segmenter

MASKED = ("osd", "hots", "ycb_video")  # the real sets that can be scored by their masks
SEED = 1  # a few borderline tests in test/segmentation depend on it: run them after each fit
FALSE_MERGE_COST = 2.0  # against that of a split
FALSE_OBJECT_COST = 0.5  # against that of a missed one. Real piles are messier than any that the fit sees
train_same_object = partial(train, widths=(64, 24), false_yes_cost=FALSE_MERGE_COST)
train_is_object = partial(train, widths=(40, 20), false_yes_cost=FALSE_OBJECT_COST)


def simulate_layout(name: str, count: int) -> list[Sample]:
    return [simulate(name, seed) for seed in range(count)]


def vary_recording(name: str) -> list[Sample]:
    return list(real_samples(name))


def all_samples(cache: Path | None) -> Iterable[Sample]:
    memory = Memory(cache, verbose=0)
    for name, count in SCENE_COUNTS.items():
        yield from memory.cache(simulate_layout)(name, count)
    for name in REAL_VARIATIONS:
        yield from memory.cache(vary_recording)(name)


def label_graphs(samples: Iterable[Sample]) -> list[LabelledGraph]:
    rng = np.random.default_rng(0)
    varied = (reframe(spoil_depth(add_bounced_light(sample, rng), rng), rng) for sample in samples)
    return [scene for sample in varied if (scene := label_graph(sample))]


def collect_pairs(scenes: list[LabelledGraph]) -> list[Examples]:
    """Each scene's pairs. Which pairs arise depends on the model, so a first one is fitted to find them.

    It sees simulated scenes only, so that a real set that is left out has had no say at all.
    """
    simulated = [scene for scene in scenes if scene.source == SIMULATED]
    network = undecided()
    for guided in (True, False):
        parts = [pair_examples(scene, network, guided or seed % 2 == 0, seed) for seed, scene in enumerate(simulated)]
        network = train_same_object(parts, steps=2000)
    return [pair_examples(scene, network, seed % 2 == 0, seed) for seed, scene in enumerate(scenes)]


def fit(scenes: list[LabelledGraph], pairs: list[Examples], left_out: tuple[str, ...] = ()) -> Models:
    used = [index for index, scene in enumerate(scenes) if scene.source not in left_out]
    same_object = train_same_object([pairs[index] for index in used], steps=16_000, seed=SEED)
    objects = [object_examples(scenes[index], same_object) for index in used]
    # This model runs seldom, so it can afford to be an ensemble, which depends less on the seed.
    return Models(same_object, average([train_is_object(objects, steps=4000, seed=seed) for seed in range(4)]))


def left_out_fits(scenes: list[LabelledGraph] | None = None, pairs: list[Examples] | None = None) -> dict[str, Models]:
    """A fit without each of `MASKED`, kept until the shipped weights change. The arguments only save time."""

    def fit_all() -> dict[str, Models]:
        labelled = scenes or label_graphs(all_samples(None))
        examples = pairs or collect_pairs(labelled)
        return {name: fit(labelled, examples, (name,)) for name in MASKED}

    return cached(left_out_key(WEIGHTS_FILE), fit_all)


def evaluate(name: str, frames: list[Frame], models: Models) -> float:
    with patch("mgc_ros.segmentation.objects.fitted_models", lambda: models):
        return score_segments(name, {frame.name: Segmenter().segment(frame).labels for frame in frames})


def save(models: Models, path: Path = WEIGHTS_FILE) -> None:
    named = zip(Models._fields, models, strict=True)
    np.savez(path, **{f"{name}.{part}": getattr(model, part) for name, model in named for part in Network._fields})
