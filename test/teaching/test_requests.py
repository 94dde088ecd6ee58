"""What the teaching page answers and refuses, without a browser."""

import re
import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from household import BACK, BOWL, FRONT, MIXED, SIDES, views
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mgc_ros.memory.memory import Memory
from mgc_ros.memory.storage import view_rows
from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.memory.storage.store import NewView, insert
from mgc_ros.teaching import pages
from mgc_ros.teaching.app import create_app
from mgc_ros.teaching.grouping import by_look
from mgc_ros.teaching.live import LiveView

OWN = {"Origin": "http://localhost", "Accept": "application/json"}
PAGES = ["/", "/questions", "/live", "/map", "/version", "/class/1", "/class/1?by=cluster", "/class/1?by=sighting"]


def client_of(path, token=""):
    return create_app(Path(path), LiveView("/mgc"), token).test_client()


@pytest.fixture
def client(path):
    return client_of(path)


def stamp(client, class_id):
    return re.search(r'name="class" value="([\d.]+)"', client.get(f"/class/{class_id}").text)[1]


def name(client, class_stamp, headers=OWN):
    return client.post("/edit/name", data={"class": class_stamp, "name": "thing"}, headers=headers).status_code


def test_only_the_page_itself_may_post(client):
    shown = stamp(client, BOWL)
    for origin in None, "null", "http://localhost:81", "http://other.example", "http://localhost.other.example":
        assert name(client, shown, {"Origin": origin} if origin else {}) == 403
    assert name(client, shown) == 200


def test_without_a_token_it_answers_only_to_loopback_names(client):
    for host, status in {"localhost:1": 200, "127.0.0.1": 200, "[::1]:80": 200, "127.0.0.1.other.example": 403}.items():
        assert client.get("/", headers={"Host": host}).status_code == status


def test_with_a_token_every_address_needs_it(path):
    client = client_of(path, "secret")
    for rule in client.application.url_map.iter_rules():
        if rule.endpoint != "static":
            method = "POST" if "POST" in rule.methods else "GET"
            address = rule.rule.replace("<int:class_id>", "1")
            assert client.open(f"{address}?token=sécret", method=method, headers=OWN).status_code == 403
    assert client.get("/?token=secret", follow_redirects=True).status_code == 200


def test_new_and_thinned_views_leave_a_page_usable_but_moved_ones_do_not(client, memory):
    shown = {class_id: stamp(client, class_id) for class_id in (FRONT, BACK, BOWL)}
    memory.shrink(max_class_views=SIDES - 2)
    with memory.store.writing() as file:
        insert(file, NewView(memory.store.take_id("next_view"), BOWL, 1, *views("bowl", 5)[0]))
        view_rows.move(file, view_rows.ids_in_class(file, FRONT)[:1], BACK)
    assert [name(client, one) for one in shown.values()] == [409, 409, 200]


def test_a_page_edits_no_memory_that_has_taken_its_place(client, path, original):
    shown = stamp(client, BOWL)
    Path(shutil.copy(original, f"{path}.new")).replace(path)
    assert (name(client, shown), name(client, stamp(client, BOWL))) == (409, 200)
    Path(path).unlink()
    assert "There is no memory at" in client.get("/").text


def test_pictures_of_another_class_are_not_moved(client):
    form = {"class": stamp(client, MIXED), "view": 1}
    assert "Select some" in client.post("/edit/move", data=form, headers=OWN).json["message"]


def test_a_read_only_memory_is_shown_and_an_edit_says_why_not(client, path):
    Path(path).chmod(0o400)
    reply = client.post("/edit/ignore", data={"class": stamp(client, BOWL)}, headers=OWN)
    assert "read-only" in reply.json["message"]


def test_a_memory_of_format_1_is_shown_unchanged_and_can_be_edited(tmp_path):
    path = Path(shutil.copy(Path(__file__).parents[1] / "memory/format_1.db", tmp_path))
    before, client = path.read_bytes(), client_of(path)
    assert {client.get(address, follow_redirects=True).status_code for address in PAGES} == {200}
    assert path.read_bytes() == before
    assert name(client, stamp(client, 1)) == 200
    with closing(MemoryFile(path)) as file:
        assert file.format == 2


def test_an_empty_memory_says_so(tmp_path):
    Memory(path := tmp_path / "empty.db").close()
    assert "Nothing has been learned" in client_of(path).get("/").text


def test_the_gallery_pages_hold_each_class_once(client, monkeypatch):
    monkeypatch.setattr(pages, "CARDS_PER_PAGE", 4)
    shown = [re.findall(r'id="open-(\d+)"', client.get(f"/?page={page}").text) for page in (1, 2, 99)]
    assert shown == [["4", "1", "2", "3"], ["5", "6"], ["5", "6"]]


@given(st.integers(1, 30), st.integers(0, 99))
def test_the_groups_hold_each_view_once_at_every_depth(count, seed):
    def check(groups, views):
        assert sorted(view for group in groups for view in group.views) == sorted(views)
        for group in groups:
            if group.parts:
                check(group.parts, group.views)

    rng = np.random.default_rng(seed)
    signatures = rng.integers(0, 3, (count, 2)).astype(np.float32) ** 3  # with duplicates, and gaps of several widths
    check(by_look(np.arange(count), signatures, *rng.integers(0, 3, (2, count))), range(count))


VALUES = st.sampled_from(["", "1", "-1", "0", "4.1", "1.2.3.4", "9" * 30, "²", "a\0b", "same"])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=10)
@given(
    st.fixed_dictionaries(dict.fromkeys(["view", "name", "kind", "id", "edit", "page", "q", "skipped"], VALUES)), VALUES
)
def test_bad_values_get_a_message(client, form, bad_stamp):
    for rule in client.application.url_map.iter_rules():
        if "POST" in rule.methods:
            assert client.post(rule.rule, data=form | {"class": bad_stamp}, headers=OWN).status_code < 500
    for address in "/", "/questions", "/map", f"/class/{form['id']}":
        assert client.get(address, query_string=form).status_code < 500


def test_two_names_that_an_import_has_brought_can_be_called_the_same(client, memory, original, tmp_path):
    with Memory(other := shutil.copy(original, tmp_path / "other.db")) as theirs:
        theirs.name(BOWL, "dish")
    memory.name(BOWL, "bowl")
    memory.import_(other)
    place, pair = next((at, one["classes"]) for at, one in enumerate(memory.questions()) if BOWL in one["classes"])
    shown = re.findall(r'name="class" value="([\d.]+)"', client.get(f"/questions?skipped={place}").text)
    reply = client.post("/edit/answer", data={"class": shown, "answer": "same"}, headers=OWN)
    memory.poll()
    assert reply.json["message"] == "Merged “dish” into “bowl”." and memory.resolve(pair[1]) == BOWL
