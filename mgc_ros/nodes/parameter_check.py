"""Refuses parameters that ROS would ignore in silence: misspelt names, and sections of a file that match no node.

A file may serve a whole robot, so what is plainly meant for other nodes is let through.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from itertools import pairwise
from pathlib import Path

import yaml

from mgc_ros.errors import InputError
from mgc_ros.nodes.settings import PARAMETERS

NAMES = {stage: {name for group in groups for name in group.declarations()} for stage, groups in PARAMETERS.items()}
ALL_NAMES = set().union(*NAMES.values())
ROS_OWN = re.compile(r"use_sim_time|start_type_description_service|qos_overrides\..*")
CLASS_NAME = re.compile(r"(name|kind_name)\.\d+")  # `ros2 param dump` writes these
MIN_SIMILARITY = 0.75  # by difflib's ratio, from which one word is taken for a misspelling of another
EVERY_NODE = "/**"

Section = tuple[str, list[str]]  # a node key, and the names of the parameters under it


def check_parameters(arguments: Sequence[str], stage: str, node: str) -> list[str]:
    """Raise `InputError` if the ROS `arguments` hold a parameter that is meant for this node but would not reach it.

    `stage` is a key of `PARAMETERS`, and `node` the node's full name. Returns a warning for each other parameter that
    the node is given and has no use for.
    """
    warnings = []
    for origin, sections in _sections_by_origin(arguments):
        has_own_section = any(key == node for key, _ in sections)
        for key, names in sections:
            if _matches(key, node):
                warnings += [f"{origin}: {text}" for text in _unused(origin, key, names, stage)]
            elif _meant_for(key, names, stage) and not (has_own_section and _is_sibling(key, node, stage)):
                raise InputError(
                    f"{origin}: the section {key} does not match the node {node}, so ROS would ignore it. Call it "
                    f"/**/{_base(node)}, or if it is for another camera, give {node} a section of its own"
                )
    return warnings


def misspelling_of(word: str, known: Iterable[str]) -> str:
    """The known word that `word` most resembles, or no text."""
    return "".join(get_close_matches(word.lower(), list(known), 1, MIN_SIMILARITY))


def _unused(origin: str, key: str, names: list[str], stage: str) -> Iterator[str]:
    is_shared = "*" in _base(key)
    for name in names:
        if name in (ALL_NAMES if is_shared else NAMES[stage]) or ROS_OWN.fullmatch(name):
            continue
        if CLASS_NAME.fullmatch(name):
            yield f"{name} is ignored, since names are kept in the memory; use `ros2 param set` or `mgc memory name`"
        elif owners := [other for other in NAMES if name in NAMES[other]]:
            raise InputError(f"{origin}: {name} is a parameter of the {owners[0]} node, not of {key}")
        elif meant := misspelling_of(name, [*ALL_NAMES, "use_sim_time"]):
            raise InputError(f"{origin}: there is no parameter {name}; did you mean {meant}?")
        elif is_shared:
            yield f"{name} is no parameter of mgc_ros, and is ignored"
        else:
            raise InputError(f"{origin}: the {stage} node has no parameter {name}")


def _matches(key: str, node: str) -> bool:
    """rclpy's rule: `/*` stands for one part of a name, and `/**` for any number."""
    return re.fullmatch(re.escape(key).replace(r"/\*\*", r"(/\w+)*").replace(r"/\*", r"/\w+"), node) is not None


def _meant_for(key: str, names: list[str], stage: str) -> bool:
    """Whether a section is for a node of this stage, to judge by its key and by what it sets."""
    names = [name for name in names if not ROS_OWN.fullmatch(name)]
    ours = [name for name in names if misspelling_of(name, NAMES[stage])]
    if named := misspelling_of(_base(key), NAMES):
        return named == stage and (bool(ours) or not names)  # another package may have a `tracker` too
    return 2 * len(NAMES[stage].intersection(names)) > len(names)


def _is_sibling(key: str, node: str, stage: str) -> bool:
    """Whether a key may name the same stage of another camera: in another namespace, or also renamed."""
    return _base(key) == _base(node) or _base(node) != stage


def _base(name: str) -> str:
    return name.rpartition("/")[2]


def _sections_by_origin(arguments: Sequence[str]) -> Iterator[tuple[str, list[Section]]]:
    """Each parameter file and each `-p [node:]name:=value`. ROS has already accepted their syntax."""
    for flag, value in pairwise(arguments):
        if flag == "--params-file":
            # Composed, not loaded: ROS merges the sections of a repeated key, where a dictionary would keep the last.
            documents = yaml.compose_all(Path(value).read_bytes())
            yield value, [section for document in documents for section in _sections(document, "")]
        elif flag in ("-p", "--param"):
            key, _, name = value.partition(":=")[0].rpartition(":")
            yield f"{flag} {value}", [("/" + key.lstrip("/") if key else EVERY_NODE, [name])]


def _sections(tree: yaml.Node, key: str) -> Iterator[Section]:
    for name, branch in tree.value if isinstance(tree, yaml.MappingNode) else ():
        if name.value == "ros__parameters":
            yield key, [leaf for leaf in _leaves(branch, "") if leaf]
        else:
            yield from _sections(branch, f"{key}/{name.value.strip('/')}".rstrip("/"))


def _leaves(tree: yaml.Node, name: str) -> Iterator[str]:
    if isinstance(tree, yaml.MappingNode):
        for part, branch in tree.value:
            yield from _leaves(branch, f"{name}.{part.value}".lstrip("."))
    else:
        yield name
