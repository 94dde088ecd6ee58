"""The nodes on more than the usual load, and the time that their services, `mgc play` and `mgc demo` take."""

import time
from collections import Counter
from functools import partial
from typing import Any

from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from std_srvs.srv import SetBool, Trigger

from benchmarks.common import mgc, table, timed
from benchmarks.live_rig import (
    FRAMES,
    OBJECTS,
    RATE_HZ,
    SETTLE_SECONDS,
    TIMEOUT_SECONDS,
    VIEWS,
    Bench,
    Camera,
    Case,
    bench,
    recording,
)
from mgc_ros.nodes.process.process_group import ProcessGroup
from mgc_ros.nodes.ros.message_types import TYPES
from mgc_ros.nodes.settings import NO_FILE
from mgc_ros.sources.bag_writer import write_frames

STEADY_SECONDS = 5  # seconds
MANY_OBJECTS = 40  # objects
RVIZ_TOPICS = {  # by config/mgc.rviz, beside the markers
    "annotated": TYPES.Image,
    "segments": TYPES.PointCloud2,
    "manifolds": TYPES.MarkerArray,
    "target/markers": TYPES.MarkerArray,
    "table/outline": TYPES.PolygonStamped,
}
NAMING = SetParameters.Request(parameters=[Parameter("name.1", value="mug").to_parameter_msg()])
CALLS = {
    "`list_classes`": ("list_classes", Trigger, Trigger.Request()),
    "`name.<id>`": ("set_parameters", SetParameters, NAMING),
    "`write_report`": ("write_report", Trigger, Trigger.Request()),
    "`recluster`": ("recluster", Trigger, Trigger.Request()),
    "`set_learning`": ("set_learning", SetBool, SetBool.Request(data=False)),
}


def load(camera: Camera) -> list[object]:
    camera.take_peak()
    stamps, cpu = camera.run_with_load(STEADY_SECONDS)
    camera.run(0.3)
    return [*camera.speed(stamps), cpu, camera.take_peak(), f"{camera.first_label:.1f}"]


def calls(camera: Camera) -> list[list[str]]:
    """For each, the seconds until its reply, and meanwhile the share of frames labelled and their 95th percentile."""
    rows = []
    for service, kind, request in CALLS.values():
        client, replied = camera.player.create_client(kind, f"clustering/{service}"), []
        camera.run(0.5)
        start, reply = time.monotonic(), client.call_async(request)
        reply.add_done_callback(lambda _, replied=replied: replied.append(time.monotonic()))
        stamps = camera.run(TIMEOUT_SECONDS, until=replied.__len__)
        camera.run(0.5)
        labelled, _, slow = camera.speed(stamps)
        rows.append([f"{replied[0] - start:.2f}", labelled, slow])
    return rows


def watched(camera: Camera) -> list[object]:
    heard: Counter[str] = Counter()
    listeners: list[Any] = [
        camera.player.create_subscription(kind, topic, lambda _, topic=topic: heard.update([topic]), 5, raw=True)
        for topic, kind in RVIZ_TOPICS.items()
    ]
    camera.run(SETTLE_SECONDS)
    heard.clear()
    row = load(camera)
    for listener in listeners:
        camera.player.destroy_subscription(listener)
    return [f"RViz's topics: {heard['annotated'] / (STEADY_SECONDS + 0.3):.0f} annotated images a second", *row]


def commands(place: Bench) -> list[list[object]]:
    """`mgc play` goes as fast as it can, into nodes that are ready."""
    frames, rows = recording((640, 480), OBJECTS), {"play": [], "demo": []}
    for count in 30, 300:
        write_frames(bag := place.folder / f"bag_{count}", (frames[index % FRAMES] for index in range(count)))
        with ProcessGroup(place.folder, {"memory": NO_FILE}):
            play = partial(mgc, "play", bag, "--rate", 1000, "--guarded")
            play()
            rows["play"].append(timed(play)[1])
        rows["demo"].append(timed(lambda count=count: mgc("demo", "--frames", count, "--out", place.folder))[1])
    return [[f"`mgc {name}`", *(f"{seconds:.1f}" for seconds in row)] for name, row in rows.items()]


def main() -> None:
    with bench() as place:
        with place.running(Case()) as camera:
            loads, usual = [watched(camera)], calls(camera)
        with place.running(Case(objects=MANY_OBJECTS)) as camera:
            loads.append([f"{MANY_OBJECTS} objects", *load(camera)])
        with place.running(Case(views=10 * VIEWS)) as camera:
            loads.append([f"{10 * VIEWS:,} views", *load(camera)])
            tenfold = calls(camera)
        times = commands(place)
    header = ["Labelled", "median, ms", "95%, ms", "CPU of each process", "Resident sets, MB", "First label, s"]
    table(f"Four processes at {RATE_HZ} Hz, with more to do", ["Case", *header], loads)
    header = ["Call", f"s, {VIEWS:,} views", "Labelled", "95%, ms", f"s, {10 * VIEWS:,} views", "Labelled", "95%, ms"]
    rows = [[name, *one, *other] for name, one, other in zip(CALLS, usual, tenfold, strict=True)]
    table("Calls to the clustering node, and the labels meanwhile", header, rows)
    table("Commands", ["Command", "s, 30 frames", "s, 300 frames"], times)


if __name__ == "__main__":
    main()
