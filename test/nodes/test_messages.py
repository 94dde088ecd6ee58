"""The messages' layouts, through real serialisation."""

from dataclasses import fields, is_dataclass, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from mgc_ros.messages import basic, frames, markers, rows, table, views
from mgc_ros.messages.coarse import coarse_message, coarse_of
from mgc_ros.messages.marker_array import Marker, marker_array
from mgc_ros.records.summary import ClassSummary
from mgc_ros.records.tracks import Label, Track, View
from mgc_ros.records.warm_up_scene import warm_up_scene
from mgc_ros.segmentation.outputs.coarse_scene import coarse_scene
from mgc_ros.sources.bags.message_types import TYPES
from mgc_ros.support.geometry import rigid

HEAD = basic.header(TYPES, 1, "camera")
poses = st.integers(0, 999).map(lambda seed: rigid(Rotation.random(random_state=seed).as_matrix(), (seed / 100, -1, 2)))


def sent(message):
    return TYPES.store.deserialize_cdr(TYPES.store.serialize_cdr(message, message.__msgtype__), message.__msgtype__)


def same(one, other):
    if is_dataclass(one):
        return all(same(getattr(one, field.name), getattr(other, field.name)) for field in fields(one))
    if isinstance(one, tuple):
        return len(one) == len(other) and all(map(same, one, other))
    return np.array_equal(one, other)


def posed(pose):
    scene = warm_up_scene()
    return replace(scene, frame=replace(scene.frame, stamp=1234567890123456789, pose=pose, anchored=True))


def arrived(scene):
    builders = frames.frame_builders(TYPES, scene.frame, "optical") | frames.scene_builders(TYPES, scene, "optical")
    return frames.scene_of(*(sent(builders[topic]()) for topic in frames.SCENE_TOPICS))


def track_of(scene):
    rng = np.random.default_rng(0)
    return Track(
        2**30, scene.segments[0], rng.random(50, np.float32), rng.integers(256, size=(32, 32, 3), dtype="u1"), 0.5
    )


@given(poses, st.booleans())
def test_later_nodes_see_exactly_what_the_earlier_saw(pose, empty):
    scene = replace(posed(pose), segments=(), plane=None) if empty else posed(pose)
    assert same(arrived(scene), scene)
    tracks = () if empty else (track_of(scene),) * 2
    assert same(rows.tracks_of(basic.rows_of(sent(basic.cloud(TYPES, HEAD, rows.track_rows(tracks, pose))))), tracks)


@given(poses, st.booleans())
def test_the_map_gets_the_same_coarse_scene_as_with_no_ros(pose, empty):
    scene = replace(posed(pose), segments=(), plane=None, supports=()) if empty else posed(pose)
    scene = replace(scene, frame=replace(scene.frame, robot=scene.labels == 1))
    assert same(coarse_of(sent(coarse_message(TYPES, coarse_scene(arrived(scene))))), coarse_scene(scene))


def test_a_view_arrives_whole():
    scene = warm_up_scene()
    view = View(track_of(scene), scene.crop(scene.segments[0], 0.25))
    assert same(views.view_of(basic.rows_of(sent(basic.cloud(TYPES, HEAD, views.view_row(view, np.eye(4)))))), view)


@given(poses)
def test_boxes_points_and_plane_agree_in_any_frame(pose):
    scene = posed(pose)
    (row,) = rows.segment_rows(scene.segments, pose)
    assert np.allclose(rows.camera_pose_of(row), pose, atol=1e-4)
    points = np.array(frames.segment_points(scene)[rows.POSITION].tolist())
    in_box = Rotation.from_quat(row[rows.ORIENTATION].tolist()).inv().apply(points - row[rows.POSITION].tolist())
    assert (np.abs(in_box) <= np.array(row[rows.SIZE].tolist()) / 2 + 1e-4).all()
    origin, turn = table.placement(scene)
    assert np.allclose(Rotation.from_quat(turn).inv().apply(points - origin)[:, 2], 0.1, atol=1e-4)


