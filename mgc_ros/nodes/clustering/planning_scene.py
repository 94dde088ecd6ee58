"""Decides what to add to MoveIt's planning scene and what to remove, so that it follows the map. It has no ROS."""

from collections.abc import Iterable, Sequence

import numpy as np

from mgc_ros.messages.instances import is_placed
from mgc_ros.records import UNKNOWN
from mgc_ros.records.instances import Instance, MappedSupport

Thing = Instance | MappedSupport
TOLERANCE_METRES = 0.005  # smaller changes are not sent, since each makes MoveIt check its running plan again
LIFTED_METRES = 0.02


class PlanningScene:
    """`prefix` starts the id of each of our objects. Others are never touched."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._sent: dict[str, Thing | None] = {}  # what MoveIt has; None if its shape there is not known
        self._links: dict[str, str] = {}  # the attached objects, each with its link
        self._released: set[str] = set()  # detached since the last call of `changes`
        self._last_seen: dict[str, int] = {}  # of the released objects, as of their release
        self._carried: dict[str, tuple[int, int]] = {}  # attached or released: its class, and the map's last id then

    def id_of(self, thing: Thing) -> str:
        return f"{self._prefix}_{'instance' if isinstance(thing, Instance) else 'support'}_{thing.id}"

    def attach(self, name: str, link: str) -> None:
        """MoveIt takes an object out of the world when it is attached."""
        if self._is_ours(name):
            self._links[name] = link
            self._sent.pop(name, None)
            self._last_seen.pop(name, None)
            self._released.discard(name)

    def detach(self, name: str, link: str = "") -> None:
        """MoveIt puts it back where the gripper is. With no name this is all on `link`, and with no link all."""
        for held, own_link in list(self._links.items()):
            if name in ("", held) and link in ("", own_link):
                del self._links[held]
                self._sent[held] = None
                self._released.add(held)

    def reconcile(self, world: Iterable[str], attached: dict[str, str]) -> None:
        """Take in what MoveIt says it has. That repairs lost messages, and a restart on either side."""
        for name in self._links.keys() - attached.keys():
            self.detach(name)
        for name, link in attached.items():
            self.attach(name, link)
        self._sent = {name: self._sent.get(name) for name in world if self._is_ours(name)}

    def resend(self) -> None:
        self._sent = dict.fromkeys(self._sent)

    def changes(
        self, instances: Sequence[Instance], supports: Sequence[MappedSupport], limit: int
    ) -> list[tuple[str, Thing | None]]:
        """Up to `limit` objects to send, which then count as sent. Each has its id, and None if it is to be removed."""
        by_id, floors = {self.id_of(one): one for one in instances}, {one.id: one for one in supports}
        self._follow_carried(by_id, floors)
        things: list[Thing] = [*supports, *sorted(filter(is_placed, instances), key=lambda one: one.age)]
        wanted = {self.id_of(one): one for one in things if not self._is_held(one, floors)}
        for name in self._links.keys() | self._last_seen.keys():
            wanted.pop(name, None)
        # Missing obstacles go first, so that things that keep moving cannot crowd them out.
        changes: list[tuple[str, Thing | None]] = [item for item in wanted.items() if item[0] not in self._sent]
        changes += [(name, None) for name in self._sent if name not in wanted and name not in self._last_seen]
        changes += [(name, wanted[name]) for name, old in self._sent.items() if _differ(old, wanted.get(name))]
        for name, thing in changes[:limit]:
            self._sent.pop(name, None)
            if thing:
                self._sent[name] = thing
        return changes[:limit]

    def _is_ours(self, name: str) -> bool:
        return name.rpartition("_")[0] in (f"{self._prefix}_instance", f"{self._prefix}_support")

    def _follow_carried(self, by_id: dict[str, Instance], floors: dict[int, MappedSupport]) -> None:
        """MoveIt knows better than the map where a thing was put down, until the camera sees it again."""
        for name in self._links.keys() - self._carried.keys():
            last_id = max((one.id for one in by_id.values()), default=0)
            self._carried[name] = by_id[name].class_id if name in by_id else UNKNOWN, last_id
        while self._released:
            name = self._released.pop()
            self._last_seen[name] = by_id[name].last_seen if name in by_id else 0
        for name, last_seen in list(self._last_seen.items()):
            class_id, last_id = self._carried.get(name, (UNKNOWN, 0))
            seen_again = name in by_id and by_id[name].last_seen != last_seen
            if seen_again or any(
                one.id > last_id and one.class_id == class_id != UNKNOWN and is_placed(one) and not _lifted(one, floors)
                for one in by_id.values()
            ):
                del self._last_seen[name]
                self._carried.pop(name, None)

    def _is_held(self, thing: Thing, floors: dict[int, MappedSupport]) -> bool:
        """Whether the map has made a second instance of an attached thing. It would collide with the gripper."""
        return isinstance(thing, Instance) and any(
            thing.id > last_id and thing.class_id in (class_id, UNKNOWN) and _lifted(thing, floors)
            for class_id, last_id in map(self._carried.__getitem__, self._links)
        )


def _lifted(instance: Instance, floors: dict[int, MappedSupport]) -> bool:
    if (floor := floors.get(instance.support)) is None:
        return False
    return bool((instance.position - floor.pose[:3, 3]) @ floor.pose[:3, 2] - instance.size[2] / 2 > LIFTED_METRES)


def _differ(sent: Thing | None, wanted: Thing | None) -> bool:
    if sent is None or wanted is None:
        return wanted is not None
    motion = np.abs(sent.pose - wanted.pose)
    steps = [motion[:3, 3].max(), motion[:3, :3].max() * wanted.size.max() / 2, np.abs(sent.size - wanted.size).max()]
    if isinstance(sent, MappedSupport) and isinstance(wanted, MappedSupport):
        steps.append(abs(sent.rim - wanted.rim))
    return sent.frame_id != wanted.frame_id or max(steps) > TOLERANCE_METRES
