"""Large memories of made-up classes and instances, and tracks that show them."""

from collections import deque
from contextlib import closing
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np

from mgc_ros.features.describer import Describer
from mgc_ros.ferns.patch import sketch_of
from mgc_ros.ferns.tracking.settings import TrackerSettings
from mgc_ros.ferns.tracking.tracker import Tracker
from mgc_ros.memory.memory import Memory
from mgc_ros.memory.storage import edits
from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.memory.storage.map import map_rows
from mgc_ros.memory.storage.map.map_entries import Submap
from mgc_ros.memory.storage.pictures import Pictures
from mgc_ros.memory.storage.store import NewView, insert
from mgc_ros.pipeline import Pipeline
from mgc_ros.records import UNKNOWN
from mgc_ros.records.tracks import Tracking, View
from mgc_ros.segmentation.segmenter import Segmenter
from mgc_ros.segmentation.settings import SegmentationSettings
from mgc_ros.sources.simulator.scenarios import random_table
from mgc_ros.support.geometry import rigid
from mgc_ros.support.stamps import FRAME_PERIOD

RATE = 30
VIEWS_EACH = 50
OBJECTS = 8
ROW, PITCH = 50, 0.3  # instances in a row of the map, and metres between them
# Distances between signatures: from a simulated object to a made-up class, across its ring of views, and of each view.
CLASS_OFFSET, RING_RADIUS, NOISE = 1.5, 0.6, 0.1


def simulated(frames: int) -> list[Tracking]:
    segmenter, describer, tracker = Segmenter(SegmentationSettings()), Describer(), Tracker(TrackerSettings())
    scenes = (segmenter.segment(shot.frame) for shot in random_table(1, OBJECTS, frames))
    return [tracker.update(scene, describer.observe(scene)) for scene in scenes]


def ring(view: View, class_id: int, angles: np.ndarray) -> np.ndarray:
    """The signatures of a made-up class."""
    size = len(view.track.signature)
    centre, across, along = np.random.default_rng(class_id).normal(0, size**-0.5, (3, size))
    turn = np.outer(np.cos(angles), across) + np.outer(np.sin(angles), along)
    noise = np.random.default_rng(int(angles[0] * 1e6)).normal(0, NOISE * size**-0.5, turn.shape)
    return (view.track.signature + CLASS_OFFSET * centre + RING_RADIUS * turn + noise).astype(np.float32)


def fill(path: Path, classes: int, views: tuple[View, ...]) -> None:
    """Made-up signatures with simulated pictures. To save time, all classes share the first one's ferns."""
    pictures = [Pictures.of(view.crop, view.track.patch) for view in views]
    sketches = [sketch_of(view.track.patch) for view in views]
    angles, model = np.arange(VIEWS_EACH) * 2 * np.pi / VIEWS_EACH, None
    with Memory(path) as memory:
        for first, last in ((1, 1), (2, classes)):
            with memory.store.writing() as file:
                for class_id in range(first, last + 1):
                    edits.new_class(file)
                    tracklet = memory.store.take_id("next_strand")
                    ids = [memory.store.take_id("next_view") for _ in angles]
                    for index, signature in enumerate(ring(views[class_id % len(views)], class_id, angles)):
                        view_id, shown = ids[index], index * len(views) // VIEWS_EACH
                        insert(file, NewView(view_id, class_id, tracklet, signature, sketches[shown], pictures[shown]))
                    if model:
                        trained_on = sorted(model.graph["views"].tolist())
                        model.renumbered(dict(zip(trained_on, ids, strict=True))).save(file, class_id)
                    file.touch(class_id)
            if last == 1:
                memory.recluster()
                model = memory.store.snapshot.views_by_class[1].model


def fill_map(path: Path, classes: int, each: int) -> None:
    """Give each class so many instances, in rows on a floor, with the shapes of a simulated table's things."""
    with Pipeline(scratch := path.with_suffix(".shapes")) as pipeline:
        deque(pipeline.process_all(shot.frame for shot in random_table(1, OBJECTS, RATE)), 0)
    with closing(MemoryFile(scratch)) as file:
        things = map_rows.read_map(file).entries
    submap, entries = Submap("map", anchored=True), []
    for index, thing in zip(range(classes * each), cycle(things)):
        pose = rigid(np.eye(3), PITCH * np.array([*divmod(index, ROW), 0]))
        place = {"submap": submap, "pose": pose, "seen_position": pose[:3, 3], "located": True, "support": UNKNOWN}
        entries.append(replace(thing, id=1 + index, class_id=1 + index % classes, anchors=(), **place))
    with Memory(path) as memory, memory.store.writing() as file:
        map_rows.write_header(file, len(entries) + 1, 1.0, [submap])
        map_rows.write_instances(file, entries)
        map_rows.write_shapes(file, entries)


def showing(views: tuple[View, ...], frame: int, classes: int, learn: bool) -> Tracking:
    """Eight turning things, which change every second. With `learn`, half are new and each sends 3 views a second."""
    shown = []
    for place in range(OBJECTS):
        track_id = 1 + frame // RATE * OBJECTS + place
        class_id = classes + track_id if learn and place % 2 else 1 + track_id * 37 % classes
        view = views[class_id % len(views)]
        signature = ring(view, class_id, np.array([frame / 10]))[0]
        shown.append(replace(view, track=replace(view.track, id=track_id, signature=signature)))
    sent = tuple(shown) if learn and frame % 10 == 0 else ()
    return Tracking(frame * FRAME_PERIOD, tuple(view.track for view in shown), sent)
