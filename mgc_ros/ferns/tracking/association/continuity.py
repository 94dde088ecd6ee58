"""The continuity check: does a segment go on from a track's last picture, or has another thing taken its place?

An object changes little from one frame to the next, far less than two look-alikes differ. So each change is given to a
small fitted network together with the change that is usual for the track.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mgc_ros.ferns.tracking.association.appearance import LOG_LEVELS, Descriptors
from mgc_ros.ferns.tracking.association.frame_changes import Pixels, frame_changes, pixels_of
from mgc_ros.ferns.tracking.association.patch_changes import patch_changes
from mgc_ros.ferns.tracking.association.weights import WEIGHTS, network
from mgc_ros.records.scene import Scene, Segment

MIN_CHANGE = 0.005  # added to every change before its logarithm, as a smaller one is noise
USUAL_CHANGE_STEPS = 8  # the steps that a track's usual change is averaged over
LIGHT_SAMPLE_STRIDE = 24  # pixels
MAX_GAP_FRAMES = 10  # the network was fitted on no longer gaps
CHANGES = 20  # the numbers that say how two snapshots differ


class Snapshot(NamedTuple):
    """One segment in one frame."""

    patch: np.ndarray
    colours: np.ndarray  # as in `Descriptors`
    sizes: np.ndarray  # logarithms of the footprint's longer side, the height, and the visible area's square root
    light: np.ndarray  # the whole frame's mean log colours
    pixels: Pixels
    row: int  # in `pixels`
    partial: bool
    frame: int  # its frame's number


def snapshots_of(
    scene: Scene, segments: Sequence[Segment], patches: np.ndarray, descriptors: Descriptors, frame: int
) -> list[Snapshot]:
    if not segments:
        return []
    sample = LOG_LEVELS.take(scene.frame.colour[::LIGHT_SAMPLE_STRIDE, ::LIGHT_SAMPLE_STRIDE]).reshape(-1, 3)
    light = np.einsum("ij->j", sample) / len(sample)
    pixels, areas = pixels_of(scene, segments)
    sides = np.sqrt(areas) * pixels.distances / scene.frame.camera.fx
    sizes = np.column_stack([descriptors.sizes, np.log(sides + MIN_CHANGE)])
    return [
        Snapshot(patches[row], descriptors.colours[row], sizes[row], light, pixels, row, segment.partial, frame)
        for row, segment in enumerate(segments)
    ]


class Continuity:
    """A track's latest pictures, and how much it usually changes in a frame."""

    def __init__(self, first: Snapshot) -> None:
        self.last = first
        self.last_whole = None if first.partial else first
        self.usual, self.steps = np.zeros(CHANGES), 0

    def references(self, snapshot: Snapshot) -> list[Snapshot]:
        """The pictures that `snapshot` may go on from.

        A whole one must go on from the last whole one, or a hand could lead the track from one thing to the next.
        """
        if self.last_whole is None or self.last_whole is self.last:
            return [self.last]
        return [self.last, self.last_whole] if snapshot.partial else [self.last_whole]

    def add(self, snapshot: Snapshot, change: np.ndarray | None) -> None:
        """`change` is that from the frame before, if it has been measured."""
        if change is not None:
            self.steps = min(self.steps + 1, USUAL_CHANGE_STEPS)
            self.usual = self.usual + (change - self.usual) / self.steps
        self.last = snapshot
        if not snapshot.partial:
            self.last_whole = snapshot


class Step(NamedTuple):
    """From one of a track's pictures to a segment."""

    track: Continuity
    before: Snapshot
    after: Snapshot
    cues: np.ndarray  # the appearance model's, for this track and this segment


class Verdict(NamedTuple):
    log_odds: float  # of the track's object against another in its place, with both equally likely beforehand
    change: np.ndarray | None = None  # for `Continuity.add`
    partial: bool = False  # the segment goes on from the track only if it is not whole, though it was given as that


def check(pairs: Sequence[tuple[Continuity, Snapshot, np.ndarray]]) -> list[Verdict]:
    """Judge pairs of a track and a segment, each with the appearance model's cues."""
    owned = [
        (index, Step(track, before, after, cues))
        for index, (track, after, cues) in enumerate(pairs)
        for before in track.references(after)
    ]
    if not owned:
        return []
    inputs = features([step for _, step in owned])
    best, changes = [-math.inf] * len(pairs), dict[int, np.ndarray]()
    for (index, step), log_odds, change in zip(
        owned, network(WEIGHTS, inputs).tolist(), inputs[:, :CHANGES], strict=True
    ):
        best[index] = max(best[index], log_odds)
        if step.after.frame == step.before.frame + 1:
            changes[index] = change
    return [Verdict(log_odds, changes.get(index)) for index, log_odds in enumerate(best)]


def features(steps: Sequence[Step]) -> np.ndarray:
    """The network's input for each step. The first `CHANGES` are logarithms of how much the snapshots differ."""
    tracks, befores, afters, cues = zip(*steps, strict=True)
    (patches, colours, sizes, light), (new_patches, new_colours, new_sizes, new_light) = (
        map(np.array, zip(*(it[:4] for it in snapshots), strict=True)) for snapshots in (befores, afters)
    )
    of_patches, change = patch_changes(patches, new_patches), np.empty((len(steps), CHANGES))
    change[:, :3], change[:, 4:6] = of_patches[:, :3], of_patches[:, 3:5]
    change[:, 3] = np.sqrt(np.maximum(1 - np.einsum("ij,ij->i", colours, new_colours), 0))
    change[:, 6:9], change[:, 9] = new_sizes - sizes, np.abs(new_light - light).max(axis=1)
    by_frames = defaultdict(list)
    for index, (before, after) in enumerate(zip(befores, afters, strict=True)):
        by_frames[id(before.pixels), id(after.pixels)].append((index, before.row, after.row))
    for group in map(np.array, by_frames.values()):
        first = group[0, 0]
        change[group[:, 0], 10:] = frame_changes(befores[first].pixels, afters[first].pixels, group[:, 1:])
    change = np.log(np.abs(change) + MIN_CHANGE)
    unusual = change - np.array(
        [track.usual if track.steps else own for track, own in zip(tracks, change, strict=True)]
    )
    state = [
        (
            before.partial,
            after.partial,
            math.log(min(after.frame - before.frame, MAX_GAP_FRAMES)),
            1 / (1 + track.steps),
        )
        for track, before, after, _ in steps
    ]
    return np.concatenate([change, unusual, cues, state, np.log(of_patches[:, 5:] + MIN_CHANGE)], axis=1)
