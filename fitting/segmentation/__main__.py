"""Fit both models and write them into the package: `python -m fitting.segmentation [--left-out] [--cache DIR]`."""

import argparse
from pathlib import Path

from benchmarks.common import DATA
from benchmarks.tables import markdown
from fitting.segmentation.fits import (
    MASKED,
    all_samples,
    collect_pairs,
    evaluate,
    fit,
    label_graphs,
    left_out_fits,
    save,
)
from fitting.segmentation.scenes import REAL_VARIATIONS
from mgc_ros.sources.recording import open_recording


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--left-out", action="store_true", help="also score each real set by a fit that left it out")
    parser.add_argument("--without", nargs="+", default=(), choices=REAL_VARIATIONS, help="fit without these real sets")
    parser.add_argument("--cache", type=Path, help="keep the frames here, 2 GB; empty it when the scenes change")
    options = parser.parse_args()
    scenes = label_graphs(all_samples(options.cache))
    pairs = collect_pairs(scenes)
    save(models := fit(scenes, pairs, options.without))
    fits = [(name, "as saved", models) for name in ("table_1", *MASKED)]
    if options.left_out:
        fits += [(name, "left out", fitted) for name, fitted in left_out_fits(scenes, pairs).items()]
    rows = [[name, how, evaluate(name, list(open_recording(DATA / name)), fitted)] for name, how, fitted in fits]
    print(markdown(["Data", "Fit", "F, or recall for table_1"], rows))


if __name__ == "__main__":
    main()
