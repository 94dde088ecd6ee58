import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from memory_helpers import FRAME, SIZE, Shown, classes, learn, show, signature_of, stored, tracking

from mgc_ros.errors import InputError
from mgc_ros.identity.views import Views
from mgc_ros.memory.learning import kinds, reclustering
from mgc_ros.memory.memory import Memory
from mgc_ros.memory.storage import edits
from mgc_ros.records.tracks import UNKNOWN, Tracking


@pytest.fixture
def memory():
    with Memory() as memory:
        yield memory


def test_a_new_thing_is_unknown_at_first_and_has_its_class_with_hindsight(memory):
    labels = show(memory, 1, thing=1)
    assert [label.class_id for label in labels[:3]] == [UNKNOWN] * 3
    assert labels[0].score == 0
    assert (labels[-1].class_id, labels[-1].view) == (1, 0)
    assert labels[-1].score > 0.9
    assert memory.final_label(1).class_id == 1


def watch(memory, step, seconds, newcomer):
    """A known thing, joined after a second by `newcomer(seconds)`. Gives the time at which that first has a class."""
    for frame in range(-30, round(30 * seconds), step):
        labels = memory.observe(tracking(Shown(1, 1), *[newcomer(frame / 30)] * (frame >= 0), stamp=30 + frame))
        if frame >= 0 and labels[1].class_id != UNKNOWN:
            return frame / 30
    return None


@pytest.mark.parametrize("step", [1, 2, 6])
@pytest.mark.parametrize(
    ("newcomer", "earliest", "latest"),
    [
        (lambda _: Shown(2, 2), 0.9, 1.2),
        (lambda seconds: Shown(2, 2, angle=3 * seconds), 0.5, 0.8),  # it holds while it shows other sides
        (lambda seconds: Shown(2, 2, x=min(0.4 * seconds, 0.2)), 2.9, 3.2),  # a hand that comes and pauses
        (lambda _: Shown(2, 2, height=0.2), 2.9, 3.2),
    ],
)
def test_a_newcomer_waits_as_long_at_any_frame_rate(memory, step, newcomer, earliest, latest):
    assert earliest <= watch(memory, step, 4, newcomer) <= latest


def test_a_thing_on_top_of_a_known_one_is_not_taken_for_a_held_one(memory):
    labels = []
    for _ in range(20):
        frame = tracking(Shown(1, 1), Shown(11, 2, height=0.1))
        below = replace(frame.tracks[0].segment, centre=np.array([0.1, 0, 0.94]), size=np.array([0.08, 0.08, 0.12]))
        labels = memory.observe(replace(frame, tracks=(replace(frame.tracks[0], segment=below), frame.tracks[1])))
    assert [label.class_id for label in labels] == [1, 2]


def test_a_known_thing_is_recognised_at_once_from_any_side(memory):
    first, second = learn(memory, 1, 2)
    assert first != second
    assert show(memory, 7, thing=1, frames=1, start=2.5)[0].class_id == first


def test_a_still_thing_and_a_loop_add_nothing(memory):
    rng = np.random.default_rng(0)
    for _ in range(100):
        noise = rng.normal(0, 0.05 / SIZE**0.5, SIZE).astype(np.float32)
        memory.observe(tracking(Shown(1, 1, signature=signature_of(1) + noise)))
    assert stored(memory) == 1
    counts = []
    for track in range(2, 6):
        show(memory, track, thing=2, frames=60, turn=2 * np.pi)
        counts.append((stored(memory), classes(memory)))
    assert counts[0][0] > 10
    assert counts[1:] == counts[:-1]


def test_twins_are_two_tracks_of_one_class(memory):
    for _ in range(10):
        labels = memory.observe(tracking(Shown(1, 1), Shown(2, 1, angle=0.2)))
    assert [label.class_id for label in labels] == [1, 1]


