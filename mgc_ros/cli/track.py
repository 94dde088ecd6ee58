"""`mgc track`: follow one box through a video."""

import argparse
from itertools import chain
from pathlib import Path

from mgc_ros.cli.options import add_settings, numbers
from mgc_ros.cli.output import progress, write_csv
from mgc_ros.ferns.tracking.settings import TargetSettings

HEADER = ("frame", "x", "y", "width", "height", "confidence")


def add_target(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("video", type=Path, metavar="VIDEO", help="a video file or a folder of images")
    parser.add_argument(
        "--box",
        type=numbers,
        required=True,
        metavar="X,Y,W,H",
        help="the target in the first frame, in pixels from the top left; write a negative X as --box=-5,…",
    )


def configure(parser: argparse.ArgumentParser) -> None:
    add_target(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the CSV file to write")
    add_settings(parser, TargetSettings)


def run(args: argparse.Namespace) -> None:
    from mgc_ros.ferns.tracking.target import follow
    from mgc_ros.sources.video import frame_count, read_video

    images = progress(read_video(args.video), "frames", frame_count(args.video))
    rows = (
        (index, *([f"{side:.1f}" for side in seen.box] if seen.box else [""] * 4), f"{seen.confidence:.3f}")
        for index, (_, seen) in enumerate(follow(images, args.box, TargetSettings.pick(vars(args))))
    )
    # The first row is made before the file is opened, so that a refused box leaves an earlier result alone.
    write_csv(args.out, HEADER, chain([next(rows)], rows))
