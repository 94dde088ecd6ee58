from dataclasses import replace

import cv2
import numpy as np
import pytest
from drawn_crops import ball, turns
from hypothesis import given
from hypothesis import strategies as st

from mgc_ros.errors import InputError
from mgc_ros.features import histograms
from mgc_ros.features.default.blur import blurred, gaussian_taps
from mgc_ros.features.describer import Describer
from mgc_ros.features.published import signature as published
from mgc_ros.features.settings import FeatureSettings
from mgc_ros.records.frame import Camera
from mgc_ros.records.scene import Crop
from mgc_ros.segmentation.segmenter import Segmenter
from mgc_ros.segmentation.settings import SegmentationSettings
from mgc_ros.sources.simulator.scenarios import random_table
from mgc_ros.sources.simulator.things import thing

DEFAULT, PUBLISHED = Describer(), Describer(FeatureSettings(method="published"))
either = pytest.mark.parametrize("describer", [DEFAULT, PUBLISHED], ids=["default", "published"])
SENSES = {
    "all": lambda crop: crop,
    "no depth": lambda crop: Crop(crop.colour, crop.mask),
    "grey": lambda crop: Crop(crop.colour[..., [1, 1, 1]], crop.mask),
    "no colour": lambda crop: replace(crop, colour=np.full_like(crop.colour, 128)),
}


def apart(one, other):
    return np.linalg.norm(DEFAULT.signature(one) - DEFAULT.signature(other))


def test_published_layout():
    signature = PUBLISHED.signature(ball())
    assert PUBLISHED.blocks == {"vfh": slice(0, 308), "rgb": slice(308, 500), "phog": slice(500, 1040)}
    assert [signature[block].sum() for block in PUBLISHED.blocks.values()] == pytest.approx([1, 1, 1])
    assert PUBLISHED.identity != DEFAULT.identity


def test_rgb_histogram_counts_the_masked_pixels():
    rng = np.random.default_rng(0)
    colour, mask = rng.integers(256, size=(20, 30, 3), dtype=np.uint8), rng.random((20, 30)) < 0.5
    expected = [np.histogram(colour[mask, channel], 64, (0, 256))[0] for channel in (2, 1, 0)]
    np.testing.assert_array_equal(published.rgb_histogram(colour, mask), expected)


def test_phog_finds_an_edge_in_its_channel_cell_and_direction():
    colour = np.zeros((20, 20, 3), np.uint8)
    colour[15:, :, 2] = 200
    found = np.argwhere(published.phog(colour, np.ones((20, 20), bool)))
    assert found.tolist() == [[0, 0, 9], [0, 3, 9], [0, 4, 9]]


@either
def test_the_margin_changes_nothing(describer):
    wide = ball(margin=25)
    wide.colour[:20] = wide.depth[:20] = 99
    np.testing.assert_allclose(describer.signature(wide), describer.signature(ball(margin=0)), atol=1e-6)


@either
@given(
    seed=st.integers(0, 1000),
    shape=st.tuples(*[st.sampled_from([1, 2, 3, 40, 300])] * 2),
    cover=st.sampled_from([0, 0.02, 0.5, 1]),
    measured=st.sampled_from([0, 0.01, 1]),
    levels=st.sampled_from([1, 256]),
)
def test_any_crop_gives_a_finite_signature(describer, seed, shape, cover, measured, levels):
    rng = np.random.default_rng(seed)
    mask = rng.random(shape) < cover
    mask[0, 0] = mask[-1, -1] = True
    depth = (rng.uniform(0.5, 0.6, shape) * (rng.random(shape) < measured)).astype(np.float32)
    colour = rng.integers(levels, size=(*shape, 3), dtype=np.uint8)
    signature = describer.signature(Crop(colour, mask, depth, Camera(500, 500, 3, 4)))
    assert signature.shape == (describer.size,)
    assert signature.dtype == np.float32
    assert np.isfinite(signature).all()


@either
def test_crops_that_cannot_be_described_are_refused(describer):
    crop = ball()
    with pytest.raises(InputError, match="empty"):
        describer.signature(replace(crop, mask=np.zeros_like(crop.mask)))
    for broken in ({"colour": crop.colour[..., 0]}, {"colour": crop.colour[5:]}, {"depth": crop.depth[:, 5:]}):
        with pytest.raises(InputError, match="same size"):
            describer.signature(replace(crop, **broken))


