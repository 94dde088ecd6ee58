"""The object map in the memory's file: restarts, kills, a person's edits, `mgc where` and the export."""

import json
import shutil
import sqlite3
import time
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from map_helpers import BOTTLE, BOX, CAN, CARTON, TABLE, Camera, gap, taught

from mgc_ros.cli.main import main
from mgc_ros.memory.memory import Memory
from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.memory.storage.map.map_rows import read_instances, read_supports
from mgc_ros.support.geometry import euler_matrix


@pytest.fixture
def path(tmp_path):
    return tmp_path / "memory.db"


def stored(path):
    with closing(MemoryFile(path)) as file:
        return {it.id: it for it in read_instances(file, clouds=True)}


def where(capsys, *words):
    try:
        status = main(["where", *map(str, words)])
    except SystemExit as stop:
        status = stop.code
    return status, *capsys.readouterr()


def test_the_map_outlives_a_restart(path):
    with Memory(path, live_views=False) as memory:
        _, ids = taught(memory)
        (before,), (table,) = memory.map.find("can"), memory.map.supports()
    with Memory(path, live_views=False) as memory:
        (can,) = memory.map.find("can")
        assert (can.id, can.state, can.first_seen) == (before.id, "hidden", before.first_seen) and can.score > 0.5
        assert np.allclose(can.cloud, before.cloud) and np.array_equal(can.colours, before.colours)
        found = Camera(memory).show(*TABLE, replace(CARTON, y=0.25), azimuth=0.3)
        assert [found[1], found[2], found[3]] == list(ids.values()) and found[9] > max(ids.values())
    with closing(MemoryFile(path)) as file:
        assert [it.id for it in read_supports(file)] == [table.id]


def test_places_in_odom_are_not_trusted_after_a_restart(path):
    with Memory(path, live_views=False) as memory:
        camera, ids = taught(memory, "odom")
        far_id = camera.show(far := replace(CARTON, x=3.0), aside=3.0)[9]
    with Memory(path, live_views=False) as memory:
        assert [(it.located, it.score) for it in memory.map.find("can")] == [(False, 0)]
        assert memory.map.supports() == []
        camera = Camera(memory, "odom")
        camera.error = euler_matrix(1, 2, 0, 0, 0, 1)
        assert camera.show(CAN, BOX)[1] == ids["can"]
        assert gap(memory.map.find("can")[0], CAN, camera.error) < 0.01 and not memory.map.find("bottle")[0].located
        camera.show(*TABLE)  # three things tell how the old frame lies in the new
        assert gap({it.id: it for it in memory.map.instances()}[far_id], far, camera.error) < 0.2


def test_with_learning_off_the_map_works_and_the_file_does_not_change(path):
    with Memory(path, live_views=False) as memory:
        _, ids = taught(memory)
    before, moved = path.read_bytes(), replace(CAN, x=0.0, y=-0.15)
    with Memory(path, learning=False) as memory:
        camera, carton = Camera(memory), replace(CARTON, x=-0.25, y=0.2)
        found = camera.show(moved, BOX, BOTTLE, carton)
        assert found[1] == ids["can"] and gap(memory.map.find("can")[0], moved) < 0.01
        assert [it.class_id for it in memory.map.instances() if it.id == found[9]] == [-1]
    assert path.read_bytes() == before


def test_with_learning_off_the_map_still_answers_when_the_file_has_gone(path):
    with Memory(path, live_views=False) as memory:
        _, ids = taught(memory)
    with Memory(path, learning=False) as memory:
        path.unlink()
        assert [it.id for it in memory.map.find("can")] == [ids["can"]]


def test_with_learning_off_the_map_follows_what_a_learner_writes(path):
    moved, carton = replace(CAN, x=0.0, y=-0.15), replace(CARTON, x=-0.25, y=0.2)
    with Memory(path, live_views=False) as learner, Memory(path, learning=False) as reader:
        camera, ids = taught(learner)
        learner.map.save(at_once=True)
        assert [it.id for it in reader.map.find("can")] == [ids["can"]] and len(reader.map.supports()) == 1
        own = Camera(reader).show(replace(CARTON, x=3.0), aside=3.0)[9]
        found = camera.show(moved, BOX, carton)
        learner.map.save(at_once=True)
        (can,), by_id = reader.map.find("can"), {it.id: it for it in reader.map.instances()}
        assert can.id == ids["can"] and gap(can, moved) < 0.01 and reader.map.find("bottle") == []
        assert found[9] == own and gap(by_id[own], carton) < 0.02  # both gave out this id, and the file's counts
        assert len(by_id) == 5 and round(by_id[max(by_id)].position[0]) == 3


def test_a_thing_that_both_see_is_one_instance_and_learning_goes_on_from_the_file(path):
    with Memory(path, live_views=False) as first, Memory(path, learning=False) as second:
        camera = Camera(second)
        camera.show(CAN, BOX)
        _, ids = taught(first)
        first.learning = False
        second.learning = True
        assert camera.show(*TABLE) == dict(enumerate(ids.values(), 1))
    assert stored(path).keys() == set(ids.values())