def test_an_id_switch_merges_nothing(memory):
    first, second = learn(memory, 1, 2)
    show(memory, 5, thing=1, turn=1)
    assert show(memory, 5, thing=2, turn=1)[-1].class_id == second
    third = show(memory, 5, thing=3, frames=60, turn=1)[-1].class_id
    memory.recluster()
    assert classes(memory) == [first, second, third]


def test_a_bad_segment_merges_nothing_and_creates_no_class(memory):
    ids = learn(memory, 1, 2)
    show(memory, 5, thing=1)
    for _ in range(10):
        (label,) = memory.observe(tracking(Shown(5, 9, signature=(signature_of(1) + signature_of(2)) / 2)))
    assert (label.class_id, label.score) == (UNKNOWN, 0)
    assert show(memory, 5, thing=1)[0].class_id == ids[0]
    memory.end_tracks()
    memory.recluster()
    assert classes(memory) == ids


def test_turning_a_thing_joins_its_front_and_back(memory):
    front = show(memory, 1, thing=1)[-1].class_id
    back = show(memory, 2, thing=1, start=np.pi)[-1].class_id
    assert front != back
    show(memory, 2, thing=1, frames=60, start=np.pi, turn=2 * np.pi)
    memory.recluster()
    assert classes(memory) == [front]
    assert memory.resolve(back) == memory.final_label(2).class_id == front
    assert [(e.event, e.class_id, e.other, e.cause) for e in memory.events()] == [("merge", back, front, "learning")]


def test_things_seen_once_make_no_class_but_repeated_sightings_do(memory):
    for thing in range(1, 30):
        show(memory, thing, thing, frames=1)
    for track, angle in ((50, 0.0), (51, 0.5), (52, 1.0)):
        show(memory, track, thing=99, frames=1, start=angle)
    memory.end_tracks()
    memory.recluster()
    assert classes(memory) == [1]
    assert [memory.final_label(track).class_id for track in (1, 50, 51, 52)] == [UNKNOWN, 1, 1, 1]


def test_a_track_that_is_carried_across_a_change_of_scene_passes_no_class_on(memory):
    (known,) = learn(memory, 1)
    memory.observe(tracking(Shown(1, 7), Shown(2, 8), Shown(3, 9), stamp=1))
    memory.observe(tracking(Shown(1, 1), Shown(4, 5), Shown(5, 6), stamp=2))
    assert [label.class_id for label in memory.final_labels(1, [FRAME, 2 * FRAME])] == [UNKNOWN, known]


def test_a_founders_score_does_not_pass_to_the_class_that_it_is_joined_to(memory):
    front, back = (show(memory, track, thing=1, start=start)[-1] for track, start in ((1, 0), (2, np.pi)))
    with memory.store.writing() as file:
        edits.retire(file, back.class_id, front.class_id, edits.LEARNING)
    (label,) = show(memory, 2, thing=1, frames=1, start=np.pi)
    assert label.class_id == back.class_id or label.score < 0.9


@pytest.mark.parametrize(("speed", "height"), [(0.015, 0.0), (0.0, 0.15)])
def test_passing_hands_leave_nothing(memory, speed, height):
    table = Shown(1, 1), Shown(2, 2)
    for hand in range(10, 60, 10):
        for step in range(40):
            memory.observe(tracking(*table, Shown(hand + 3, 9, 0.02 * step, x=speed * step, height=height)))
    memory.end_tracks()
    memory.recluster()
    assert (classes(memory), stored(memory)) == ([1, 2], 2)


def test_a_thing_held_up_for_long_is_learned(memory):
    labels = [memory.observe(tracking(Shown(1, 1, height=0.2)))[0] for _ in range(100)]
    assert labels[-1].class_id == 1


def test_a_cut_off_thing_is_recognised_but_teaches_nothing(memory):
    (known,) = learn(memory, 1)
    before = stored(memory)
    for _ in range(20):
        labels = memory.observe(tracking(Shown(1, 1, partial=True), Shown(2, 2, partial=True)))
    assert [label.class_id for label in labels] == [known, UNKNOWN]
    assert (memory.final_label(1).class_id, stored(memory)) == (known, before)


