"""The object map: answers in changing rooms, boxes, a real kitchen, and its cost with 2,000 instances."""

import csv
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil

from benchmarks.common import DATA, score, table
from benchmarks.map_rooms import HIGH_SCORE, Tally, centre_of, judge, observed
from mgc_ros.cli.instances_csv import write_instances
from mgc_ros.memory.memory import Memory
from mgc_ros.memory.storage import edits
from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.memory.storage.map.map_rows import read_instances
from mgc_ros.pipeline import Pipeline
from mgc_ros.records.instances import Instance
from mgc_ros.records.tracks import Label
from mgc_ros.segmentation.coarse_scene import coarse_scene
from mgc_ros.sources.recording import open_recording
from mgc_ros.sources.settings import InputSettings
from mgc_ros.sources.simulator.render import Placed, Studio, orbit, render
from mgc_ros.sources.simulator.rooms import POSE_ERRORS, room
from mgc_ros.sources.simulator.scenarios import assortment, random_table, scatter
from mgc_ros.support.geometry import euler_matrix
from mgc_ros.support.stamps import FRAME_PERIOD, SECOND

FIRST_SEED, ROOMS = 2000, 3  # for each sort of pose error. The map was developed on lower seeds
HALF_CIRCLE_FRAMES = 30


def rooms() -> None:
    rows = []
    for number, error in enumerate(POSE_ERRORS):
        tally = Tally()
        for seed in range(FIRST_SEED + number * ROOMS, FIRST_SEED + (number + 1) * ROOMS):
            judge(observed(room(seed, pose_error=error)), tally)
        counts, delays = tally.counts, np.array(tally.gone_seconds)
        answers = f"{counts['right']} of {counts['asked']}", counts["confidently_wrong"]
        gone = f"{np.sum(delays <= 1)} of {len(delays)}", counts["gone while there"]
        rows.append([error, *answers, f"{counts['kept']} of {counts['moved']}", *gone])
    header = ["Pose error", "Right", "Wrong at 0.5 or more", "Moved, same id", "Gone in 1 s", "Gone while there"]
    table("Where is it? (simulated)", header, rows)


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


def boxes() -> None:
    rows = []
    for sensor, stereo in ("structured light", False), ("stereo", True):
        found = [half_circle(seed, stereo) for seed in range(FIRST_SEED, FIRST_SEED + 5)]
        errors = 1000 * np.abs([sides for things in found for sides in things.values()]).ravel()
        rows.append([sensor, f"{np.sum(errors <= 5)} of {len(errors)}", float(np.median(errors)), errors.max()])
    table("Boxes after half a circle (simulated)", ["Sensor", "Sides within 5 mm", "Median mm", "Worst mm"], rows)


def kitchen() -> None:
    positions = defaultdict(dict)
    with tempfile.TemporaryDirectory() as out, Pipeline(live_views=False) as pipeline:
        recording = open_recording(DATA / "kitchen", InputSettings(fixed_frame="world"))
        for index, result in enumerate(pipeline.process_all(recording)):
            for it in pipeline.memory.map.instances():
                if it.id in result.instances and it.score >= HIGH_SCORE:
                    positions[it.id][index] = it.position
        pipeline.finish()
        write_instances(Path(out, "instances.csv"), instances := pipeline.memory.map.instances())
        scores = score("instances", DATA / "kitchen" / "things.csv", Path(out, "instances.csv"))
    table("The things on the kitchen's table (real)", list(scores), [list(scores.values())])
    rows = []
    for thing in csv.DictReader((DATA / "kitchen" / "things.csv").read_text().splitlines()):
        place = np.array([float(thing[axis]) for axis in "xyz"])
        seen = positions[min(instances, key=lambda it: np.linalg.norm(it.position - place)).id]
        steps = 1000 * np.array([np.linalg.norm(seen[at] - seen[at - 1]) for at in seen if at - 1 in seen] or [np.nan])
        rows.append([thing["identity"], len(seen), np.median(steps), np.sqrt(np.mean(steps**2)), steps.max()])
    table(
        "Steps of a still thing between frames with a score of 0.5 or more, mm (real)",
        ["Thing", "Frames", "Median", "RMS", "Largest"],
        rows,
    )