def test_another_recording_in_a_frame_of_the_same_name_does_not_inherit_the_places(path):
    far = replace(CARTON, x=3.0)
    with Memory(path, live_views=False) as memory:
        camera, ids = taught(memory)
        far_id = camera.show(far, aside=3.0)[9]
    with Memory(path, live_views=False) as memory:
        camera = Camera(memory)
        camera.show(replace(BOX, x=-0.1, y=-0.15))
        places = {it.id: (it.located, it.state) for it in memory.map.instances()}
        assert places == dict.fromkeys([*ids.values(), far_id], (False, "hidden")) | {ids["box"]: (True, "visible")}


def test_the_file_is_never_a_second_behind_though_no_more_frames_come(path, tmp_path):
    with Memory(path, live_views=False) as memory:
        _, ids = taught(memory)
    with Memory(path, background=True, live_views=False) as memory:
        Camera(memory).show(BOX, BOTTLE, frames=4)
        deadline = time.monotonic() + 20  # far more than the second, as CI may stall
        while stored(path)[ids["can"]].state != "gone":
            assert time.monotonic() < deadline
            time.sleep(0.05)
        with memory.store.lock:
            shutil.copy(path, tmp_path / "killed.db")
    with Memory(tmp_path / "killed.db") as memory:
        assert memory.map.find("can") == [] and len(memory.map.find("box")) == 1


def test_instances_follow_merges_splits_undo_and_ignoring_by_any_process(path):
    with Memory(path, live_views=False) as memory:
        _, ids = taught(memory)
        can, box = (memory.map.find(name)[0].class_id for name in ("can", "box"))

        def classes(*words):
            if words:
                assert main(["memory", words[0], str(path), *map(str, words[1:])]) == 0
            from_file = {item: it.class_id for item, it in stored(path).items()}
            memory.poll()
            assert {it.id: it.class_id for it in memory.map.instances()} == from_file
            memory.map.save(at_once=True)
            return from_file.get(ids["can"]), from_file.get(ids["box"])

        memory.map.save(at_once=True)
        assert classes("merge", can, box) == (can, can)
        assert classes("undo") == (can, box)
        assert classes("merge", can, box) == (can, can)
        assert classes("split", can) == (can, box)
        assert classes("ignore", box) == (can, None)
        assert [it.class_id for it in memory.map.instances(ignored=True) if it.id == ids["box"]] == [-1]
        assert classes("undo") == (can, box)


def test_forgetting_erases_a_things_cloud_though_a_learner_still_has_it(path):
    with Memory(path, live_views=False) as memory:
        camera, ids = taught(memory)
        memory.map.save(at_once=True)
        (can,) = memory.map.find("can")
        assert can.colours[:20].tobytes() in path.read_bytes()
        camera.show(*TABLE, frames=1)
        assert main(["memory", "forget", str(path), str(can.class_id)]) == 0
        assert can.colours[:20].tobytes() not in path.read_bytes()
    with closing(sqlite3.connect(path)) as db:
        assert {item for (item,) in db.execute("SELECT instance FROM shapes")} == {ids["box"], ids["bottle"]}


def test_where_prints_the_place_or_says_why_there_is_none(path, capsys):
    with Memory(path, live_views=False) as memory:
        camera, ids = taught(memory)
        camera.show(CAN, BOX)
    status, out, _ = where(capsys, "can", "--memory", path, "--json")
    (row,) = json.loads(out)
    assert status == 0 and (row["instance"], row["name"], row["frame"]) == (ids["can"], "can", "map")
    assert (row["x"], row["y"]) == pytest.approx((CAN.x, CAN.y), abs=0.006)
    assert where(capsys, "can", "--memory", path)[1].startswith(f"can, instance {ids['can']}: at -0.")
    status, out, err = where(capsys, "bottle", "--memory", path, "--json")
    assert (status, out) == (1, "[]\n") and "is gone" in err
    status, out, err = where(capsys, "cans", "--memory", path)
    assert (status, out) == (1, "") and "the nearest names are 'can'" in err
    assert where(capsys, "can", "--memory", path.with_name("none.db"))[0] == 2


def test_export_writes_each_instance_as_a_cloud_and_a_mesh(path, tmp_path):
    open3d = pytest.importorskip("open3d")
    with Memory(path, live_views=False) as memory:
        _, ids = taught(memory)
        (can,) = memory.map.find("can")
        memory.export(tmp_path / "out")
    stem = tmp_path / "out" / f"{can.class_id}_can" / f"instance_{ids['can']}"
    cloud, mesh = open3d.io.read_point_cloud(f"{stem}.pcd"), open3d.io.read_triangle_mesh(f"{stem}.ply")
    assert np.allclose(cloud.points, can.local_points) and np.allclose(cloud.colors, can.colours[:, ::-1] / 255)
    assert len(mesh.triangles) > len(can.local_points) and mesh.has_vertex_colors()


def test_an_ignored_thing_at_a_new_place_is_only_an_obstacle(path):
    with Memory(path, live_views=False) as memory:
        camera, ids = taught(memory)
        memory.ignore(memory.map.find("can")[0].class_id)
        camera.show(*TABLE, twin := replace(CAN, identity=4, x=0.0, y=-0.15))
        assert {it.id for it in memory.map.instances()} == {ids["box"], ids["bottle"]}
        assert min(gap(it, twin) for it in memory.map.instances(ignored=True)) < 0.01
    assert stored(path).keys() == {ids["box"], ids["bottle"]}
