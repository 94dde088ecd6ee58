"""Trays, bins, shelves and several levels: each thing is found on its own support, and no wall is an object."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from table_scenes import assert_all_found, assert_consistent, block, in_world, match, segment

from mgc_ros.cli.main import main
from mgc_ros.messages import basic, frames, markers
from mgc_ros.messages.supports import PLANE, outline_of, support_rows
from mgc_ros.records.warm_up_scene import warm_up_frame
from mgc_ros.segmentation.segmenter import Segmenter
from mgc_ros.sources.bags.message_types import TYPES
from mgc_ros.sources.simulator import furniture
from mgc_ros.sources.simulator.clutter import pile
from mgc_ros.sources.simulator.layouts import FLOOR, Layout, layout
from mgc_ros.sources.simulator.render import Placed, Studio, orbit
from mgc_ros.sources.simulator.things import thing

FOUR = [
    Placed(0, thing("can"), -0.13, -0.03),
    Placed(0, thing("box", 1), 0.0, 0.08, 0.6),
    Placed(0, thing("ball", 2), 0.0, -0.06),
    Placed(0, thing("mug", 3), 0.13, -0.02),
]
BIN = furniture.container(0.48, 0.34, 0.15, 0.008)


def holding(mesh, level, things=FOUR, view=(0.1, 1.0, 0.9), **studio):
    scene = Layout(np.random.default_rng(0), Studio(**studio), orbit(*view))
    scene.put(things, scene.fixture("holder", mesh, yaw=0.2), level)
    return scene


def height_of(support, shot):
    return in_world(support.outline, shot)[:, 2].mean()


def assert_on_their_levels(scene, shot, levels, tolerance=0.008):
    assert_consistent(scene)
    for identity, level in levels.items():
        support = scene.supports[match(scene, shot, identity)[0].support]
        assert height_of(support, shot) == pytest.approx(level, abs=tolerance)


@pytest.mark.parametrize("anchored", [False, True])
@pytest.mark.parametrize(
    ("mesh", "level", "rim", "elevation"),
    [
        (furniture.container(0.46, 0.32, 0.03, 0.006), 0.006, 0.024, 0.9),
        (furniture.board(0.48, 0.34, 0, 0.015), 0.015, 0, 0.8),
        (BIN, 0.008, 0.142, 1.5),
        (furniture.container(0.48, 0.34, 0.12, 0.005, 0.03, 0.02), 0.005, 0.115, 1.15),
    ],
    ids=["tray", "board", "bin", "flared tote"],
)
def test_what_holds_things_is_their_support_and_no_object(mesh, level, rim, elevation, anchored):
    world = holding(mesh, level, view=(0.1, elevation, 0.9), anchored=anchored)
    scene = segment((shot := world.shoot()).frame)
    assert_all_found(scene, shot)
    assert_on_their_levels(scene, shot, world.levels, 0.004)
    (holder,) = {scene.supports[found.support] for found in scene.segments}
    assert (holder.parent, holder.rim) == (0, pytest.approx(rim, abs=0.008))
    assert height_of(scene.supports[0], shot) == pytest.approx(0, abs=0.003)


def test_an_empty_tote_holds_nothing():
    scene = segment(holding(furniture.container(0.5, 0.34, 0.2, 0.005, 0.03), 0, [], (0, 1.1, 0.7)).shoot().frame)
    assert scene.segments == ()
    assert max(support.rim for support in scene.supports) == pytest.approx(0.195, abs=0.015)


@pytest.mark.parametrize("count", [8, 24])
def test_a_pile_in_a_bin_that_fills_the_view(count):
    things = [block(0.13, 0.09, 0.04, seed, seed * 0.382) for seed in range(count)]
    shot = holding(BIN, 0.008, pile(things, (0.48, 0.34), 0.1, np.random.default_rng(0)), (0, 1.5, 0.6)).shoot()
    scene = segment(shot.frame)
    assert scene.plane[:3] @ shot.pose[2, :3] > 0.99
    assert len(scene.segments) >= 6
    assert np.mean(shot.truth[scene.labels > 0] > 0) > 0.95
    assert np.mean(scene.labels[shot.truth > 0] > 0) > 0.85


def two_tables():
    world = Layout(np.random.default_rng(1), Studio(table=(0, 0), anchored=True), orbit(0, 0.7, 1.3))
    for x, top, things in ((-0.3, 0.0, FOUR[:2]), (0.3, 0.2, FOUR[2:])):
        world.put(things, world.fixture("table", furniture.board(0.55, 0.6, FLOOR, top), x), top)
    return world


@pytest.mark.parametrize("anchored", [False, True])
def test_two_tables(anchored):
    world = two_tables()
    scene = segment((shot := world.shoot()).frame.with_metadata(anchored=anchored))
    assert_all_found(scene, shot)
    assert_on_their_levels(scene, shot, world.levels)


def test_a_workspace_narrows_down_the_supports_and_the_objects():
    shot = two_tables().shoot()
    scene = segment(shot.frame, workspace=(0.05, 0.6, -0.3, 0.3, 0.19, 0.6))
    assert_all_found(scene, replace(shot, identities=(3, 4)))
    assert [round(height_of(support, shot), 2) for support in scene.supports] == [0.2]


def shelf(view, **studio):
    world = Layout(np.random.default_rng(2), Studio(table=(0, 0), **studio), orbit(*view))
    world.fixture("shelf", furniture.shelving(0.8, 0.36, [-0.3, 0, 0.3], FLOOR, 1, back=True))
    return world


def test_each_board_of_a_shelf():
    world = shelf((0.1, 0.3, 1.2))
    for level, things in ((0, FOUR[:2]), (-0.3, FOUR[2:])):
        world.put([replace(one, y=-0.08) for one in things], level=level)
    scene = segment((shot := world.shoot()).frame)
    assert_all_found(scene, shot)
    assert_on_their_levels(scene, shot, world.levels)


def test_a_shelf_that_returns_no_depth_is_known_by_its_edge():
    world = shelf((0, 0.15, 0.7), anchored=True)
    world.pose[2, 3] += 0.04
    world.put([FOUR[0], FOUR[1], FOUR[3]])
    shot = world.shoot()
    perfect = replace(world, studio=replace(world.studio, noise=False)).shoot().frame
    points = in_world(perfect.camera.lift(*np.indices(perfect.depth.shape)[::-1], perfect.depth), shot)
    shiny = (shot.truth == 0) & (points[..., 1] > -0.175) & (points[..., 2] < 0.001)
    scene = segment(replace(shot.frame, depth=np.where(shiny, 0, shot.frame.depth)))
    assert_all_found(scene, shot, 0.8)
    assert_on_their_levels(scene, shot, world.levels, 0.012)


@pytest.mark.parametrize("name", ["tray", "cutting_board", "open_bin", "tote", "shelf", "several_levels"])
def test_random_scenes_are_consistent_and_mostly_right(name):
    overlaps = []
    for seed in range(3):
        scene = segment((shot := layout(name, seed).shoot()).frame)
        assert_consistent(scene)
        overlaps += [match(scene, shot, one)[1] for one in shot.identities if np.count_nonzero(shot.truth == one) > 600]
    assert np.mean(overlaps) > 0.8


def test_supports_reach_the_other_nodes_and_the_user_unchanged():
    shot = holding(BIN, 0.008, view=(0.1, 1.3, 0.9), anchored=True).shoot()
    scene = segment(shot.frame)
    builders = frames.frame_builders(TYPES, scene.frame, "optical") | frames.scene_builders(TYPES, scene, "optical")
    received = frames.scene_of(*(builders[topic]() for topic in frames.SCENE_TOPICS))
    assert [one.support for one in received.segments] == [one.support for one in scene.segments]
    rows = basic.rows_of(basic.cloud(TYPES, basic.header(TYPES, 1, "world"), support_rows(scene.supports, shot.pose)))
    for sent, got, row in zip(scene.supports, received.supports, rows, strict=True):
        assert np.array_equal(sent.outline, got.outline) and (sent.parent, sent.rim) == (got.parent, got.rim)
        assert np.allclose(outline_of(row), in_world(sent.outline, shot), atol=1e-5)
        assert np.allclose(np.c_[outline_of(row), np.ones(row["corners"])] @ row[PLANE].tolist(), 0, atol=1e-4)
    drawn = markers.support_markers(1, "world", rows)
    heights = [
        point.z for marker in TYPES.store.deserialize_cdr(drawn, drawn.__msgtype__).markers for point in marker.points
    ]
    assert max(heights) == pytest.approx(0.15, abs=0.01)


def test_the_command_writes_the_supports(tmp_path, data):
    table = tmp_path / "supports.csv"
    for _ in range(2):  # its own earlier file is replaced
        main(["segment", str(data / "cases" / "tray"), "--out", str(tmp_path / "labels"), "--supports", str(table)])
    rows = list(csv.DictReader(table.read_text().splitlines()))
    assert [(row["parent"], row["holds"]) for row in rows] == [("-1", ""), ("0", "1 2 3 4")]


def test_the_warm_up_frame_has_every_kind_of_support():
    supports = Segmenter().segment(warm_up_frame()).supports
    assert sorted((round(one.plane[3], 1), round(one.rim, 1)) for one in supports) == [(1, 0), (1, 0.1), (1.8, 0)]
