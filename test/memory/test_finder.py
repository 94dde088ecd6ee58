import numpy as np
import pytest
from memory_helpers import learn

from mgc_ros.clustering.neighbours.ivf_index import NeighbourIndex
from mgc_ros.memory.memory import Memory
from mgc_ros.memory.storage.view_index import Finder


def test_an_update_that_ctrl_c_cuts_short_is_made_good_by_the_next(monkeypatch):
    with Memory() as memory:
        learn(memory, 1, 2, 3)
        manifolds, finder = memory.store.catalogue.manifolds, Finder(memory.store.size)
    first = {1: manifolds[1]}
    finder.update({}, first, [1])

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(NeighbourIndex, "add", interrupt)
        finder.update(first, manifolds, [2, 3])
    finder.update(manifolds, manifolds, [2])
    looks = np.array([manifolds[item].signatures[0] for item in (1, 2, 3)])
    assert finder.search(looks, 1).classes.ravel().tolist() == [1, 2, 3]
