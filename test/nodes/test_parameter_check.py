"""Parameters that ROS would ignore in silence are refused, and those for other nodes are let through."""

from pathlib import Path

import pytest

from mgc_ros.errors import InputError
from mgc_ros.nodes.parameter_check import check_parameters
from mgc_ros.nodes.settings import PARAMETERS


def section(key, text):
    return f"{key}:\n  ros__parameters: {{{text}}}\n"


def check(tmp_path, text, node="/mgc/clustering", encoding="utf-8"):
    (tmp_path / "my.yaml").write_text(text, encoding)
    return check_parameters(["--ros-args", "--params-file", str(tmp_path / "my.yaml")], "clustering", node)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (section("/**/clustering", "lerning: false"), "did you mean learning"),
        (section("/**", "Learning: false"), "did you mean learning"),
        (section("/mgc/clustering", "frozen_solid: true"), "has no parameter frozen_solid"),
        (section("/mgc/clustering", "camera: zed"), "of the segmentation node"),
        (section("/**/clustering", "memory: {path: a.db}"), "memory.path"),
        ("mgc:\n  clustering:\n    ros__parameters: {lerning: false}\n", "did you mean learning"),
        (section("/**/clustering", "lerning: false") + section("/**/clustering", "seed: 1"), "lerning"),
        (section("clustering", "learning: false"), "section /clustering does not match the node /mgc/clustering"),
        (section("/mcg/clustering", "learning: false"), "does not match"),
        (section("/**/clusterin", "lerning: false"), "does not match"),
        (section("/mgc/learner", "learning: false"), "does not match"),
        (section("/**/clustering", "seed: 1") + section("clustering", "learning: false"), "does not match"),
        (section("/mgc/clustering", "seed: 1") + section("/mgc/clusterin", "learning: false"), "does not match"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_what_would_be_ignored_is_refused(tmp_path, text, cause, encoding):
    with pytest.raises(InputError, match=cause) as refusal:
        check(tmp_path, text, encoding=encoding)
    assert "my.yaml" in str(refusal.value)


@pytest.mark.parametrize(
    "text",
    [
        section("/**", "use_sim_time: true, camera: zed, learning: false"),
        section("/*/clustering", "learning: false, qos_overrides: {/tf: {publisher: {depth: 5}}}"),
        section("/amcl", "seed: 1, alpha1: 0.2, max_beams: 60"),
        section("/lidar/clustering", "voxel_leaf: 0.02"),
        section("/mgc/clustering", "learning: false") + section("/other/clustering", "learning: true"),
        section("/left/segmentation", "camera: zed"),
    ],
)
def test_a_file_may_serve_a_whole_robot(tmp_path, text):
    assert check(tmp_path, text) == []


def test_a_renamed_node_is_matched_by_its_new_name(tmp_path):
    text = section("/mgc/kitchen", "learning: false") + section("/mgc/hall", "learning: true")
    assert check(tmp_path, text, "/mgc/kitchen") == []
    with pytest.raises(InputError, match="does not match"):
        check(tmp_path, section("/**/clustering", "learning: false"), "/mgc/kitchen")


def test_what_is_harmless_but_unused_gets_a_warning(tmp_path):
    warnings = check(tmp_path, section("/**", "wheel_base: 0.3") + section("/mgc/clustering", "name: {'3': mug}"))
    assert len(warnings) == 2 and "wheel_base" in warnings[0] and "name.3" in warnings[1]


@pytest.mark.parametrize("word", ["lerning:=false", "/mgc/clustering:lerning:=false", "clustering:learning:=false"])
def test_the_command_line_is_checked_too(word):
    with pytest.raises(InputError, match=word):
        check_parameters(["--ros-args", "-p", word], "clustering", "/mgc/clustering")


@pytest.mark.parametrize("stage", PARAMETERS)
def test_the_shipped_file_passes(stage):
    shipped = str(Path(__file__).parents[2] / "config/mgc.yaml")
    assert check_parameters(["--params-file", shipped], stage, f"/robot/left/{stage}") == []
