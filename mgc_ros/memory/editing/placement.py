"""Decide which imported classes join a local one, and what the others are called. It changes nothing."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from mgc_ros.identity.model import REFUTED, SURE, probability_of
from mgc_ros.memory.editing.matching import Odds
from mgc_ros.memory.storage.registry import Registry
from mgc_ros.memory.storage.user_edits.decisions import MAX_NAME_LENGTH
from mgc_ros.memory.storage.user_edits.portable import PortableClass
from mgc_ros.records import UNKNOWN

CERTAIN = 0.95  # for a join that puts one side's name, or `ignore`, on the other's views. Nothing checks that later


@dataclass(frozen=True)
class Place:
    host: int  # the local class that it joins, or -1
    name: str  # that the class has afterwards
    ignored: bool


class Placement:
    """`decided` gives the local classes that a person has decided on; `closed`, those that nothing may join."""

    def __init__(
        self,
        incoming: Sequence[PortableClass],
        odds: Odds,
        registry: Registry,
        decided: Collection[int],
        closed: Collection[int],
    ) -> None:
        self._incoming, self._odds, self._registry = incoming, odds, registry
        self._classes, self._decided, self._closed = registry.classes, decided, closed
        self._suitors: dict[int, dict[int, float]] = defaultdict(dict)  # by the id that a local class is shown under
        for index, found in enumerate(odds):
            for item, value in sorted(found.items(), key=lambda pair: pair[1]):
                self._suitors[self._classes.display_id(item)][index] = value

    def places(self, settled: Mapping[int, int]) -> list[Place]:
        """`settled` gives, by their indices, the hosts of the classes that an earlier import has placed."""
        classes, hosts = self._classes, dict(settled)
        labels = {item: (classes.name(item), bool(classes.entries[item].ignored)) for item in classes.living}
        guests = defaultdict(list)
        for index, host in hosts.items():
            guests[classes.display_id(host)].append(self._incoming[index])
        taken = set(classes.display_names.values())
        pairs = [(value, index, item) for index, found in enumerate(self._odds) for item, value in found.items()]
        for _, index, item in sorted(pairs, key=lambda pair: -pair[0]):
            if index in hosts or item in self._closed:
                continue
            one, (name, ignored), others = self._incoming[index], labels[item], guests[classes.display_id(item)]
            theirs = one.record.name
            name_clashes = theirs not in ("", name) and (name or theirs in taken)
            decided_here = item in self._decided or any(other.decided for other in others)
            ignoring_clashes = ignored != one.record.ignored and (one.decided if ignored else decided_here)
            if name_clashes or ignoring_clashes or any(map(one.is_apart_from, others)):
                continue
            if self._is_sure(index, item, name, ignored):
                hosts[index], labels[item] = item, (name or theirs, ignored or one.record.ignored)
                others.append(one)
                taken.add(theirs)
        names = self._new_names({index: labels[host][0] for index, host in hosts.items()}, taken)
        return [
            Place(hosts[index], *labels[hosts[index]])
            if index in hosts
            else Place(UNKNOWN, names[one.record.name], one.record.ignored)
            for index, one in enumerate(self._incoming)
        ]

    def _is_sure(self, index: int, item: int, name: str, ignored: bool) -> bool:
        """Each side's other likely matches count against this one, where both cannot be right."""
        one = self._incoming[index]
        record, agrees = one.record, (name, ignored) == (one.record.name, one.record.ignored)
        against = [value for other, value in self._odds[index].items() if self._registry.are_apart(item, other)]
        for other, value in self._suitors[self._classes.display_id(item)].items():
            suitor = self._incoming[other]
            is_namesake = record.name and suitor.record.name == record.name
            passes_label = not agrees and (record.name or record.ignored)
            if other != index and not is_namesake and (passes_label or one.is_apart_from(suitor)):
                against.append(value)
        least = CERTAIN if not agrees else REFUTED if one.named_by_folder and name else SURE
        return probability_of(self._odds[index][item] - np.logaddexp.reduce([0.0, *against])) >= least

    def _new_names(self, hosts_names: Mapping[int, str], taken: set[str]) -> dict[str, str]:
        """What each incoming name becomes. A local class of that name would read as one with it, so it is numbered."""
        names = {self._incoming[index].record.name: name for index, name in hosts_names.items() if name} | {"": ""}
        wanted = dict.fromkeys(one.record.name for one in self._incoming)
        in_use = taken | set(wanted)
        for name in wanted:
            if name not in names:
                numbered = (name[: MAX_NAME_LENGTH - len(end)] + end for end in (f" ({n})" for n in count(2)))
                names[name] = next(text for text in numbered if text not in in_use) if name in taken else name
                in_use.add(names[name])
        return names
