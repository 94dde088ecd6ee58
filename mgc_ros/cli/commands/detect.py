"""`mgc detect`: find a learned object and its view in each frame of a video."""

import argparse
from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path

from mgc_ros.cli.commands.track import check_outputs
from mgc_ros.cli.options import add_settings
from mgc_ros.cli.output import progress, write_csv
from mgc_ros.cli.overwriting import add_overwrite, beside, check_replaceable, csv_result
from mgc_ros.ferns.detection.settings import DetectSettings

HEADER = ("frame", "x", "y", "width", "height", "score", "view")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("video", type=Path, metavar="VIDEO", help="a video file or a folder of images")
    parser.add_argument("--model", type=Path, required=True, metavar="MODEL", help="a file from `mgc learn`")
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR|FILE.csv",
        help="a folder for boxes.csv and boxes_views.mp4, or a CSV file with the video beside it "
        "(default: VIDEO_MODEL.csv, by their names, in the current folder)",
    )
    add_overwrite(parser)
    add_settings(parser, DetectSettings)


def outputs(args: argparse.Namespace) -> tuple[Path, Path]:
    """The CSV file and the video."""
    csv_path = args.out or Path(f"{args.video.resolve().stem}_{args.model.stem}.csv")
    if csv_path.suffix.lower() != ".csv":
        csv_path /= "boxes.csv"
    video = csv_path.with_name(f"{csv_path.stem}_views.mp4")
    check_outputs([csv_path, video], args.video, args.model)
    return csv_path, video


def run(args: argparse.Namespace) -> None:
    from mgc_ros.ferns.detection.model import ObjectModel
    from mgc_ros.ferns.detection.visualise import drawn
    from mgc_ros.sources.video import VideoWriter, frame_count, frame_rate, read_video

    settings = DetectSettings.pick(vars(args))
    csv_path, video_path = outputs(args)
    images = progress(read_video(args.video), "frames", frame_count(args.video))
    frames = ObjectModel.load(args.model).detect(images, settings.min_score)
    first = next(frames)  # before any file is opened, so that a bad input leaves an earlier result alone
    check_replaceable(args, {csv_path: csv_result(HEADER), video_path: beside(csv_path, csv_result(HEADER))})
    seen: list[bool] = []

    def rows(video: VideoWriter) -> Iterator[tuple[object, ...]]:
        for index, (image, detections) in enumerate(chain([first], frames)):
            video.add(drawn(image, detections))
            seen.append(bool(detections))
            # Best last, so that a reader which keeps one box a frame is left with the best.
            for found in reversed(detections):
                yield index, *(f"{side:.1f}" for side in found.box), f"{found.score:.3f}", found.view

    with closing(VideoWriter(video_path, frame_rate(args.video), first[0])) as video:
        write_csv(csv_path, HEADER, rows(video))
    print(f"Found in {sum(seen):,} of {len(seen):,} frames.\nBoxes: {csv_path}\nVideo: {video_path}")
