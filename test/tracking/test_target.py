import gc
import tracemalloc

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from moving_pictures import BACKGROUND, picture, texture

from mgc_ros.errors import InputError
from mgc_ros.ferns.tracking.boxes import centred, overlap
from mgc_ros.ferns.tracking.settings import TargetSettings
from mgc_ros.ferns.tracking.target import TargetTracker, follow

START = (60, 80, 48, 48)
WALK = [(60 + 3 * i, 80 + i, 48, 48) for i in range(20)]
METHODS = pytest.mark.parametrize("method", ["default", "published"])


def sightings(images, box=START, **settings):
    return [sighting for _, sighting in follow(images, box, TargetSettings(**settings))]


def fit(sighting, box):
    return overlap(centred(sighting.box), centred(box)) if sighting.box else 0


@METHODS
@pytest.mark.parametrize("grey", [False, True])
def test_it_follows_a_moving_target(method, grey):
    images = [cv2.cvtColor(picture(box), cv2.COLOR_BGR2GRAY) if grey else picture(box) for box in WALK]
    assert min(map(fit, sightings(images, method=method), WALK)) > 0.7


@pytest.mark.parametrize("growth", [1.015, 0.985])
def test_it_adapts_to_scale(growth):
    boxes = [(60 + i, 80, 48 * growth**i, 48 * growth**i) for i in range(45)]
    assert fit(sightings(map(picture, boxes))[-1], boxes[-1]) > 0.8


def test_it_adapts_to_a_turn():
    turns = (cv2.getRotationMatrix2D((84, 104), angle, 1) for angle in range(90))
    assert fit(sightings(cv2.warpAffine(picture(START), turn, (320, 240)) for turn in turns)[-1], START) > 0.6


@METHODS
@pytest.mark.parametrize(
    "gap", [BACKGROUND, 0 * BACKGROUND, texture(5, 320, 240, 1) // 40], ids=["gone", "black", "dark"]
)
def test_it_says_when_the_target_is_lost_and_finds_it_again_anywhere(method, gap):
    back = (240, 170, 48, 48)
    seen = sightings([*map(picture, WALK), *[gap] * 30, *[picture(back)] * 10], method=method)
    assert all(sighting.box is None and sighting.confidence < 0.5 for sighting in seen[20:50])
    assert fit(seen[-1], back) > 0.7


def test_it_learns_nothing_while_lost():
    first, second = (
        sightings([*map(picture, WALK), *[gap] * 30, *map(picture, WALK[::-1])])[50:]
        for gap in (BACKGROUND, 0 * BACKGROUND)
    )
    assert [s.confidence for s in first[5:]] == pytest.approx([s.confidence for s in second[5:]], abs=0.05)
    assert min(s.confidence for s in first) > 0.8


def test_a_target_that_walks_out_is_found_on_the_other_side_at_another_size():
    back = (20, 20, 70, 70)
    seen = sightings([*(picture((60 + 8 * i, 80, 48, 48)) for i in range(45)), *[picture(back)] * 20])
    assert all(sighting.box is None for sighting in seen[35:45])
    assert fit(seen[-1], back) > 0.7


def test_a_small_target_is_found_again_in_a_large_image():
    background, start, back = texture(3, 1280, 720, 16) // 2, (50, 50, 32, 32), (1150, 620, 32, 32)
    images = [picture(start, background=background)] * 10 + [picture(back, background=background)] * 120
    assert fit(sightings(images, start)[-1], back) > 0.7


def test_it_does_not_leave_the_target_for_a_twin():
    images = [picture(box, (230, 20, 48, 48)) if i > 3 else picture(box) for i, box in enumerate(WALK)]
    assert min(map(fit, sightings(images), WALK)) > 0.8


@METHODS
def test_after_a_change_of_resolution_boxes_are_in_the_new_pixels(method):
    images = [cv2.resize(picture(box), (640, 480)) if i > 9 else picture(box) for i, box in enumerate(WALK)]
    assert fit(sightings(images, method=method)[-1], 2 * np.array(WALK[-1])) > 0.7


@pytest.mark.parametrize(("box", "meant"), [((108, 128, -48, -48), START), ((-10, 200, 50, 90), (0, 200, 40, 40))])
def test_a_reversed_or_overhanging_box_is_put_right(box, meant):
    assert TargetTracker(BACKGROUND, box).sighting.box == meant


@pytest.mark.parametrize(
    ("box", "cause"),
    [
        ((5, 5, 0, 9), "empty"),
        ((400, 5, 20, 20), "outside the 320×240"),
        ((1, 2, 3), "four"),
        ((1, 2, np.nan, 9), "finite"),
    ],
)
def test_a_hopeless_box_is_refused_with_the_reason(box, cause):
    with pytest.raises(InputError, match=cause):
        TargetTracker(BACKGROUND, box)


@METHODS
@pytest.mark.filterwarnings("error")
@given(
    size=st.tuples(st.integers(4, 150), st.integers(4, 150)),
    box=st.tuples(*[st.integers(4, 200)] * 2),
    flat=st.booleans(),
)
def test_any_box_in_any_image_gives_a_box_within_it_or_none(method, size, box, flat):
    images = [texture(seed, *size, 1) * (not flat) for seed in (0, 0, 1)]
    for sighting in sightings(images, (0, 0, *box), method=method):
        x, y, width, height = sighting.box or (0, 0, 1, 1)
        assert 0 <= x < x + width <= size[0] + 1e-6 and 0 <= y < y + height <= size[1] + 1e-6
        assert 0 <= sighting.confidence <= 1


def test_a_run_repeats_exactly():
    assert sightings(map(picture, WALK)) == sightings(map(picture, WALK))


def test_memory_stays_flat():
    images, sizes = [*map(picture, WALK + WALK[::-1]), *[BACKGROUND] * 10], []
    tracker = TargetTracker(images[0], START)
    tracemalloc.start()
    for _ in range(3):
        for image in images:
            tracker.update(image)
        gc.collect()
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[-1] - sizes[0] < 50_000


@pytest.mark.parametrize("image", [BACKGROUND / 255, BACKGROUND.astype(np.uint16), BACKGROUND[..., :1]])
def test_an_image_of_another_type_is_refused(image):
    with pytest.raises(InputError, match="must be uint8, BGR or grey"):
        TargetTracker(image, (60, 80, 48, 48))
