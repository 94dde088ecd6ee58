"""`mgc evaluate`: rerun the thesis's chapter 4 on a set of crops whose names give their truth."""

import argparse
import json
from functools import partial
from pathlib import Path

from mgc_ros.cli.options import add_settings
from mgc_ros.cli.output import progress
from mgc_ros.cli.overwriting import add_overwrite, beside, check_replaceable, json_result
from mgc_ros.clustering.settings import ClusteringSettings
from mgc_ros.features.settings import FeatureSettings


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("crops", type=Path, metavar="CROPS", help="a tree of <category>_<number>_<height>_<frame>_crop.png")
    add("--out", type=Path, default="evaluation", metavar="DIR", help="gets results.json and confusion.png")
    add("--every", type=int, default=1, metavar="N", help="take one in N frames of each turn; the thesis takes 5")
    add("--leave-out", action="append", default=[], metavar="CATEGORY", help="skip a category; may be repeated")
    add_overwrite(parser)
    add_settings(parser, FeatureSettings, ClusteringSettings)


def run(args: argparse.Namespace) -> None:
    features, clustering = FeatureSettings.pick(vars(args)), ClusteringSettings.pick(vars(args))

    import cv2

    from mgc_ros.evaluation.confusion import confusion_picture
    from mgc_ros.evaluation.dataset import LabelledSet
    from mgc_ros.evaluation.experiments import evaluate

    results, is_result = args.out / "results.json", json_result("confusion")
    check_replaceable(args, {results: is_result, args.out / "confusion.png": beside(results, is_result)})
    args.out.mkdir(parents=True, exist_ok=True)  # before the work, in case it cannot be made
    data = LabelledSet.read(
        args.crops, features, every=args.every, leave_out=args.leave_out, progress=partial(progress, unit="crops")
    )
    result = evaluate(data, clustering=clustering, progress=partial(progress, unit="experiments"))
    tables = {name: table.as_dict() for name, table in result.tables.items()}
    confusion = {"objects": result.objects, "views": result.confusion.tolist()}
    results.write_text(json.dumps({**tables, "confusion": confusion}, indent=1) + "\n")
    cv2.imencode(".png", confusion_picture(result.confusion, result.objects))[1].tofile(args.out / "confusion.png")
    print(f"{len(data)} views of {len(result.objects)} objects in {len(set(data.categories))} categories")
    for table in result.tables.values():
        print(f"\n{table}")
    print(f"\nwrote {args.out / 'results.json'} and {args.out / 'confusion.png'}")
