"""The continuity check: does a segment go on from a track's last picture, or has another thing taken its place?

An object changes little from one frame to the next, far less than two look-alikes differ. So each change is given to a
small fitted network together with the change that is usual for the track.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mgc_ros.ferns.patch import BACKDROP, PATCH_SIZE
from mgc_ros.ferns.tracking.association.appearance import DARK_OFFSET_GREY_LEVELS, Descriptors
from mgc_ros.ferns.tracking.association.frame_changes import LOG_LEVELS, Pixels, frame_changes, pixels_of
from mgc_ros.ferns.tracking.association.weights import WEIGHTS, network
from mgc_ros.records.scene import Scene, Segment
from mgc_ros.support.jit import kernel

BLOCK, MAX_SHIFT = 8, 3  # patch pixels: each block is aligned by itself, which follows a turn of about 15°
PADDED = PATCH_SIZE + 2 * MAX_SHIFT
MIN_CHANGE = 0.005  # added to every change before its logarithm, as a smaller one is noise
USUAL_CHANGE_STEPS = 8  # the steps that a track's usual change is averaged over
LIGHT_SAMPLE_STRIDE = 24  # pixels
MAX_GAP_FRAMES = 10  # the network was fitted on no longer gaps
CHANGES = 20  # the length of `changes`


@dataclass(frozen=True, eq=False)
class Snapshot:
    """One segment in one frame."""

    planes: np.ndarray  # (4, PADDED, PADDED): the patch's log colours less their means, and 1 inside the object
    tone: np.ndarray  # those means
    contrast: float  # their standard deviation
    colours: np.ndarray  # as in `Descriptors`
    sizes: np.ndarray  # logarithms of the footprint's longer side, the height, and the visible area's square root
    light: np.ndarray  # the whole frame's mean log colours
    pixels: Pixels
    partial: bool
    frame: int  # its frame's number


def snapshots_of(
    scene: Scene, segments: Sequence[Segment], patches: np.ndarray, descriptors: Descriptors, frame: int
) -> list[Snapshot]:
    sample = scene.frame.colour[::LIGHT_SAMPLE_STRIDE, ::LIGHT_SAMPLE_STRIDE].reshape(-1, 3)
    light, snapshots = np.log(sample + DARK_OFFSET_GREY_LEVELS).mean(axis=0), []
    for row, (segment, pixels) in enumerate(zip(segments, pixels_of(scene, segments), strict=True)):
        side = np.sqrt(np.count_nonzero(scene.crop(segment).mask)) * pixels.distance / scene.frame.camera.fx
        colours, sizes = descriptors.colours[row], np.append(descriptors.sizes[row], np.log(side + MIN_CHANGE))
        planes, tone, contrast = _planes(patches[row])
        snapshots.append(Snapshot(planes, tone, contrast, colours, sizes, light, pixels, segment.partial, frame))
    return snapshots


def changes(before: Snapshot, after: Snapshot) -> np.ndarray:
    """Logarithms of how much the outline, print, colours, sizes, light and pixels have changed."""
    outline, residual = _compare(before.planes, after.planes)
    histogram = np.sqrt(max(1 - before.colours @ after.colours, 0))
    tone, light = (after.tone - before.tone).tolist(), np.abs(after.light - before.light).max()
    relative = residual / (before.contrast + after.contrast + MIN_CHANGE)
    hue, lightness = max(tone) - min(tone), sum(tone) / 3
    values = [outline, residual, relative, histogram, hue, lightness, *(after.sizes - before.sizes), light]
    return np.log(np.concatenate([np.abs(values), frame_changes(before.pixels, after.pixels)]) + MIN_CHANGE)


class Continuity:
    """A track's latest pictures, and how much it usually changes in a frame."""

    def __init__(self, first: Snapshot) -> None:
        self.last = first
        self.last_whole = None if first.partial else first
        self._usual, self._steps = np.zeros(CHANGES), 0
        self._checked: tuple[np.ndarray, np.ndarray] | None = None  # a snapshot's planes, and its change from `last`

    def references(self, snapshot: Snapshot) -> list[Snapshot]:
        """The pictures that `snapshot` may go on from.

        A whole one must go on from the last whole one, or a hand could lead the track from one thing to the next.
        """
        if self.last_whole is None or self.last_whole is self.last:
            return [self.last]
        return [self.last, self.last_whole] if snapshot.partial else [self.last_whole]

    def features(self, before: Snapshot, after: Snapshot, gap: int, cues: np.ndarray) -> np.ndarray:
        """The network's input. `gap` is in frames, and `cues` are the appearance model's for this pair."""
        change = self._change_to(after) if before is self.last else changes(before, after)
        state = (
            before.partial,
            after.partial,
            np.log(min(gap, MAX_GAP_FRAMES)),
            1 / (1 + self._steps),
            np.log(before.contrast + MIN_CHANGE),
        )
        return np.concatenate([change, (change - self._usual) * (self._steps > 0), cues, state])

    def log_odds(self, snapshot: Snapshot, cues: np.ndarray) -> float:
        """Log odds of the track's object against another in its place, with both equally likely beforehand."""
        rows = [self.features(old, snapshot, snapshot.frame - old.frame, cues) for old in self.references(snapshot)]
        return float(network(WEIGHTS, np.array(rows)).max())

    def add(self, snapshot: Snapshot) -> None:
        if snapshot.frame == self.last.frame + 1:
            self._steps = min(self._steps + 1, USUAL_CHANGE_STEPS)
            self._usual += (self._change_to(snapshot) - self._usual) / self._steps
        self.last, self._checked = snapshot, None
        if not snapshot.partial:
            self.last_whole = snapshot

    def _change_to(self, snapshot: Snapshot) -> np.ndarray:
        """A snapshot that has passed the check is asked for again, for the usual change."""
        if self._checked is None or self._checked[0] is not snapshot.planes:
            self._checked = snapshot.planes, changes(self.last, snapshot)
        return self._checked[1]


