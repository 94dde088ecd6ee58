import numpy as np
import pytest
from memory_helpers import learn

from mgc_ros.clustering.neighbours.ivf_index import NeighbourIndex
from mgc_ros.memory.memory import Memory
from mgc_ros.memory.storage.view_index import ViewIndex


def test_an_update_that_ctrl_c_cuts_short_is_made_good_by_the_next(monkeypatch):
    with Memory() as memory:
        learn(memory, 1, 2, 3)
        views_by_class, index = memory.store.snapshot.views_by_class, ViewIndex(memory.store.size)
    first = {1: views_by_class[1]}
    index.update({}, first, [1])

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(NeighbourIndex, "add", interrupt)
        index.update(first, views_by_class, [2, 3])
    index.update(views_by_class, views_by_class, [2])
    signatures = np.array([views_by_class[item].signatures[0] for item in (1, 2, 3)])
    assert index.search(signatures, 1).classes.ravel().tolist() == [1, 2, 3]
