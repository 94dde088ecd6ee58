"""Make the labels that users see, in which classes that share a name are one."""

from mgc_ros.memory.storage.class_model import FIRST_VIEW_CLUSTER
from mgc_ros.memory.storage.store import Snapshot
from mgc_ros.records.tracks import UNKNOWN, Label


def label_of(snapshot: Snapshot, class_id: int, view: int = UNKNOWN, score: float = 0, kind: int = UNKNOWN) -> Label:
    """`kind` is used if the class has no kind of its own yet."""
    registry = snapshot.registry
    kind = registry.kinds.display_id(kind) if (own := registry.kind_of(class_id)) == UNKNOWN else own
    shown = registry.classes.display_id(class_id)
    if shown != UNKNOWN and registry.classes.entries[shown].ignored:
        return Label(ignored=True)
    return Label(
        shown,
        display_view(snapshot, class_id, view),
        kind,
        score,
        registry.classes.name(shown),
        registry.kinds.name(kind),
    )


def display_view(snapshot: Snapshot, class_id: int, view: int) -> int:
    """Classes that share a name number their view clusters one after another."""
    classes = snapshot.registry.classes
    for member in classes.members.get(classes.display_id(class_id), ()) if view != UNKNOWN else ():
        if member == class_id:
            break
        model = snapshot.views_by_class[member].model
        view += 1 + (int(model.ferns.ids.max()) if model else FIRST_VIEW_CLUSTER)
    return view
