"""The object map: where things are said to be while they hide, move, vanish and have twins."""

from dataclasses import replace

import numpy as np
import pytest
from map_helpers import BOTTLE, BOX, CAN, CARTON, TABLE, Camera, gap, taught

from mgc_ros.errors import InputError
from mgc_ros.memory.instances.geometry.fusion import MAX_POINTS, fused
from mgc_ros.memory.instances.matching.turns import Turns
from mgc_ros.memory.memory import Memory
from mgc_ros.memory.storage import edits
from mgc_ros.records.naming import UnknownName, find
from mgc_ros.records.tracks import Label
from mgc_ros.records.warm_up_scene import warm_up_scene
from mgc_ros.segmentation.outputs.coarse_scene import coarse_scene
from mgc_ros.sources.simulator.meshes import cuboid
from mgc_ros.sources.simulator.things import Thing, packaging, thing
from mgc_ros.support.geometry import euler_matrix

ELSEWHERE = replace(CAN, x=0.0, y=-0.15)
TWIN = replace(ELSEWHERE, identity=4)


@pytest.fixture
def memory():
    with Memory(live_views=False) as memory:
        yield memory


def test_a_thing_is_found_by_name_and_stays_in_the_map_when_the_camera_looks_away(memory):
    camera, ids = taught(memory)
    (can,), (table,) = memory.map.find("can"), memory.map.supports()
    assert (can.id, can.state, can.support, can.age) == (ids["can"], "visible", table.id, 0)
    assert gap(can, CAN) < 0.006 and can.score > 0.9 and abs(table.pose[2, 3]) < 0.002
    assert np.abs(np.hypot(*(can.cloud[:, :2] - (CAN.x, CAN.y)).T)).max() < CAN.thing.radius + 0.01
    camera.look_away()
    (hidden,) = memory.map.find(" Can")
    assert hidden.state == "hidden" and hidden.age == pytest.approx(0.8) and 0.5 < hidden.score < can.score
    assert camera.show(*TABLE, azimuth=0.6)[1] == can.id and [it.id for it in memory.map.supports()] == [table.id]


def test_a_kind_or_an_id_finds_things_too_and_an_unknown_name_gets_the_nearest(memory):
    _, ids = taught(memory)
    memory.recluster()
    (bottle,) = memory.map.find("bottle")
    memory.name_kind(bottle.kind, "drinks")
    for asked in "drinks", bottle.class_id, str(bottle.class_id):
        assert ids["bottle"] in [it.id for it in memory.map.find(asked)]
        assert [it.id for it in find(memory.map.instances(), asked)] == [it.id for it in memory.map.find(asked)]
    with pytest.raises(UnknownName, match="named 'botle': the nearest names are 'bottle'"):
        memory.map.find("botle")


def test_a_thing_is_doubted_at_once_and_gone_within_a_second_of_its_place_being_seen_empty(memory):
    camera, ids = taught(memory)
    camera.show(BOX, BOTTLE, frames=1)
    assert memory.map.find("can")[0].score < 0.5
    camera.show(BOX, BOTTLE, frames=3)
    assert memory.map.find("can") == []
    assert [(it.id, it.state, it.score) for it in memory.map.find("can", gone=True)] == [(ids["can"], "gone", 0)]


def test_a_flat_thing_is_gone_by_its_colour(memory):
    sheet = replace(CAN, thing=Thing("leaflet", cuboid(0.15, 0.1, 0.004), packaging(np.random.default_rng(0), 0.6)))
    camera = Camera(memory)
    item = camera.show(sheet, BOX)[1]
    camera.show(BOX, frames=4)
    assert [it.id for it in memory.map.instances() if it.state == "gone"] == [item]


@pytest.mark.parametrize("cover", ["carton", "robot"])
def test_a_covered_thing_is_never_gone(memory, cover):
    camera, ids = taught(memory)
    if cover == "carton":
        camera.show(CARTON, BOX, BOTTLE, frames=12)
    else:  # a black gripper gives no depth of its own, so the mask alone must count
        camera.show(BOX, BOTTLE, frames=12, robot=np.ones((240, 320), bool))
    assert [(it.id, it.state) for it in memory.map.find("can")] == [(ids["can"], "hidden")]
    assert camera.show(*TABLE, frames=2)[1] == ids["can"]


def test_a_moved_thing_keeps_its_instance_and_its_whole_shape(memory):
    camera, ids = taught(memory)
    for azimuth in 1.0, 2.0, 3.0:
        camera.show(*TABLE, frames=3, azimuth=azimuth)
    camera.look_away()
    assert camera.show(ELSEWHERE, BOX, BOTTLE, frames=10)[1] == ids["can"]
    (can,) = memory.map.find("can")
    assert gap(can, ELSEWHERE) < 0.006
    assert (
        np.sum((can.cloud[:, 1] > ELSEWHERE.y + 0.02) & (can.cloud[:, 2] < 0.07)) > 50
    )  # the side that is turned away


