"""A simulated Panda picks a named thing, in the closed loop of examples/pick/."""

import sys
from collections import Counter
from pathlib import Path

from benchmarks.common import table
from mgc_ros import Pipeline

sys.path.append(str(Path(__file__).parents[1] / "examples" / "pick"))
from trial import CASES, OUTCOMES, Trial

SEEDS = range(10_000, 10_050)  # the example was written with seeds below 1000


def main() -> None:
    counts: dict[str, Counter[str]] = {case: Counter() for case in [*CASES, "all"]}
    for seed in SEEDS:
        with Pipeline() as pipeline:
            trial = Trial(seed, pipeline)
            outcome = trial.run()
        for case in trial.case, "all":
            counts[case].update(["trials", outcome, f"{trial.state_when_named} when named"])
        print(f"seed {seed}, {trial.name}, {trial.case}: {outcome}", file=sys.stderr)
    columns = ["trials", "hidden when named", *OUTCOMES]
    rows = [[case, *(count[column] for column in columns)] for case, count in counts.items()]
    table("A Panda picks a named thing (simulated)", ["The thing was", *columns], rows)


if __name__ == "__main__":
    main()
