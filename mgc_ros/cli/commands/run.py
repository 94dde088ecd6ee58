"""`mgc run`: run the whole pipeline on a recording, with no ROS."""

import argparse
import tempfile
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from mgc_ros.cli.memory_options import add_memory_options, memory_path
from mgc_ros.cli.options import add_settings
from mgc_ros.cli.output import SceneCounts, progress
from mgc_ros.cli.overwriting import add_overwrite, beside, check_replaceable, csv_result
from mgc_ros.cli.supports_csv import add_supports_option, supports_csv
from mgc_ros.pipeline_settings import SETTING_NAMES, SETTINGS
from mgc_ros.sources.settings import InputSettings
from mgc_ros.support.private_files import is_report

if TYPE_CHECKING:
    from mgc_ros.report.results_bag import ResultsBag

DETECTIONS, INSTANCES, REPORT, VIDEO = "detections.csv", "instances.csv", "report.html", "annotated.mp4"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=Path, metavar="INPUT", help="a bag, a frames or TUM folder, or PCD or PLY files")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="gets the CSV files and report.html")
    parser.add_argument("--video", action="store_true", help=f"also write DIR/{VIDEO}, with outlines and labels")
    parser.add_argument("--bag", action="store_true", help="also write DIR/results, a bag for RViz and Foxglove")
    parser.add_argument("--bag-storage", choices=("sqlite3", "mcap"), default="sqlite3", help="default: %(default)s")
    add_supports_option(parser)
    add_memory_options(parser)
    add_overwrite(parser)
    add_settings(parser, *SETTINGS, InputSettings)


def results_bag(args: argparse.Namespace) -> AbstractContextManager["ResultsBag | None"]:
    if not args.bag:
        return nullcontext()
    from mgc_ros.report.results_bag import ResultsBag  # slow to import

    return ResultsBag(args.out / "results", args.bag_storage)


def run(args: argparse.Namespace) -> None:
    from mgc_ros.cli import instances_csv
    from mgc_ros.cli.checked_input import open_checked
    from mgc_ros.cli.detections_csv import HEADER, DetectionsCsv
    from mgc_ros.pipeline import Pipeline
    from mgc_ros.report.page import write_report
    from mgc_ros.report.video import AnnotatedVideo
    from mgc_ros.support.process_tuning import no_thread_pools

    recording = open_checked(args)
    check_replaceable(args, {args.out / DETECTIONS: csv_result(HEADER, fixed=3), args.out / REPORT: is_report})
    check_replaceable(args, {args.out / INSTANCES: csv_result(instances_csv.HEADER, fixed=9)})
    if args.video:
        check_replaceable(args, {args.out / VIDEO: beside(args.out / DETECTIONS, csv_result(HEADER, fixed=3))})
    settings = {name: getattr(args, name) for name in SETTING_NAMES}
    tally = SceneCounts()
    args.out.mkdir(parents=True, exist_ok=True)
    with (
        memory_path(args, "run", DETECTIONS, INSTANCES, REPORT, VIDEO) as path,
        Pipeline(path, learning=not args.freeze, live_views=args.bag or args.video, **settings) as pipeline,
        tempfile.TemporaryFile(dir=args.out) as spool,
        results_bag(args) as bag,
        AnnotatedVideo(args.out / VIDEO) if args.video else nullcontext() as video,
        supports_csv(args) as write_supports,
        no_thread_pools(),
    ):
        detections = DetectionsCsv(spool)
        for result in progress(pipeline.process_all(recording), "frames", recording.count):
            detections.add(result)
            write_supports(result.scene)
            if bag:
                bag.add(result)
            if video:
                video.add(result)
            tally.add(result.scene)
        advice = pipeline.memory.map.advice()
        pipeline.finish()
        detections.write(args.out / DETECTIONS, pipeline.memory)
        instances_csv.write_instances(args.out / INSTANCES, pipeline.memory.map.instances())
        classes = pipeline.memory.summaries()
        write_report(args.out / REPORT, classes, f"Classes after {args.input.resolve().name}")
    tally.print_problems()
    counts = {"frames": tally.frames, "skipped": recording.skipped, "objects": tally.objects}
    print(*(f"{what}: {count}" for what, count in counts.items()), f"classes: {len(classes)}", sep=", ")
    tally.print_scale()
    if tally.objects and not classes:
        print("no class yet: an object has to be seen whole in several frames")
    if advice and classes:
        print(advice)
    print(
        f"wrote {args.out / DETECTIONS}, {args.out / INSTANCES} and {args.out / REPORT}"
        + f", and {args.out / VIDEO}" * args.video
    )
