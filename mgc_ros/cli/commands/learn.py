"""`mgc learn`: track one box through a video, boost a detector on it, and cluster its views."""

import argparse
from itertools import chain
from pathlib import Path

from mgc_ros.cli.commands.track import add_target, check_outputs
from mgc_ros.cli.options import add_settings
from mgc_ros.cli.output import progress
from mgc_ros.cli.overwriting import add_overwrite, archive_result, check_replaceable
from mgc_ros.errors import InputError
from mgc_ros.ferns.detection.settings import LearnSettings
from mgc_ros.support.private_files import is_report
from mgc_ros.support.wording import counted


def configure(parser: argparse.ArgumentParser) -> None:
    add_target(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="MODEL", help="the model file to write")
    parser.add_argument("--report", type=Path, metavar="FILE", help="the page of view clusters (default: MODEL.html)")
    add_overwrite(parser)
    add_settings(parser, LearnSettings)


def run(args: argparse.Namespace) -> None:
    from mgc_ros.ferns.detection.model import VERSION_ENTRY, ObjectModel
    from mgc_ros.ferns.detection.samples import collect
    from mgc_ros.ferns.detection.visualise import summary_of
    from mgc_ros.ferns.tracking.target import follow
    from mgc_ros.report.page import write_report
    from mgc_ros.sources.video import frame_count, read_video

    settings = LearnSettings.pick(vars(args))
    report = args.report or Path(f"{args.out}.html")
    check_outputs([args.out, report], args.video)
    if report.resolve() == args.out.resolve():
        raise InputError("the model and the report must be different files")

    images = progress(read_video(args.video), "frames", frame_count(args.video))
    followed = follow(images, args.box, settings)
    first = next(followed)  # which checks the video and the box
    check_replaceable(args, {args.out: archive_result(VERSION_ENTRY), report: is_report})
    samples = collect(chain([first], followed))
    model = ObjectModel.learn(samples, settings)
    model.save(args.out)
    write_report(report, [summary_of(model, samples, args.out.stem)], f"Views learned from {args.video.name}")
    views = counted(len(model.views.ids), "view cluster")
    print(f"Tracked in {samples.tracked:,} of {counted(samples.frames, 'frame')}; {views}.")
    print(f"Model: {args.out}\nReport: {report}")
