"""`mgc track`: follow one box through a video."""

import argparse
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from mgc_ros.cli.options import add_settings, numbers
from mgc_ros.cli.output import progress, write_csv
from mgc_ros.cli.overwriting import add_overwrite, check_replaceable, csv_result
from mgc_ros.errors import InputError
from mgc_ros.ferns.tracking.settings import TargetSettings
from mgc_ros.support.prefetch import prefetch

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


def check_outputs(outputs: Iterable[Path], video: Path, *others: Path) -> None:
    """Refuse, before the work, an output that is a folder or an input. A folder's pictures are inputs too."""
    from mgc_ros.sources.files.listing import PICTURE_SUFFIXES, files_in

    inputs = [*(files_in(video, PICTURE_SUFFIXES) if video.is_dir() else [video]), *others]
    for path in outputs:
        if path.is_dir():
            raise InputError(f"{path} is a folder; give the name of a file to write")
        if path.exists() and any(given.exists() and path.samefile(given) for given in inputs):
            raise InputError(f"{path} is an input and would be overwritten; choose another name")


def configure(parser: argparse.ArgumentParser) -> None:
    add_target(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the CSV file to write")
    add_overwrite(parser)
    add_settings(parser, TargetSettings)


def run(args: argparse.Namespace) -> None:
    from mgc_ros.ferns.tracking.target import follow
    from mgc_ros.sources.video import frame_count, read_video
    from mgc_ros.support.process_tuning import no_thread_pools

    check_outputs([args.out], args.video)
    images = progress(prefetch(read_video(args.video)), "frames", frame_count(args.video))
    rows = (
        (index, *([f"{side:.1f}" for side in seen.box] if seen.box else [""] * 4), f"{seen.confidence:.3f}")
        for index, (_, seen) in enumerate(follow(images, args.box, TargetSettings.pick(vars(args))))
    )
    # The first row is made before the file is opened, so that a refused box leaves an earlier result alone.
    with no_thread_pools():
        first = next(rows)
        check_replaceable(args, {args.out: csv_result(HEADER)})
        write_csv(args.out, HEADER, chain([first], rows))
