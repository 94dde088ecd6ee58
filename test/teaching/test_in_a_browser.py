"""The teaching page as a person uses it, in a real browser, while a learner has the memory open."""

import re
import sys

import numpy as np
import pytest
from browsing import LAPTOP, PHONE, Page, chromium, served, teaching
from flask import Flask
from household import BACK, BOTTLE, BOWL, FOREIGN, FRONT, MIXED, OTHER_BOX, SIDES, add_class, views
from memory_helpers import wait_for

from mgc_ros import Pipeline
from mgc_ros.memory.storage import joins
from mgc_ros.sources.simulator.render import Studio
from mgc_ros.sources.simulator.scenarios import random_table

ESCAPE, RIGHT, SHIFT = "\ue00c", "\ue014", "\ue008"
NAMES = ["<script>document.title='x'</script>", '"><img src=x>', "{{ 7 * 7 }} & 'tea'", "マグカップ", "كوب", "W" * 200]


@pytest.fixture(scope="module")
def browser():
    with chromium() as chrome:
        yield chrome


@pytest.fixture
def page(browser, path):
    with teaching(browser, path) as page:
        yield page


def state(memory):
    """Each class's name and views."""
    memory.poll()
    views_by_class = memory.store.snapshot.views_by_class
    return {row["id"]: (row["name"], views_by_class[row["id"]].ids.tolist()) for row in memory.listing()}


@pytest.mark.parametrize("size", [LAPTOP, PHONE])
def test_three_clicks_take_a_foreign_object_out_and_undo_puts_it_back_after_a_restart(browser, path, memory, size):
    before = state(memory)
    mixed = before[MIXED][1]
    with teaching(browser, path) as page:
        page.resize(size)
        page.open()
        assert page.classes[0] == MIXED  # it is suspect
        assert len(set(page.each(f"#open-{MIXED} img", "e.naturalWidth && e.src")) - {0}) == 4
        page.click("li.card > a")
        page.click("[data-all]")
        page.click(".bar button", "Move to a new class")
        assert state(memory) == before | {MIXED: ("", mixed[:SIDES]), BOTTLE + 1: ("", mixed[SIDES:])}
        assert page.each(".pictures input, .note", "e.id") == [f"view-{view}" for view in mixed[:SIDES]]
    with teaching(browser, path) as page:
        page.open()
        page.click("#undo")
        assert state(memory) == before and f"move {FOREIGN} pictures" in page.message


def test_a_move_touches_only_the_selected_pictures(page, memory):
    before = state(memory)
    memory.name(BOWL, "bowl")
    first, second, *rest = before[MIXED][1]
    page.open(f"/class/{MIXED}?by=cluster")
    page.click(f"#view-{first}")
    page.click(f"#view-{second}")
    assert page.each("[data-whole] button", "e.disabled") == [True] * 3
    page.click(".bar button", "Move to…")
    page.type("dialog [type=search]", "BOWL")
    assert page.each("dialog .card b") == ["bowl"]
    page.click("dialog .card")
    assert state(memory) == before | {MIXED: ("", rest), BOWL: ("bowl", [first, second, *before[BOWL][1]])}


def test_shift_selects_a_range_of_pictures(page):
    from selenium.webdriver import ActionChains

    page.open(f"/class/{BOWL}")
    boxes = page.each(".pictures input", "e")
    ActionChains(page.browser).click(boxes[1]).key_down(SHIFT).click(boxes[4]).key_up(SHIFT).perform()
    assert page.each(".pictures :checked", "e") == boxes[1:5] and page.each(".bar output") == [f"4 of {SIDES} selected"]


def test_classes_are_named_found_merged_and_ignored(page, memory):
    page.open()
    page.type(f"#name-{BACK}", " Café box ")
    page.click(f"#class-{FRONT}")
    page.click(f"#open-{BACK}")  # with something selected, this selects too
    page.click(".bar button", "Merge")
    assert page.classes == [MIXED, BACK, OTHER_BOX, BOWL, BOTTLE] and state(memory)[BACK][0] == "Café box"
    page.click(f"#class-{BOWL}")
    page.click(".bar button", "Ignore")
    assert BOWL not in page.classes
    for words in "cafe", str(FRONT):
        page.type("#search", words)
        assert page.classes == [BACK]
    page.open("/?show=ignored")
    page.click("li.card > a")
    page.click("#ignore", "Stop ignoring")
    memory.poll()
    assert not any(row["ignored"] for row in memory.listing())
    page.open(f"/class/{FRONT}")
    page.click(".heading a", "kind 1")
    page.type("#kind-name", "carton")
    assert page.classes == [BACK, OTHER_BOX] and page.each("#kind :checked") == ["carton (2)"]


