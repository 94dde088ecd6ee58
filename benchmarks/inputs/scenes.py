"""Segmented recordings in which each segment's true object is known, for measuring and fitting the tracker."""

import csv
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.cache import cached_path
from benchmarks.common import DATA, TOOLS
from mgc_ros.records.scene import Scene, Segment
from mgc_ros.segmentation.segmenter import Segmenter
from mgc_ros.segmentation.settings import SegmentationSettings
from mgc_ros.sources.recording import open_recording
from mgc_ros.sources.simulator.render import Shot

PARADES = ("turntable", "lookalikes", "washington")
FLOW_LABELLED = ("tum_desk", "kitchen", "handover")
Labelled = tuple[Scene, list[str]]  # the name of each segment's object; empty where it overlaps none by half


def overlapped(scene: Scene, segment: Segment, labels: np.ndarray) -> int:
    """The label whose region has an IoU of over a half with the segment, or 0."""
    x, y, width, height = segment.box
    under = labels[y : y + height, x : x + width][scene.crop(segment).mask]
    shared = np.bincount(under)
    best = int(shared.argmax())
    return best if 3 * shared[best] > np.count_nonzero(labels == best) + len(under) else 0


def from_shots(shots: Iterable[Shot]) -> Iterator[Labelled]:
    segmenter = Segmenter(SegmentationSettings())
    for shot in shots:
        scene = segmenter.segment(shot.frame)
        yield scene, [shot.classes.get(overlapped(scene, segment, shot.truth), "") for segment in scene.segments]


def from_boxes(scenes: Iterable[Scene], truth: Path) -> Iterator[Labelled]:
    boxes = defaultdict(list)
    for frame, name, *box in list(csv.reader(truth.read_text().splitlines()))[1:]:
        boxes[frame].append((name, np.array(box, float)))
    for scene in scenes:
        names = [""] * len(scene.segments)
        found = np.array([segment.box for segment in scene.segments]).reshape(-1, 4)
        for name, box in boxes[scene.frame.name] if names else ():
            sides = np.minimum(found[:, :2] + found[:, 2:], box[:2] + box[2:]) - np.maximum(found[:, :2], box[:2])
            shared = sides.clip(0).prod(axis=1)
            overlap = shared / (found[:, 2:].prod(axis=1) + box[2:].prod() - shared)
            if overlap.max() >= 0.5:
                names[overlap.argmax()] = name
        yield scene, names


def from_flow(scenes: Iterable[Scene]) -> Iterator[Labelled]:
    """For a recording with no truth: a segment takes the name of the one that optical flow carries onto it."""
    flow, before, names = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST), None, {}
    for scene in scenes:
        grey, carried = cv2.cvtColor(scene.frame.colour, cv2.COLOR_BGR2GRAY), np.zeros_like(scene.labels)
        if before:
            rows, columns = np.indices(grey.shape, np.float32)
            back = flow.calc(grey, before[0], None)
            carried = cv2.remap(before[1], columns + back[..., 0], rows + back[..., 1], cv2.INTER_NEAREST)
        names = {
            segment.label: names.get(overlapped(scene, segment, carried), f"{scene.frame.name} {segment.label}")
            for segment in scene.segments
        }
        before = grey, scene.labels
        yield scene, list(names.values())


def recording_of(name: str) -> Path:
    """A real recording's folder. For one of `PARADES`, its objects take turns on three spots of a table."""
    if name not in PARADES:
        return DATA / name
    stage = [sys.executable, TOOLS / "parade.py", DATA / name]
    return cached_path(f"parade_{name}", lambda folder: subprocess.run([*stage, folder], check=True))


def real(name: str) -> Iterator[Labelled]:
    folder = recording_of(name)
    scenes = map(Segmenter(SegmentationSettings()).segment, open_recording(folder))
    return from_flow(scenes) if name in FLOW_LABELLED else from_boxes(scenes, folder / "truth.csv")
