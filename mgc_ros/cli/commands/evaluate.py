"""`mgc evaluate`: score a run against true boxes, or rerun the thesis's chapter 4 on crops whose truth is known."""

import argparse
import json
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mgc_ros.cli.options import add_settings
from mgc_ros.cli.output import progress
from mgc_ros.cli.overwriting import add_overwrite, beside, check_replaceable, json_result
from mgc_ros.clustering.settings import ClusteringSettings
from mgc_ros.errors import InputError
from mgc_ros.features.settings import FeatureSettings

if TYPE_CHECKING:
    import numpy as np

RESULTS, CONFUSION = "results.json", "confusion.png"


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, metavar="RUN|CROPS", help="the --out of `mgc run`, or crops in folders named by object")
    add("boxes", type=Path, nargs="?", metavar="TRUTH", help="for a run: a CSV of frame,identity,x,y,width,height")
    add("--truth", type=Path, metavar="TRUTH", help="the same, as an option")
    add("--out", type=Path, default="evaluation", metavar="DIR", help=f"gets {RESULTS} and {CONFUSION}")
    add("--every", type=int, default=1, metavar="N", help="take one in N crops of each turn; the thesis takes 5")
    add("--leave-out", action="append", default=[], metavar="CATEGORY", help="skip these crops; may be repeated")
    add_overwrite(parser)
    add_settings(parser, FeatureSettings, ClusteringSettings)


def run(args: argparse.Namespace) -> None:
    truth = args.truth or args.boxes
    if not truth and (args.input.suffix.lower() == ".csv" or (args.input / "detections.csv").is_file()):
        raise InputError(f"to score a run, give its true boxes too: mgc evaluate {args.input} --truth truth.csv")
    if truth and (args.every != 1 or args.leave_out):
        raise InputError("--every and --leave-out choose among crops, and do not apply to a run")
    results, is_result = args.out / RESULTS, json_result("confusion")
    check_replaceable(args, {results: is_result, args.out / CONFUSION: beside(results, is_result)})
    args.out.mkdir(parents=True, exist_ok=True)  # before the work, in case it cannot be made
    if truth:
        _score_run(args, truth)
    else:
        _score_crops(args)


def _score_run(args: argparse.Namespace, truth: Path) -> None:
    from mgc_ros.evaluation.runs import evaluate_run

    result = evaluate_run(args.input, truth)
    print(result)
    _write(args.out, result.figures, result.objects, result.confusion)


def _score_crops(args: argparse.Namespace) -> None:
    features, clustering = FeatureSettings.pick(vars(args)), ClusteringSettings.pick(vars(args))

    from mgc_ros.evaluation.dataset import LabelledSet
    from mgc_ros.evaluation.experiments import evaluate

    data = LabelledSet.read(
        args.input, features, every=args.every, leave_out=args.leave_out, progress=partial(progress, unit="crops")
    )
    result = evaluate(data, clustering=clustering, progress=partial(progress, unit="experiments"))
    print(f"{len(data)} views of {len(result.objects)} objects in {len(set(data.categories))} categories")
    for table in result.tables.values():
        print(f"\n{table}")
    _write(args.out, {name: table.as_dict() for name, table in result.tables.items()}, result.objects, result.confusion)


def _write(folder: Path, results: dict[str, Any], objects: list[str], confusion: "np.ndarray") -> None:
    import cv2

    from mgc_ros.evaluation.confusion import confusion_picture

    results = results | {"confusion": {"objects": objects, "views": confusion.tolist()}}
    (folder / RESULTS).write_text(json.dumps(results, indent=1) + "\n")
    if objects:
        cv2.imencode(".png", confusion_picture(confusion, objects))[1].tofile(folder / CONFUSION)
    else:
        (folder / CONFUSION).unlink(missing_ok=True)  # an earlier run's
    print(f"\nwrote {folder / RESULTS}" + f" and {folder / CONFUSION}" * bool(objects))
