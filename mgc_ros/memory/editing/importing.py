"""Add another memory, or folders of crops named by class, to a memory, as one edit that can be undone."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.features.describer import Describer
from mgc_ros.identity.model import REFUTED, SURE, WORTH_ASKING, SameObjectModel, probability_of
from mgc_ros.memory.editing.class_folders import read_folders
from mgc_ros.memory.editing.matching import SAME_VIEWS, Odds, match
from mgc_ros.memory.editing.placement import Place, Placement
from mgc_ros.memory.editing.rebuilding import describer_for, describer_of
from mgc_ros.memory.storage import edits, questions, view_rows
from mgc_ros.memory.storage.capacity import Caps
from mgc_ros.memory.storage.class_views import ClassViews
from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.memory.storage.registry import Registry
from mgc_ros.memory.storage.user_edits import decisions, history, imports
from mgc_ros.memory.storage.user_edits.portable import PortableClass, fingerprints, read_classes
from mgc_ros.records import UNKNOWN
from mgc_ros.support.prefetch import parallel_map


@dataclass
class Imported:
    """What an import did. Each incoming class is in one of the three lists, by the id that it has here."""

    added: list[int] = field(default_factory=list)  # as new classes
    joined: list[int] = field(default_factory=list)  # to these local classes
    known: list[int] = field(default_factory=list)  # they were here already
    views: int = 0  # that were added
    questions: int = 0
    renamed: dict[str, str] = field(default_factory=dict)  # names that a local class has already, and their stand-ins
    changed: bool = False


class _NothingNew(Exception):
    """Rolls the transaction back, so that the file keeps every byte and there is no edit to undo."""


def import_classes(
    file: MemoryFile,
    other: Path | str,
    tolerance: float = 1,
    progress: Callable[[list[Path]], Iterable[Path]] = iter,
) -> Imported:
    """The slow work, reading and matching, comes before the one transaction, so that a learner is not kept waiting."""
    other = Path(other)
    incoming, caps = _read(file, other, progress)
    describer = _describer(file, incoming)
    incoming = list(parallel_map(lambda one: _converted(one, describer), incoming))
    with file.reading():
        classes, earlier = Registry.read(file).classes, imports.earlier(file)
        local = {item: ClassViews.read(file, item, describer.size) for item in classes.living}
    local = {item: views for item, views in local.items() if len(views)}
    skipped = {index for index, one in enumerate(incoming) if one.digest in earlier}
    odds = match(file, incoming, local, classes, SameObjectModel(describer, tolerance), skipped)
    result = Imported()
    description = f"import {other.absolute().name}".encode(errors="replace").decode()  # a path need not be valid text
    with suppress(_NothingNew), history.recorded(file, description):
        if not file.metadata("signature") and incoming:
            file.set_metadata("signature", describer.identity)
            file.set_metadata("embedding", incoming[0].record.embedding)
            Caps(*map(max, caps, Caps.read(file))).save(file)
        if file.metadata("signature") not in ("", describer.identity):
            raise InputError(f"{file.path} has just been rebuilt: import again")
        _Writer(file, incoming, odds, local, result).write()
        if not result.changed:
            raise _NothingNew
    return result


def _read(
    file: MemoryFile, other: Path, progress: Callable[[list[Path]], Iterable[Path]]
) -> tuple[list[PortableClass], Caps]:
    """The classes in the order of their ids, and the caps that a new memory needs to keep them whole."""
    if other.is_dir():
        identity = file.metadata("signature") and describer_of(file).identity
        incoming = read_folders(other, identity, Caps.read(file).max_class_views, progress)
        sizes = [len(one.views) for one in incoming]
        return sorted(incoming, key=lambda one: (one.record.id < 0, one.record.id)), Caps(sum(sizes), max(sizes))
    if not other.exists():
        raise InputError(f"there is no memory or folder at {other}")
    with closing(MemoryFile(other)) as source:
        source.check_pages()
        with source.reading():
            return list(read_classes(source)), Caps.read(source)


def _describer(file: MemoryFile, incoming: Sequence[PortableClass]) -> Describer:
    """The memory's own. A new one takes that of its first import."""
    if file.metadata("signature") or not incoming:
        return describer_of(file)
    return describer_for(incoming[0].record.signature) or Describer()


