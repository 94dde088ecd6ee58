"""Reclustering: part the classes that hold more than one thing, join those that are one, and list those in doubt.

`plan` only computes, so that another process can run it. `Plan.apply` writes the result.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np

from mgc_ros.clustering.labels import commonest, rows_by_label
from mgc_ros.clustering.settings import ClusteringSettings
from mgc_ros.identity.joining import Group, Pair, join
from mgc_ros.identity.model import ONE_TRACK, SEEN_TOGETHER, SameObjectModel
from mgc_ros.identity.parting import Cut, refuted_cut
from mgc_ros.identity.views import Views, gaps_between
from mgc_ros.memory.learning.growth import pieces_of
from mgc_ros.memory.storage import edits, joins, questions, view_rows
from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.records import UNKNOWN

RIVAL_CLASSES = 32  # those with the nearest means are searched for a class's rivals
MIN_PIECE_VIEWS = 4  # fewer odd views in a tracklet are bad segments, and no other thing


@dataclass(frozen=True, eq=False)
class Stored:
    """Some or all of the stored views of one class. The arrays have a row for each, by ascending id."""

    class_id: int
    ids: np.ndarray
    tracklets: np.ndarray
    pinned: np.ndarray
    origins: np.ndarray  # the class that each was in before its first join, or -1
    signatures: np.ndarray
    patches: np.ndarray | None
    embeddings: np.ndarray | None  # zero where there is none
    name: str = ""
    changed: bool = True
    keeps_id: bool = True  # false for views that have no class, or are leaving theirs

    def rows(self, rows: np.ndarray) -> "Stored":
        return replace(self, **{key: it[rows] for key, it in vars(self).items() if isinstance(it, np.ndarray)})

    def views(self) -> Views:
        embedded = None if self.embeddings is None else self.embeddings[self.embeddings.any(axis=1)]
        return Views(self.signatures, self.patches, embedded if embedded is not None and len(embedded) else None)


@dataclass(frozen=True, eq=False)
class Evidence:
    classes: list[Stored]  # the unassigned views come as class -1
    companions: Collection[tuple[int, int]]  # tracklets that were in one frame
    merged_by_person: Collection[int]  # origins whose merge a person has ordered

    def stored_companions(self) -> set[tuple[int, int]]:
        tracklets = {tracklet for stored in self.classes for tracklet in stored.tracklets.tolist()}
        return {pair for pair in self.companions if pair[0] != pair[1] and tracklets.issuperset(pair)}


@dataclass(frozen=True)
class Member:
    """Views that move together."""

    class_id: int  # that they are in now
    view_ids: list[int]  # empty for the part of the class that keeps its id
    origin: int  # the id that they had before a join, which they take back; or -1


@dataclass(frozen=True, eq=False)
class Plan:
    outcomes: dict[int, list[Member]]  # the members of each class to be, under a key of the plan's own
    doubts: list[tuple[Pair, float]]  # between those keys, each with its usefulness as a question
    suspect: dict[int, bool]  # by each class that was examined

    def apply(self, file: MemoryFile) -> set[int] | None:
        """Gives the classes that have changed; or None, with nothing done, if the views have moved meanwhile."""
        members = [member for outcome in self.outcomes.values() for member in outcome]
        for member in members:
            present = set(view_rows.ids_in_class(file, member.class_id))
            if not (present.issuperset(member.view_ids) and (member.view_ids or present)):
                return None
        for class_id, suspect in self.suspect.items():
            edits.set_suspect(file, class_id, suspect)
        # All views leave first, since a join would carry them along.
        homes = {key: _gather(file, outcome) for key, outcome in self.outcomes.items()}
        ids = {key: _joined(file, classes) for key, classes in homes.items()}
        moved = [key for key, outcome in self.outcomes.items() if len(outcome) > 1 or outcome[0].view_ids]
        changed = {ids[key] for key in moved} | {it.class_id for key in moved for it in self.outcomes[key]}
        file.touch(*changed)
        doubts = [(ids[one], ids[other], probability, use) for (one, other, probability), use in self.doubts]
        questions.save(file, (questions.Question(*it) for it in doubts if UNKNOWN not in it[:2]), self.suspect)
        return changed


def _gather(file: MemoryFile, members: list[Member]) -> list[int]:
    """Put the members that are on the move into a class. Gives all the classes that hold the members then."""
    classes, loose = [member.class_id for member in members if not member.view_ids], []
    for member in (member for member in members if member.view_ids):
        if member.origin != UNKNOWN and joins.take_back(file, member.origin):
            view_rows.move(file, member.view_ids, member.origin)
            classes.append(member.origin)
        else:
            loose.append(member)
    view_ids = [view for member in loose for view in member.view_ids]
    if not classes and len(view_ids) > 1:  # a lone view makes no class
        classes.append(edits.new_class(file))
        if parents := [member.class_id for member in loose if member.class_id != UNKNOWN]:
            edits.branch(file, parents[0], classes[0], edits.LEARNING)
    view_rows.move(file, view_ids, classes[0] if classes else UNKNOWN)
    return classes


def _joined(file: MemoryFile, classes: list[int]) -> int:
    survivor, *others = sorted(classes, key=lambda item: (not edits.is_decided(file, item), item)) or [UNKNOWN]
    for other in others:
        joins.join(file, survivor, other)
    return survivor


def plan(evidence: Evidence, model: SameObjectModel, settings: ClusteringSettings) -> Plan:
    parts: list[Stored] = []
    suspect, companions = {}, evidence.stored_companions()
    classes = [stored for stored in evidence.classes if stored.class_id != UNKNOWN]
    centres = np.array([stored.signatures.mean(axis=0) for stored in classes])
    for stored in evidence.classes:
        if stored.class_id == UNKNOWN:
            tracklets = np.unique(stored.tracklets, return_inverse=True)[1]
            parts += [replace(stored.rows(rows), keeps_id=False) for rows in rows_by_label(tracklets)]
        elif stored.changed:
            nearest = np.argsort(np.linalg.norm(centres - stored.signatures.mean(axis=0), axis=1))[:RIVAL_CLASSES]
            others = [classes[index] for index in nearest if classes[index] is not stored]
            others = [other for other in others if not (other.name and other.name == stored.name)]
            parting = _Parting(stored, model, settings, evidence.merged_by_person, companions)
            parts += parting.parts([Views(other.signatures) for other in others])
            suspect[stored.class_id] = parting.suspect
        else:
            parts.append(stored)
    place = {tracklet: index for index, part in enumerate(parts) for tracklet in part.tracklets.tolist()}
    groups = [Group(part.views(), bool(part.pinned.any()), part.changed, part.name) for part in parts]
    for one, other in companions:
        groups[place[one]].companions.add(place[other])
    joining = join(model, groups)
    doubted = {key for pair in joining.doubts for key in pair[:2]}
    outcomes = {}
    for key, indices in enumerate(rows_by_label(joining.labels)):
        keepers = {parts[index].class_id for index in indices if parts[index].keeps_id}
        staying = [index for index in indices if parts[index].keeps_id or parts[index].class_id not in keepers]
        members = [_member(parts[index]) for index in staying]
        idle = len(members) == 1 and (members[0].class_id == UNKNOWN or (keepers and key not in doubted))
        if members and not idle:
            outcomes[key] = members
    doubts = [(pair, joining.usefulness(pair)) for pair in joining.doubts if outcomes.keys() >= set(pair[:2])]
    return Plan(outcomes, doubts, suspect)


def _member(part: Stored) -> Member:
    origin = UNKNOWN if part.class_id == UNKNOWN else int(part.origins[0])
    return Member(part.class_id, [] if part.keeps_id else part.ids.tolist(), origin)


class _Parting:
    """Cuts one class between its pieces, wherever the evidence is against a join."""

    def __init__(
        self,
        stored: Stored,
        model: SameObjectModel,
        settings: ClusteringSettings,
        merged_by_person: Collection[int],
        companions: Collection[tuple[int, int]],
    ) -> None:
        self._stored, self._model = stored, model
        own = set(stored.tracklets.tolist())
        self._companions = [pair for pair in companions if own.issuperset(pair)]
        self._pieces = _pieces(stored, settings, model.unit)
        # A person who merges unlike things means it, so only what lies within one of the merged classes is suspect.
        self._ordered = np.where(np.isin(stored.origins, list(merged_by_person)), stored.origins, UNKNOWN)
        self.suspect = False  # a cut is due that would part pinned views

    def parts(self, rivals: list[Views]) -> Iterator[Stored]:
        """The part with the pinned views, or else the one that the class began with, keeps the id and the name."""
        stored, done, waiting = self._stored, list[list[int]](), [list(range(len(self._pieces)))]
        views = [stored.rows(rows).views() for rows in self._pieces]
        outside, inside = gaps_between(views, rivals if len(views) > 1 else []), gaps_between(views, views)
        while waiting:
            chosen = waiting.pop()
            gaps = np.column_stack([outside, *(inside[:, part].min(axis=1) for part in done + waiting)])[chosen]
            cut = self._cut(chosen, [views[index] for index in chosen], gaps)
            if cut is None:
                done.append(chosen)
            else:
                waiting += [[chosen[index] for index in side] for side in cut]
        keeper = np.lexsort((stored.ids, stored.origins != UNKNOWN, ~stored.pinned))[0]
        for rows in map(self._rows, done):
            yield stored.rows(rows) if keeper in rows else replace(stored.rows(rows), name="", keeps_id=False)

    def _cut(self, chosen: list[int], views: list[Views], gaps: np.ndarray) -> Cut | None:
        stored = self._stored

        def sides(cut: Cut) -> list[np.ndarray]:
            return [self._rows([chosen[index] for index in side]) for side in cut]

        def prior(cut: Cut, across_pins: bool) -> float | None:
            one, other = sides(cut)
            pinned = [set(self._ordered[rows][stored.pinned[rows]].tolist()) for rows in (one, other)]
            if not (pinned[0] & pinned[1] if across_pins else not all(pinned)):
                return None
            ours, theirs = set(stored.tracklets[one].tolist()), set(stored.tracklets[other].tolist())
            if ours & theirs:
                return ONE_TRACK
            return SEEN_TOGETHER * any(ours & set(pair) and theirs & set(pair) for pair in self._companions)

        cut = refuted_cut(self._model, views, gaps, lambda cut: prior(cut, False))
        if cut is None and stored.pinned.any():
            self.suspect |= refuted_cut(self._model, views, gaps, lambda cut: prior(cut, True)) is not None
        return cut

    def _rows(self, pieces: list[int]) -> np.ndarray:
        return np.sort(np.concatenate([self._pieces[index] for index in pieces]))


def _pieces(stored: Stored, settings: ClusteringSettings, unit: float) -> list[np.ndarray]:
    """The rows of each tracklet, cut where growth finds that its views are not continuous."""
    tracklets = np.unique(stored.tracklets, return_inverse=True)[1]
    if np.bincount(tracklets).max() < 2 * MIN_PIECE_VIEWS:
        return rows_by_label(tracklets)
    grown = pieces_of(stored.signatures, settings, unit)
    _, pieces, sizes = np.unique(tracklets * len(grown) + grown, return_inverse=True, return_counts=True)
    pieces = np.where(sizes[pieces] >= MIN_PIECE_VIEWS, pieces, commonest(tracklets, pieces)[tracklets])
    return rows_by_label(np.unique(pieces, return_inverse=True)[1])
