"""Simulated things as the tracker would report them, so that the memory is tested on pictures with no segmentation."""

from dataclasses import replace
from functools import cache
from itertools import count

import numpy as np

from mgc_ros.features.describer import Describer
from mgc_ros.ferns.patch import patch_of
from mgc_ros.identity.views import Views
from mgc_ros.records.scene import Segment
from mgc_ros.records.tracks import Track, Tracking, View
from mgc_ros.sources.simulator.families import family
from mgc_ros.sources.simulator.light import Light
from mgc_ros.sources.simulator.things import SHAPES
from mgc_ros.sources.simulator.turntable import HEIGHTS, turn

STEP = 0.2  # radians between views
STAMPS, TRACKS = count(1), count(1)
SEED = 5000  # the model is fitted on lower seeds


@cache
def look_alikes(likeness, seed=0, members=2, shape=None):
    return family(likeness, SEED + seed, members, shape)


def assorted(things):
    """Unrelated things, of every shape in turn."""
    return [look_alikes("unrelated", index, 1, list(SHAPES)[index % len(SHAPES)])[0] for index in range(things)]


@cache
def sightings(thing, start=0, views=8, height=0, gains=(1.0, 1.0, 1.0)):
    """Views of a turning thing, from the `start`th on."""
    crops = turn(thing, STEP * np.arange(start, start + views), HEIGHTS[height], 1.0, Light(gains=gains), seed=start)
    segment = Segment(1, (0, 0, 50, 50), np.array([0, 0, 1.0]), np.full(3, 0.1), np.eye(3))
    return [View(Track(0, segment, Describer().signature(crop), patch_of(crop)), crop) for crop in crops]


def views_of(seen):
    return Views(np.array([view.track.signature for view in seen]), np.array([view.track.patch for view in seen]))


def present(memory, *turns, track=None):
    """Show the turns side by side, and give each one's labels. They leave afterwards, unless the track id is given."""
    ids, labels = [track or next(TRACKS) for _ in turns], []
    for seen in zip(*turns, strict=True):
        views = tuple(replace(it, track=replace(it.track, id=id)) for it, id in zip(seen, ids, strict=True))
        labels.append(memory.observe(Tracking(next(STAMPS), tuple(view.track for view in views), views)))
    if not track:
        memory.end_tracks()
    return list(zip(*labels, strict=True))


def learn(memory, thing, **how):
    return present(memory, sightings(thing, **how))[0][-1].class_id