def scale(tables: int = 334, classes: int = 1000, hour_frames: int = 3600) -> None:
    """One table of six things, put into the map at many places under many names. Then an hour at 1 Hz at one."""
    with Pipeline() as pipeline:
        results = [pipeline.process(shot.frame) for shot in random_table(0, frames=30, studio=Studio(anchored=True))]
    scenes = [(coarse_scene(result.scene), result.tracks) for result in results]
    shrinking = min(_cpu_ms(lambda: coarse_scene(results[0].scene)) for _ in range(20))
    with tempfile.TemporaryDirectory() as out, Memory(Path(out, "memory.db")) as memory:
        with memory.store.writing() as file:
            ids = [edits.new_class(file) for _ in range(classes)]
        for item in ids:
            memory.name(item, f"thing {item}")
        stamp = 0

        def show(place: int, frame: int, periods: int = 1) -> None:
            nonlocal stamp
            stamp, (scene, tracks) = stamp + periods * FRAME_PERIOD, scenes[abs(frame % 58 - 29)]
            pose = euler_matrix(3 * (place % 20), 3 * (place // 20), 0, 0, 0, 0) @ scene.pose
            labels = [Label(ids[(6 * place + track.id) % classes], score=0.9) for track in tracks]
            memory.map.update(replace(scene, stamp=stamp, pose=pose), tracks, labels, source=str(place))

        for place in range(tables):
            for frame in range(5):
                show(place, frame)
            memory.end_tracks(str(place))
        frames = [_cpu_ms(lambda frame=frame: show(0, frame)) for frame in range(600)]
        queries = [_cpu_ms(lambda item=item: memory.map.find(f"thing {item}")) for item in ids]
        everything = _cpu_ms(memory.map.instances)
        sizes = []
        for frame in range(hour_frames):
            show(0, frame, periods=30)
            if frame in (hour_frames // 10, hour_frames - 1):
                sizes.append((psutil.Process().memory_info().rss, Path(out, "memory.db").stat().st_size))
        row = [len(memory.map.instances()), np.mean(queries), everything, shrinking, np.mean(frames)]
        row += [np.percentile(frames, 99), *(np.diff(sizes, axis=0)[0] / 1e6), sizes[1][1] / 1e6]
    header = ["Instances", "Query", "Listing all", "Coarse scene", "Update at 30 Hz", "Its 99th percentile"]
    table("CPU ms, and MB", [*header, "RAM growth in an hour", "File growth", "File"], [row])


def freshness(seconds: float = 10) -> None:
    """How old the map in the file is, which is what a kill would leave, while a learner takes 30 frames a second."""
    with Pipeline() as pipeline:
        results = [pipeline.process(shot.frame) for shot in random_table(0, frames=10, studio=Studio(anchored=True))]
    scene, ages = coarse_scene(results[-1].scene), []
    with (
        tempfile.TemporaryDirectory() as out,
        Memory(Path(out, "memory.db"), background=True) as memory,
        closing(MemoryFile(Path(out, "memory.db"))) as file,
    ):
        for _ in range(int(30 * seconds)):
            tracks, now = results[-1].tracks, time.time_ns()
            memory.map.update(replace(scene, stamp=now), tracks, [Label()] * len(tracks))
            ages += [(now - it.last_seen) / SECOND for it in read_instances(file)[:1]]
            time.sleep(1 / 30)
    table("Age of the map in the file, seconds", ["Mean", "Largest"], [[np.mean(ages), max(ages)]])


def _cpu_ms(job: Callable[[], object]) -> float:
    start = time.thread_time()
    job()
    return 1000 * (time.thread_time() - start)


if __name__ == "__main__":
    kitchen()
    boxes()
    rooms()
    scale()
    freshness()