def test_a_pushed_thing_is_followed_and_does_not_drag_the_map_along(memory):
    camera, ids = taught(memory)
    for step in range(1, 6):
        pushed = replace(CAN, y=-0.02 * step)
        assert camera.show(pushed, BOX, BOTTLE, frames=1)[1] == ids["can"]
    camera.show(pushed, BOX, BOTTLE, frames=3)
    assert gap(memory.map.find("can")[0], pushed) < 0.006 and gap(memory.map.find("box")[0], BOX) < 0.006


def test_twins_are_two_and_one_that_may_have_been_moved_is_doubted(memory):
    camera, ids = taught(memory)
    assert camera.show(*TABLE, TWIN)[4] not in (-1, *ids.values())
    assert [it.score > 0.7 for it in memory.map.find("can")] == [True, True]
    camera.look_away()
    camera.show(replace(BOX, x=3.0), aside=3.0)
    new, old = memory.map.find("box")
    assert (new.state, old.id, old.state) == ("visible", ids["box"], "hidden") and old.score < 0.5 < new.score
    camera.show(CAN, BOTTLE, TWIN)
    assert [(it.id, round(it.position[0])) for it in memory.map.find("box")] == [(ids["box"], 3)]


def test_a_thing_of_the_same_shape_in_its_place_is_not_taken_for_it(memory):
    camera, ids = taught(memory)
    camera.look_away()
    other = replace(CAN, thing=Thing("other", CAN.thing.mesh, packaging(np.random.default_rng(5), 0.5)))
    for _ in range(8):
        found = camera.show(other, BOX, BOTTLE, frames=1)
        assert all(it.score < 0.5 for it in memory.map.find("can"))
    assert found[1] not in (-1, ids["can"]) and memory.map.find("can") == []


def test_the_box_is_right_after_half_a_circle(memory):
    camera = Camera(memory)
    for azimuth in np.linspace(0, np.pi, 12):
        ids = camera.show(*TABLE, frames=2, azimuth=float(azimuth))
    by_id = {it.id: it for it in memory.map.instances()}
    assert len(by_id) == 3
    for placed in TABLE:
        sides = np.ptp(placed.thing.mesh[..., :3].reshape(-1, 3), axis=0)
        assert np.sort(by_id[ids[placed.identity]].size) == pytest.approx(np.sort(sides), abs=0.005)


@pytest.mark.parametrize(("steps", "step"), [(20, (0.002, 0.001, 0, 0, 0, 0.001)), (1, (0.5, -0.3, 0, 0, 0, 0.4))])
def test_the_map_follows_drift_and_jumps_also_for_things_out_of_view(memory, steps, step):
    camera, ids = taught(memory)
    far = replace(CARTON, x=3.0)
    far_id = camera.show(far, aside=3.0)[9]
    camera.show(*TABLE, frames=3)
    for _ in range(steps):
        camera.error = euler_matrix(*step) @ camera.error
        camera.show(*TABLE, frames=1)
    assert list(camera.show(*TABLE, frames=10).values()) == list(ids.values())
    by_id = {it.id: it for it in memory.map.instances()}
    assert len(by_id) == 4 and gap(by_id[ids["can"]], CAN, camera.error) < 0.01
    assert gap(by_id[far_id], far, camera.error) < 0.08 and by_id[far_id].score < 0.85


def test_after_a_jump_that_cannot_be_undone_nothing_is_gone_and_the_places_come_back_later(memory):
    camera, ids = taught(memory)
    far, other = replace(CARTON, x=3.0), replace(CAN, identity=8, thing=thing("ball", 4, 0.8), x=3.25)
    camera.show(far, other, aside=3.0)
    camera.show(*TABLE, frames=2)
    camera.error = euler_matrix(0.1, -0.1, 0, 0, 0, 0.1)
    camera.show()  # the things that would tell by how much have been taken away
    assert [(it.state, it.located, it.score) for it in memory.map.instances()] == [("hidden", False, 0)] * 5
    camera.show(far, other, aside=3.0)
    (bottle,) = memory.map.find("bottle")
    assert bottle.id == ids["bottle"] and gap(bottle, BOTTLE, camera.error) < 0.15 and 0 < bottle.score < 0.5


def test_a_table_that_is_cleared_before_a_steady_camera_is_no_jump(memory):
    camera, _ = taught(memory)
    camera.show(frames=3)
    assert [(it.state, it.located) for it in memory.map.instances()] == [("gone", True)] * 3


def test_a_thing_whose_place_a_larger_one_has_taken_is_found_where_it_turns_up(memory):
    camera, ids = taught(memory)
    camera.show(*TABLE, replace(CARTON, x=ELSEWHERE.x, y=ELSEWHERE.y))
    camera.look_away()
    assert camera.show(CARTON, ELSEWHERE, BOX, BOTTLE)[1] == ids["can"]
    (can,) = memory.map.find("can")
    assert gap(can, ELSEWHERE) < 0.01