texts = st.text(st.characters(codec="utf-8", min_codepoint=1), max_size=9)


@given(texts, st.lists(st.tuples(texts, texts, st.integers(0, 3), st.integers(0, 3)), max_size=4))
def test_ros_reads_our_serialised_markers_whatever_their_lengths(frame_id, shapes):
    deserialise = pytest.importorskip("rclpy.serialization").deserialize_message
    ros = pytest.importorskip("mgc_ros.nodes.ros.message_types").TYPES
    ours = [
        Marker(ns, 7, 5, (1, 2, 3), (0, 0.25, 0.5, 1), (4, 5, 6), (1, 0, 0, 0), text, np.eye(n, 3), np.eye(m, 4))
        for ns, text, n, m in shapes
    ]
    expected = [
        ros.Marker(
            header=basic.header(ros, 5_000_000_009, frame_id),
            ns=one.ns,
            id=7,
            type=ros.Marker.LINE_LIST,
            pose=basic.pose(ros, one.position, one.orientation),
            scale=basic.vector(ros, one.scale),
            color=ros.ColorRGBA(r=0.0, g=0.25, b=0.5, a=1.0),
            lifetime=ros.Duration(sec=3),
            points=[basic.point(ros, point) for point in one.points],
            colors=[ros.ColorRGBA(r=r, g=g, b=b, a=a) for r, g, b, a in one.colours.tolist()],
            text=one.text,
        )
        for one in ours
    ]
    assert deserialise(marker_array(5_000_000_009, frame_id, ours, 3), ros.MarkerArray).markers[1:] == expected


def drawable(array):
    """What RViz demands."""
    wipe, *drawn = TYPES.store.deserialize_cdr(array, array.__msgtype__).markers
    assert wipe.action == TYPES.Marker.DELETEALL and all(marker.ns for marker in drawn)
    assert len({(marker.ns, marker.id) for marker in drawn}) == len(drawn)
    for marker in drawn:
        places = [(point.x, point.y, point.z) for point in (marker.pose.position, *marker.points)]
        assert np.isfinite(places).all() and marker.color.a > 0 and marker.scale.x > 0
        if marker.type == TYPES.Marker.LINE_LIST:
            assert marker.points and len(marker.points) % 2 == 0
        else:
            assert marker.scale.y > 0 and marker.scale.z > 0
        assert bool(marker.text.strip()) == (marker.type == TYPES.Marker.TEXT_VIEW_FACING)
    return drawn


@pytest.mark.parametrize(
    ("label", "text"),
    [
        (Label(), "unknown"),
        (Label(kind=1, kind_name="mug"), "unknown\nlike mug"),
        (Label(3, 0), "class 3\nview 0"),
        (Label(3, 1, 1, 0.9, "<i>茶碗", "mug"), "<i>茶碗 (class 3)\nview 1"),
    ],
)
def test_a_flat_object_is_drawn_with_its_label(label, text):
    track = track_of(warm_up_scene())
    track = replace(track, segment=replace(track.segment, size=np.array([0.1, 0.1, 0])))
    objects = rows.object_rows(rows.track_rows([track], np.eye(4)), [label])
    assert drawable(markers.object_markers(1, "camera", objects, [label]))[1].text == text


@given(st.lists(st.integers(0, 6), max_size=12))
def test_manifolds_of_any_size_are_drawn(sizes):
    summaries = [
        ClassSummary(
            i, (), np.arange(n) // 2 - 1, np.zeros((n, 2)) + np.arange(n)[:, None], np.arange(n - 1)[:, None] + [0, 1]
        )
        for i, n in enumerate(sizes)
    ]
    drawn = drawable(markers.manifold_markers("camera", summaries, np.eye(4)))
    assert [len(marker.points) for marker in drawn if marker.ns == "views"] == [n for n in sizes if n]
    assert all(marker.header.stamp.nanosec == 0 for marker in drawn)  # RViz then needs no transform of the past
