"""The questions that learning keeps for a person: pairs of classes that may be the same thing."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.memory.storage.registry import Registry
from mgc_ros.records import UNKNOWN


class Question(NamedTuple):
    class_id: int
    other: int
    probability: float  # that they are the same thing
    usefulness: float  # of an answer; the highest is asked first


def save(file: MemoryFile, questions: Iterable[Question], replacing: Collection[int] | None = None) -> None:
    """Inside a transaction: delete the questions about the classes in `replacing`, or all, and add these."""
    if replacing is None:
        file.run("DELETE FROM questions")
    else:
        file.run_each("DELETE FROM questions WHERE ?1 IN (class, other)", [(int(item),) for item in replacing])
    rows = [(*sorted(map(int, question[:2])), *map(float, question[2:])) for question in questions]
    file.run_each("REPLACE INTO questions VALUES (?, ?, ?, ?)", rows)


def save_clashes(file: MemoryFile, clashes: Iterable[tuple[int, int, float]]) -> None:
    """Inside a transaction: ask about these pairs, whatever their names and flags, until a person has answered."""
    file.run_each("REPLACE INTO clashes VALUES (?, ?, ?)", list(clashes))


def unanswered(file: MemoryFile) -> list[dict[str, Any]]:
    """`classes` and `probability` of each question that no decision settles, the most useful first."""
    with file.reading():
        registry = Registry.read(file)
        rows = file.rows("SELECT class, other, probability FROM questions ORDER BY usefulness DESC, class, other")
        clashes = file.rows("SELECT class, other, probability FROM clashes ORDER BY probability DESC, class, other")
    classes, pairs = registry.classes, dict[tuple[int, ...], float]()
    for *ids, probability in clashes:  # first, since until they are answered a robot may be told either name, or none
        one, other = sorted(map(classes.display_id, ids))
        if one not in (UNKNOWN, other) and not registry.are_said_apart(one, other):
            pairs.setdefault((one, other), probability)
    for *ids, probability in rows:
        one, other = sorted(map(classes.display_id, ids))
        if one in (UNKNOWN, other) or registry.are_apart(one, other):
            continue
        if not (classes.entries[one].ignored or classes.entries[other].ignored):
            pairs.setdefault((one, other), probability)
    return [{"classes": list(pair), "probability": probability} for pair, probability in pairs.items()]
