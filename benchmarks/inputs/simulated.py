"""Simulated recordings of a table, for the timings."""

from dataclasses import replace
from functools import cache

import numpy as np

from benchmarks.common import QUICK
from mgc_ros.records.frame import Frame
from mgc_ros.sources.simulator.render import RATE_HZ, Placed, Studio, orbit, render
from mgc_ros.sources.simulator.scenarios import assortment, scatter, swaying

FEW_OBJECTS = 8
LIVE_FRAMES, CROWD_FRAMES = (4, 4) if QUICK else (45, 60)
CROWD_SEED, CROWD_STUDIO = 7, Studio(table=(2.6, 2.1), wall=2, resolution=(1280, 960))
ROW, PITCH = 10, 0.22  # things in a row of the crowd, and metres between them


@cache
def live_table(objects: int) -> list[Frame]:
    """At 640×480: a moving camera over things of which two turn. Many get a larger table."""
    things, studio, poses = assortment(2, objects), Studio(), map(swaying, range(LIVE_FRAMES))
    if objects <= FEW_OBJECTS:
        world = scatter(things, np.random.default_rng(2), 0.04)
    else:
        world = [Placed(i + 1, one, 0.2 * (i % 8) - 0.7, 0.24 * (i // 8) - 0.45) for i, one in enumerate(things)]
        studio, poses = replace(studio, table=(2.2, 1.8)), (orbit(0.003 * i, 1.15, 1.75) for i in range(LIVE_FRAMES))
    return [
        render([replace(it, yaw=it.yaw + i / RATE_HZ * (it.identity < 3)) for it in world], pose, studio, i, 2).frame
        for i, pose in enumerate(poses)
    ]


def crowd(objects: int) -> list[Frame]:
    """At 1280×960: a moving camera over rows of things."""
    places = ((PITCH * (index % ROW - 4.5), PITCH * (index // ROW - 3.5)) for index in range(objects))
    things = zip(assortment(CROWD_SEED, objects), places, strict=True)
    world = [Placed(identity, thing, x, y, identity) for identity, (thing, (x, y)) in enumerate(things, 1)]
    return [render(world, orbit(0.003 * i, 1.15, 2.4), CROWD_STUDIO, i).frame for i in range(CROWD_FRAMES)]
