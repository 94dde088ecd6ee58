from dataclasses import replace

import numpy as np
import pytest
from moving_pictures import blocks
from scipy.optimize import linear_sum_assignment

from mgc_ros.errors import InputError
from mgc_ros.features.describer import Describer
from mgc_ros.ferns.tracking.association.pairing import best_pairs
from mgc_ros.ferns.tracking.settings import TrackerSettings
from mgc_ros.ferns.tracking.tracker import Tracker
from mgc_ros.records.tracks import UNKNOWN
from mgc_ros.segmentation.segmenter import Segmenter
from mgc_ros.segmentation.settings import SegmentationSettings
from mgc_ros.sources.simulator.families import family
from mgc_ros.sources.simulator.render import Studio
from mgc_ros.sources.simulator.turntable import swaps

THREE = [(1, -0.3, 0.0), (2, 0.0, 0.2), (3, 0.3, -0.1)]


def run(worlds, tracker=None, start=0):
    tracker = tracker or Tracker()
    return [tracker.update(*blocks(world, index)) for index, world in enumerate(worlds, start)]


def ids(tracking):
    return [track.id for track in tracking.tracks]


def test_pairing_gains_as_much_as_scipys_solver():
    rng = np.random.default_rng(0)
    for _ in range(300):
        gains = rng.normal(size=rng.integers(0, 12, 2)).round(rng.integers(3))
        pairs, positive = best_pairs(gains), np.maximum(gains, 0)
        assert len({row for row, _ in pairs}) == len({column for _, column in pairs}) == len(pairs)
        assert sum(gains[pair] for pair in pairs) == pytest.approx(positive[linear_sum_assignment(-positive)].sum())


@pytest.mark.parametrize("method", ["default", "published"])
def test_ids_follow_objects_whatever_their_order(method):
    worlds = [[(appearance, x + 0.01 * i, y) for appearance, x, y in THREE][:: (-1) ** i] for i in range(10)]
    results = run(worlds, Tracker(TrackerSettings(method=method), first_id=7))
    assert [ids(result) for result in results] == [[7, 8, 9], [9, 8, 7]] * 5
    assert [view.track.id for view in results[0].views] == [7, 8, 9]


@pytest.mark.parametrize("other", [4, 5], ids=["twins", "unlike"])
def test_two_objects_swap_places(other):
    turns = np.linspace(0, np.pi, 30)
    worlds = [
        [(4, x, y - 0.1), (other, -x, -y - 0.1), *THREE[:2]]
        for x, y in zip(0.12 * np.cos(turns), 0.07 * np.sin(turns), strict=True)
    ]
    assert {tuple(ids(result)) for result in run(worlds)} == {(1, 2, 3, 4)}


def test_a_jerk_of_the_camera_does_not_confuse_twins():
    tracker, world = Tracker(), [(1, -0.1, 0.0), (1, 0.1, 0.0), (2, 0.0, 0.2), (3, 0.0, -0.2)]
    assert [ids(tracker.update(*blocks(world, i, (0.2 * (i > 4), 0)))) for i in range(8)] == [[1, 2, 3, 4]] * 8


def test_the_pose_tells_twins_apart_when_the_camera_goes_from_one_to_the_other():
    tracker, world = Tracker(), [(1, 0.0, 0.0), (1, 1.0, 0.0)]
    seen = [ids(tracker.update(*blocks(world, i, (x, 0), True))) for i, x in enumerate([0] * 5 + [1] * 5 + [0] * 5)]
    assert seen == [[1]] * 5 + [[2]] * 5 + [[1]] * 5


def test_a_jump_of_the_pose_itself_keeps_the_ids():
    tracker = Tracker()
    for index in range(10):
        jump = 2.0 * (index > 5)
        result = tracker.update(
            *blocks([(appearance, x + jump, y) for appearance, x, y in THREE], index, (jump, 0), True)
        )
    assert ids(result) == [1, 2, 3]


@pytest.mark.parametrize("place", [(0.3, -0.1), (-0.2, -0.3)], ids=["same place", "elsewhere"])
def test_an_object_that_leaves_and_returns_is_found_again(place):
    assert ids(run([THREE] * 5 + [THREE[:2]] * 40 + [[*THREE[:2], (3, *place)]])[-1]) == [1, 2, 3]