@kernel()
def _planes(patch: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """A snapshot's planes, tone and contrast. Pixels on the outline are left out, as they mix with the backdrop."""
    planes, shown = np.zeros((4, PADDED, PADDED), np.float32), np.zeros((PATCH_SIZE + 2, PATCH_SIZE + 2), np.bool_)
    for y in range(PATCH_SIZE):
        for x in range(PATCH_SIZE):
            shown[y + 1, x + 1] = not patch[y, x, 0] == patch[y, x, 1] == patch[y, x, 2] == BACKDROP
    tone, count, square = np.zeros(3), 1e-9, 0.0
    for y in range(PATCH_SIZE):
        for x in range(PATCH_SIZE):
            if (
                shown[y + 1, x + 1]
                and shown[y, x + 1]
                and shown[y + 2, x + 1]
                and shown[y + 1, x]
                and shown[y + 1, x + 2]
            ):
                planes[3, y + MAX_SHIFT, x + MAX_SHIFT], count = 1, count + 1
                for channel in range(3):
                    value = LOG_LEVELS[patch[y, x, channel]]
                    planes[channel, y + MAX_SHIFT, x + MAX_SHIFT] = value
                    tone[channel] += value
    for channel in range(3):
        tone[channel] /= count
        for y in range(PADDED):
            for x in range(PADDED):
                planes[channel, y, x] -= tone[channel] * planes[3, y, x]
                square += planes[channel, y, x] ** 2
    return planes, tone, np.sqrt(square / (3 * count))


@kernel(fastmath=True)
def _compare(one: np.ndarray, other: np.ndarray) -> tuple[float, float]:
    """One minus the masks' overlap, and the RMS difference of the colours once each block is at its best shift."""
    blocks = PATCH_SIZE // BLOCK
    best, area = np.full((blocks, blocks), np.float32(1e9)), np.zeros((blocks, blocks), np.float32)
    both = either = 1e-9
    for y in range(PATCH_SIZE):
        for x in range(PATCH_SIZE):
            a, b = one[3, y + MAX_SHIFT, x + MAX_SHIFT], other[3, y + MAX_SHIFT, x + MAX_SHIFT]
            area[y // BLOCK, x // BLOCK] += a * b
            both, either = both + a * b, either + max(a, b)
    squares, counts = np.empty(PATCH_SIZE, np.float32), np.empty(PATCH_SIZE, np.float32)
    for shift in range((2 * MAX_SHIFT + 1) ** 2):
        down, across = divmod(shift, 2 * MAX_SHIFT + 1)
        for row in range(blocks):
            squares[:] = counts[:] = 0
            for y in range(row * BLOCK, (row + 1) * BLOCK):
                i, j = np.uint64(y + MAX_SHIFT), np.uint64(y + down)
                for x in range(PATCH_SIZE):
                    u, v = np.uint64(x + MAX_SHIFT), np.uint64(x + across)
                    weight, square = one[3, i, u] * other[3, j, v], np.float32(0)
                    for channel in range(3):
                        square += (one[channel, i, u] - other[channel, j, v]) ** 2
                    squares[x] += weight * square
                    counts[x] += weight
            for column in range(blocks):
                square = count = np.float32(0)
                for x in range(column * BLOCK, (column + 1) * BLOCK):
                    square, count = square + squares[x], count + counts[x]
                if 2 * count > area[row, column]:
                    best[row, column] = min(best[row, column], square / count)
    total = 0.0
    for row in range(blocks):
        for column in range(blocks):
            total += area[row, column] * best[row, column]
    return 1 - both / either, np.sqrt(total / (3 * both))
