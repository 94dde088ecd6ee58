"""The memory's classes as the page shows them, read inside one transaction."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mgc_ros.clustering.distances import pairwise_distances
from mgc_ros.memory.storage import browsing, questions
from mgc_ros.memory.storage.class_views import ClassViews
from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.memory.storage.pictures import read_pictures
from mgc_ros.memory.storage.registry import Registry, listing
from mgc_ros.records import UNKNOWN
from mgc_ros.support.file_identity import file_identity
from mgc_ros.teaching import looks
from mgc_ros.teaching.stamps import OutOfDate, Stamp, checksum

CARD_PICTURES = 4
SAMPLED_VIEWS = 3000  # of the whole memory, by which other classes are ranked


@dataclass(frozen=True)
class Card:
    id: int
    name: str
    views: int
    kind: int
    kind_name: str
    aliases: list[int]
    ignored: bool
    suspect: bool
    title: str
    stamp: Stamp
    pictures: list[bytes]  # JPEG: the most typical view, then those most unlike it and each other


class Catalogue:
    def __init__(self, file: MemoryFile) -> None:
        assert file.path
        self.file, self.path, self.identity = file, file.path, file_identity(file.path)
        self.registry = Registry.read(file)
        self.classes = self.registry.classes

    @cached_property
    def rows(self) -> dict[int, dict[str, Any]]:
        """`Memory.listing`, by id."""
        return {row["id"]: row for row in listing(self.file)}

    @cached_property
    def questions(self) -> list[dict[str, Any]]:
        return questions.unanswered(self.file)

    @cached_property
    def last_edit(self) -> browsing.LastEdit | None:
        return browsing.last_edit(self.file)

    @property
    def version(self) -> str:
        return f"{self.identity}-{browsing.version(self.file)}"

    def title(self, class_id: int) -> str:
        return self.classes.name(class_id) or f"Class {class_id}"

    def called(self, class_id: int) -> str:
        """The class, inside a sentence."""
        return f"“{name}”" if (name := self.classes.name(class_id)) else f"class {class_id}"

    def kinds(self) -> list[tuple[int, str, int]]:
        """The id, name and number of classes of each kind that is named or has several classes, the named first."""
        sizes = Counter(row["kind"] for row in self.rows.values() if row["kind"] != UNKNOWN and not row["ignored"])
        found = [(kind, self.registry.kinds.name(kind), size) for kind, size in sizes.most_common()]
        return sorted((row for row in found if row[1] or row[2] > 1), key=lambda row: (not row[1], row[1].casefold()))

    def views(self, class_id: int) -> dict[int, ClassViews]:
        """Of each class that reads as this one."""
        return {member: ClassViews.read(self.file, member) for member in self.classes.members[class_id]}

    def signatures(self, class_id: int) -> tuple[np.ndarray, np.ndarray]:
        """The ids of a class's views, and their signatures."""
        members = self.views(class_id).values()
        return np.concatenate([one.ids for one in members]), np.concatenate([one.signatures for one in members])

    def card(self, class_id: int) -> Card:
        ids, signatures = self.signatures(class_id)
        chosen = ids[looks.unlike(signatures, CARD_PICTURES)].tolist()
        return Card(
            **self.rows[class_id],
            title=self.title(class_id),
            stamp=self.stamp(class_id),
            pictures=self.squares(chosen),
        )

    def portrait(self, class_id: int) -> bytes:
        """The class's most typical view."""
        ids, signatures = self.signatures(class_id)
        return self.squares(ids[looks.unlike(signatures, 1)].tolist())[0]

    def squares(self, views: list[int]) -> list[bytes]:
        pictures = read_pictures(self.file, views)
        return [looks.square(pictures[view]) for view in views]

    def most_alike(self, signatures: np.ndarray) -> list[int]:
        """All classes, those that look most like these views first."""
        owners, others = browsing.sampled_signatures(self.file, SAMPLED_VIEWS)
        gaps = pairwise_distances(signatures[looks.unlike(signatures, 16)], others).min(axis=0)
        ranked = map(self.classes.display_id, dict.fromkeys(owners[gaps.argsort()].tolist()))
        return [item for item in dict.fromkeys(ranked) if item != UNKNOWN]

    def stamp(self, class_id: int) -> Stamp:
        members = self.classes.members[class_id]
        merged = [self.classes.merged_into(member) for member in members]
        facts = checksum(self.identity, self.classes.name(class_id), merged, self.classes.entries[class_id].ignored)
        views = tuple(browsing.view_ids(self.file, members))
        return Stamp(class_id, facts, self.file.metadata("next_view"), views)

    def unchanged(self, text: str) -> int:
        """The id of the class that has this stamp. Raises `OutOfDate` if it is no longer what was shown."""
        seen = Stamp.parse(text)
        if seen.class_id in self.classes.members:
            now, shown = self.stamp(seen.class_id), set(seen.views)
            arrived = any(view < seen.next_view and view not in shown for view in now.views)
            left = browsing.count_stored(self.file, list(shown - set(now.views)))
            if now.checksum == seen.checksum and not (arrived or left):
                return seen.class_id
        raise OutOfDate(f"class {seen.class_id}")

    def kind_stamp(self, kind: int) -> int:
        members = [item for item in self.classes.members if self.registry.kind_of(item) == kind]
        return checksum(self.identity, self.registry.kinds.name(kind), members)
