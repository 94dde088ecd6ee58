"""Made-up things with known signatures, so that the memory is tested apart from the stages before it."""

from dataclasses import dataclass
from functools import cache
from time import monotonic, sleep

import numpy as np

from mgc_ros.features.describer import Describer
from mgc_ros.ferns.patch import patch_of
from mgc_ros.records.frame import Camera
from mgc_ros.records.scene import Crop, Segment
from mgc_ros.records.tracks import Track, Tracking, View

SIZE = Describer().size
FRAME = 33_333_333  # nanoseconds
SIDE = 32


@cache
def axes(thing):
    """The centre of a thing's ring of views, 3 from any other's, and the ring's plane."""
    basis = np.linalg.qr(np.random.default_rng(thing).standard_normal((SIZE, 3)))[0].T
    return 2.1 * basis[0], basis[1], basis[2]


def signature_of(thing, angle=0.0, radius=0.8):
    centre, across, along = axes(thing)
    return (centre + radius * (np.cos(angle) * across + np.sin(angle) * along)).astype(np.float32)


@cache
def picture(thing, twelfth=0, height=0.0):
    """A crop and its patch: a textured square that stands `height` above a table."""
    rng = np.random.default_rng([thing, twelfth])
    colour = np.kron(rng.integers(0, 256, (4, 4, 3)), np.ones((SIDE // 4, SIDE // 4, 1))).astype(np.uint8)
    mask = np.pad(np.ones((SIDE - 12, SIDE - 12), bool), 6)
    depth = np.where(mask, 0.98 - height, 1).astype(np.float32)
    crop = Crop(colour, mask, depth, Camera(500, 500, 15.5, 15.5), np.array([0, 0, -1.0, 1]))
    return crop, patch_of(crop)


@dataclass
class Shown:
    track: int
    thing: int
    angle: float = 0.0
    x: float = 0.0  # metres from its usual place
    height: float = 0.0
    partial: bool = False
    signature: np.ndarray | None = None


def tracking(*shown, stamp=0):
    """One frame, with a view of everything that is whole."""
    views = []
    for item in shown:
        crop, patch = picture(item.thing, int(item.angle % (2 * np.pi) * 6 / np.pi), item.height)
        centre = np.array([0.1 * (item.track % 10) + item.x, 0, 1])
        segment = Segment(1, (6, 6, 20, 20), centre, np.full(3, 0.04), np.eye(3), item.partial)
        signature = signature_of(item.thing, item.angle) if item.signature is None else item.signature
        views.append(View(Track(item.track, segment, signature, patch), crop))
    whole = tuple(view for view in views if not view.track.segment.partial)
    return Tracking(stamp * FRAME, tuple(view.track for view in views), whole)


def show(memory, track, thing, frames=10, start=0.0, turn=0.0, source=""):
    """One thing alone, turning through `turn` radians. Gives its labels."""
    angles = start + turn * np.arange(frames) / frames
    return [memory.observe(tracking(Shown(track, thing, angle)), source)[0] for angle in angles]


def learn(memory, *things, frames=30):
    """Show each thing all round, and give their classes."""
    ids = [show(memory, 1000 + thing, thing, frames, turn=2 * np.pi)[-1].class_id for thing in things]
    memory.end_tracks()
    return ids


def classes(memory):
    return [row["id"] for row in memory.listing()]


def stored(memory):
    """Unassigned views included."""
    return sum(map(len, memory.store.snapshot.views_by_class.values()))


def wait_for(condition, seconds=60):

    deadline = monotonic() + seconds
    while not (result := condition()):
        assert monotonic() < deadline, "it never happened"
        sleep(0.01)
    return result