@pytest.mark.parametrize("views_first", [True, False])
def test_views_may_come_apart_from_their_tracks(memory, views_first):
    for step in range(40):
        frame = tracking(Shown(1, 1, step / 10))
        for part in (Tracking(0, (), frame.views), replace(frame, views=()))[:: 1 if views_first else -1]:
            memory.observe(part)
    assert classes(memory) == [1]
    assert stored(memory) > 5


def test_track_ids_belong_to_their_source(memory):
    for _ in range(10):
        labels = [memory.observe(tracking(Shown(1, thing)), source)[0] for thing, source in ((1, "a"), (2, "b"))]
    assert [label.class_id for label in labels] == [1, 2]
    assert memory.final_label(1, "b").class_id == 2


def test_the_score_falls_with_distance_and_with_a_rival(memory):
    learn(memory, 1)
    away = (signature_of(2) - signature_of(1)) / np.linalg.norm(signature_of(2) - signature_of(1))

    def score(distance):
        views = Views((signature_of(1) + distance * away)[None])
        return memory.identifier.identify(views).score(1)

    near, far = score(0.1), score(0.7)
    for _ in range(10):
        memory.observe(tracking(Shown(3, 3, signature=signature_of(1) + 1.5 * away)))
    assert near > far > score(0.7) > 0


def test_summaries_hold_every_view_in_a_connected_graph(memory):
    learn(memory, 1, 2)
    show(memory, 1, thing=3, frames=12, turn=1.5)
    for summary, row in zip(memory.summaries(), memory.listing(), strict=True):
        assert len(summary.thumbnails) == len(summary.layout) == len(summary.view_clusters) == row["views"]
        assert all(thumbnail.startswith(b"\xff\xd8") for thumbnail in summary.thumbnails)
        assert set(summary.edges.ravel()) == set(range(row["views"]))
        assert len(summary.similar) == 2
    assert [summary.id for summary in memory.summaries([2, 99], thumbnails=False)] == [2]


def test_a_signature_of_the_wrong_size_is_refused(memory):
    with pytest.raises(InputError, match="signatures of"):
        memory.observe(tracking(Shown(1, 1, signature=np.zeros(3, np.float32))))


def test_reclustering_takes_a_wrongly_joined_track_out_under_its_old_id(memory):
    learn(memory, 1, frames=60)
    show(memory, 2, thing=2, turn=1)
    with memory.store.writing() as file:
        edits.retire(file, 2, 1, edits.LEARNING)
    memory.recluster()
    assert show(memory, 2, thing=2, frames=1, start=1)[0].class_id == memory.final_label(2).class_id == 2
    assert [(e.event, e.class_id, e.other) for e in memory.events()] == [("merge", 2, 1), ("split", 1, 2)]


def test_reclustering_again_takes_only_what_has_changed(memory, monkeypatch):
    learn(memory, 1, 2)
    memory.recluster()
    (new,) = learn(memory, 3, frames=10)
    examined, plan = set(), reclustering.plan

    def noting(evidence, *others):
        examined.update(stored.class_id for stored in evidence.classes if stored.changed)
        return plan(evidence, *others)

    monkeypatch.setattr(reclustering, "plan", noting)
    memory.recluster()
    assert examined == {new}


def test_a_new_class_in_a_large_memory_gets_a_kind_without_moving_the_others(memory, monkeypatch):
    learn(memory, 1, 2, 3, 4, frames=10)
    memory.recluster()
    before = [row["kind"] for row in memory.listing()]
    monkeypatch.setattr(kinds, "CLASSES_PER_CHANGE", 1)
    monkeypatch.delattr(kinds, "kinds_of_classes")
    learn(memory, 5, frames=10)
    memory.recluster()
    *old, new = (row["kind"] for row in memory.listing())
    assert old == before and new != UNKNOWN


def test_importing_the_memory_leaves_scipy_to_the_worker_process():
    script = "import sys, mgc_ros.memory.memory; print('scipy.sparse' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
