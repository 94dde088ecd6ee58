import cv2
import numpy as np
import pytest
from cards import blotches
from hypothesis import given
from hypothesis import strategies as st

from mgc_ros.ferns.patch import BACKDROP, margin_patches, patch_of
from mgc_ros.records.scene import Crop


def oval(width, height, margin):
    mask = np.zeros((height, width), np.uint8)
    cv2.ellipse(mask, ((width / 2, height / 2), (width, height), 0), 1, -1)
    pad = ((margin, margin), (margin, 2 * margin))
    return Crop(np.pad(blotches(0, (width, height), 20), (*pad, (0, 0))), np.pad(mask > 0, pad))


@given(st.integers(1, 300), st.integers(1, 300), st.integers(1, 40))
def test_a_margin_changes_nothing(width, height, margin):
    patch = patch_of(oval(width, height, 0))
    assert (patch.shape, patch.dtype) == ((32, 32, 3), np.uint8)
    assert (patch == patch_of(oval(width, height, margin))).all()


def test_a_speck_in_the_mask_hardly_moves_the_patch():
    crop = oval(60, 80, 15)
    speckled = crop.mask.copy()
    speckled[:2, :2] = True
    assert np.abs(patch_of(crop).astype(int) - patch_of(Crop(crop.colour, speckled))).mean() < 1.5


@pytest.mark.parametrize("pixels", [[], [(0, 0)], [(0, 0), (299, 299)]])
def test_masks_with_next_to_nothing(pixels):
    mask = np.zeros((300, 300), bool)
    for pixel in pixels:
        mask[pixel] = True
    assert (patch_of(Crop(np.full((300, 300, 3), BACKDROP, np.uint8), mask)) == BACKDROP).all()


def test_negatives_come_from_the_margin():
    mask = oval(60, 80, 30).mask
    crop = Crop(np.repeat(255 * mask[..., None].astype(np.uint8), 3, axis=2), mask)
    patches = margin_patches(crop, np.random.default_rng(0), 10)
    assert patches.shape == (10, 32, 32, 3)
    assert patches.mean((1, 2, 3)).max() < 0.3 * 255
    assert margin_patches(Crop(crop.colour, np.ones_like(mask)), np.random.default_rng(0), 10).shape == (0, 32, 32, 3)
