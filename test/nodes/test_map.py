"""The map over ROS, as a user's program sees it."""

import json
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("rclpy")

from rclpy.qos import DurabilityPolicy, QoSProfile
from ros_rig import OBJECTS, TIMEOUT_SECONDS, labelled, probing, running, table, until

from mgc_ros.messages.basic import rows_of
from mgc_ros.messages.rows import BOX
from mgc_ros.nodes.client import MapClient
from mgc_ros.nodes.clustering.node import ClusteringNode
from mgc_ros.nodes.features.node import FeaturesNode
from mgc_ros.nodes.ros.message_types import TYPES
from mgc_ros.nodes.segmentation.node import SegmentationNode
from mgc_ros.nodes.tracker.node import TrackerNode
from mgc_ros.records.naming import UnknownName

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


@contextmanager
def camera_nodes(namespace):
    with running(*(node({}, namespace) for node in (SegmentationNode, FeaturesNode, TrackerNode))):
        yield


def mapped(rows, count=OBJECTS):
    return labelled(rows, count) and (rows["instance"] > 0).all()


def test_a_named_thing_is_found_while_seen_while_covered_and_after_a_restart(probe, tmp_path):
    settings, shot = {"memory": str(tmp_path / "a.db")}, table()[0]
    markers, obstacles = probe.listen("instances/markers", TYPES.MarkerArray), probe.listen("obstacles")
    node = ClusteringNode(settings, probe.namespace)
    with MapClient(probe.namespace, timeout=TIMEOUT_SECONDS) as client, camera_nodes(probe.namespace), running(node):
        row = probe.show_until(mapped)[0]
        assert probe.set("clustering", f"name.{row['class']}", "Crème mug").successful
        until(
            lambda: any(one.name and one.state == "visible" for one in client.instances()),
            lambda: probe.show(shot.frame),
            0.1,
        )
        (mug,) = until(lambda: client.find(int(row["class"])))
        assert (mug.id, mug.name, mug.frame_id) == (row["instance"], "Crème mug", "camera")
        assert mug.position == pytest.approx(row[["x", "y", "z"]].tolist(), abs=0.02)
        assert len(mug.cloud) == len(mug.colours) > 100
        assert np.mean((np.abs(mug.local_points) < mug.size / 2 + 0.01).all(1)) > 0.95
        with pytest.raises(UnknownName, match="Crème mug"):
            client.find("creme mugs")
        until(lambda: "fixed_frame" in probe.log())
        assert obstacles[-1].header.frame_id == "camera" and len(rows_of(obstacles[-1])) > 100

        covered, (x, y, width, height) = replace(shot.frame, depth=shot.frame.depth.copy()), row[BOX].tolist()
        covered.depth[y - 8 : y + height + 8, x - 8 : x + width + 8] = 0.3
        until(lambda: client.find("crème mug")[0].state == "hidden", lambda: probe.show(covered), 0.1)
        until(lambda: any("mug" in one.text and "s ago" in one.text for one in markers[-1].markers))
        assert max(one.color.a for one in markers[-1].markers if one.ns == "hidden_boxes" and one.id == mug.id) < 0.3
        names = until(lambda: probe.listen("names", TYPES.String, LATCHED))
        assert json.loads(names[-1].data) == {"classes": {str(row["class"]): "Crème mug"}, "kinds": {}}
    with (
        running(ClusteringNode(settings, probe.namespace)),
        MapClient(probe.namespace, timeout=TIMEOUT_SECONDS) as client,
    ):
        (again,) = client.find("Crème mug")
        assert (again.id, again.state) == (mug.id, "hidden")
        assert not again.located and again.score == 0  # with no fixed frame, the camera may have been moved
        assert mug.id in rows_of(until(lambda: probe.listen("instances", qos=LATCHED))[0])["instance"]


def test_cameras_with_no_fixed_frame_keep_their_places_apart(probe):
    left, right = f"{probe.namespace}/left", f"{probe.namespace}/right"
    node = ClusteringNode({"memory": "none", "sources": f"{left},{right}"}, probe.namespace)
    with running(node), camera_nodes(left), camera_nodes(right):
        ids = []
        for namespace, count in (left, OBJECTS), (right, 2):
            shots = table(count, count)  # both call their frame `camera`
            with probing(namespace) as camera, MapClient(namespace, timeout=TIMEOUT_SECONDS) as client:
                ids.append(set(camera.show_until(lambda rows, count=count: mapped(rows, count), shots)["instance"]))
                until(lambda: {one.id for one in client.instances()} == ids[-1])
        assert not ids[0] & ids[1]
        with MapClient(probe.namespace, timeout=TIMEOUT_SECONDS) as client:
            assert {one.id for one in client.instances() if one.state != "gone"} == ids[0]


def test_a_client_with_no_node_says_so(probe):
    with MapClient(probe.namespace, timeout=0.1) as client, pytest.raises(TimeoutError, match="start the clustering"):
        client.find("mug")
