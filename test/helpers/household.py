"""A memory of simulated things, in which one thing is in two classes, and one class holds two things."""

from functools import cache

import numpy as np

from mgc_ros.features.describer import Describer
from mgc_ros.ferns.patch import patch_of, sketch_of
from mgc_ros.memory.memory import Memory
from mgc_ros.memory.storage import edits, questions
from mgc_ros.memory.storage.pictures import Pictures
from mgc_ros.memory.storage.questions import Question
from mgc_ros.memory.storage.store import NewView, insert
from mgc_ros.sources.simulator.things import thing
from mgc_ros.sources.simulator.turntable import turn

FRONT, BACK, OTHER_BOX, MIXED, BOWL, BOTTLE = range(1, 7)  # the first two are one box; MIXED is a mug and a can
SIDES, FOREIGN = 12, 6  # views of each thing; of the can among the mug's


@cache
def views(shape, seed, first=0, last=SIDES):
    crops = turn(thing(shape, seed), 2 * np.pi * np.arange(first, last) / SIDES, distance=0.5, seed=seed)
    return [
        (Describer().signature(crop), sketch_of(patch_of(crop)), Pictures.of(crop, patch_of(crop))) for crop in crops
    ]


def add_class(memory, *tracklets):
    with memory.store.writing() as file:
        file.touch(class_id := edits.new_class(file))
        for contents in tracklets:
            tracklet = memory.store.take_id("next_strand")
            for content in contents:
                insert(file, NewView(memory.store.take_id("next_view"), class_id, tracklet, *content))
    return class_id


def household(path, more=()):
    """`more` gives the shape and seed of further things."""
    with Memory(path) as memory:
        add_class(memory, views("box", 1, 0, 7))
        add_class(memory, views("box", 1, 7))
        add_class(memory, views("box", 2))
        add_class(memory, views("mug", 3), views("can", 4, 0, FOREIGN))
        for shape, seed in (("bowl", 5), ("bottle", 6), *more):
            add_class(memory, views(shape, seed))
        with memory.store.writing() as file:
            edits.set_kinds(file, dict.fromkeys([FRONT, BACK, OTHER_BOX], edits.new_kind(file)))
            edits.set_suspect(file, MIXED, True)
            asked = [(FRONT, BACK, 0.6, 3), (FRONT, OTHER_BOX, 0.2, 2), (BACK, OTHER_BOX, 0.1, 1)]
            questions.save(file, [Question(*one) for one in asked])
    return path
