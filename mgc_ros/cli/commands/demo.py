"""`mgc demo`: send a simulated table through the four nodes, and print what they found."""

import argparse
import json
import os
import random
import sys
import time
from collections import Counter, defaultdict
from itertools import chain, repeat
from pathlib import Path
from typing import Any

from mgc_ros.cli.commands.live import add_ros_arguments
from mgc_ros.cli.options import add_settings
from mgc_ros.cli.output import progress
from mgc_ros.cli.overwriting import add_overwrite, check_replaceable
from mgc_ros.errors import InputError
from mgc_ros.nodes.ros.availability import require_ros
from mgc_ros.nodes.ros.dds import confine
from mgc_ros.nodes.settings import PlaybackSettings
from mgc_ros.records.tracks import UNKNOWN
from mgc_ros.support.private_files import holds_data, is_report
from mgc_ros.support.settings import StageSettings
from mgc_ros.support.wording import counted

PRIVATE_DOMAINS = range(60, 100)  # above those that people tend to pick, and below the system's ephemeral ports


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="DIR", type=Path, default=Path("out/demo"), help="default: %(default)s")
    parser.add_argument("--frames", metavar="N", type=int, default=300, help="default: %(default)s")
    parser.add_argument(
        "--camera-only",
        action="store_true",
        help="only publish the simulated camera, in a loop, as demo.launch.py does",
    )
    add_ros_arguments(parser)
    add_overwrite(parser)
    add_settings(parser, StageSettings)


def run(args: argparse.Namespace) -> None:
    settings = StageSettings.pick(vars(args))
    if args.frames < 1:
        raise InputError(f"--frames must be 1 or more, not {args.frames}")
    if args.ros_args and not args.camera_only:
        raise InputError("--ros-args needs --camera-only; the demo's own nodes keep to themselves")
    if not args.camera_only:
        confine(random.choice([one for one in PRIVATE_DOMAINS if str(one) != os.environ.get("ROS_DOMAIN_ID")]))
    require_ros()
    from mgc_ros.nodes.player import playing
    from mgc_ros.sources.simulator import scenarios

    if args.camera_only:
        with playing(["--ros-args", *args.ros_args], PlaybackSettings()) as player:
            frames = (shot.frame for seed in repeat(args.seed) for shot in scenarios.demo(seed, args.frames))
            player.play(frames, guarded=True)
    else:
        check_replaceable(args, {(report := args.out / "report.html"): is_report})
        if holds_data(report) and not is_report(report):  # with --overwrite, which the node does not know of
            report.unlink()
        args.out.mkdir(parents=True, exist_ok=True)
        demonstrate(scenarios.demo(args.seed, args.frames), args.frames, report, settings)


def demonstrate(shots: Any, count: int, report: Path, settings: StageSettings) -> None:
    from mgc_ros.nodes.demo import demonstration

    print("Starting the four nodes. On the first run they compile, which takes up to a minute.", file=sys.stderr)
    class_ids_by_thing: dict[str, list[int]] = defaultdict(list)
    with demonstration({"report": report.resolve(), **vars(settings)}) as demo:
        shots = chain([next(shots)], shots)  # so that the simulator compiles while the nodes do
        demo.wait_until_ready()
        start = time.monotonic()
        for shot in progress(shots, "frames", count):
            for thing, class_id in match_to_truth(shot, demo.label(shot.frame)):
                class_ids_by_thing[thing].append(class_id)
        seconds = time.monotonic() - start
        demo.settle()
        classes = {entry["id"]: entry for entry in json.loads(demo.call("list_classes"))}
        demo.call("write_report")
    print(f"{count} simulated frames went through the four nodes in {seconds:.0f} s.")
    print(f"With no labels, they found {len(classes)} classes among {len(class_ids_by_thing)} different things:")
    for thing, class_ids in sorted(class_ids_by_thing.items()):
        print(f"  {thing:<12}{outcome(class_ids, classes)}")
    print(f"Report: {report}")


def match_to_truth(shot: Any, rows: Any) -> list[tuple[str, int]]:
    """For each row of `objects`, the simulated thing that fills most of its box, and the class that it was given."""
    found = []
    for x, y, width, height, class_id in rows[["box_x", "box_y", "box_width", "box_height", "class"]].tolist():
        window = shot.truth[y : y + height, x : x + width]
        for label, _ in Counter(window[window > 0][::16].tolist()).most_common(1):
            found.append((shot.classes[label], class_id))
    return found


def outcome(class_ids: list[int], classes: dict[int, Any]) -> str:
    """A line on the class that one simulated thing was given most often."""
    for class_id, times in Counter(one for one in class_ids if one != UNKNOWN).most_common(1):
        views = f", {counted(classes[class_id]['views'], 'stored view')}" if class_id in classes else ""
        return f"class {class_id} in {times / len(class_ids):.0%} of its sightings{views}"
    return "unknown"
