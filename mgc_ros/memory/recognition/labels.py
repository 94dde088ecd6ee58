"""From a class in the file to the label that users see, in which classes that share a name are one."""

from mgc_ros.memory.recognition.matching import Match
from mgc_ros.memory.storage.class_model import FIRST_VIEW
from mgc_ros.memory.storage.store import Catalogue
from mgc_ros.records.tracks import UNKNOWN, Label


def score_of(catalogue: Catalogue, found: Match, class_id: int) -> float:
    classes = catalogue.roster.classes
    return found.score(class_id, classes.members.get(classes.shown(class_id), []))


def label_of(catalogue: Catalogue, class_id: int, view: int = UNKNOWN, score: float = 0, kind: int = UNKNOWN) -> Label:
    """`kind` stands in while the class has none."""
    roster = catalogue.roster
    kind = roster.kinds.shown(kind) if (own := roster.kind_of(class_id)) == UNKNOWN else own
    shown = roster.classes.shown(class_id)
    return Label(
        shown, view_of(catalogue, class_id, view), kind, score, roster.classes.name(shown), roster.kinds.name(kind)
    )


def view_of(catalogue: Catalogue, class_id: int, view: int) -> int:
    """Classes that share a name number their view clusters one after another."""
    classes = catalogue.roster.classes
    for member in classes.members.get(classes.shown(class_id), ()) if view != UNKNOWN else ():
        if member == class_id:
            break
        chart = catalogue.manifolds[member].chart
        view += 1 + (int(chart.model.ids.max()) if chart else FIRST_VIEW)
    return view
