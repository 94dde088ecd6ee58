import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mgc_ros.ferns.tracking.association.ego_motion import camera_motion, moved
from mgc_ros.ferns.tracking.boxes import centred, overlap
from mgc_ros.ferns.tracking.online_ferns import LEAVES, Ferns, LeafCounts, at_leaves, log_ratio
from mgc_ros.ferns.tracking.pyramid import Pyramid

seeds = st.integers(0, 10**6)


@given(seeds, st.integers(9, 90), st.integers(7, 90), st.integers(0, 20))
def test_a_scan_gives_each_window_the_score_of_its_leaves(seed, width, height, margin):
    rng = np.random.default_rng(seed)
    planes = rng.integers(256, size=(2, height, width), dtype=np.uint8)
    ferns, weights = Ferns(rng, 5, (9, 7), ((0, 0), (0, 1)), margin), rng.normal(size=(5, LEAVES)).astype(np.float32)
    scores = ferns.scan(planes, weights)
    corners = np.argwhere(np.ones_like(scores))[:, ::-1]
    assert scores.ravel() == pytest.approx(at_leaves(weights, ferns.leaves(planes, corners)).sum(axis=1), abs=1e-4)


def test_counts_are_the_shares_of_all_samples_and_vote_for_their_class():
    leaves = np.random.default_rng(0).integers(10, size=(50, 4)).astype(np.uint16)
    target, background = LeafCounts(4), LeafCounts(4)
    for batch in np.split(leaves, [1, 20]):
        target.add(batch)
    background.add(leaves + np.uint16(10))
    assert target.shares[2] == pytest.approx(np.bincount(leaves[:, 2], minlength=LEAVES) / 50, abs=1e-6)
    weights = log_ratio(target.shares, background.shares)
    assert at_leaves(weights, leaves).min() > 0 > at_leaves(weights, leaves + 10).max()


def test_old_samples_fade():
    counts = LeafCounts(1, memory=10)
    for leaf in [0] * 500 + [1] * 40:
        counts.add(np.array([[leaf]], np.uint16))
    assert counts.shares[0, 1] > 0.95


@pytest.mark.parametrize("side", [8, 24, 100])
def test_a_window_is_centred_on_its_box_at_every_level(side):
    image = np.tile(np.arange(255, dtype=np.uint8), (201, 1))
    assert Pyramid(image).sample((120.5, 100, side, side), (8, 8)).mean() == pytest.approx(120, abs=1.1)


def test_overlap():
    others = np.array([centred(box) for box in [(0, 0, 4, 4), (2, 0, 4, 4), (1, 1, 2, 2), (9, 9, 4, 4)]])
    assert overlap(others, others[0]) == pytest.approx([1, 1 / 3, 1 / 4, 0])


@given(seeds)
def test_the_camera_motion_is_found_though_one_object_moves_by_itself(seed):
    rng = np.random.default_rng(seed)
    known, motion = rng.uniform((-0.5, 0.5, -0.5), (0.5, 1.5, -0.4), (6, 3)), rng.uniform(-0.3, 0.3, 4)
    found = moved(known, motion)
    found[0] += 0.3
    estimate = camera_motion(known, found, np.full((6, 6), 0.02**2), 10 * np.eye(6) - 5, np.ones((6, 6)), 0.0)
    assert moved(known, estimate)[1:] == pytest.approx(found[1:], abs=0.005)
