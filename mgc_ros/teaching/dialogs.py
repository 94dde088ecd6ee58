"""The dialogs that open over a page. They are posted to, since their forms are long, but they change nothing."""

import numpy as np
from flask import Blueprint, render_template, request

from mgc_ros.errors import InputError
from mgc_ros.records import UNKNOWN
from mgc_ros.teaching.actions import selected_views, shown_classes
from mgc_ros.teaching.catalogue import Catalogue
from mgc_ros.teaching.opening import opener
from mgc_ros.teaching.search import matches

CHOICES = 12

dialogs = Blueprint("dialogs", __name__, url_prefix="/dialog")


@dialogs.post("/forget")
def forget() -> dict[str, str]:
    with opener().reading() as catalogue:
        cards = list(map(catalogue.card, shown_classes(catalogue)))
        return {"dialog": render_template("dialogs/forget.html", cards=cards)}


@dialogs.post("/name")
def name() -> dict[str, str]:
    """For an object that was clicked in Live. It shows the class's pictures, since the name goes to all of them."""
    with opener().reading() as catalogue:
        if (clicked := request.form.get("id", UNKNOWN, int)) == UNKNOWN:
            raise InputError("that object has no class yet: let the camera see all of it for a moment")
        class_id = catalogue.classes.display_id(catalogue.classes.require(clicked))
        return {"dialog": render_template("dialogs/name.html", card=catalogue.card(class_id))}


@dialogs.post("/merge")
def merge() -> dict[str, str]:
    with opener().reading() as catalogue:
        return _choice(catalogue, [])


@dialogs.post("/move")
def move() -> dict[str, str]:
    with opener().reading() as catalogue:
        return _choice(catalogue, selected_views())


def _choice(catalogue: Catalogue, views: list[int]) -> dict[str, str]:
    """Choose another class for these views, or with none for the whole of the form's class."""
    source, words = shown_classes(catalogue)[0], request.form.get("q", "")
    ids, signatures = catalogue.signatures(source)
    selected = np.isin(ids, views)
    ranked = catalogue.most_alike(signatures[selected] if selected.any() else signatures)
    found = [item for item in ranked if item != source and matches(catalogue.rows[item], words)]
    cards, title = list(map(catalogue.card, found[:CHOICES])), catalogue.called(source)
    return {"dialog": render_template("dialogs/choose.html", cards=cards, views=views, title=title)}
