"""The pages: the gallery, one class, the questions, Live and the map."""

from collections.abc import Callable
from typing import Any

from flask import Blueprint, current_app, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from mgc_ros.errors import InputError
from mgc_ros.memory.storage.map import map_rows
from mgc_ros.memory.storage.pictures import read_thumbnails
from mgc_ros.records import UNKNOWN
from mgc_ros.records.instances import GONE, Instance
from mgc_ros.teaching import looks
from mgc_ros.teaching.catalogue import Catalogue
from mgc_ros.teaching.floor_plan import floor_plans
from mgc_ros.teaching.grouping import GROUPINGS, grouped
from mgc_ros.teaching.live import drawn
from mgc_ros.teaching.opening import opener
from mgc_ros.teaching.search import matches
from mgc_ros.teaching.wording import sentence

CARDS_PER_PAGE = 30
FILTERS: dict[str, Callable[[dict[str, Any]], bool]] = {
    "all": lambda row: not row["ignored"],
    "unnamed": lambda row: not (row["ignored"] or row["name"]),
    "suspect": lambda row: row["suspect"] and not row["ignored"],
    "ignored": lambda row: row["ignored"],
}
LISTED_INSTANCES = 40  # all are drawn
MAP_FILTERS: dict[str, Callable[[Instance], bool]] = {
    "present": lambda one: one.state != GONE,
    "gone": lambda one: one.state == GONE,
}

pages = Blueprint("pages", __name__)


def _page(template: str, catalogue: Catalogue, **values: Any) -> str:
    return render_template(f"{template}.html", catalogue=catalogue, **values)


def _one_of(argument: str, choices: Any) -> str:
    """The query's value, or else the first of the choices."""
    return request.args[argument] if request.args.get(argument) in choices else next(iter(choices))


@pages.get("/")
def classes() -> str:
    show, words, kind = _one_of("show", FILTERS), request.args.get("q", ""), request.args.get("kind", type=int)
    with opener().reading() as catalogue:
        if kind is not None:
            kind = catalogue.registry.kinds.display_id(kind)
        found = [row for row in catalogue.rows.values() if kind in (None, row["kind"]) and matches(row, words)]
        listed = sorted(filter(FILTERS[show], found), key=lambda row: not row["suspect"])
        last_page = max(-(-len(listed) // CARDS_PER_PAGE), 1)
        page = min(max(request.args.get("page", 1, int), 1), last_page)
        return _page(
            "classes",
            catalogue,
            cards=[catalogue.card(row["id"]) for row in listed[(page - 1) * CARDS_PER_PAGE : page * CARDS_PER_PAGE]],
            counts={name: sum(map(bool, map(passes, found))) for name, passes in FILTERS.items()},
            query={"show": show, "q": words or None, "kind": kind},
            page=page,
            last_page=last_page,
        )


@pages.get("/class/<int:class_id>")
def one_class(class_id: int) -> ResponseReturnValue:
    by = _one_of("by", GROUPINGS)
    with opener().reading() as catalogue:
        if (shown := catalogue.classes.display_id(catalogue.classes.require(class_id))) != class_id:
            return redirect(url_for(".one_class", class_id=shown))
        groups = grouped(catalogue.views(class_id), by)
        pictures = read_thumbnails(catalogue.file, [view for group in groups for view in group.views])
        card = catalogue.card(class_id)
        return _page("class", catalogue, card=card, groups=groups, pictures=pictures, by=by, groupings=GROUPINGS)


@pages.get("/questions")
def questions() -> str:
    with opener().reading() as catalogue:
        if not catalogue.questions:
            return _page("questions", catalogue)
        skipped = request.args.get("skipped", 0, int) % len(catalogue.questions)
        question = catalogue.questions[skipped]
        (our_ids, ours), (their_ids, theirs) = map(catalogue.signatures, question["classes"])
        our_row, their_row = looks.most_alike_pair(ours, theirs)
        pictures = catalogue.squares([int(our_ids[our_row]), int(their_ids[their_row])])
        sides = zip(map(catalogue.card, question["classes"]), pictures, strict=True)
        return _page("questions", catalogue, question=question, sides=list(sides), skipped=skipped)


@pages.get("/live")
def live() -> str:
    with opener().reading() as catalogue:
        return _page("live", catalogue)


@pages.get("/live/frame")
def live_frame() -> dict[str, Any]:
    """The latest frame, or a `message` that says why there is none."""
    try:
        frame = current_app.extensions["live"].latest()
        with opener().reading() as catalogue:
            return drawn(frame, catalogue)
    except InputError as missing:
        return {"message": sentence(str(missing))}


@pages.get("/map")
def object_map() -> str:
    show, words = _one_of("show", MAP_FILTERS), request.args.get("q", "")
    with opener().reading() as catalogue:
        everything = map_rows.read_instances(catalogue.file)
        found = [one for one in everything if matches(_as_row(one, catalogue), words)]
        shown = sorted(filter(MAP_FILTERS[show], found), key=lambda one: (one.class_id == UNKNOWN, one.age))
        listed = shown[:LISTED_INSTANCES]
        return _page(
            "map",
            catalogue,
            is_empty=not everything,
            plans=floor_plans(shown, map_rows.read_supports(catalogue.file)),
            listed=listed,
            more=len(shown) - len(listed),
            pictures={item: catalogue.portrait(item) for item in {one.class_id for one in listed} & {*catalogue.rows}},
            counts={name: sum(map(passes, found)) for name, passes in MAP_FILTERS.items()},
            query={"show": show, "q": words or None},
        )


def _as_row(instance: Instance, catalogue: Catalogue) -> dict[str, Any]:
    return catalogue.rows.get(instance.class_id) or {"id": "", "name": "unknown", "kind_name": "", "aliases": []}


@pages.get("/version")
def version() -> dict[str, str]:
    with opener().reading() as catalogue:
        return {"version": catalogue.version}
