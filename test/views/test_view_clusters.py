from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from mgc_ros.errors import InputError
from mgc_ros.ferns.patch import patch_of
from mgc_ros.ferns.view_clusters.model import ViewModel
from mgc_ros.records.scene import Crop
from mgc_ros.sources.crops import read_crop
from mgc_ros.sources.simulator.render import Placed, Studio, orbit, render
from mgc_ros.sources.simulator.things import thing

STEPS = 60
NONE = np.empty((0, 32, 32, 3), np.uint8)
METHODS = ("default", "published")


@cache
def walk_round(shape, plain=False):
    """Patches from a camera that circles a thing, so that the light moves too."""
    world, studio = [Placed(1, thing(shape, 1, plain=plain), 0, 0)], Studio(room=False, resolution=(320, 240))
    shots = (render(world, orbit(2 * np.pi * step / STEPS, 0.6, 0.6), studio, step) for step in range(STEPS))
    return np.array([patch_of(Crop(shot.frame.colour, shot.truth == 1)) for shot in shots])


def unbroken_runs(views):
    return max((views != np.roll(views, 1)).sum(), 1)


def test_each_view_is_one_arc_whatever_the_order():
    patches = walk_round("mug")
    views = ViewModel.train(patches, NONE).assign(patches)
    assert 3 <= len(set(views)) == unbroken_runs(views) <= 10
    shuffled = ViewModel.train(np.random.default_rng(0).permutation(patches), NONE)
    assert adjusted_rand_score(views, shuffled.assign(patches)) > 0.9


def test_frames_left_out_get_a_neighbours_view():
    patches = walk_round("mug")
    views = ViewModel.train(patches[::2], NONE).assign(patches)
    assert len(set(views)) >= 3
    assert ((views == np.roll(views, 1)) | (views == np.roll(views, -1)))[1::2].all()


@pytest.mark.parametrize("shape", ["ball", "can"])
def test_a_plain_round_thing_has_one_view(shape):
    assert ViewModel.train(walk_round(shape, plain=True), NONE).ids.tolist() == [0]


def test_a_still_object_has_one_view():
    noisy = walk_round("mug")[0] + np.random.default_rng(0).normal(0, 5, (80, 32, 32, 3))
    assert ViewModel.train(noisy.clip(0, 255).astype(np.uint8), NONE).ids.tolist() == [0]


@pytest.mark.parametrize("method", METHODS)
def test_k_can_be_given_and_changed(method):
    patches, model = walk_round("mug"), None
    for count in (4, 7, 2):
        model = ViewModel.train(patches, walk_round("can", True), previous=model, method=method, clusters=count)
        assert len(set(model.assign(patches))) == len(model.ids) == count


def test_ids_keep_their_meaning_as_the_class_grows():
    patches, meanings = walk_round("mug"), {}
    model = None
    for seen in (5, 10, 15, 20, 30, 40, 50, 60):
        model = ViewModel.train(patches[:seen], NONE, previous=model, seed=seen)
        views = model.assign(patches[:seen])
        for view in model.ids.tolist():
            frames = set(np.flatnonzero(views == view).tolist())
            meanings[view] = meanings.get(view, frames) & frames
    assert len(model.ids) >= 3
    assert all(meanings.values()), "every id has some frame that it stood for from first to last"


@pytest.mark.parametrize(("method", "least"), [("default", 0.95), ("published", 0.7)])
def test_retraining_on_other_frames_keeps_the_ids(method, least):
    patches = walk_round("mug")
    first = ViewModel.train(patches[::2], NONE, method=method)
    second = ViewModel.train(patches[::-1], NONE, previous=first, method=method, seed=5)
    before, after = first.assign(patches), second.assign(patches)
    assert ((before == after) | (after >= first.next_id)).mean() >= least
    assert (before == after).mean() > 0.6


def test_a_dropped_id_is_not_used_again():
    patches = walk_round("mug")
    whole = ViewModel.train(patches, NONE)
    part = ViewModel.train(patches[:10], NONE, previous=whole)
    again = ViewModel.train(patches, NONE, previous=part)
    dropped = set(whole.ids) - set(part.ids)
    assert dropped and len(again.ids) > len(part.ids)
    assert not dropped & set(again.ids)


def test_a_held_view_does_not_flicker_on_a_boundary_but_follows_a_turn():
    patches, rng = walk_round("mug"), np.random.default_rng(0)
    model = ViewModel.train(patches, NONE)
    views = model.assign(patches)
    edge = np.flatnonzero(np.diff(views))[0]
    blends = np.linspace(patches[edge], patches[edge + 1], 40)
    doubtful = blends[model.mixtures(blends.astype(np.uint8)).max(1).argmin()]
    still = (doubtful + rng.normal(0, 3, (100, 32, 32, 3))).clip(0, 255).astype(np.uint8)

    def followed(frames):
        held = [-1]
        for frame in frames:
            held.append(int(model.assign(frame[None], held[-1:])[0]))
        return np.array(held[1:])

    assert np.count_nonzero(np.diff(model.assign(still))) > 10
    assert np.count_nonzero(np.diff(followed(still))) <= 1
    assert (followed(patches) == views).mean() > 0.85


@given(st.integers(1, 14), st.integers(1, 14), st.integers(0, 5), st.sampled_from(METHODS), st.integers(0, 99))
def test_any_few_patches_give_a_model_that_repeats_and_survives_storage(count, distinct, clusters, method, seed):
    rng = np.random.default_rng(seed)
    patches = rng.integers(0, 1 + seed, (distinct, 32, 32, 3), np.uint8)[rng.integers(distinct, size=count)]
    first = ViewModel.train(patches[:3], NONE, method=method)
    model, twin = (ViewModel.train(patches, NONE, previous=first, method=method, clusters=clusters) for _ in range(2))
    assert set(model.assign(patches)) <= set(model.ids)
    assert model.assign(NONE).shape == (0,)
    for other in (twin, ViewModel.from_arrays(model.to_arrays())):
        assert (other.mixtures(patches) == model.mixtures(patches)).all()


@pytest.mark.parametrize("name", ["ferns", "topics", "ids", "keys"])
def test_damaged_arrays_are_refused(name):
    arrays = ViewModel.train(walk_round("mug"), NONE).to_arrays()
    for damaged in ({**arrays, name: arrays[name][1:]}, {key: arrays[key] for key in arrays if key != name}):
        with pytest.raises(InputError, match="damaged"):
            ViewModel.from_arrays(damaged)


def test_real_turns_are_less_broken_than_by_k_means(data):
    ours = theirs = 0
    for name in ("spray/spray_1", "spray/spray_2", "watering_pot/watering_pot_3", "lint_roller/lint_roller_3"):
        paths = sorted((data / "turntable" / name).glob("*_1_*_crop.png"), key=lambda p: int(p.stem.split("_")[-2]))
        patches = np.array([patch_of(read_crop(path)) for path in paths if path.stem.split("_")[-3] == "1"])
        ours += unbroken_runs(ViewModel.train(patches, NONE, clusters=4).assign(patches))
        theirs += unbroken_runs(KMeans(4, n_init=3, random_state=0).fit_predict(patches.reshape(len(patches), -1)))
    assert ours < 0.85 * theirs
