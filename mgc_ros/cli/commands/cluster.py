"""`mgc cluster`: cluster the rows of an array or CSV table, or the frames of a video, and write `sample,class`."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from mgc_ros.cli.options import add_settings
from mgc_ros.cli.output import progress, write_csv
from mgc_ros.cli.overwriting import add_overwrite, check_replaceable, csv_result
from mgc_ros.clustering.settings import ClusteringSettings
from mgc_ros.errors import InputError

if TYPE_CHECKING:
    import numpy as np

COLUMNS = ("sample", "class", "second_class", "order", "x", "y")
MATRIX_SUFFIXES = (".npy", ".csv", ".tsv", ".txt", ".dat", "")
FRAME_SIZE_PIXELS = (32, 24)  # shows a pose, and is coarse enough that successive frames lie close together


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a .npy or CSV table, a video, or a folder of frames")
    parser.add_argument("--out", type=Path, required=True, metavar="CSV", help="where to write sample,class")
    parser.add_argument(
        "--embed", action="store_true", help="add order,x,y: each sample's place in its class's turn and embedding"
    )
    parser.add_argument(
        "--overlap", action="store_true", help="add second_class: the other manifold at a crossing, or else -1"
    )
    parser.add_argument(
        "--reach",
        type=float,
        metavar="D",
        help="the distance at which two samples are as likely one class as two, if known",
    )
    add_overwrite(parser)
    add_settings(parser, ClusteringSettings)


def run(args: argparse.Namespace) -> None:
    settings = ClusteringSettings.pick(vars(args))
    if args.out.resolve() == args.file.resolve():
        raise InputError(f"--out would overwrite the input, {args.file}")
    check_replaceable(args, {args.out: csv_result(COLUMNS, fixed=2, row=rb"0,-?\d+[,\n]")})

    import numpy as np

    from mgc_ros.sources.files.csv_table import read_matrix

    if args.file.suffix.lower() in MATRIX_SUFFIXES and not args.file.is_dir():
        points = read_matrix(args.file)
    else:
        points = _frames_as_points(args.file)

    from mgc_ros.clustering.manifolds import Manifolds

    if settings.distance == "auto":  # the thesis too keeps CEMD for signatures
        settings = replace(settings, distance="euclidean")
    model = Manifolds(points, settings, args.reach)
    labels = model.labels
    columns = {"sample": np.arange(len(points)), "class": labels}
    if args.overlap:
        columns["second_class"] = model.second_labels()
    if args.embed:
        order, layout = model.embedding()
        columns |= {"order": order, "x": layout[:, 0].astype(np.float32), "y": layout[:, 1].astype(np.float32)}
    write_csv(args.out, list(columns), zip(*columns.values(), strict=True))
    print(f"{len(points)} samples in {labels.max() + 1} classes: {args.out}")


def _frames_as_points(video: Path) -> "np.ndarray":
    """A row of low-resolution colours for each frame, so that each activity is a manifold (thesis, §2.4)."""
    import cv2
    import numpy as np

    from mgc_ros.sources.video import read_video

    images = progress(read_video(video), "frames")
    small = (cv2.resize(image, FRAME_SIZE_PIXELS, interpolation=cv2.INTER_AREA) for image in images)
    return np.array([cv2.GaussianBlur(image.astype(np.float32), (3, 3), 0).ravel() for image in small])
