"""What is not an object is not reported, and what is one is reported whole. No fit uses these seeds."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from table_scenes import all_found, assert_all_found, block, match, segment, shoot

from mgc_ros.sources.simulator.layouts import picking_scene
from mgc_ros.sources.simulator.render import Placed
from mgc_ros.sources.simulator.things import thing

SEEDS = range(10_000, 10_008)
CAN_AND_BOX = [Placed(1, thing("can"), -0.15, 0), Placed(2, block(0.15, 0.1, 0.12), 0.15, 0)]


def false_objects(scene, shot):
    """How many segments lie mostly off the true objects."""
    return sum((shot.truth[scene.labels == found.label] > 0).mean() < 0.5 for found in scene.segments)


@pytest.mark.parametrize("name", ["table_with_holes", "tablecloth", "dining_table"])
def test_holes_patterns_and_furniture_are_nearly_never_reported(name):
    shots = [picking_scene(name, seed) for seed in SEEDS]
    assert sum(false_objects(segment(shot.frame), shot) for shot in shots) <= 1


@pytest.mark.parametrize("with_depth", [True, False])
def test_rows_of_dark_holes_are_no_objects(with_depth):
    shot = shoot(CAN_AND_BOX, table=(1.6, 1.4))
    v, u = np.indices(shot.truth.shape)
    holes = (np.hypot(u % 60 - 30, 1.3 * (v % 50 - 25)) < 9) & (shot.truth == 0)
    shot.frame.colour[holes] = 25
    shot.frame.depth[holes] *= with_depth
    assert_all_found(segment(shot.frame), shot)


def test_a_reflection_in_a_glossy_table_is_no_object_nor_part_of_one():
    shot = shoot(CAN_AND_BOX, (0, 0.5))
    v, u = np.nonzero(shot.truth)
    base = len(shot.truth) - (shot.truth[::-1] > 0).argmax(axis=0)
    mirrored = shot.frame.colour.copy()
    mirrored[2 * base[u] - v, u] = shot.frame.colour[v, u]
    glossy = cv2.addWeighted(shot.frame.colour, 0.7, cv2.GaussianBlur(mirrored, (0, 0), 2), 0.3, 0)
    assert_all_found(segment(replace(shot.frame, colour=glossy)), shot)


def test_a_sliver_along_the_tables_edge_is_no_object():
    trim = Placed(0, block(0.5, 0.012, 0.012, plain=True), 0, 0.444)
    shot = replace(shoot([*CAN_AND_BOX, trim]), identities=(1, 2))
    assert_all_found(segment(shot.frame), shot)


def test_a_box_with_no_depth_is_not_part_of_the_box_that_it_touches():
    shot = shoot(
        [Placed(1, block(0.16, 0.06, 0.14, 1, 0.1), -0.06, -0.05), Placed(2, block(0.14, 0.05, 0.2), 0.04, 0.01)]
    )
    scene = segment(replace(shot.frame, depth=shot.frame.depth * (shot.truth != 1)))
    assert_all_found(scene, shot)


def test_a_stereo_cameras_noise_seldom_splits_a_thing():
    shots = [picking_scene("open_table", seed, stereo=True) for seed in SEEDS]
    scenes = [segment(shot.frame) for shot in shots]
    assert sum(all_found(scene, shot, 0.75) for scene, shot in zip(scenes, shots, strict=True)) >= len(SEEDS) - 2


def test_a_thing_in_the_air_is_an_object():
    shot = shoot([*CAN_AND_BOX, Placed(3, thing("bottle"), 0, -0.1, z=0.12)])
    assert_all_found(segment(shot.frame), shot)


def test_most_of_a_pile_in_a_tote_is_found_thing_by_thing():
    overlaps = []
    for seed in SEEDS:
        shot = picking_scene("tote", seed)
        scene, sizes = segment(shot.frame), np.bincount(shot.truth.ravel())
        overlaps += [match(scene, shot, identity)[1] for identity in np.flatnonzero(sizes > 1000)[1:]]
    assert np.mean(np.array(overlaps) > 0.75) > 0.85
