"""Keep the map's size bounded."""

from mgc_ros.memory.instances.catalogue import Catalogue
from mgc_ros.records import UNKNOWN
from mgc_ros.records.instances import GONE

MAX_INSTANCES = 10_000
NAMELESS_SECONDS, MAX_MISSING_TWINS = 600.0, 8


def prune(catalogue: Catalogue, now: float) -> None:
    """Delete missing instances that are of no more use, and beyond the cap those that were seen longest ago."""
    for class_id, entries in list(catalogue.by_class.items()):
        if class_id == UNKNOWN or len(entries) > MAX_MISSING_TWINS:
            missing = [it for it in entries.values() if it.state == GONE or not it.located]
            missing.sort(key=lambda it: -it.seen_at)
            for rank, entry in enumerate(missing):
                if now - entry.seen_at > NAMELESS_SECONDS if class_id == UNKNOWN else rank >= MAX_MISSING_TWINS:
                    catalogue.remove(entry)
    if len(catalogue.entries) > MAX_INSTANCES:
        for entry in sorted(catalogue.entries.values(), key=lambda it: it.seen_at)[:-MAX_INSTANCES]:
            catalogue.remove(entry)
