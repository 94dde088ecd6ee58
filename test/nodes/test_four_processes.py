"""The four nodes, each in its own process, as the launch files run them."""

import json
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("rclpy")

from rcl_interfaces.srv import DescribeParameters, GetParameters, ListParameters
from ros_rig import OBJECTS, classes_from_left, labelled, probing, stamp_in, table, until
from std_srvs.srv import SetBool

from mgc_ros.messages.basic import header, pixels_of, rows_of
from mgc_ros.messages.frames import camera_messages
from mgc_ros.messages.rows import BOX, POSITION
from mgc_ros.nodes.process.process_group import ProcessGroup
from mgc_ros.nodes.ros.message_types import TYPES
from mgc_ros.nodes.settings import PARAMETERS
from mgc_ros.records.summary import colour_of
from mgc_ros.sources.bag_writer import write_frames
from mgc_ros.sources.simulator.render import render
from mgc_ros.support.stamps import FRAME_PERIOD, SECOND

MGC = [sys.executable, "-m", "mgc_ros"]


@pytest.fixture(scope="module")
def group(ros, tmp_path_factory):
    folder = tmp_path_factory.mktemp("group")
    with ProcessGroup(folder, {"memory": folder / "it's mine.db"}, "/four") as group:
        group.memory = folder / "it's mine.db"
        yield group
    for name, process in group.processes.items():
        log = group.log(name)
        assert process.returncode == 0 and "Traceback" not in log and "QoS mismatch" not in log, log


@pytest.fixture
def probe(group):
    with probing("/four") as probe:
        yield probe


@pytest.fixture
def rows(probe):
    """The objects on the table, once each has a class."""
    return probe.show_until(labelled)


def latest(probe, topic, kind, condition=lambda message: True):
    heard = probe.listen(topic, kind)
    heard.clear()
    probe.show_until(lambda _: heard and condition(heard[-1]))
    return heard[-1]


def texts(markers):
    return [marker.text for marker in markers.markers if marker.text]