def _converted(one: PortableClass, describer: Describer) -> PortableClass:
    """With signatures that compare with ours, and with pins if it has a label, since only those make a label last."""
    views, record = one.views, one.record
    if record.signature != describer.identity:
        views = replace(views, signatures=np.array([describer.signature(view.crop()) for view in one.pictures]))
        record = replace(record, spacing=0.0)
    if views.signatures.shape[1:] != (describer.size,) or not np.isfinite(views.signatures).all():
        raise InputError(f"the signatures of the imported class {record.id} are damaged")
    if (record.name or record.ignored) and not one.decided:
        views = replace(views, pinned=np.ones(len(views), bool))
    return replace(one, record=record, views=views)


class _Writer:
    """Inside the transaction. `local` is as it was when the classes were matched, and may have changed since."""

    def __init__(
        self,
        file: MemoryFile,
        incoming: Sequence[PortableClass],
        odds: Odds,
        local: Mapping[int, ClassViews],
        result: Imported,
    ) -> None:
        self._file, self._incoming, self._odds, self._local, self._result = file, incoming, odds, local, result
        self._before = Registry.read(file)
        self._keeps_ids = self._before.classes.entries.keys() <= {UNKNOWN}  # an empty memory has none of its own
        self._kinds: dict[tuple[int, str], int] = {}

    def write(self) -> None:
        file, incoming, earlier = self._file, self._incoming, imports.earlier(self._file)
        known = {index: earlier[one.digest][1] for index, one in enumerate(incoming) if one.digest in earlier}
        matched = {item for found in self._odds for item in found}
        closed = {item for item in matched if not self._is_as_matched(item)}
        # A class that has grown since its last import goes where it went then, whatever a person has done to it here.
        told = set(earlier.values())
        grown = {
            index: item
            for index, one in enumerate(incoming)
            for item, value in self._odds[index].items()
            if value >= SAME_VIEWS and item not in closed and (one.label_digest, item) in told
        }
        decided = {item for item in matched if edits.is_decided(file, item) or self._before.classes.name(item)}
        places = Placement(incoming, self._odds, self._before, decided, closed).places(grown | known)
        imports.skip_learners_ids(file)
        ids = []
        for index, (one, place) in enumerate(zip(incoming, places, strict=True)):
            if index in known:
                self._result.known.append(place.host)
            ids.append(place.host if index in known else self._add(one, place, relabel=index not in grown))
        if (total := view_rows.count(file)) > (cap := Caps.read(file).max_views) and self._result.views:
            raise InputError(
                f"that would make {total} views, and the memory keeps {cap}: "
                f"first raise its cap, with `mgc memory shrink FILE --max-views {total}` or more"
            )
        self._keep_apart(ids)
        self._ask(ids, places, [index for index in range(len(ids)) if index not in known and index not in grown])

    def _is_as_matched(self, item: int) -> bool:
        present = view_rows.ids_in_class(self._file, item)
        return bool(np.isin(self._local[item].ids, present).mean() > 0.5)

    def _add(self, one: PortableClass, place: Place, relabel: bool) -> int:
        """Gives its id. A class that joins has one of its own too, so that the join can be taken back."""
        file, record, result = self._file, one.record, self._result
        held = set(fingerprints(self._local[place.host])) if place.host in self._local else set()
        rows = np.flatnonzero([fingerprint not in held for fingerprint in fingerprints(one.views)])
        entry = self._before.classes.entries.get(place.host) if place.host != UNKNOWN else None
        new_label = entry is None or (place.name, place.ignored) != (entry.name, entry.ignored)
        new_kind = record.kind != UNKNOWN and (entry is None or (record.kind_pinned and not entry.kind_pinned))
        new_pins = one.decided and entry is not None and not edits.is_decided(file, place.host)
        if not (len(rows) or (relabel and (new_label or new_kind or new_pins))):
            result.known.append(place.host)
            return place.host
        own = imports.add_class(file, one, rows, self._keeps_ids) if len(rows) else place.host
        home = own if entry is None else place.host
        if own != home:
            edits.retire(file, own, home, edits.PERSON)
        if relabel:
            imports.set_label(file, home, place.name, place.ignored)
            if new_kind:
                imports.set_kind(file, home, self._kind(record.kind, record.kind_name), record.kind_pinned)
            if one.decided and not edits.is_decided(file, home):
                decisions.pin(file, home)
        edits.announce(file, "name" if new_label and place.name else edits.OTHER_EDIT, home)
        imports.note(file, one, own)
        (result.added if entry is None else result.joined).append(home)
        result.views, result.changed = result.views + len(rows), True
        if entry is None and place.name != record.name:
            result.renamed[record.name] = place.name
        return own

    def _kind(self, kind: int, name: str) -> int:
        if (kind, name) not in self._kinds:
            self._kinds[kind, name] = imports.add_kind(self._file, name, kind * self._keeps_ids)
        return self._kinds[kind, name]

    def _keep_apart(self, ids: Sequence[int]) -> None:
        """Unless a person has joined them here."""
        registry = Registry.read(self._file)
        classes, by_key = registry.classes, self._by_key(ids)
        stated = {frozenset(map(classes.resolve, pair)) for pair in registry.apart}
        for one, item in zip(self._incoming, ids, strict=True):
            for other in (by_key[key] for key in one.record.apart if key in by_key):
                pair = classes.resolve(item), classes.resolve(other)
                if pair[1] not in classes.namesakes(pair[0]) and frozenset(pair) not in stated:
                    decisions.set_apart(self._file, *pair)
                    stated.add(frozenset(pair))
                    self._result.changed = True

    def _by_key(self, ids: Sequence[int]) -> dict[str, int]:
        return {one.record.key: item for one, item in zip(self._incoming, ids, strict=True)}

    def _ask(self, ids: Sequence[int], places: Sequence[Place], fresh: Sequence[int]) -> None:
        """About the likely matches that were not joined, the names that clash, and what the other memory asked."""
        file, registry, by_key = self._file, Registry.read(self._file), self._by_key(ids)
        classes, before = registry.classes, len(questions.unanswered(self._file))
        bearers = {name: item for item, name in classes.display_names.items()}
        doubts, clashes = [], []
        for index in fresh:
            record, item = self._incoming[index].record, ids[index]
            own = {by_key[key]: value for key, value in record.questions.items() if key in by_key}
            found = {other: probability_of(value) for other, value in self._odds[index].items()}
            is_new = places[index].host == UNKNOWN
            if is_new and places[index].name != record.name and record.name in bearers:
                clashes.append((item, bearers[record.name], found.get(bearers[record.name], 0.0)))
            for other, probability in (found | own).items():
                pair = classes.display_id(item), classes.display_id(other)
                if pair[1] in (UNKNOWN, pair[0]) or probability < WORTH_ASKING:
                    continue
                ignored = [classes.entries[member].ignored for member in pair]
                if is_new and other in found and probability >= SURE and (any(map(classes.name, pair)) or any(ignored)):
                    for member in pair:  # or learning, which needs less certainty, would answer in the person's place
                        decisions.pin(file, member)
                if not (all(map(classes.name, pair)) or any(ignored)):
                    doubts.append(questions.Question(item, other, probability, probability))
                elif not all(ignored) and (other in own or (is_new and probability >= REFUTED)):
                    clashes.append((item, other, probability))
        questions.save(file, doubts, replacing=())
        questions.save_clashes(file, clashes)
        self._result.questions = len(questions.unanswered(file)) - before if self._result.changed else 0