def test_a_moved_thing_that_gets_a_new_class_keeps_its_name_in_doubt(memory):
    camera, ids = taught(memory)
    (before,) = memory.map.find("can")
    camera.show(BOX, BOTTLE, frames=3)
    with memory.store.writing() as file:
        file.touch(new := edits.new_class(file))
    observe = memory.observe
    memory.observe = lambda *given: [
        it if it.name in ("box", "bottle") else Label(new, score=0.99) for it in observe(*given)
    ]
    camera.show(ELSEWHERE, BOX, BOTTLE)
    (can,) = memory.map.find("can")
    assert can.id == ids["can"] and gap(can, ELSEWHERE) < 0.01 and 0 < can.score < 0.5
    assert memory.questions()[0]["classes"] == [before.class_id, new]


def test_cameras_that_share_a_frame_share_the_map(memory):
    first, ids = taught(memory)
    second = Camera(memory, source="second")
    second.error = euler_matrix(0.01, 0, 0, 0, 0, 0)  # its calibration is a little off
    for _ in range(6):
        found = first.show(*TABLE, frames=1), second.show(*TABLE, frames=1, azimuth=2.5)
    assert found[0] == found[1] == dict(enumerate(ids.values(), 1)) and len(memory.map.instances()) == 3
    assert gap(memory.map.find("can")[0], CAN) < 0.012


def test_with_no_fixed_frame_places_hold_only_while_the_camera_stands_still(memory):
    camera, ids = taught(memory, frame_id="")
    camera.show(CARTON, BOX, BOTTLE)
    assert memory.map.find("can")[0].located and "stands still" in memory.map.advice()
    camera.show(CARTON, BOX, BOTTLE, azimuth=1.5)
    (can,), (box,) = memory.map.find("can"), memory.map.find("box")
    assert (can.located, can.score) == (False, 0) and (box.id, box.state) == (ids["box"], "visible")
    assert "has moved" in memory.map.advice() and "--fixed-frame" in memory.map.advice()


@pytest.mark.parametrize("seed", range(3))
def test_a_fused_cloud_is_bounded_and_keeps_its_extent(seed):
    rng, shape = np.random.default_rng(seed), None
    sides = rng.uniform(0.05, 2, 3)
    for _ in range(20):
        shape = fused(shape, rng.uniform(0, sides, (400, 3)), rng.integers(0, 256, (400, 3), np.uint8))
        assert len(shape.points) <= MAX_POINTS
    assert np.ptp(shape.points, axis=0) == pytest.approx(sides, abs=2 * shape.voxel)


@pytest.mark.parametrize("count", [1, 8, 14, 40, 100])
def test_things_take_turns_so_that_no_frame_pays_for_all(count):
    turns, tracks, last = Turns(0.0), range(count), {}
    for frame in range(1, 90):
        chosen = turns.take(frame / 30, tracks, tracks, news=False) or {}
        assert len(chosen) <= max(10, count / 5) and all(frame - last.get(track, 0) <= 7 for track in tracks)
        assert all(frames == frame - last.get(track, frame - 1) for track, frames in chosen.items())
        last |= dict.fromkeys(chosen, frame)
    assert turns.take(3.2, tracks, tracks, news=False).keys() == set(tracks)


def test_a_damaged_coarse_scene_is_refused(memory):
    scene = coarse_scene(warm_up_scene())
    for damage in {"points": scene.points[1:]}, {"colour": scene.colour[1:]}, {"pose": np.full((4, 4), np.nan)}:
        with pytest.raises(InputError, match="not whole"):
            memory.map.update(replace(scene, **damage), (), ())


def test_a_new_class_on_a_known_shape_keeps_the_name_and_becomes_a_question(memory):
    camera, ids = taught(memory)
    (before,) = memory.map.find("can")
    camera.show(*TABLE, frames=1)
    with memory.store.writing() as file:
        file.touch(new := edits.new_class(file))
    observe = memory.observe
    memory.observe = lambda *given: [Label(new, score=0.99) if it.name == "can" else it for it in observe(*given)]
    camera.show(*TABLE, frames=2)
    (can,) = memory.map.find("can")
    assert can.id == ids["can"] and 0.5 < can.score < before.score
    assert memory.questions()[0]["classes"] == [before.class_id, new]


def test_look_alikes_that_change_places_unseen_do_not_keep_each_others_names(memory):
    other = replace(ELSEWHERE, identity=4, thing=replace(CAN.thing, name="other"))
    camera = Camera(memory)
    with memory.store.writing() as file:
        classes = {1: edits.new_class(file), 4: edits.new_class(file)}
        file.touch(*classes.values())
    memory.name(classes[1], "mine")
    memory.observe = lambda tracking, _: [Label(classes[it.segment.label], score=0.9) for it in tracking.tracks]
    camera.show(CAN, other)
    camera.look_away()
    swapped = replace(CAN, x=other.x, y=other.y), replace(other, x=CAN.x, y=CAN.y)
    for _ in range(6):
        camera.show(*swapped, frames=1)
        assert all(it.score < 0.5 or gap(it, swapped[0]) < 0.01 for it in memory.map.find("mine"))
    assert [it.score > 0.5 for it in memory.map.find("mine")] == [True]
