import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from mgc_ros.memory.learning.lineage import carry_ids

ITEMS = st.lists(
    st.tuples(st.integers(1, 4) | st.just(-1), st.integers(-1, 4), st.integers(1, 9), st.booleans()), min_size=1
)


def carry(items):
    old, groups, weights, pinned = np.array(items).T
    return old, groups, (pinned > 0) & (old > 0), carry_ids(old, groups, weights, (pinned > 0) & (old > 0))


@settings(max_examples=200)
@given(ITEMS)
def test_pinned_items_stay_and_every_id_lives_on_or_has_a_living_successor(items):
    old, _, pinned, lineage = carry(items)
    assert (np.array(lineage.ids) == old)[pinned].all()
    for item in set(old.tolist()) - {-1}:
        assert (item in lineage.ids) != (lineage.merged.get(item) in lineage.ids)


@settings(max_examples=200)
@given(ITEMS)
def test_the_same_groups_again_change_nothing(items):
    _, _, _, lineage = carry(
        [(old, group, weight, False) for old, group, weight, _ in items if group >= 0] or [(1, 0, 1, 0)]
    )
    ids = [item if item > 0 else 100 - item for item in lineage.ids]
    _, _, _, again = carry([(item, item, 1, False) for item in ids])
    assert (again.ids, again.merged, again.born) == (ids, {}, {})


def test_the_larger_part_of_a_split_keeps_the_id_and_the_older_of_a_merge():
    _, _, _, lineage = carry([(1, 0, 2, False), (1, 1, 5, False), (3, 2, 9, False), (2, 2, 1, False)])
    assert (lineage.ids, lineage.born, lineage.merged) == ([-2, 1, 2, 2], {-2: 1}, {3: 2})
