"""The teaching page's Live tab, in a browser, on running nodes."""

import shutil

import pytest

pytest.importorskip("rclpy")

from browsing import chromium, teaching
from ros_rig import OBJECTS, TIMEOUT_SECONDS, labelled, running, until

from mgc_ros.nodes import frame_watcher
from mgc_ros.nodes.clustering.node import ClusteringNode
from mgc_ros.nodes.features.node import FeaturesNode
from mgc_ros.nodes.segmentation.node import SegmentationNode
from mgc_ros.nodes.tracker.node import TrackerNode

NODES = SegmentationNode, FeaturesNode, TrackerNode, ClusteringNode


def test_a_click_names_an_object_in_view_but_never_in_another_memory(probe, tmp_path, monkeypatch):
    def show_until(condition):
        probe.show_until(lambda rows: condition())

    def captions():
        return page.each(".beside:not([hidden]) .stage text")

    monkeypatch.setattr(frame_watcher, "STALE_SECONDS", TIMEOUT_SECONDS)  # this camera pauses while the test clicks
    monkeypatch.setattr(frame_watcher, "DISCOVERY_SECONDS", 0)
    path = tmp_path / "memory.db"
    nodes = [node({"memory": str(path)}, probe.namespace) for node in NODES]
    with chromium() as browser:
        with running(*nodes), teaching(browser, path, probe.namespace) as page:
            rows = probe.show_until(labelled)
            page.open("/live")
            show_until(lambda: sorted(captions()) == sorted(f"Class {item}" for item in rows["class"]))
            first, second = rows[rows["track"].argsort()][:2]
            x, y, width, height = page.each(".stage path", "(b => [b.x, b.y, b.width, b.height])(e.getBBox())")[0]
            assert (x, y, width, height) == pytest.approx(
                first[["box_x", "box_y", "box_width", "box_height"]].tolist(), abs=6
            )

            page.click(".stage path")
            page.press("<b>can</b>", "\n")
            show_until(lambda: captions()[:1] == ["<b>can</b>"])
            until(lambda: nodes[-1].memory.class_names()[first["class"]] == "<b>can</b>")
            page.click(f".list [value='{second['class']}']")
            page.click("dialog button", "Ignore it")
            show_until(lambda: len(captions()) == OBJECTS - 1)

            with teaching(browser, shutil.copy(path, tmp_path / "copy.db"), probe.namespace) as page:
                page.open("/live")
                show_until(lambda: "another memory" in page.each(".empty p")[0])
        with teaching(browser, path, probe.namespace) as page:
            page.open("/live")
            until(lambda: f"No node publishes {probe.namespace}/objects" in page.each(".empty p")[0])