def test_a_replayed_bag_comes_out_as_labels_and_markers(probe, tmp_path):
    shots = table()
    frames = [replace(shots[i % len(shots)].frame, stamp=SECOND + i * FRAME_PERIOD) for i in range(20)]
    write_frames(tmp_path / "bag", frames)
    objects, markers = probe.listen("objects"), probe.listen("markers", TYPES.MarkerArray)
    command = [*MGC, "play", tmp_path / "bag", "--clock", "--loop", "--guarded", "--ros-args", "-r", "__ns:=/four"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as player:
        try:
            found = until(lambda: next((one for one in objects if labelled(rows_of(one))), None))
            array = until(lambda: next((one for one in markers if "".join(texts(one)).count("view") == OBJECTS), None))
        finally:
            player.send_signal(signal.SIGINT)
        assert player.stdout.read().startswith("Played") and player.wait() == 0
    rows, shot = rows_of(found), shots[0]
    assert stamp_in(found) in {frame.stamp for frame in frames} and found.header.frame_id == shot.frame.frame_id
    u, v = shot.frame.camera.project(np.array(rows[POSITION].tolist())).round().astype(int).T
    assert sorted(shot.truth[v, u]) == list(shot.identities)
    assert len(set(rows["class"])) == len(set(rows["track"])) == OBJECTS

    wipe, *drawn = array.markers
    assert wipe.action == wipe.DELETEALL
    for box, text in zip(drawn[::2], drawn[1::2], strict=True):
        place = box.pose.position
        (row,) = rows[np.hypot(rows["x"] - place.x, rows["y"] - place.y) < 0.02]
        assert (box.color.r, box.color.g, box.color.b) == pytest.approx(colour_of(int(row["class"])))
        assert text.text.startswith(f"class {row['class']}\nview ")


def test_every_output_of_a_frame_has_its_stamp(probe, rows):
    message_types = dict.fromkeys(["segments", "signatures", "tracks", "objects", "supports"], TYPES.PointCloud2) | {
        "supports/markers": TYPES.MarkerArray,
        "frame/labels": TYPES.Image,
        "frame/camera_info": TYPES.CameraInfo,
        "table/plane": TYPES.PoseStamped,
        "table/outline": TYPES.PolygonStamped,
        "annotated": TYPES.Image,
        "markers": TYPES.MarkerArray,
    }
    for topic, kind in message_types.items():
        probe.listen(topic, kind)

    def complete():
        return set.intersection(*({stamp_in(one) for one in probe.heard[topic][:]} for topic in message_types))

    probe.show_until(lambda _: complete())
    got = {topic: probe.answer(topic, min(complete())) for topic in message_types}
    points, labels, objects = rows_of(got["segments"]), pixels_of(got["frame/labels"]), rows_of(got["objects"])
    assert set(points["label"]) == set(objects["label"]) == set(np.unique(labels)) - {0}
    assert rows_of(got["signatures"])["signature"].shape[0] == OBJECTS
    assert (rows_of(got["tracks"])["signature"] == rows_of(got["signatures"])["signature"]).all()
    shot = table()[0]
    on_table = [got["table/plane"].pose.position, *got["table/outline"].polygon.points]
    on_table += got["supports/markers"].markers[1].points
    assert rows_of(got["supports"])["support"][0] == 0 and not objects["support"].any()
    heights = [shot.pose[2] @ (point.x, point.y, point.z, 1) for point in on_table]
    assert len(heights) > 3 and np.abs(heights).max() < 0.02
    assert (np.abs(pixels_of(got["annotated"]).astype(int) - shot.frame.colour) > 80).any(2).sum() > 1000


def test_an_empty_table_clears_the_markers(probe, rows):
    markers = probe.listen("markers", TYPES.MarkerArray)
    probe.show_until(
        lambda rows: len(rows) == 0 and markers and len(markers[-1].markers) == 1, [render([], table()[0].pose)]
    )
    assert markers[-1].markers[0].action == TYPES.Marker.DELETEALL


def test_bad_frames_are_counted_and_skipped(probe, rows):
    before = int(until(lambda: probe.status("segmentation"))["bad"])

    def spoil():
        probe.stamp += FRAME_PERIOD
        colour, depth, _ = camera_messages(TYPES, replace(table()[0].frame, stamp=probe.stamp))
        colour.height = 2**31
        probe.send("rgb/image", colour)
        probe.send("depth/image", depth)

    until(lambda: int(probe.status("segmentation")["bad"]) > before, spoil, period=0.3)
    assert classes_from_left(probe.show_until(labelled)) == classes_from_left(rows)
    assert "skipped a frame" in probe.log()


def test_time_going_back_ends_the_tracks_and_keeps_the_classes(probe):
    probe.stamp = 1000 * SECOND
    before = probe.show_until(labelled)
    probe.stamp = SECOND
    after = probe.show_until(labelled)
    assert classes_from_left(after) == classes_from_left(before) and not set(after["track"]) & set(before["track"])


def test_a_class_is_named_by_parameter(probe, rows):
    class_id, name = int(rows["class"][0]), "=<b>чашка</b>"
    assert probe.set("clustering", f"name.{class_id}", name).successful
    latest(probe, "markers", TYPES.MarkerArray, lambda array: any(text.startswith(name) for text in texts(array)))
    listing = json.loads(probe.call("clustering/list_classes").message)
    assert {entry["id"]: entry["name"] for entry in listing}[class_id] == name
    for parameter, value in (
        ("name.99999", "mug"),
        ("name.mug", "mug"),
        (f"name.{class_id}", 1.5),
        ("kind_name.99999", "mug"),
        ("nome", "mug"),
    ):
        result = probe.set("clustering", parameter, value)
        assert not result.successful and result.reason
    assert probe.set("clustering", f"name.{class_id}", "").successful


def test_a_name_from_the_command_line_is_read_back_as_a_parameter(probe, rows, group):
    class_id = str(rows["class"][0])

    def read():
        reply = probe.call(
            "clustering/get_parameters", GetParameters.Request(names=[f"name.{class_id}"]), GetParameters
        )
        return reply.values[0].string_value

    for name in "teapot", "":
        subprocess.run([*MGC, "memory", "name", group.memory, class_id, name], check=True)
        until(lambda name=name: read() == name, period=0.2)


def test_a_kind_is_published_and_named(probe, rows):
    assert probe.call("clustering/recluster").success
    kind = int(probe.show_until(lambda rows: labelled(rows) and (rows["kind"] >= 0).all())["kind"][0])
    assert probe.set("clustering", f"kind_name.{kind}", "crockery").successful
    latest(probe, "markers", TYPES.MarkerArray, lambda array: any("like crockery" in text for text in texts(array)))
    assert probe.set("clustering", f"kind_name.{kind}", "").successful


def test_edits_from_the_command_line_are_announced(probe, group):
    other = table(seed=5, objects=2)
    kept, merged = probe.show_until(lambda rows: labelled(rows, 2), other)["class"].tolist()
    events = probe.listen("events", TYPES.String)
    until(lambda: probe.node.count_publishers("/four/events"))
    subprocess.run([*MGC, "memory", "merge", group.memory, str(kept), str(merged)], check=True)
    event = until(lambda: next((one for one in (json.loads(e.data) for e in events) if one["event"] == "merge"), None))
    assert {event["class_id"], event["other"]} == {kept, merged}
    probe.show_until(lambda rows: rows["class"].tolist() == [event["other"]] * 2, other)


def test_services(probe, rows, group):
    assert probe.call("clustering/recluster").success
    assert classes_from_left(probe.show_until(labelled)) == classes_from_left(rows)
    report = probe.call("clustering/write_report")
    assert (
        report.message == str(group.memory.with_suffix(".html"))
        and "<img" in group.memory.with_suffix(".html").read_text()
    )
    assert probe.call("clustering/set_learning", SetBool.Request(data=False), SetBool).success
    try:
        known = probe.call("clustering/list_classes").message
        end = probe.stamp + 20 * FRAME_PERIOD
        probe.show_until(lambda _: probe.stamp > end, table(seed=9, objects=3))
        assert probe.call("clustering/list_classes").message == known
        assert not probe.call("clustering/recluster").success
    finally:
        assert probe.call("clustering/set_learning", SetBool.Request(data=True), SetBool).success


def test_manifolds_show_each_class(probe, rows):
    def shown(array):
        return {marker.id for marker in array.markers if marker.ns == "views" and marker.points}

    latest(probe, "manifolds", TYPES.MarkerArray, lambda array: shown(array) >= set(rows["class"].tolist()))


def test_parameters_are_described_and_checked(probe, rows):
    for node in PARAMETERS:
        names = probe.call(f"{node}/list_parameters", service_type=ListParameters).result.names
        ours = [name for name in names if any(name in group.declarations() for group in PARAMETERS[node])]
        described = probe.call(
            f"{node}/describe_parameters", DescribeParameters.Request(names=ours), DescribeParameters
        )
        assert "method" in ours and all(one.description for one in described.descriptors)
    for name, value in ("min_size", -1.0), ("min_size", -1), ("min_size", "big"), ("min_size", 5.0), ("camera", "zed"):
        assert not probe.set("segmentation", name, value).successful
    assert probe.set("segmentation", "workspace", [0, 1, -9, 9, -9, 9]).successful
    try:
        probe.show_until(lambda right: len(right) == (rows["x"] > 0).sum() < OBJECTS)
    finally:
        assert probe.set("segmentation", "workspace", [-9.0, 9.0] * 3).successful


def test_a_target_is_taken_from_a_region_or_a_click(probe, rows):
    x, y, width, height = rows[BOX][0].tolist()
    region = TYPES.RegionOfInterest(x_offset=x, y_offset=y, width=width, height=height)
    click = TYPES.PointStamped(header=header(TYPES, 0, table()[0].frame.frame_id))
    click.point.x, click.point.y, click.point.z = rows[POSITION][1].tolist()
    for topic, message, tracks in (
        ("track_region", region, [rows["track"][0]]),
        ("/clicked_point", click, [rows["track"][1]]),
        ("track_region", TYPES.RegionOfInterest(), []),
    ):
        until(probe.publisher(topic, type(message)).get_subscription_count)
        probe.send(topic, message)
        probe.show_until(lambda target, tracks=tracks: target["track"].tolist() == tracks, topic="target")


def test_overload_drops_old_frames(probe, rows):
    before = sum(int(until(lambda node=node: probe.status(node))["dropped"]) for node in PARAMETERS)
    objects, first = probe.listen("objects"), probe.stamp
    for _ in range(150):
        probe.show(table()[0].frame)
    probe.show_until(labelled)
    stamps = [stamp_in(one) for one in objects if stamp_in(one) > first]
    assert stamps == sorted(stamps) and len(stamps) < 150
    until(lambda: sum(int(probe.status(node)["dropped"]) for node in PARAMETERS) > before)
    assert {"input_rate_hz", "output_rate_hz", "latency_ms"} <= probe.status("clustering").keys()


@pytest.mark.parametrize("names", [["tracker"], ["clustering", "features"], ["segmentation", "driver"]], ids="+".join)
def test_labels_resume_after_a_kill(probe, group, rows, names):
    for name in names:
        if name == "driver":
            probe.unplug()
        else:
            group.processes[name].kill()
            group.processes[name].wait()
            group.start(name)
    after = probe.show_until(labelled)
    assert classes_from_left(after) == classes_from_left(rows)
    if "tracker" in names:
        assert after["track"].min() > rows["track"].max()
