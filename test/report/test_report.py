import cv2
import numpy as np
import pytest
from browsing import chromium

from mgc_ros.records.summary import ClassSummary
from mgc_ros.report import page

NAMES = ["<script>document.title='x'</script>", '"><img src=x>', "=1+1 & 'tea'", "マグカップ", "كوب"]


def summary(identifier, clusters, **fields):
    count = len(clusters)
    turn = np.linspace(0, 2 * np.pi, count, endpoint=False)
    jpegs = tuple(cv2.imencode(".jpg", np.zeros((8, 8 + i, 3), np.uint8))[1].tobytes() for i in range(count))
    edges = np.c_[np.arange(count - 1), np.arange(1, count)]
    return ClassSummary(identifier, jpegs, np.array(clusters), np.c_[np.cos(turn), np.sin(turn)], edges, **fields)


@pytest.fixture(scope="module")
def browser():
    with chromium() as chrome:
        yield chrome


def each(browser, selector, expression):
    return browser.execute_script(
        f"return [...document.querySelectorAll(arguments[0])].map(e => {expression})", selector
    )


def test_names_stay_text_in_a_browser(browser, tmp_path):
    classes = [summary(i, [0], name=name, kind=1, kind_name=name, similar=(0,)) for i, name in enumerate(NAMES)]
    page.write_report(tmp_path / "report.html", classes, NAMES[0])
    browser.get((tmp_path / "report.html").as_uri())
    assert browser.title == NAMES[0]
    assert each(browser, "h2", "e.textContent") == NAMES
    assert each(browser, "nav small", "e.textContent") == [f"like {name}" for name in NAMES]
    assert each(browser, "script, img:not([src^='data:'])", "e.tagName") == []


def test_a_browser_shows_views_in_turning_order_and_follows_links(browser, tmp_path):
    page.write_report(tmp_path / "report.html", [summary(3, [0, 0, 1, 1, 1, 0], similar=(7,)), summary(7, [-1])])
    browser.get((tmp_path / "report.html").as_uri())
    assert each(browser, "#class-3 .view img", "e.naturalWidth - 8") == [5, 0, 1, 2, 3, 4]
    assert each(browser, "#class-3 .edges", "e.getTotalLength()")[0] == pytest.approx(500, abs=10)
    browser.find_element("css selector", "#class-3 .similar a").click()
    assert each(browser, ":target h2", "e.textContent") == ["Class 7"]


def test_a_large_memory_is_thinned_and_says_so(monkeypatch):
    monkeypatch.setattr(page, "MAX_THUMBNAILS", 10)
    html = page.page([summary(1, [0] * 40)], "Large")
    assert html.count("Stored view") == 10
    assert "10 of 40" in html


def test_an_empty_memory_says_so():
    assert "Nothing has been learned" in page.page([], "Empty")