@pytest.mark.parametrize("anchored", [False, True])
@pytest.mark.parametrize(("spacing", "speed"), [(0.15, 0.01), (0.2, 0.05), (0.5, 0.02), (1.1, 0.03), (1.5, 0.05)])
def test_identical_boxes_on_a_belt_get_one_track_each(spacing, speed, anchored):
    tracker, boxes = Tracker(), set()
    for index in range(round((3 * spacing + 0.5) / speed)):
        scene, observations = blocks([(1, speed * index - spacing * i, 0.0) for i in range(8)], index, (0, 0), anchored)
        cut = [replace(o, segment=replace(o.segment, partial=abs(o.segment.centre[0]) > 0.46)) for o in observations]
        for track in tracker.update(scene, cut).tracks:
            boxes.add((round((speed * index - track.segment.centre[0]) / spacing), track.id))
    assert len(boxes) == len({box for box, _ in boxes}) == len({track for _, track in boxes}) >= 4


@pytest.mark.parametrize("gap", [0, 2, 12])
@pytest.mark.parametrize("likeness", ["other_print", "other_shape", "other_size", "near_colour"])
def test_a_look_alike_on_the_same_spot_gets_a_track_of_its_own(likeness, gap):
    studio = Studio(room=False, resolution=(320, 240), focal=525)
    segmenter, describer, tracker, seen = Segmenter(SegmentationSettings()), Describer(), Tracker(), set()
    for shot in swaps(family(likeness, 0, 2, "can"), frames=6, gap=gap, studio=studio):
        scene = segmenter.segment(shot.frame)
        seen |= {(shot.truth.max(), track.id) for track in tracker.update(scene, describer.observe(scene)).tracks}
    assert seen == {(1, 1), (2, 2)}


def test_a_thing_at_the_edge_keeps_its_track_through_a_mask_that_passes_for_whole():
    tracker, world = Tracker(), [(4, 0.5, 0.0), *THREE[:2]]
    for index in range(20):
        scene, (first, *rest) = blocks(world, index)
        if index > 2 and index != 17:
            first = replace(first, segment=replace(first.segment, partial=True))
        elif index == 17:  # it is a piece, whose signature is unlike the whole's
            first = replace(first, signature=rest[0].signature)
        track = tracker.update(scene, [first, *rest]).tracks[0]
        assert (track.id, track.segment.partial) == (1, index > 2)


def test_a_large_thing_in_the_place_of_two_is_not_taken_for_them():
    tracker = Tracker()
    run([[(4, -0.06, -0.1), (5, 0.06, -0.1), *THREE[:2]]] * 10, tracker)
    scene, (new, *rest) = blocks([(6, 0, -0.1), *THREE[:2]], 10)
    large = replace(new, segment=replace(new.segment, size=np.array([0.3, 0.15, 0.15])))
    assert ids(tracker.update(scene, [large, *rest])) == [5, 3, 4]


def test_two_objects_that_are_exchanged_unseen_keep_their_ids():
    still = [THREE[1], (4, 0.0, -0.3), (5, -0.4, 0.3)]
    before, after = [THREE[0], THREE[2], *still], [(1, 0.3, -0.1), (3, -0.3, 0.0), *still]
    assert ids(run([before] * 10 + [after])[-1]) == [1, 2, 3, 4, 5]


def test_a_twin_does_not_take_the_id_of_an_object_behind_a_hand():
    tracker = Tracker()
    run([THREE] * 5, tracker)
    for index in range(5, 20):
        scene, observations = blocks([*THREE[:2], (3, -0.3, -0.3)], index)
        scene.frame.depth[50:130, 200:280] = 0.5
        assert ids(tracker.update(scene, observations)) == [1, 2, 4]
    assert ids(run([[*THREE, (3, -0.3, -0.3)]], tracker, 20)[0]) == [1, 2, 3, 4]


def test_a_covered_lens_keeps_the_ids():
    results = run([THREE] * 5 + [[]] * 20 + [THREE])
    assert results[10].tracks == results[10].views == ()
    assert ids(results[-1]) == [1, 2, 3]


def test_another_object_in_its_place_gets_another_id():
    assert ids(run([THREE] * 5 + [[*THREE[:2], (4, 0.3, -0.1)]])[-1]) == [1, 2, 4]


def test_unrelated_scenes_are_not_linked_by_place():
    first = [*THREE, (7, -0.3, -0.3)]
    second, common = [(appearance + 3, x, y) for appearance, x, y in first], (9, 0, -0.3)
    assert ids(run([[*first, common], [*second, common]])[-1]) == [6, 7, 8, 9, 10]


