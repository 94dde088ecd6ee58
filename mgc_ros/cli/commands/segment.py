"""`mgc segment`: a label image for each frame."""

import argparse
from pathlib import Path

from mgc_ros.cli.options import add_settings
from mgc_ros.cli.output import SceneCounts, progress
from mgc_ros.cli.overwriting import add_overwrite
from mgc_ros.cli.supports_csv import add_supports_option, supports_csv
from mgc_ros.errors import InputError
from mgc_ros.segmentation.settings import SegmentationSettings
from mgc_ros.sources.settings import InputSettings
from mgc_ros.support.prefetch import prefetch


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=Path, metavar="INPUT", help="a bag, a frames or TUM folder, or PCD or PLY files")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="where to write the label images")
    add_supports_option(parser)
    add_overwrite(parser)
    add_settings(parser, SegmentationSettings, InputSettings)


def run(args: argparse.Namespace) -> None:
    from mgc_ros.cli.checked_input import open_checked
    from mgc_ros.cli.label_images import LabelImages
    from mgc_ros.segmentation.segmenter import Segmenter
    from mgc_ros.sources.files.layouts import holds_images

    segmenter = Segmenter(SegmentationSettings.pick(vars(args)))
    recording = open_checked(args)
    if holds_images(args.input, args.out):
        raise InputError(f"--out {args.out} holds the input's own images; choose another folder")
    if args.masks and args.out.resolve() == Path(args.masks).expanduser().resolve():
        raise InputError(f"--out {args.out} holds the masks that are read; choose another folder")
    args.out.mkdir(parents=True, exist_ok=True)
    tally, images = SceneCounts(), LabelImages(args)
    with supports_csv(args) as write_supports:
        for frame in progress(prefetch(recording), "frames", recording.count):
            scene = segmenter.segment(frame)
            images.write(frame.name, scene.labels)
            write_supports(scene)
            tally.add(scene)
    tally.print_problems()
    print(f"{tally.objects} objects in {tally.frames} frames: {args.out}")
    tally.print_scale()
