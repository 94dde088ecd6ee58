from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from table_scenes import all_found, assert_all_found, assert_on_tabletop, block, in_world, match, segment, shoot

from mgc_ros.records.frame import Camera, Frame
from mgc_ros.segmentation.segmenter import Segmenter
from mgc_ros.sources.recording import open_recording
from mgc_ros.sources.simulator.render import Placed, Studio, orbit, render
from mgc_ros.sources.simulator.things import thing

THREE = [
    Placed(1, thing("can"), -0.15, 0),
    Placed(2, thing("box", 1), 0.05, 0.1),
    Placed(3, thing("mug", 2), 0.15, -0.1),
]


def turned(shot, quarters):
    """The same shot from a camera rolled about its axis."""
    colour, depth, truth = (np.rot90(image, quarters) for image in (shot.frame.colour, shot.frame.depth, shot.truth))
    cos, sin = np.cos(quarters * np.pi / 2), np.sin(quarters * np.pi / 2)
    pose = shot.pose @ np.array([[cos, -sin, 0, 0], [sin, cos, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
    camera = Camera(shot.frame.camera.fx, shot.frame.camera.fy, (depth.shape[1] - 1) / 2, (depth.shape[0] - 1) / 2)
    frame = replace(
        shot.frame, colour=colour, depth=depth, camera=camera, pose=pose if shot.frame.anchored else np.eye(4)
    )
    return replace(shot, frame=frame, truth=truth, pose=pose)


def test_a_small_table_always_wins_over_the_larger_floor_and_wall_and_its_things_are_nearly_always_whole():
    whole = []
    for *view, wall in np.random.default_rng(0).uniform((-0.7, 0.35, 0.9, 0.3), (0.7, 1.5, 1.6, 1.0), (40, 4)):
        shot = shoot(THREE, view, table=(0.7, 0.6), wall=wall)
        scene = segment(shot.frame)
        assert_on_tabletop(scene, shot)
        whole.append(all_found(scene, shot, 0.8))
    assert np.mean(whole) >= 0.9


def test_a_mug_seen_from_straight_above_keeps_its_rim():
    shot = shoot(THREE, (0.5, 1.453125, 1.25), table=(0.7, 0.6), wall=0.3)
    assert_all_found(segment(shot.frame), shot, 0.8)


def test_an_empty_table_wins_over_a_floor_with_things_on_it():
    shot = shoot([Placed(1, block(0.3, 0.3, 0.3), 0.7, 0.6, z=-0.72)], (0, 0.8, 1.6), table=(0.6, 0.6))
    scene = segment(shot.frame)
    assert_on_tabletop(scene, shot)
    assert [found.support for found in scene.segments] == [1]


@pytest.mark.parametrize(("quarters", "anchored"), [(1, False), (2, False), (3, False), (1, True), (2, True)])
def test_the_camera_may_be_rolled(quarters, anchored):
    shot = turned(shoot(THREE, (0.2, 0.5, 1.1), wall=0.45, anchored=anchored), quarters)
    assert_on_tabletop(segment(shot.frame), shot)


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_crowded_real_table_under_a_rolled_camera_is_no_wall(data, quarters):
    for frame in islice(open_recording(data / "hots"), 0, None, 3):
        colour, depth = np.rot90(frame.colour, quarters), np.rot90(frame.depth, quarters)
        camera = Camera(frame.camera.fx, frame.camera.fx, depth.shape[1] / 2, depth.shape[0] / 2)
        assert segment(Frame(colour, depth, camera)).plane[3] == pytest.approx(0.77, abs=0.02)


@pytest.mark.parametrize("view", [(0.7, 0.1, 0.5), (0, 0, 1.2), (-0.3, 0.05, 1.2)])
def test_without_gravity_a_wall_that_is_far_or_seen_aslant_is_no_table(view):
    shot = shoot([], view, table=(0.01, 0.01), wall=0.5)
    scene = segment(shot.frame)
    assert scene.plane is None or scene.plane[:3] @ shot.pose[2, :3] > 0.99  # the floor may serve


def test_with_gravity_a_wall_is_never_a_table():
    shot = shoot([], (0, 0, 0.5), table=(0.01, 0.01), wall=0.5, anchored=True)
    assert "no table" in segment(shot.frame).problem


def test_a_floor_serves_and_a_large_box_on_it_is_an_object():
    shot = shoot([Placed(1, block(0.4, 0.35, 0.2), -0.1, 0), Placed(2, thing("can"), 0.3, 0)], table=(8, 8), room=False)
    scene = segment(shot.frame)
    assert_on_tabletop(scene, shot)
    assert_all_found(scene, shot)


def test_a_mostly_covered_table():
    places = [(x, y) for x in (-0.24, 0, 0.24) for y in (-0.19, 0, 0.19)]
    world = [Placed(i + 1, block(0.21, 0.16, 0.05 + 0.025 * (i % 3), i, i / 9), *at) for i, at in enumerate(places)]
    shot = shoot(world, (0, 1.0, 0.9), table=(0.8, 0.7))
    scene = segment(shot.frame)
    assert_on_tabletop(scene, shot)
    assert_all_found(scene, shot)


def test_a_tray_that_covers_most_of_the_table_is_not_the_table():
    shot = shoot([Placed(1, block(0.55, 0.45, 0.04), 0, 0), Placed(2, thing("can"), 0, 0, z=0.04)], table=(0.75, 0.7))
    scene = segment(shot.frame)
    assert_on_tabletop(scene, shot)
    assert_all_found(scene, replace(shot, identities=(2,)))


def test_a_dark_table_full_of_holes():
    shot = shoot(THREE, holes=0.4, table_colour=(20, 20, 25))
    scene = segment(shot.frame)  # holes may cut off a piece of the mug's handle, which must not be learned
    assert_all_found(replace(scene, segments=scene.segments[:3]), shot)
    assert [found.partial for found in scene.segments[3:]] in ([], [True])


def test_things_at_the_edge_count_and_things_beside_the_table_are_not_on_it():
    at_edge = [
        Placed(1, thing("can"), 0.34, 0),
        Placed(2, thing("box", 1), 0, 0.29),
        Placed(3, thing("bowl"), -0.2, -0.27),
    ]
    post = Placed(4, block(0.1, 0.1, 0.9), -0.48, 0.1, z=-0.72)
    shot = shoot([*at_edge, post], (0, 0.75, 1.1), table=(0.7, 0.6))
    scene = segment(shot.frame)
    assert min(match(scene, shot, identity)[1] for identity in (1, 2, 3)) > 0.85
    assert sum(found.support == 0 for found in scene.segments) == 3


def test_a_thing_behind_a_row_that_hides_the_table_counts():
    row = [Placed(i + 1, block(0.24, 0.06, 0.16 + 0.02 * i, i, i / 4), 0.25 * (i - 1), 0.02 * i) for i in range(3)]
    shot = shoot([*row, Placed(4, block(0.15, 0.05, 0.28), 0, 0.2)], (0, 0.55, 1.0), table=(0.7, 0.5))
    assert match(segment(shot.frame), shot, 4)[1] > 0.85


def test_the_outline_is_the_edge_of_the_table():
    shot = shoot(THREE, (0.3, 0.9, 1.3), table=(0.7, 0.6))
    corners = in_world(segment(shot.frame).outline, shot)
    assert np.allclose(corners.min(axis=0), (-0.35, -0.3, 0), atol=0.025)
    assert np.allclose(corners.max(axis=0), (0.35, 0.3, 0), atol=0.025)


def test_without_gravity_a_near_wall_that_the_camera_turns_to_does_not_become_the_table():
    segmenter, found = Segmenter(), []
    for elevation in np.linspace(0.6, 0, 5):
        pose = orbit(0, elevation, 0.5)
        pose[2, 3] = 0.45
        frame = render([], pose, Studio(wall=0.45, resolution=(320, 240))).frame
        found.append(segmenter.segment(frame).plane)
    assert found[0] is not None and found[-1] is None
    assert segment(frame).plane is not None  # the last frame alone could be a table from above
