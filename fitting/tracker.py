"""Fit the tracker's appearance model and continuity check: python -m fitting.tracker

Both learn from pairs of a track and a segment: the track's own object some frames later, or another that is like it.
Each recording with true labels is also scored by a fit that left it out.
"""

import json
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from benchmarks.cache import cached, left_out_key
from benchmarks.inputs.scenes import FLOW_LABELLED, PARADES, Labelled, from_shots, real
from benchmarks.tables import markdown
from mgc_ros.ferns.patch import patches_of
from mgc_ros.ferns.tracking.association import weights
from mgc_ros.ferns.tracking.association.appearance import AppearanceModel, Descriptors, TrackAppearance
from mgc_ros.ferns.tracking.association.associator import MAX_STAY_LOG_ODDS
from mgc_ros.ferns.tracking.association.continuity import CHANGES, Continuity, Snapshot, Step, features, snapshots_of
from mgc_ros.ferns.tracking.settings import TrackerSettings
from mgc_ros.sources.simulator.families import family
from mgc_ros.sources.simulator.light import random_light
from mgc_ros.sources.simulator.render import Placed, Shot, Studio, orbit, render
from mgc_ros.sources.simulator.scenarios import scatter

REAL = (*PARADES, "table_1", *FLOW_LABELLED)
SIMULATED_SCENES, STAY_FRAMES, MEMBERS = 45, 10, 3
LIKENESSES = ("other_print", "other_shape", "other_size", "near_colour", "unrelated")
GAPS = (1, 1, 2, 3, 5, 9)  # frames between a track's last picture and the segment
MAX_RUN_GAP = 10  # frames; after a longer absence an object has a new track
RIVALS = 24  # of this many other sightings, the most alike in colour and place is the hard negative
PLACE_COST = 0.003  # of colour similarity, for each thumbnail pixel by which a box's side differs
NETWORKS, HIDDEN_UNITS = 4, 16  # the mean of several depends less on chance than one wider network does
SETTINGS = TrackerSettings()
MODEL = AppearanceModel(SETTINGS.tracker_ferns, SETTINGS.seed)


@dataclass(frozen=True, eq=False)
class Sighting:
    name: str
    descriptors: Descriptors  # of one row
    snapshot: Snapshot

    @property
    def box(self) -> np.ndarray:
        return self.snapshot.pixels.boxes[self.snapshot.row].ravel()


@dataclass(frozen=True, eq=False)
class Pairs:
    """A row for each pair of a track and a segment."""

    cues: np.ndarray  # for the appearance model
    features: np.ndarray  # for the continuity check
    partial: np.ndarray
    gap: np.ndarray
    same: np.ndarray
    hard: np.ndarray  # a negative that was chosen for its likeness


