"""`mgc run`: the whole pipeline on a recording."""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

from mgc_ros.cli.detections import Detections
from mgc_ros.cli.memory_options import add_memory_options, memory_path
from mgc_ros.cli.options import add_settings
from mgc_ros.cli.output import progress
from mgc_ros.pipeline import SETTING_NAMES, SETTINGS, Pipeline
from mgc_ros.report.page import write_report
from mgc_ros.sources.recording import open_recording
from mgc_ros.sources.settings import InputSettings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=Path, metavar="INPUT", help="a bag, a frames or TUM folder, or PCD or PLY files")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="gets detections.csv and report.html")
    add_memory_options(parser)
    add_settings(parser, *SETTINGS, InputSettings)


def run(args: argparse.Namespace) -> None:
    recording = open_recording(args.input, InputSettings.pick(vars(args)))
    settings = {name: getattr(args, name) for name in SETTING_NAMES}
    problems: Counter[str] = Counter()
    args.out.mkdir(parents=True, exist_ok=True)
    with (
        memory_path(args) as path,
        Pipeline(path, learning=not args.freeze, **settings) as pipeline,
        tempfile.TemporaryFile(dir=args.out) as spool,
    ):
        detections = Detections(spool)
        for frame in progress(recording, "frames", recording.count):
            result = pipeline.process(frame)
            detections.add(result)
            problems[result.scene.problem] += 1
        pipeline.finish()
        detections.write(args.out / "detections.csv", pipeline.memory)
        classes = pipeline.memory.summaries()
        write_report(args.out / "report.html", classes, f"Classes after {args.input.resolve().name}")
    print(
        f"frames: {problems.total()}, skipped: {recording.skipped}, objects: {detections.count}, classes: {len(classes)}"
    )
    for problem, frames in problems.most_common():
        if problem:
            print(f"no objects in {frames} of the frames: {problem}")
    print(f"wrote {args.out / 'detections.csv'} and {args.out / 'report.html'}")
