"""The memory under load: a large file, reclustering behind the labels, and an hour of input.

Each measure runs in a process of its own, so that its use of RAM can be read: `python -m benchmarks.memory_load`.
"""

import json
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import table, timed
from mgc_ros.features.describer import Describer
from mgc_ros.ferns.patch import sketch_of
from mgc_ros.ferns.tracking.settings import TrackerSettings
from mgc_ros.ferns.tracking.tracker import Tracker
from mgc_ros.memory.memory import Memory
from mgc_ros.memory.storage import edits
from mgc_ros.memory.storage.pictures import Pictures
from mgc_ros.memory.storage.store import NewView, insert
from mgc_ros.records.tracks import Tracking, View
from mgc_ros.segmentation.segmenter import Segmenter
from mgc_ros.segmentation.settings import SegmentationSettings
from mgc_ros.sources.simulator.scenarios import random_table

RATE = 30
VIEWS_EACH = 50
OBJECTS = 8
CLASS_OFFSET, RING_RADIUS, NOISE = (
    1.5,
    0.6,
    0.1,
)  # made-up classes: from a simulated object, their rings' radius, and each view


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
    """Made-up signatures with simulated pictures. Each class has the ferns of a real one."""
    pictures = [Pictures.of(view.crop, view.track.patch) for view in views]
    sketches = [sketch_of(view.track.patch) for view in views]
    angles = np.arange(VIEWS_EACH) * 2 * np.pi / VIEWS_EACH
    with Memory(path) as memory:
        for first, last in ((1, 1), (2, classes)):
            with memory.store.writing() as file:
                for class_id in range(first, last + 1):
                    edits.new_class(file)
                    tracklet = memory.store.take_id("next_strand")
                    for index, signature in enumerate(ring(views[class_id % len(views)], class_id, angles)):
                        view_id, shown = memory.store.take_id("next_view"), index * len(views) // VIEWS_EACH
                        insert(file, NewView(view_id, class_id, tracklet, signature, sketches[shown], pictures[shown]))
                    file.run(
                        "INSERT OR IGNORE INTO charts SELECT ?, graph, ferns FROM charts WHERE class = 1", class_id
                    )
                    file.touch(class_id)
            if last == 1:
                memory.recluster()


def showing(views: tuple[View, ...], frame: int, classes: int, learn: bool) -> Tracking:
    """Eight turning things, which change every second. With `learn`, half are new and each sends 3 views a second."""
    shown = []
    for place in range(OBJECTS):
        track_id = 1 + frame // RATE * OBJECTS + place
        class_id = classes + track_id if learn and place % 2 else 1 + track_id * 37 % classes
        view = views[class_id % len(views)]
        signature = ring(view, class_id, np.array([frame / 10]))[0]
        shown.append(replace(view, track=replace(view.track, id=track_id, signature=signature)))
    return Tracking(frame, tuple(view.track for view in shown), tuple(shown) if learn and frame % 10 == 0 else ())


def megabytes(field: str = "VmRSS") -> float:
    return int(Path("/proc/self/status").read_text().partition(f"{field}:")[2].split()[0]) * 1024 / 1e6


def large(path: Path) -> list[float]:
    views = simulated(1)[0].views
    memory, opening = timed(lambda: Memory(path))
    with memory:
        memory.warm_up()
        frames = [showing(views, frame, len(memory.listing()), learn=False) for frame in range(300)]
        times = [timed(lambda frame=frame: memory.observe(frame))[1] for frame in frames]
    peak = megabytes("VmHWM")
    return [opening, peak, *np.percentile(times, [50, 95]) * 1e3]


def busy(path: Path) -> list[float]:
    """Labels at camera rate, learning on, while everything is reclustered and trained."""
    views = simulated(1)[0].views
    with Memory(path, background=True) as memory:
        memory.warm_up()
        classes, times, start = len(memory.listing()), [], time.perf_counter()
        (reclustering := threading.Thread(target=memory.recluster)).start()
        while reclustering.is_alive():
            frame = showing(views, len(times), classes, learn=True)
            times.append(timed(lambda frame=frame: memory.observe(frame))[1])
            time.sleep(max(start + len(times) / RATE - time.perf_counter(), 0))
        memory.poll()
    return [len(times) / RATE, *np.percentile(times, [50, 95, 100]) * 1e3]


def hour(path: Path) -> list[float]:
    """A simulated recording over and over, with fresh noise, and with new track ids each time."""
    recording, rng, marks = simulated(90), np.random.default_rng(0), []
    with Memory(path) as memory:
        for loop in range(loops := 3600 * RATE // len(recording)):
            for frame in recording:
                noise = rng.normal(0, 0.05 * memory.store.size**-0.5, memory.store.size).astype(np.float32)
                tracks = {t.id: replace(t, id=t.id + 100 * loop, signature=t.signature + noise) for t in frame.tracks}
                views = tuple(replace(view, track=tracks[view.track.id]) for view in frame.views)
                memory.observe(Tracking(frame.stamp, tuple(tracks.values()), views))
            if loop + 1 in (loops // 6, loops):
                marks += [megabytes(), sum(row["views"] for row in memory.listing())]
    return marks


def apart(measure: str, path: Path) -> list[float]:
    return json.loads(subprocess.check_output([sys.executable, "-m", __spec__.name, measure, path]))


def main() -> None:
    views = simulated(1)[0].views
    with tempfile.TemporaryDirectory() as folder:
        fill(path := Path(folder, "large.db"), 1000, views)
        header = ["File, MB", "Open, s", "Peak RAM, MB", "Labels: median, ms", "95%, ms"]
        row = [round(path.stat().st_size / 1e6), *apart("large", path)]
        table("1,000 classes and 50,000 views, eight objects", header, [row])
        fill(path := Path(folder, "busy.db"), 200, views)
        header = ["Reclustering and training, s", "Labels: median, ms", "95%, ms", "Worst, ms"]
        table("Learning at 30 Hz while 10,000 views are reclustered", header, [apart("busy", path)])
        header = ["RAM at 10 minutes, MB", "Views", "RAM at 60 minutes, MB", "Views"]
        table("An hour of one simulated table", header, [apart("hour", Path(folder, "hour.db"))])


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps({"large": large, "busy": busy, "hour": hour}[sys.argv[1]](Path(sys.argv[2]))))
    else:
        main()