def swapping_families(seed: int) -> Iterator[Shot]:
    """Two families of look-alikes, whose members change places now and then. Things turn; camera and light drift."""
    rng = np.random.default_rng(seed)
    things = [thing for i in (seed, seed + 2) for thing in family(LIKENESSES[i % 5], 1000 + i + 100 * seed, MEMBERS)]
    widest = [max(things[i : i + MEMBERS], key=lambda thing: thing.radius) for i in (0, MEMBERS)]
    spots = scatter([thing for thing in widest for _ in range(MEMBERS)], rng, rng.choice([0, 0.02]))
    spins = rng.choice([0, 0, 0.05, 0.15, 0.25], len(spots))
    pose, shake = rng.uniform((-0.5, 0.4, 0.6), (0.5, 1.1, 1.5)), rng.choice([0, 0.01, 0.03, 0.06])
    studio, flicker, speed = Studio(room=False), rng.choice([0, 0.03, 0.1]), np.zeros(3)
    for index in range(MEMBERS * STAY_FRAMES):
        speed = 0.7 * speed + rng.normal(0, shake, 3) * (1, 0.3, 0.3)
        pose = (pose + speed).clip((-2, 0.35, 0.55), (2, 1.2, 1.6))
        light = random_light(rng, 0.5 if rng.random() < 0.03 else flicker)
        world = []
        for i, (spot, spin) in enumerate(zip(spots, spins, strict=True)):
            shown = i - i % MEMBERS + (i + index // STAY_FRAMES) % MEMBERS
            world.append(Placed(shown + 1, things[shown], spot.x, spot.y, spot.yaw + spin * index))
        shot = render(world, orbit(*pose), replace(studio, light=light), index, seed)
        # The name also tells the stay, since a thing's track ends when it moves to another spot.
        yield replace(shot, classes={label: f"{name}/{index // STAY_FRAMES}" for label, name in shot.classes.items()})


def sightings_of(recording: Iterable[Labelled]) -> list[Sighting]:
    sightings = []
    for frame, (scene, names) in enumerate(recording):
        if any(names):
            patches = patches_of(scene, scene.segments)
            described = MODEL.describe(patches, np.array([segment.size for segment in scene.segments]))
            for row, snapshot in enumerate(snapshots_of(scene, scene.segments, patches, described, frame)):
                own = Descriptors(*(values[row : row + 1] for values in vars(described).values()))
                sightings += [Sighting(names[row], own, snapshot)] * bool(names[row])
    return sightings


def runs_of(sightings: list[Sighting]) -> list[list[Sighting]]:
    """The sightings that a perfect tracker would give one track each."""
    runs: dict[str, list[list[Sighting]]] = defaultdict(list)
    for sighting in sightings:
        own = runs[sighting.name]
        if not own or sighting.snapshot.frame - own[-1][-1].snapshot.frame > MAX_RUN_GAP:
            own.append([])
        own[-1].append(sighting)
    return [run for own in runs.values() for run in own]


def thing_of(name: str) -> str:
    """The two yellow apples cannot be told apart, so they are no example of different things."""
    return name.partition("/")[0].replace("apple_4", "apple_3")


def rows_of(sightings: list[Sighting], by_flow: bool, rng: np.random.Generator) -> Iterator[tuple]:
    """The fields of `Pairs`, for one pair at a time."""
    things = np.array([thing_of(sighting.name) for sighting in sightings])
    frames = np.array([sighting.snapshot.frame for sighting in sightings])
    colours = np.array([sighting.snapshot.colours for sighting in sightings])
    boxes = np.array([sighting.box for sighting in sightings])
    for run in runs_of(sightings):
        different = things != thing_of(run[0].name)
        if by_flow:  # one thing may have several names, so only those that are seen beside it are surely others
            different &= np.isin(frames, [sighting.snapshot.frame for sighting in run])
        others = np.flatnonzero(different)
        for at, seen in enumerate(run[:-1] if len(others) else ()):
            if at == 0 or rng.random() < 0.1:  # young tracks are as important as they are brief
                appearance = TrackAppearance(SETTINGS.tracker_ferns, seen.descriptors, 0)
                continuity = Continuity(seen.snapshot)
            last, change = continuity.references(seen.snapshot)[0], None
            if seen.snapshot.frame == last.frame + 1:
                change = features([Step(continuity, last, seen.snapshot, np.zeros(3))])[0, :CHANGES]
            continuity.add(seen.snapshot, change)
            if not seen.snapshot.partial or continuity.last_whole is None:
                appearance.learn(seen.descriptors, 0)
            for step in {1, int(rng.choice(GAPS))}:
                later, rivals = run[min(at + step, len(run) - 1)], rng.choice(others, RIVALS)
                moved = np.abs(boxes[rivals] - seen.box).sum(axis=1)
                alike = rivals[(colours[rivals] @ seen.snapshot.colours - PLACE_COST * moved).argmax()]
                steps = []
                for segment in later, sightings[alike], sightings[rivals[0]]:
                    # A negative takes the positive's moment, so that neither the gap nor the light gives it away.
                    after = segment.snapshot._replace(frame=later.snapshot.frame, light=later.snapshot.light)
                    cues = MODEL.cues(segment.descriptors, [appearance])[0, 0]
                    steps.append(Step(continuity, continuity.references(after)[0], after, cues))
                for index, ((_, before, after, cues), inputs) in enumerate(zip(steps, features(steps), strict=True)):
                    yield cues, inputs, after.partial, after.frame - before.frame, index == 0, index == 1


def pairs_of(recordings: Iterable[list[Sighting]], by_flow: bool = False) -> Pairs:
    rng = np.random.default_rng(0)
    return Pairs(*map(np.array, zip(*(row for some in recordings for row in rows_of(some, by_flow, rng)), strict=True)))


def fit(sets: Iterable[Pairs]) -> dict[str, np.ndarray]:
    warnings.simplefilter("ignore")  # training is stopped before it converges, which regularises it
    pairs = Pairs(*map(np.concatenate, zip(*(vars(pairs).values() for pairs in sets), strict=True)))
    # The appearance model ranks a frame's tracks, which are seldom look-alikes, so it gets no hard negatives.
    logistic = [
        LogisticRegression(class_weight="balanced", C=0.3).fit(pairs.cues[rows], pairs.same[rows])
        for rows in (~pairs.hard & ~pairs.partial, ~pairs.hard & pairs.partial)
    ]
    mean, scale = pairs.features.mean(axis=0), pairs.features.std(axis=0)
    networks = [
        MLPClassifier(
            (HIDDEN_UNITS,), alpha=0.01, batch_size=512, learning_rate_init=0.005, max_iter=25, random_state=seed
        ).fit(((pairs.features - mean) / scale).astype(np.float32), pairs.same)
        for seed in range(NETWORKS)
    ]
    hidden = np.hstack([network.coefs_[0] for network in networks]) / scale[:, None]
    prior = np.log(pairs.same.sum() / (~pairs.same).sum())
    return {
        "appearance": np.array([np.r_[model.coef_[0], model.intercept_] for model in logistic]),
        "hidden": hidden,
        "hidden_bias": np.concatenate([network.intercepts_[0] for network in networks]) - mean @ hidden,
        "output": np.concatenate([network.coefs_[1][:, 0] for network in networks]).astype(float) / NETWORKS,
        "output_bias": np.mean([network.intercepts_[1] for network in networks], axis=0, dtype=float) - prior,
    }


def errors(fitted: dict[str, np.ndarray], pairs: Pairs) -> list[float]:
    """From one frame to the next: the shares of true steps that are refused, and of hard negatives that pass."""
    passed = weights.network(fitted, pairs.features) + MAX_STAY_LOG_ODDS > 0
    step = pairs.gap == 1
    return [float(1 - passed[step & pairs.same].mean()), float(passed[step & pairs.hard].mean())]


def all_pairs() -> dict[str, Pairs]:
    scenes = (from_shots(swapping_families(seed)) for seed in range(SIMULATED_SCENES))
    sets = {name: pairs_of([sightings_of(real(name))], name in FLOW_LABELLED) for name in REAL}
    return sets | {"simulated": pairs_of(map(sightings_of, scenes))}


def left_out_fits(sets: dict[str, Pairs] | None = None) -> dict[str, dict[str, np.ndarray]]:
    """A fit without each recording that has true labels, kept until the shipped weights change. `sets` saves time."""

    def fit_all() -> dict[str, dict[str, np.ndarray]]:
        pairs = sets or all_pairs()
        return {name: fit(pairs[other] for other in pairs if other != name) for name in (*PARADES, "table_1")}

    return cached(left_out_key(weights.PATH), fit_all)


def main() -> None:
    fitted = fit((sets := all_pairs()).values())
    weights.PATH.write_text(json.dumps({name: values.round(4).tolist() for name, values in fitted.items()}) + "\n")
    rows = [[name, *errors(without, sets[name])] for name, without in left_out_fits(sets).items()]
    print(markdown(["Set left out", "True steps refused", "Look-alikes passed"], rows))


if __name__ == "__main__":
    main()