def test_the_most_alike_class_is_offered_first(page, memory):
    page.open(f"/class/{BACK}")
    page.click("button", "Merge with")
    page.click("dialog .card")
    assert FRONT not in state(memory) and len(page.each(".pictures input")) == SIDES


def test_a_name_in_use_joins_two_classes_only_when_confirmed_and_they_can_be_parted(page, memory):
    memory.name(BOWL, "dish")
    before = state(memory)
    page.open()
    page.type(f"#name-{BOTTLE}", "dish")
    page.click("dialog button", "Cancel")
    wait_for(lambda: page.each(f"#name-{BOTTLE}", "e.value") == [""])
    assert state(memory) == before
    page.type(f"#name-{BOTTLE}", "dish")
    page.click("dialog button", "They are the same")
    page.type(f"#name-{BOWL}", "plate")  # the card stands for both
    assert BOTTLE not in state(memory)
    page.click(f"#open-{BOWL}")
    page.click("h2 label", f"Class {BOTTLE}")
    page.click(".bar button", "Move to a new class")
    assert state(memory) == before | {BOWL: ("plate", before[BOWL][1])}


def test_forget_asks_first(page, memory):
    page.open(f"/class/{BOWL}")
    page.click("button", "Forget")
    page.press("\n")  # Cancel has the focus
    assert BOWL in state(memory)
    page.click("button", "Forget")
    page.click("dialog button", "Forget for good")
    assert BOWL not in state(memory) and page.classes == [MIXED, FRONT, BACK, OTHER_BOX, BOTTLE]
    page.click("#undo")
    assert "cannot be undone" in page.message and page.each("#undo", "e.disabled") == [True]


def test_one_key_answers_a_question_and_those_that_follow_from_it(page, memory):
    page.open("/questions")
    assert page.each(".pair b") == [f"Class {FRONT}", f"Class {BACK}"]
    assert all(page.each(".large", "e.naturalWidth"))
    page.press("y")
    assert page.each(".pair b, nav .count") == ["1", f"Class {FRONT}", f"Class {OTHER_BOX}"]
    page.press("n")
    assert page.each(".empty h2") == ["No questions"] and memory.questions() == []
    page.press("u")
    page.press("u")
    page.press("s")
    wait_for(lambda: page.each(".pair b") == [f"Class {FRONT}", f"Class {OTHER_BOX}"])
    assert len(memory.questions()) == 3


def test_a_double_click_answers_one_question(page, memory):
    from selenium.webdriver import ActionChains

    page.open("/questions")
    ActionChains(page.browser).double_click(page.find("#different")).perform()
    page.settle()
    assert len(memory.questions()) == 2


def test_the_keyboard_alone_names_selects_moves_and_undoes(page, memory):
    before = state(memory)
    page.open()
    page.tab_to(f"#name-{MIXED}")
    page.press("mug", "\n")
    page.tab_to(f"#class-{FRONT}")
    page.press(" ", RIGHT, " ", "m")
    assert state(memory).keys() == before.keys() - {BACK}
    page.press("u")
    page.press("/", "mug")
    wait_for(lambda: "q=mug" in page.browser.current_url and page.classes == [MIXED])
    page.tab_to(f"#open-{MIXED}")
    page.press("\n")
    wait_for(lambda: page.each(".pictures"))
    page.settle()
    page.tab_to(".pictures input")
    page.press(" ", ESCAPE, RIGHT, " ")
    (view,) = page.each(".pictures :checked", "Number(e.value)")
    page.press("n")
    assert state(memory)[BOTTLE + 1] == ("", [view]) and state(memory)[MIXED][0] == "mug"


def test_a_second_page_edits_nothing_that_the_first_has_changed(page, memory):
    first = page.browser.current_window_handle
    page.open("/questions")
    page.browser.switch_to.new_window()
    second = Page(page.browser, page.address)
    second.open("/questions")
    second.press("n")
    page.browser.close()
    page.browser.switch_to.window(first)
    before = state(memory)
    page.press("y")
    assert state(memory) == before and "nothing was done" in page.message
    assert page.each(".pair b") == [f"Class {FRONT}", f"Class {OTHER_BOX}"]
    memory.name(BOWL, "bowl")
    page.press("u")  # it showed the other page's edit, which is no longer the last
    assert state(memory)[BOWL][0] == "bowl" and "nothing was done" in page.message