def test_a_merged_segment_is_partial_and_both_ids_outlast_it():
    tracker, pair = Tracker(), [(4, -0.06, -0.1), (5, 0.06, -0.1), *THREE[:2]]
    run([pair] * 10, tracker)
    for index in range(10, 40):
        scene, (left, _, *rest) = blocks(pair, index)
        x, y, _, height = left.segment.box
        both = replace(
            left.segment, box=(x, y, 61, height), centre=np.array([0, -0.1, 0.95]), size=np.array([0.22, 0.1, 0.1])
        )
        scene.labels[scene.labels == 2] = 1
        result = tracker.update(scene, [replace(left, segment=both), *rest])
        assert result.tracks[0].segment.partial
        assert all(view.track.id in (3, 4) for view in result.views)
    assert ids(run([pair], tracker, 40)[0]) == [1, 2, 3, 4]


def test_a_jump_back_in_time_starts_new_tracks():
    tracker = Tracker()
    run([THREE] * 5, tracker)
    (result,) = run([THREE], tracker)
    assert ids(result) == [4, 5, 6]
    assert len(result.views) == 3


def test_a_missing_object_is_forgotten_in_time():
    tracker = Tracker(TrackerSettings(forget_after=1.0))
    run([THREE] * 5 + [THREE[:2]], tracker)
    assert ids(run([THREE], tracker, 60)[0]) == [1, 2, 4]


def test_a_stream_of_new_objects_leaves_few_tracks_behind():
    tracker, rng = Tracker(TrackerSettings(forget_after=3600.0)), np.random.default_rng(0)
    for index in range(0, 600, 3):
        world = [(index, index + rng.uniform(-0.3, 0.3), 0.0)]
        results = [tracker.update(*blocks(world, index + i, (index, 0), True)) for i in range(3)]
    assert ids(results[-1])[0] > 100
    assert len(tracker._associator.alive) == len(tracker._keyframe_selectors) < 70


def test_a_still_object_sends_a_view_only_now_and_then_or_when_asked():
    tracker = Tracker()
    sent = [index for index, result in enumerate(run([THREE[:1]] * 600, tracker)) if result.views]
    assert sent[0] == 0 and len(sent) < 10 and sent[-1] > 400
    tracker.resend_views()
    (view,) = run([THREE[:1]], tracker, 600)[0].views
    assert view.crop.colour.shape == (42, 42, 3) and view.crop.mask.sum() == 28 * 28
    assert view.crop.colour.base is None


def test_a_change_of_appearance_sends_a_view_unless_the_object_is_partly_seen():
    tracker = Tracker()
    run([THREE] * 3, tracker)
    scene, (first, *rest) = blocks(THREE, 3)
    scene.frame.colour[:] += 14
    partly = tracker.update(scene, [replace(first, segment=replace(first.segment, partial=True)), *rest])
    assert [view.track.id for view in partly.views] == [2, 3]
    assert [view.track.id for view in tracker.update(scene, [first, *rest]).views] == [1]


@pytest.mark.parametrize("how", ["box before any frame", "box", "click"])
def test_a_users_target_is_followed_until_stopped(how):
    tracker, box = Tracker(), blocks(THREE, 0)[0].segments[1].box
    if how == "box before any frame":
        tracker.follow(box)
    run([THREE], tracker)
    if how == "box":
        tracker.follow(box)
    elif how == "click":
        tracker.follow_point((0.0, 0.2, 0.9))
    run([[THREE[0], (2, 0.01 * i, 0.2), THREE[2]] for i in range(1, 11)], tracker, 1)
    assert tracker.target.track_id == 2
    assert tracker.target.centre == pytest.approx((0.095, 0.19, 0.9), abs=0.01)
    run([[]], tracker, 11)
    assert (tracker.target.box, tracker.target.centre, tracker.target.track_id) == (None, None, UNKNOWN)
    tracker.follow(None)
    run([THREE], tracker, 12)
    assert tracker.target is None


def test_a_refused_target_leaves_the_earlier_one():
    tracker = Tracker()
    with pytest.raises(InputError, match="no frame"):
        tracker.follow_point((0, 0, 1))
    tracker.follow(run([THREE], tracker)[0].tracks[0].segment.box)
    with pytest.raises(InputError, match="outside"):
        tracker.follow((500, 0, 20, 20))
    for point in [(0, 0, -1), (5, 0, 1), (np.nan, 0, 1)]:
        with pytest.raises(InputError, match="out of view"):
            tracker.follow_point(point)
    run([THREE], tracker, 1)
    assert tracker.target.track_id == 1
