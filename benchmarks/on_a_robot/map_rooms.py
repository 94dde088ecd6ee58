"""Ask the object map "where?" in simulated rooms, and judge the answers by the truth."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from mgc_ros.features.describer import Describer
from mgc_ros.ferns.tracking.tracker import Tracker
from mgc_ros.memory.memory import Memory
from mgc_ros.records.instances import CoarseScene, Instance
from mgc_ros.records.tracks import Tracking
from mgc_ros.segmentation.outputs.coarse_scene import coarse_scene
from mgc_ros.segmentation.segmenter import Segmenter
from mgc_ros.sources.simulator.render import RATE_HZ, Placed
from mgc_ros.sources.simulator.rooms import COVER, FRAME_STEP, RoomShot
from mgc_ros.support.geometry import euler_matrix
from mgc_ros.support.stamps import SECOND

RIGHT_METRES, HIGH_SCORE = 0.03, 0.5


@dataclass
class Observed:
    """A frame after the stages before the memory, with its truth."""

    coarse: CoarseScene
    tracking: Tracking
    identities: list[int]  # of each track; 0 if it is no thing
    world: tuple[Placed, ...]
    error: np.ndarray
    round: int
    ends_round: bool


@dataclass
class Tally:
    counts: Counter[str] = field(default_factory=Counter)
    gone_seconds: list[float] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


def observed(shots: Iterable[RoomShot]) -> Iterator[Observed]:
    segmenter, describer, tracker = Segmenter(), Describer(), Tracker()
    for item in shots:
        scene = segmenter.segment(item.shot.frame)
        tracking = tracker.update(scene, describer.observe(scene))
        truths = [item.shot.truth[scene.labels == track.segment.label] for track in tracking.tracks]
        identities = [int(np.bincount(truth, minlength=1).argmax()) for truth in truths]
        yield Observed(coarse_scene(scene), tracking, identities, item.world, item.error, item.round, item.ends_round)


def centre_of(placed: Placed, error: np.ndarray, axes: np.ndarray | None = None) -> np.ndarray:
    """The middle of its box along the columns of `axes`, in the frame in which poses are reported."""
    pose, axes = error @ euler_matrix(placed.x, placed.y, 0, 0, 0, placed.yaw), np.eye(3) if axes is None else axes
    corners = (placed.thing.mesh[..., :3].reshape(-1, 3) @ pose[:3, :3].T + pose[:3, 3]) @ axes
    return axes @ (corners.min(axis=0) + corners.max(axis=0)) / 2


def is_at(instance: Instance, placed: Placed, frame: Observed, metres: float = RIGHT_METRES) -> bool:
    if np.linalg.norm(instance.position - (frame.error @ (placed.x, placed.y, 0, 1))[:3]) > 0.3:  # to save time
        return False
    return bool(np.linalg.norm(instance.position - centre_of(placed, frame.error, instance.pose[:3, :3])) < metres)


def seen_empty(place: np.ndarray, scene: CoarseScene) -> bool:
    point = (place - scene.pose[:3, 3]) @ scene.pose[:3, :3]
    u, v = scene.camera.project(point).round().astype(int)
    inside = point[2] > 0 and 0 <= u < scene.depth.shape[1] and 0 <= v < scene.depth.shape[0]
    return bool(inside and scene.depth[v, u] / 1000 > point[2] + 0.02)


def judge(frames: Iterable[Observed], tally: Tally) -> None:
    """A person names a thing's classes once, after the round in which it is learned, and asks after each later one.

    An answer is right if it gives one instance within 3 cm of each thing of that name, and no other.
    """
    taught: dict[int, str] = {}
    names: set[str] = set()
    ids: dict[int, int] = {}  # each thing's instance after the last round
    before: dict[int, Placed] = {}
    emptied: dict[int, float] = {}  # by instance: for how long its place has been seen empty
    with Memory(live_views=False) as memory:
        for frame in frames:
            world = {placed.identity: placed for placed in frame.world}
            labels = memory.observe(frame.tracking)
            memory.map.update(frame.coarse, frame.tracking.tracks, labels)
            now, instances = frame.coarse.stamp / SECOND, {it.id: it for it in memory.map.instances()}
            for identity, label in zip(frame.identities, labels, strict=True):
                if identity in world and identity != COVER and label.class_id > 0:
                    taught.setdefault(label.class_id, world[identity].thing.name)
            for identity, item in list(ids.items()):
                old, it = before[identity], instances.get(item)
                stays = it is not None and it.state != "gone" and is_at(it, old, frame, 2 * RIGHT_METRES)
                if world.get(identity) is old:
                    if it is not None and it.state == "gone":
                        tally.counts["gone while there"] += 1
                        tally.faults.append(f"{now:.1f} s: {old.thing.name} is gone, but is there")
                        del ids[identity]
                elif stays and seen_empty(centre_of(old, frame.error), frame.coarse):
                    emptied[item] = emptied.get(item, 0) + FRAME_STEP / RATE_HZ
                elif not stays and item in emptied:
                    tally.gone_seconds.append(emptied.pop(item))
            if not frame.ends_round:
                continue
            tally.gone_seconds += [np.inf for seconds in emptied.values() if seconds >= 1]
            emptied.clear()
            for name in sorted(names):
                _ask(memory, name, frame, tally)
            for class_id, name in taught.items():
                if name not in names and memory.resolve(class_id) > 0:
                    memory.name(class_id, name)
            names |= set(taught.values())
            if not frame.round:
                tally.counts["unlearned"] += len({placed.thing.name for placed in frame.world} - names)
            found = {
                identity: it.id
                for identity, placed in world.items()
                for it in sorted(instances.values(), key=lambda it: (it.name == placed.thing.name, it.score))
                if identity != COVER and it.state != "gone" and is_at(it, placed, frame)
                if abs(it.size[2] - placed.thing.height) < 0.02  # and so it is not the carton over it
            }
            for identity in found.keys() & ids.keys():
                alone = sum(placed.thing is world[identity].thing for placed in frame.world) == 1
                if alone and world[identity] is not before[identity]:
                    tally.counts.update(moved=1, kept=found[identity] == ids[identity])
            ids, before = found, world


def _ask(memory: Memory, name: str, frame: Observed, tally: Tally) -> None:
    things = [placed for placed in frame.world if placed.thing.name == name]
    answers = memory.map.find(name) if name in memory.class_names().values() else []
    wrong = [it for it in answers if not any(is_at(it, placed, frame) for placed in things)]
    missed = [placed for placed in things if not any(is_at(it, placed, frame) for it in answers)]
    right = len(answers) == len(things) and not wrong and not missed
    tally.counts.update(asked=1, right=right, confidently_wrong=any(it.score >= HIGH_SCORE for it in wrong))
    if not right:
        told = [(it.id, it.state, it.position.round(2).tolist(), round(it.score, 2)) for it in answers]
        places = [centre_of(placed, frame.error).round(2).tolist() for placed in things]
        tally.faults.append(f"round {frame.round}: {name} is at {places}, not {told}")
