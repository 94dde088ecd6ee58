"""`mgc discover`: sort pictures of single objects into classes, views and kinds."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from mgc_ros.cli.memory_options import add_memory_options, memory_path
from mgc_ros.cli.options import add_settings
from mgc_ros.cli.output import as_text, progress, write_csv
from mgc_ros.cli.overwriting import add_overwrite, check_replaceable, csv_result
from mgc_ros.clustering.settings import ClusteringSettings
from mgc_ros.features.settings import FeatureSettings
from mgc_ros.memory.settings import MemorySettings
from mgc_ros.support.private_files import is_report

HEADER = ("sample", "class", "view", "kind", "score", "name", "kind_name")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("crops", type=Path, metavar="CROPS", help="a tree of images, each of one object")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="gets labels.csv, report.html, memory.db"
    )
    add_memory_options(parser)
    add_overwrite(parser)
    add_settings(parser, FeatureSettings, ClusteringSettings, MemorySettings)


def run(args: argparse.Namespace) -> None:
    from mgc_ros.memory.discovery import CropBatch, discover
    from mgc_ros.memory.memory import Memory
    from mgc_ros.records.scene import Crop
    from mgc_ros.report.page import write_report
    from mgc_ros.sources.crops import crop_paths, read_crops
    from mgc_ros.support.process_tuning import no_thread_pools

    values, samples = vars(args), []
    settings = MemorySettings.pick(values), ClusteringSettings.pick(values), FeatureSettings.pick(values)
    count = len(crop_paths(args.crops))

    def crops() -> Iterator[Crop]:
        for sample, crop in progress(read_crops(args.crops), "crops", count):
            samples.append(sample)
            yield crop

    check_replaceable(args, {args.out / "labels.csv": csv_result(HEADER, fixed=7), args.out / "report.html": is_report})
    args.out.mkdir(parents=True, exist_ok=True)
    with (
        memory_path(args, "discover", "labels.csv", "report.html") as path,
        Memory(path, *settings, learning=not args.freeze) as memory,
        no_thread_pools(),
    ):
        labels = discover(memory, CropBatch.of(memory, crops()))
        rows = (
            (as_text(sample), it.class_id, it.view, it.kind, f"{it.score:.3f}", as_text(it.name), as_text(it.kind_name))
            for sample, it in zip(samples, labels, strict=True)
        )
        write_csv(args.out / "labels.csv", HEADER, rows)
        write_report(args.out / "report.html", memory.summaries(), f"Classes in {args.crops.resolve().name}")
    known = [label for label in labels if label.class_id >= 0]
    classes, kinds = {label.class_id for label in known}, {label.kind for label in known}
    print(f"{len(labels)} crops: {len(classes)} classes of {len(kinds)} kinds, {len(labels) - len(known)} unknown")
    print(f"wrote {args.out / 'labels.csv'} and {args.out / 'report.html'}")
