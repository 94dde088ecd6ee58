"""The rules of docs/architecture.md that a program can check."""

import ast
import re
from collections import defaultdict
from graphlib import TopologicalSorter
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCES = {path.relative_to(ROOT).with_suffix("").parts: path for path in (ROOT / "mgc_ros").rglob("*.py")}
TOP_TO_BOTTOM = [
    "__main__",
    "cli",
    "teaching",
    "nodes",
    "evaluation",
    "report",
    "__init__",
    "pipeline",
    "pipeline_settings",
    "memory",
    "ferns",
    "identity",
    "clustering",
    "features",
    "segmentation",
    "sources",
    "messages",
    "records",
    "support",
    "errors",
]
ROS_PACKAGES = re.compile(r"rclpy|tf2_ros|launch|launch_ros|ament_index_python|\w+_(msgs|srvs|interfaces)")
SQL = re.compile(r"\b(SELECT .*\bFROM|INSERT (OR \w+ )?INTO|UPDATE \S+ SET|DELETE FROM|PRAGMA|import sqlite3)\b")


def imports(path):
    """Every dotted name that a file imports as it runs, also inside functions. Those only for mypy are left out."""
    waiting = [ast.parse(path.read_text("utf-8"))]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Import):
            yield from (tuple(alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from ((*node.module.split("."), alias.name) for alias in node.names)
        elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
            waiting += ast.iter_child_nodes(node)


IMPORTS = [(module, name) for module, path in SOURCES.items() for name in imports(path)]
OWN_IMPORTS = [(module, name) for module, name in IMPORTS if name[0] == "mgc_ros" and name[1] != "__version__"]


def test_a_top_level_folder_imports_only_from_those_below_it():
    rank = TOP_TO_BOTTOM.index
    assert [(module, name) for module, name in OWN_IMPORTS if rank(name[1]) < rank(module[1])] == []


def test_the_files_and_subfolders_of_a_folder_import_each_other_in_no_circle():
    graph = defaultdict(set)
    for module, name in OWN_IMPORTS:
        depth = next((depth for depth, (a, b) in enumerate(zip(module, name, strict=False), 1) if a != b), None)
        if depth:
            graph[module[:depth]].add(name[:depth])
    assert len(list(TopologicalSorter(graph).static_order())) > 100  # it raises CycleError, with the circle


def test_only_the_nodes_import_ros():
    assert {module[1] for module, name in IMPORTS if ROS_PACKAGES.fullmatch(name[0])} == {"nodes"}


def test_all_sql_is_in_the_storage_folder():
    folders = {module[1:3] for module, path in SOURCES.items() if SQL.search(path.read_text("utf-8"))}
    assert folders - {("sources", "bags")} == {("memory", "storage")}  # a bag may be an SQLite file too


def test_nodes_use_only_the_public_face_of_the_memory():
    used = {name[2] for module, name in OWN_IMPORTS if module[1] == "nodes" and name[1] == "memory"}
    assert used == {"memory", "settings"}


def test_every_source_file_starts_by_saying_what_it_is_for():
    assert [path for path in SOURCES.values() if not path.read_text("utf-8").startswith('"""')] == []


@pytest.mark.parametrize(
    "page", [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))], ids=lambda path: path.name
)
def test_the_imports_and_links_in_the_manual_exist(page):
    text = page.read_text("utf-8")
    for module, names in re.findall(r"^from (mgc_ros\S*) import ([\w, ]+)", text, re.MULTILINE):
        if not module.startswith("mgc_ros.nodes"):  # those need ROS, and the node tests import them
            assert [name for name in names.split(", ") if not hasattr(import_module(module), name.strip())] == []
    for link, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / link if link else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings], link