def test_range_light_and_roll_leave_an_object_itself():
    crop = ball()
    assert apart(crop, ball(distance=1.4)) < 0.5
    assert apart(crop, replace(crop, colour=(crop.colour * (0.72, 0.8, 0.85)).astype(np.uint8))) < DEFAULT.reach
    rolled = Crop(*(np.rot90(part) for part in (crop.colour, crop.mask, crop.depth)), crop.camera)
    assert apart(crop, rolled) < 0.3


def test_another_colour_or_size_is_another_object():
    assert apart(ball(), ball(colours=((200, 40, 40), (220, 220, 220)))) > 1
    assert apart(ball(), ball(radius=0.08, distance=1.6)) > 1


@pytest.fixture(scope="module")
def two_heights():
    things = [thing(shape, i, hue=i / 6) for i, shape in enumerate(["can", "box", "mug", "bowl", "bottle", "ball"])]
    return [turns(things, 6, elevation, distance) for elevation, distance in ((0.65, 0.85), (0.85, 1.05))]


@pytest.mark.parametrize("inputs", SENSES)
def test_an_object_is_nearest_to_itself_from_another_height(two_heights, inputs):
    low, high = (
        np.array([DEFAULT.signature(SENSES[inputs](crop)) for turn in crops.values() for crop in turn])
        for crops in two_heights
    )
    distances = np.linalg.norm(low[:, None] - high, axis=2)
    assert np.mean(distances.argmin(1) // 6 == np.arange(36) // 6) >= (0.95 if inputs in ("all", "no depth") else 0.8)


@either
def test_observe_describes_each_segment(describer):
    scene = Segmenter(SegmentationSettings()).segment(next(iter(random_table(1, 3))).frame)
    observations = describer.observe(scene)
    assert len(observations) == 3
    for observation, segment in zip(observations, scene.segments, strict=True):
        assert observation.segment is segment
        np.testing.assert_allclose(observation.signature, describer.signature(scene.crop(segment, 0.3)), atol=1e-6)


@given(st.lists(st.floats(-10, 10), min_size=1, max_size=30))
def test_soft_histograms_keep_their_mass_and_their_mean(values):
    places, weights = np.array(values), np.full(len(values), 1 / len(values))
    histograms.histogram_1d(line := np.zeros(5), places, weights)
    histograms.histogram_2d(matrix := np.zeros(15), places, -places, weights, 3)
    histograms.angle_histogram(wheel := np.zeros(8), 2 * np.cos(places), 2 * np.sin(places), weights, 0.5)
    assert line**2 @ np.linspace(0, 1, 5) == pytest.approx(places.clip(0, 1).mean())
    np.testing.assert_allclose((matrix**2).reshape(5, 3).sum(1), line**2, atol=1e-12)
    assert (wheel**2).sum() == pytest.approx(1.5)


@given(st.integers(2, 20), st.integers(2, 20))
def test_the_blur_is_opencvs(height, width):
    image, taps = np.random.default_rng(0).random((height, width, 2), np.float32), gaussian_taps(6, 2.5)
    expected = cv2.GaussianBlur(image, (13, 13), 2.5)
    np.testing.assert_allclose(blurred(image, taps)[:height, :width], expected, atol=1e-5)


def test_a_scene_made_by_hand_may_have_loose_boxes_but_no_empty_masks():
    scene = Segmenter().segment(next(iter(random_table(3, 3, 1))).frame)
    loose = replace(scene, segments=tuple(replace(one, box=(-9, -9, 9999, 9999)) for one in scene.segments))
    expected = [DEFAULT.signature(scene.crop(segment)) for segment in scene.segments]
    np.testing.assert_allclose([seen.signature for seen in DEFAULT.observe(loose)], expected, atol=1e-6)
    with pytest.raises(InputError, match="mask is empty"):
        DEFAULT.observe(replace(scene, labels=np.zeros_like(scene.labels)))
    with pytest.raises(InputError, match="same size"):
        DEFAULT.observe(replace(scene, labels=np.pad(scene.labels, 1)))


def test_the_fast_angle_is_atan2():
    angles = np.linspace(0, 2 * np.pi, 1000, endpoint=False)
    found = [histograms.turn(np.cos(angle), np.sin(angle)) for angle in angles]
    np.testing.assert_allclose(np.multiply(found, 360), np.degrees(angles), atol=0.005)


def test_colour_from_0_to_1_and_depth_in_millimetres_are_refused():
    crop = ball()
    with pytest.raises(InputError, match="uint8"):
        Describer().signature(replace(crop, colour=crop.colour / 255))
    with pytest.raises(InputError, match="metres"):
        Describer().signature(replace(crop, depth=(1000 * crop.depth).astype(np.uint16)))
