"""The object map: answers in changing rooms, the size of boxes, and a real kitchen."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.common import DATA, few_if_quick, read_rows
from benchmarks.on_a_robot.map_rooms import HIGH_SCORE, RIGHT_METRES, Tally, centre_of, judge, observed
from benchmarks.scoring import score
from benchmarks.tables import FITTED, LEFT_OUT, LIVE, REAL, SIMULATED, WITH_HINDSIGHT, Part, Table
from mgc_ros.cli.instances_csv import write_instances
from mgc_ros.pipeline import Pipeline
from mgc_ros.records.instances import Instance
from mgc_ros.sources.recording import open_recording
from mgc_ros.sources.settings import InputSettings
from mgc_ros.sources.simulator.render import Placed, Studio, orbit, render
from mgc_ros.sources.simulator.rooms import POSE_ERRORS, room
from mgc_ros.sources.simulator.scenarios import assortment, scatter
from mgc_ros.support.geometry import euler_matrix

FIRST_SEED, ROOMS = 31_000, 6  # for each sort of pose error. The map was developed on lower seeds
ERROR_TITLES = {"none": "None", "drift": "Drift of 6 cm and 1°", "jump": "A jump of 40 cm"}
TABLES, HALF_CIRCLE_FRAMES = 5, 30


def rooms() -> Table:
    rows = []
    for number, error in few_if_quick(enumerate(POSE_ERRORS)):
        tally = Tally()
        for seed in few_if_quick(range(FIRST_SEED + number * ROOMS, FIRST_SEED + (number + 1) * ROOMS)):
            judge(observed(room(seed, pose_error=error)), tally)
        counts, delays = tally.counts, np.array(tally.gone_seconds)
        answers = f"{counts['right']} of {counts['asked']}", counts["confidently_wrong"]
        gone = f"{np.sum(delays <= 1)} of {len(delays)}", counts["gone while there"]
        rows.append([ERROR_TITLES[error], *answers, f"{counts['kept']} of {counts['moved']}", *gone])
    header = ["Pose error", "Right", f"Wrong, scored {HIGH_SCORE} or more", "Moved, and kept its id"]
    return Table(SIMULATED | LIVE | LEFT_OUT, [*header, "Gone within 1 s", "Gone while there"], rows)


def side_errors(instance: Instance, placed: Placed) -> np.ndarray:
    """Metres by which each side of the box exceeds the thing's true extent along that axis."""
    turn = euler_matrix(0, 0, 0, 0, 0, placed.yaw)[:3, :3]
    corners = placed.thing.mesh[..., :3].reshape(-1, 3) @ turn.T @ instance.pose[:3, :3]
    return instance.size - np.ptp(corners, axis=0)


def half_circle(seed: int, stereo: bool, frames: int = HALF_CIRCLE_FRAMES) -> dict[str, np.ndarray]:
    """The errors of the sides of six things, by name, after the camera has gone half way round them."""
    world = scatter(assortment(seed, 6), np.random.default_rng(seed), 0.05)
    studio = Studio(anchored=True, stereo=stereo, room=False)
    with Pipeline(live_views=False) as pipeline:
        for index, azimuth in enumerate(np.linspace(0, np.pi, frames)):
            pipeline.process(render(world, orbit(azimuth, 0.8), studio, 6 * index, seed).frame)
        instances = [it for it in pipeline.memory.map.instances() if it.state != "gone"]
    nearest = [min(instances, key=lambda it: np.linalg.norm(it.position - centre_of(at, np.eye(4)))) for at in world]
    return {placed.thing.name: side_errors(it, placed) for it, placed in zip(nearest, world, strict=True)}


def boxes() -> Table:
    rows = []
    for sensor, stereo in few_if_quick([("Structured light", False), ("Stereo", True)]):
        found = [half_circle(seed, stereo) for seed in few_if_quick(range(FIRST_SEED, FIRST_SEED + TABLES))]
        errors = 1000 * np.abs([sides for things in found for sides in things.values()]).ravel()
        rows.append(
            [sensor, f"{np.sum(errors <= 5)} of {len(errors)}", f"{np.median(errors):.1f}", f"{errors.max():.0f}"]
        )
    return Table(SIMULATED | LIVE | LEFT_OUT, ["Sensor", "Sides within 5 mm", "Median error, mm", "Worst"], rows)


def kitchen() -> Table:
    positions, truth = defaultdict(dict), DATA / "kitchen" / "things.csv"
    with tempfile.TemporaryDirectory() as out, Pipeline(live_views=False) as pipeline:
        recording = open_recording(DATA / "kitchen", InputSettings(fixed_frame="world"))
        for index, result in enumerate(pipeline.process_all(recording)):
            for it in pipeline.memory.map.instances():
                if it.id in result.instances and it.score >= HIGH_SCORE:
                    positions[it.id][index] = it.position
        pipeline.finish()
        write_instances(Path(out, "instances.csv"), instances := pipeline.memory.map.instances())
        scores = score("instances", truth, Path(out, "instances.csv"))
    steps = []
    for thing in read_rows(truth):
        place = np.array([float(thing[axis]) for axis in "xyz"])
        seen = positions[min(instances, key=lambda it: np.linalg.norm(it.position - place)).id]
        steps += [1000 * np.linalg.norm(seen[at] - seen[at - 1]) for at in seen if at - 1 in seen]
    header = ["With hindsight: mapped once", "Own class", "Extra instances", "Live: median step, mm", "Largest"]
    row = [scores["once"], scores["own_class"], int(scores["extra"]), f"{np.median(steps):.1f}", f"{max(steps):.0f}"]
    return Table(REAL | LIVE | WITH_HINDSIGHT | FITTED, header, [row])


def measure() -> Iterator[Part]:
    yield f"""Things move, swap, vanish, get twins and are covered, in {ROOMS} rooms for each sort of pose error. Each
    name is taught once. An answer to "where?" is right if it has one instance within {100 * RIGHT_METRES:.0f} cm of
    each thing of that name, and no other. "Gone" counts the time for which the empty place was in view."""
    yield rooms()
    yield "The sides of boxes, after the camera has gone half way round them:"
    yield boxes()
    yield "The still things on `kitchen`'s table. A step is the change of a reported position from frame to frame."
    yield kitchen()
