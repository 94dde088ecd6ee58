"""What an import joins, asks and misses, between two robots that saw real objects from different sides."""

import shutil
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import DATA, QUICK, few_if_quick
from benchmarks.inputs.crops import in_turning_order
from benchmarks.tables import FITTED, REAL, WITH_HINDSIGHT, Part, Table
from mgc_ros.memory.memory import Memory

SETS = ("turntable", "lookalikes", "washington", "coil50")
COLUMNS = ("Known to both", "Joined", "Asked", "Missed", "Known to one", "Wrong joins")


def two_memories(name: str, folder: Path) -> list[str]:
    """Each has half of every object's crops: the other height, or the other half of the turn. Gives the objects."""
    samples = defaultdict(list)
    for row in in_turning_order(name)[:: 20 if QUICK else 1]:
        samples[row["identity"]].append(DATA / name / row["sample"])
    for identity, paths in samples.items():
        for index, path in enumerate(paths):
            (place := folder / "ab"[2 * index // len(paths)] / identity).mkdir(parents=True, exist_ok=True)
            for companion in path.parent.glob(path.name.replace("_crop.png", "_*")):
                (place / companion.name).symlink_to(companion)
    for side in "ab":
        with Memory(folder / f"{side}.db", live_views=False) as memory:
            memory.import_(folder / side)
    return sorted(samples)


def keep(source: Path, path: Path, objects: list[str], named: bool) -> dict[int, str]:
    with Memory(shutil.copy(source, path), learning=False) as memory:
        memory.forget(*(item for item, name in memory.class_names().items() if name not in objects))
        truth = dict(memory.class_names())
        for item in () if named else truth:
            memory.name(item, "")
    return truth


def outcomes(folder: Path, objects: list[str], named: bool) -> list[int]:
    """Each robot lacks a third of the objects, and each third takes its turn. The local classes have no names."""
    counts = Counter[str]()
    for turn in range(3):
        ours, theirs = ([it for n, it in enumerate(objects) if (n + turn) % 3 != side] for side in (0, 1))
        local = keep(folder / "a.db", folder / "local.db", ours, named=False)
        keep(folder / "b.db", folder / "other.db", theirs, named)
        with Memory(folder / "local.db", learning=False) as memory:
            first = 1 + len(objects)  # the incoming classes get the next ids, in order
            memory.import_(folder / "other.db")
            asked = {tuple(question["classes"]) for question in memory.questions()}
            ids = {identity: item for item, identity in local.items()}
            for item, identity in enumerate(theirs, first):
                host = local.get(memory.resolve(item))
                counts["Known to both" if identity in ids else "Known to one"] += 1
                if host:
                    counts["Joined" if host == identity else "Wrong joins"] += 1
                elif identity in ids:
                    counts["Asked" if (ids[identity], item) in asked else "Missed"] += 1
    return [counts[column] for column in COLUMNS]


def measure() -> Iterator[Part]:
    yield """Two memories each hold half of an object's crops: another height, or the other half of the turn. Each lacks
    a third of the objects, and each third takes its turn. The local classes have no names. Each cell counts incoming
    classes: with names/without."""
    rows = []
    for name in few_if_quick(SETS):
        with tempfile.TemporaryDirectory() as folder:
            objects = two_memories(name, Path(folder))
            counts = zip(*(outcomes(Path(folder), objects, named) for named in (True, False)), strict=True)
            rows.append([f"`{name}`", *(f"{named}/{unnamed}" for named, unnamed in counts)])
    yield Table(REAL | WITH_HINDSIGHT | FITTED, ["Set", *COLUMNS], rows)
