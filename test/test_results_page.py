"""The writer of docs/results.md."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from benchmarks import page
from benchmarks.tables import FITTED, LEFT_OUT, LIVE, REAL, Table

ROOT = Path(__file__).parents[1]
MARKS = REAL | LIVE | LEFT_OUT


def sections(path):
    return page.bodies_in(path.read_text("utf-8"))


def test_a_section_is_replaced_and_the_others_stay(tmp_path):
    path = tmp_path / "results.md"
    page.rewrite(path, "kinds", ["Old method."])
    page.rewrite(path, "classes", ["Another method."])
    before = sections(path)
    page.rewrite(path, "kinds", ["New\n    method.", Table(MARKS, ["Set", "ARI"], [["mugs", 0.5]])])
    table = "*Real; live; left out.*\n\n| Set | ARI |\n|---|---|\n| mugs | 0.500 |"
    assert sections(path) == before | {"Kinds": f"`python -m benchmarks kinds`\n\nNew method.\n\n{table}"}


def test_writers_at_the_same_time_keep_every_section_in_its_place(tmp_path):
    path = tmp_path / "results.md"
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: page.rewrite(path, name, [f"Of {name}."]), reversed(page.SECTIONS)))
    assert [body.splitlines()[-1] for body in sections(path).values()] == [f"Of {name}." for name in page.SECTIONS]
    assert page.processor() in sections(path)["Live"] and page.processor() not in sections(path)["Kinds"]


@pytest.mark.parametrize(
    ("marks", "rows", "message"),
    [
        (REAL | LIVE, [[1]], "fitted or left out"),
        (MARKS | FITTED, [[1]], "which figures are fitted"),
        (MARKS, [[1, 2]], "rows of 1 cells"),
        (MARKS, [], "rows of 1 cells"),
    ],
)
def test_a_table_that_would_mislead_is_refused(marks, rows, message):
    with pytest.raises(ValueError, match=message):
        Table(marks, ["ARI"], rows)


def test_the_page_is_as_the_writer_leaves_it_and_every_section_has_its_benchmark():
    path = ROOT / "docs" / "results.md"
    assert path.read_text("utf-8") == page.assembled(sections(path))
    assert all((ROOT / "benchmarks" / it.folder / f"{name}.py").exists() for name, it in page.SECTIONS.items())
