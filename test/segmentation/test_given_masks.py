from dataclasses import replace

import cv2
import numpy as np
from recordings import write_folder
from table_scenes import assert_all_found, match, segment

from mgc_ros.cli.main import main
from mgc_ros.pipeline import Pipeline
from mgc_ros.sources.simulator.scenarios import random_table


def test_masks_become_the_objects_with_boxes_like_ours():
    shot = next(random_table(0, 4))
    ours, theirs = segment(shot.frame), segment(replace(shot.frame, masks=shot.truth.astype(np.int64) * 70_000))
    assert_all_found(theirs, shot, 0.999)
    for identity in shot.identities:
        one, other = match(ours, shot, identity)[0], match(theirs, shot, identity)[0]
        assert np.linalg.norm(one.centre - other.centre) < 0.015
        assert abs(one.size[2] - other.size[2]) < 0.01
        assert np.allclose(other.rotation[:, 2], theirs.plane[:3]) and np.linalg.det(other.rotation) > 0
        assert one.partial == other.partial


def test_a_label_on_the_table_and_the_room_is_no_object():
    shot = next(random_table(0, 4))
    quarters = 1 + (np.indices(shot.truth.shape) // np.array([240, 320])[:, None, None] * [[[2]], [[1]]]).sum(axis=0)
    assert_all_found(segment(replace(shot.frame, masks=np.where(shot.truth, shot.truth + 10, quarters))), shot, 0.999)


def test_a_mask_that_spills_over_its_outline_does_not_stretch_the_box():
    shot = next(random_table(0, 4))
    exact, spilled = (
        segment(replace(shot.frame, masks=cv2.dilate(shot.truth.astype(np.uint16), np.ones((side, side)))))
        for side in (1, 5)
    )
    for one, other in zip(exact.segments, spilled.segments, strict=True):
        assert np.linalg.norm(one.centre - other.centre) < 0.02


def test_things_are_tracked_and_learned_with_no_table():
    with Pipeline() as pipeline:
        for shot in random_table(1, 3, frames=20, moving=False):
            depth = np.where(shot.truth > 0, shot.frame.depth, 0)
            result = pipeline.process(replace(shot.frame, depth=depth, masks=shot.truth))
    assert not result.scene.problem
    assert sorted(track.id for track in result.tracks) == [1, 2, 3]
    assert len({label.class_id for label in result.labels} - {-1}) == 3


def test_the_commands_take_a_folder_of_masks(tmp_path):
    shot = next(random_table(0, 4))
    write_folder(tmp_path / "in", [shot.frame], ["a"])
    (tmp_path / "masks").mkdir()
    np.save(tmp_path / "masks" / "a.npy", (shot.truth == shot.truth.max()).astype(int))
    words = [str(tmp_path / "in"), "--masks", str(tmp_path / "masks"), "--out", str(tmp_path / "out")]
    assert main(["segment", *words]) == main(["run", *words, "--bag"]) == 0
    assert np.array_equal(cv2.imread(str(tmp_path / "out" / "a.png"), -1), shot.truth == shot.truth.max())