def test_a_class_that_learning_changes_under_the_hand_is_not_edited(page, memory):
    page.open()
    page.click(f"#class-{OTHER_BOX}")
    page.click(".bar button", "Forget")
    with memory.store.writing() as file:
        joins.join(file, OTHER_BOX, BOWL)
    before = state(memory)
    page.click("dialog button", "Forget for good")
    assert state(memory) == before and "nothing was done" in page.message and BOWL not in page.classes


def test_a_new_class_is_offered_and_a_half_typed_name_stays(page, memory):
    page.open()
    page.click(f"#name-{BOWL}")
    page.press("bo")
    new = add_class(memory, views("can", 4, 0, FOREIGN))
    wait_for(lambda: page.each("#refresh", "e.hidden") == [False])
    assert new not in page.classes
    page.browser.execute_script("document.querySelector('#refresh').click()")
    page.settle()
    assert new in page.classes and state(memory)[BOWL][0] == ""
    page.press("wl", "\t")
    assert state(memory)[BOWL][0] == "bowl"


def test_names_stay_text_and_fit_a_phone(page, memory):
    page.resize(PHONE)
    memory.name_kind(1, NAMES[1])
    for class_id, name in enumerate(NAMES[1:], 2):
        memory.name(class_id, name)
    page.open()
    page.type("#name-1", NAMES[0])
    assert sorted(page.each("form.name [name=name]", "e.value")) == sorted(NAMES) and NAMES[0] in page.message
    memory.name(FRONT, "")
    for address in "/", "/?kind=1", "/questions", "/map", f"/class/{BOTTLE}":
        page.open(address)
        assert page.each("body script, img:not([src^='data:'], [src^='/static/'])") == []
        assert page.each("html", "e.scrollWidth") == [PHONE[0]]
    page.click("button", "Merge with")
    assert set(NAMES[1:-1]) < set(page.each("dialog .card b"))


def test_live_says_that_ros_is_missing(page, monkeypatch):
    monkeypatch.setitem(sys.modules, "rclpy", None)
    page.open("/live")
    wait_for(lambda: "Live needs ROS 2" in page.each(".empty p")[0])


def test_another_site_can_neither_read_nor_frame_nor_post(page, memory):
    page.open()
    (stamp,) = page.each(f"#class-{BOWL}", "e.value")
    other = Flask("other")
    form = f"<form method=post action={page.address}/edit/forget><button name=class value={stamp}></button></form>"
    other.get("/")(lambda: f"{form}<iframe src={page.address}></iframe>")
    with served(other) as address:
        page.browser.get(address)
        read = "fetch(arguments[0]).then(() => 'read', () => 'refused').then(arguments[1])"
        assert page.browser.execute_async_script(read, page.address) == "refused"
        page.browser.switch_to.frame(0)
        assert page.classes == []
        page.browser.switch_to.default_content()
        page.find("button").click()
        wait_for(lambda: page.each(".empty h2") == ["Another site may not use this page."])
    assert BOWL in state(memory)


def test_the_link_with_the_token_opens_the_page_and_lets_it_edit(browser, path, memory):
    with teaching(browser, path, token="secret") as page:
        page.open()
        assert page.classes == []
        page.open("/?token=secret")
        page.type(f"#name-{BOWL}", "bowl")
        assert "secret" not in browser.current_url and state(memory)[BOWL][0] == "bowl"


def test_the_map_shows_where_things_are_and_leaves_out_the_ignored(browser, tmp_path):
    with Pipeline(memory=tmp_path / "map.db") as pipeline:
        for shot in random_table(1, 3, frames=15, gap=0.08, moving=False, studio=Studio(anchored=True)):
            pipeline.process(shot.frame)
        left, middle, right = sorted(pipeline.memory.map.instances(), key=lambda one: one.position[0])
        pipeline.memory.name(left.class_id, NAMES[0])
        pipeline.memory.ignore(middle.class_id)
    with teaching(browser, tmp_path / "map.db") as page:
        page.open("/map")
        centres = page.each(".plan a", "[e.href.baseVal, (b => [b.x + b.width / 2, -b.y - b.height / 2])(e.getBBox())]")
        drawn = np.subtract(*(dict(centres)[f"/class/{one.class_id}"] for one in (right, left)))
        true = (right.position - left.position)[:2]
        assert len(centres) == 2 and drawn / np.hypot(*drawn) == pytest.approx(true / np.hypot(*true), abs=0.02)
        (text,) = page.each(f"#instance-{left.id}")
        assert NAMES[0] in text and f"x {left.position[0]:.2f}" in text and re.search("seen (just now|.* ago)", text)
        page.type("#search", "script")
        assert page.each(".place", "e.id") == [f"instance-{left.id}"]
        page.click(".plan .thing")
        wait_for(lambda: browser.current_url.endswith(f"/class/{left.class_id}"))
