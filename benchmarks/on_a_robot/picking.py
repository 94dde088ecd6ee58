"""A simulated Panda picks a named thing, in the closed loop of examples/pick/."""

from collections import Counter
from collections.abc import Iterator

from benchmarks.common import ROOT, few_if_quick, module_in
from benchmarks.tables import LEFT_OUT, LIVE, SIMULATED, Part, Table
from mgc_ros import Pipeline

SEEDS = range(10_000, 10_050)  # the example was written with seeds below 1000


def measure() -> Iterator[Part]:
    yield """The Panda of `examples/pick/` is told a name. A pick counts if friction holds the thing in the air, and
    even to reach for another thing counts as wrong. PyBullet draws the frames, and a Kinect's noise and a hand-eye
    error are added. It is easier than a real cell: the things stand upright and apart, in steady light, and they come
    from the simulator that some models were fitted on."""
    example = module_in(ROOT / "examples" / "pick", "trial")
    counts: dict[str, Counter[str]] = {case: Counter() for case in example.CASES}
    for seed in few_if_quick(SEEDS):
        with Pipeline() as pipeline:
            trial = example.Trial(seed, pipeline)
            counts[trial.case].update(["trials", trial.run()])
    columns = ["trials", *example.OUTCOMES]
    rows = [[case.capitalize(), *(count[column] for column in columns)] for case, count in counts.items()]
    yield Table(SIMULATED | LIVE | LEFT_OUT, ["The thing was", *map(str.capitalize, columns)], rows)
