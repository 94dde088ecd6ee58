"""The closed loop of examples/pick/, which tries segmentation, identity and the map together."""

from importlib import import_module
from pathlib import Path

import pytest

pytest.importorskip("pybullet")

from mgc_ros import Pipeline


@pytest.fixture
def trials(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples" / "pick")
    return import_module("trial")


def test_the_arm_picks_a_thing_that_has_changed_places_with_its_look_alike(trials):
    with Pipeline() as pipeline:
        trial = trials.Trial(17, pipeline)
        assert (trial.case, trial.run()) == (trials.SWAPPED, trials.PICKED)


def test_the_arm_refuses_when_a_look_alike_has_taken_its_place(trials):
    with Pipeline() as pipeline:
        trial = trials.Trial(17, pipeline)
        assert trial.teach()
        trial.cell.exchange(0, 1)
        trial.cell.take_away(0)
        assert trial.fetch() == trials.REFUSED
