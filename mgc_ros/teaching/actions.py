"""The page's edits. Each checks that its classes are as they were shown, and calls what `mgc memory` calls."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from flask import Blueprint, abort, render_template, request

from mgc_ros.errors import InputError
from mgc_ros.memory.editing import forgetting
from mgc_ros.memory.storage.user_edits import decisions, history
from mgc_ros.memory.storage.user_edits.undo import undo as undo_last
from mgc_ros.memory.storage.view_rows import ids_in_class
from mgc_ros.support.wording import counted
from mgc_ros.teaching.catalogue import Catalogue
from mgc_ros.teaching.opening import opener
from mgc_ros.teaching.stamps import OutOfDate, Stamp
from mgc_ros.teaching.wording import sentence

MAX_LISTED = 3  # classes that a message names; more are counted
Reply = dict[str, object]  # `message`, and `undo` (the edit's id) if it can be undone; or a `dialog` to show first

actions = Blueprint("actions", __name__, url_prefix="/edit")


@dataclass
class Change:
    """One edit in the making. `before` and `ids` are read in its transaction, so nothing can come between."""

    before: Catalogue
    ids: list[int]  # the form's classes
    edit: history.Edit
    reply: Reply = field(default_factory=dict)

    def describe(self, verb: str, past: str, rest: str) -> None:
        """Word the edit for the Undo button, and for the message that it is done."""
        self.edit.description, self.reply["message"] = f"{verb} {rest}", f"{past} {rest}."

    def describe_naming(self, text: str, by_id: str, by_old_name: str) -> None:
        """Word the giving of a name to a class or a kind, or its removal if `text` is empty."""
        if text:
            self.describe("name", "Named", f"{by_id} “{text}”")
        else:
            self.describe("remove", "Removed", f"the name of {by_old_name}")


@contextmanager
def changing(least: int = 1) -> Iterator[Change]:
    """`least` is the number of classes that the form must give."""
    with opener().for_editing() as file:
        with history.recorded(file, "") as edit:
            before = Catalogue(file)
            yield (change := Change(before, shown_classes(before, least), edit))
        change.reply["undo"] = edit.id


def shown_classes(catalogue: Catalogue, least: int = 1) -> list[int]:
    ids = list(dict.fromkeys(map(catalogue.unchanged, request.form.getlist("class"))))
    if len(ids) < least:
        raise InputError(f"select at least {counted(least, 'class')}")
    return ids


def selected_views() -> list[int]:
    """The form's views, which must be among those that its class showed."""
    views = request.form.getlist("view", int)
    if not views or not set(views) <= set(Stamp.parse(request.form["class"]).views):
        raise InputError("select some of the class's pictures")
    return views


def _listed(catalogue: Catalogue, ids: list[int]) -> str:
    if len(ids) > MAX_LISTED:
        return counted(len(ids), "class")
    *others, last = map(catalogue.called, ids)
    return f"{', '.join(others)} and {last}" if others else last


class _NameTaken(Exception):
    """Ends the transaction, and carries the dialog that asks whether the two classes are one."""


@actions.errorhandler(_NameTaken)
def _ask_first(taken: _NameTaken) -> Reply:
    return {"dialog": str(taken)}


@actions.post("/name")
def name() -> Reply:
    text = decisions.clean_name(request.form["name"])
    with changing() as change:
        before, (class_id, *agreed) = change.before, change.ids
        holders = [
            item for item, held in before.classes.display_names.items() if text == held != "" and item != class_id
        ]
        if holders and holders != agreed:  # one name would make them one class, so the person sees both first
            cards = map(before.card, [class_id, *holders])
            raise _NameTaken(render_template("dialogs/name_taken.html", cards=list(cards), name=text))
        for member in before.classes.members[class_id]:
            decisions.name(before.file, member, text)
        change.describe_naming(text, f"class {class_id}", before.called(class_id))
    return change.reply


@actions.post("/name_kind")
def name_kind() -> Reply:
    kind, text = request.form.get("kind", type=int) or abort(400), decisions.clean_name(request.form["name"])
    with changing(least=0) as change:
        before = change.before
        if request.form.get("stamp", type=int) != before.kind_stamp(kind):
            raise OutOfDate(f"kind {kind}")
        for member in before.registry.kinds.namesakes(before.registry.kinds.require(kind)):
            decisions.name_kind(before.file, member, text)
        change.describe_naming(text, f"kind {kind}", f"kind {kind}")
    return change.reply


@actions.post("/merge")
def merge() -> Reply:
    with changing(least=2) as change:
        _merge(change)
    return change.reply


def _merge(change: Change) -> None:
    """Into the first class that has a name."""
    before = change.before
    kept, *others = sorted(change.ids, key=lambda item: not before.classes.name(item))
    decisions.merge(before.file, [kept, *others])
    change.describe("merge", "Merged", f"{_listed(before, others)} into {before.called(kept)}")


@actions.post("/answer")
def answer() -> Reply:
    with changing(least=2) as change:
        before, pair = change.before, change.ids[:2]
        # An import may ask about two classes that are named apart, so an open question comes first.
        if before.registry.are_apart(*pair) and not any(one["classes"] == pair for one in before.questions):
            raise OutOfDate("the question")
        if request.form["answer"] == "same":
            _merge(change)
        else:
            decisions.apart(before.file, *pair)
            change.describe("keep", "Kept", f"{_listed(before, pair)} apart")
    return change.reply


@actions.post("/ignore")
def ignore() -> Reply:
    with changing() as change:
        decisions.ignore(change.before.file, change.ids)
        change.describe("ignore", "Ignored", _listed(change.before, change.ids))
    return change.reply


@actions.post("/unignore")
def unignore() -> Reply:
    with changing() as change:
        decisions.ignore(change.before.file, change.ids, ignored=False)
        change.describe("stop ignoring", "Stopped ignoring", _listed(change.before, change.ids))
    return change.reply


@actions.post("/move")
def move() -> Reply:
    """From the form's first class to its second, or to a new one."""
    views = selected_views()
    with changing() as change:
        before, (source, *chosen) = change.before, change.ids
        whole = [one for one in before.classes.members[source] if set(ids_in_class(before.file, one)) == set(views)]
        if whole and not chosen and len(members := before.classes.members[source]) > 1:
            target = whole[0]  # only its name joins it to the rest, so it keeps its id
            decisions.name(before.file, target, "")
            decisions.apart(before.file, target, next(one for one in members if one != target))
        else:
            target = decisions.move(before.file, views, chosen[0] if chosen else None)
        place = before.called(target) if chosen else f"a class of their own, {target}"
        change.describe("move", "Moved", f"{counted(len(views), 'picture')} from {before.called(source)} to {place}")
        change.reply["opens"] = target
    return change.reply


@actions.post("/forget")
def forget() -> Reply:
    with opener().for_editing() as file, file.writing():
        before = Catalogue(file)
        reports = forgetting.forget(file, ids := shown_classes(before))
    also = f", and deleted {counted(len(reports), 'report')} with those pictures" if reports else ""
    return {"message": f"Forgot {_listed(before, ids)}{also}.", "forgot": ids}


@actions.post("/undo")
def undo() -> Reply:
    with opener().for_editing() as file, file.writing():
        last = Catalogue(file).last_edit
        if last is None or last.id != request.form.get("edit", type=int):
            raise OutOfDate("the last edit")
        try:
            return {"message": f"Undone: {undo_last(file)}."}
        except InputError as refusal:
            if last.can_be_undone:
                raise
            return {"message": sentence(str(refusal))}  # it refuses once, so the transaction must stand
