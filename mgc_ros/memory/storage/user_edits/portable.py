"""Classes as they travel between memories: their views, pictures, names and decisions, apart from any file."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mgc_ros.ferns.patch import PATCH_SIZE
from mgc_ros.memory.storage import edits, questions
from mgc_ros.memory.storage.class_views import ClassViews, blob
from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.memory.storage.pictures import Pictures, read_pictures
from mgc_ros.memory.storage.registry import Registry
from mgc_ros.memory.storage.user_edits import decisions
from mgc_ros.records import UNKNOWN


class Merged(NamedTuple):
    """A class that a person has merged into another. `ClassViews.origins` says which views were its own."""

    id: int
    name: str
    gave_name: bool


@dataclass(frozen=True)
class ClassRecord:
    """All but the views of a class. Its ids are those of the memory that it comes from."""

    id: int = UNKNOWN
    name: str = ""
    ignored: bool = False
    kind: int = UNKNOWN
    kind_name: str = ""
    kind_pinned: bool = False
    spacing: float = 0.0
    signature: str = ""  # the identity of its signatures, and of its embeddings
    embedding: str = ""
    key: str = ""  # by which other classes refer to it. Unlike an id, it means the same in every export
    apart: list[str] = field(default_factory=list)  # the keys of the classes that a person has told apart from it
    questions: dict[str, float] = field(default_factory=dict)  # probabilities, by key
    merged: list[Merged] = field(default_factory=list)  # the latest last


@dataclass(frozen=True, eq=False)
class PortableClass:
    record: ClassRecord
    views: ClassViews
    pictures: list[Pictures]  # of each view
    named_by_folder: bool = False  # the person who imports it chose its name, and knows what that means here

    @property
    def decided(self) -> bool:
        return bool(self.views.pinned.any())

    @property
    def patches(self) -> np.ndarray:
        data = b"".join(pictures.patch for pictures in self.pictures)
        return np.frombuffer(data, np.uint8).reshape(-1, PATCH_SIZE, PATCH_SIZE, 3)

    @cached_property
    def label_digest(self) -> str:
        """Stands for what a person has said of it."""
        record = self.record
        return _digest([json.dumps([record.name, record.ignored, record.kind_pinned and record.kind_name]).encode()])

    @cached_property
    def digest(self) -> str:
        """Stands for that, and for its pictures."""
        pictures = sorted(view.patch + view.mask for view in self.pictures)
        return _digest([self.label_digest.encode(), bytes([self.decided]), *pictures])

    def is_apart_from(self, other: "PortableClass") -> bool:
        ours, theirs = self.record, other.record
        if ours.name and theirs.name:
            return ours.name != theirs.name
        return theirs.key in ours.apart or ours.key in theirs.apart


def fingerprints(views: ClassViews) -> list[bytes]:
    """One for each view. Copies of a memory go on to give the same ids to different things, so ids will not do."""
    pairs = zip(views.signatures, views.sketches, strict=True)
    return [hashlib.sha256(blob(signature) + sketch.tobytes()).digest() for signature, sketch in pairs]


def read_classes(file: MemoryFile, class_ids: Iterable[int] | None = None) -> Iterator[PortableClass]:
    """These living classes, or all. Each is read in a transaction of its own, and left out if it has gone by then."""
    with file.reading():
        registry, asked = Registry.read(file), questions.unanswered(file)
        identities = {key: file.metadata(key) for key in ("signature", "embedding")}
        first = "SELECT class, view, checksum FROM views JOIN signatures ON view = id WHERE id IN "
        gave_name = dict(file.rows("SELECT class, gave_name FROM merges"))
        rows = file.rows(first + "(SELECT min(id) FROM views GROUP BY class)")
    classes, keys = registry.classes, {item: f"{view}-{checksum:08x}" for item, view, checksum in rows}
    apart: dict[int, list[str]] = {item: [] for item in keys}
    doubts: dict[int, dict[str, float]] = {item: {} for item in keys}
    for one, other in (map(classes.resolve, pair) for pair in registry.apart):
        if UNKNOWN != one != other != UNKNOWN:
            apart[one].append(keys[other])
    for question in asked:
        doubts[question["classes"][0]][keys[question["classes"][1]]] = question["probability"]
    for item in classes.living if class_ids is None else class_ids:
        with file.reading():
            if item not in keys or not edits.has_views(file, item):
                continue
            views = ClassViews.read(file, item)
            pictures = read_pictures(file, views.ids.tolist())
            merged = [part for part in decisions.last_merged(file, item)[::-1] if part in gave_name]
        parts = {older: part for part in merged for older in classes.merged_into(part)}
        views = replace(views, origins=np.array([parts.get(origin, UNKNOWN) for origin in views.origins.tolist()]))
        entry = classes.entries[item]
        kind = registry.kinds.resolve(entry.kind)
        record = ClassRecord(
            *(item, entry.name, bool(entry.ignored), kind, registry.kinds.name(kind), bool(entry.kind_pinned)),
            spacing=entry.spacing,
            key=keys[item],
            apart=apart[item],
            questions=doubts[item],
            merged=[Merged(part, classes.entries[part].name, bool(gave_name[part])) for part in merged],
            **identities,
        )
        yield PortableClass(record, views, [pictures[view] for view in views.ids.tolist()])


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()
