import tracemalloc
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from blobs import blob_scene, staying, walking
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.regression import then_silence
from mmhar import InputError, Recognizer, Recording, Room, Zone
from mmhar.synthesis import demo_scene, simulate_clip


@pytest.fixture(scope="module")
def scene():
    return demo_scene()


@pytest.fixture(scope="module")
def fall():
    return simulate_clip(["fall"], np.random.default_rng(1))


def types(result):
    return [event.type for event in result.events]


def in_pieces(recording, cuts):
    recognizer = Recognizer()
    updates = [
        recognizer.push(recording.frames(*span)) for span in pairwise([0, *cuts, recording.frame_count])
    ]
    return updates, recognizer.finish()


def assert_same(result, whole):
    assert result.events == whole.events
    assert result.duration_s == pytest.approx(whole.duration_s)
    for one, other in zip(result.people, whole.people, strict=True):
        assert (one.id, one.activity, one.start_s, one.end_s) == (
            other.id,
            other.activity,
            other.start_s,
            other.end_s,
        )
        assert [(s.activity, s.span) for s in one.segments] == [(s.activity, s.span) for s in other.segments]
        assert (one.x, one.y, one.confidence) == pytest.approx((other.x, other.y, other.confidence), abs=1e-4)


@pytest.fixture(scope="module")
def eventful(scene):
    """People enter, fall and leave, around a short and a very long pause in capture."""
    recording = then_silence(scene.recording, 8)
    walk = blob_scene([walking((-2, 5), (1, 0), end_s=4)], 24)
    recording = Recording.concatenate([recording, replace(walk, times=walk.times + 1e6)])
    return replace(recording, times=recording.times + 3.0 * (np.arange(recording.frame_count) > 150))


def test_frame_by_frame_equals_whole(eventful):
    updates, result = in_pieces(eventful, range(1, eventful.frame_count))
    assert_same(result, Recognizer().run(eventful))
    assert {"entered", "fall", "left"} <= set(types(result))
    assert [event for update in updates for event in update.events] == list(result.events)


@settings(max_examples=25)
@given(data=st.data())
def test_random_pieces_equal_whole(eventful, data):
    cuts = sorted(data.draw(st.lists(st.integers(0, eventful.frame_count), max_size=30)))
    updates, result = in_pieces(eventful, cuts)
    assert_same(result, Recognizer().run(eventful))
    owners = np.concatenate([update.owners for update in updates])
    assert owners.tolist() == Recognizer().push(eventful).owners.tolist()


def test_the_demo_has_four_people_and_one_timely_fall(scene):
    result = Recognizer().run(scene.recording)
    assert len(result.people) == 4
    for person, true in zip(result.people, scene.people, strict=True):
        said, done = ({s.activity for s in one.segments} - {"standing", "other"} for one in (person, true))
        assert said == done
        assert all(before.end_s == after.start_s for before, after in pairwise(person.segments))
    (impact_s,) = (time for true in scene.people for time in true.impacts_s)
    (alarm,) = (event for event in result.events if event.type == "fall")
    assert -0.5 < alarm.time_s - impact_s < 2


@pytest.mark.parametrize("confirm_s", [10, 45])
def test_someone_who_stays_down_is_confirmed_once_and_kept(fall, confirm_s):
    recognizer = Recognizer(confirm_fall_s=confirm_s)
    (present,) = recognizer.push(then_silence(fall.recording, 300)).people
    assert (present.activity, present.down) == ("lying", True)
    result = recognizer.finish()
    assert types(result) == ["entered", "fall", "fall_confirmed"]
    assert result.events[2].time_s - result.events[1].time_s == pytest.approx(confirm_s, abs=0.11)


def test_someone_who_comes_after_a_gap_is_not_taken_for_the_one_who_fell(fall):
    carer = blob_scene([walking((-2, 6), (1, 0))], 4)
    result = Recognizer().run(Recording.concatenate([fall.recording, replace(carer, times=carer.times + 60)]))
    assert types(result) == ["entered", "fall", "fall_confirmed", "entered"]


def test_a_rest_zone_turns_a_fall_into_lying_down(fall):
    result = Recognizer(room=Room(rest_zones=(Zone((-9, 9), (0, 9)),))).run(fall.recording)
    assert (types(result), result.activity) == (["entered"], "lying")
    assert Recognizer(room=Room(rest_zones=(Zone((8, 9), (0, 9)),))).run(fall.recording).activity == "fall"


def test_bounds_and_exclusion_zones_hide_what_is_in_them():
    recording = blob_scene([staying(-2, 2), staying(0, 2), staying(2, 2)], 3)
    room = Room(bounds=Zone((-1, 3), (0, 4)), exclusion_zones=(Zone((1, 3), (1, 3)),))
    recognizer = Recognizer(room=room)
    update = recognizer.push(recording)
    assert [round(person.x) for person in recognizer.finish().people] == [0]
    assert np.abs(recording.points[update.owners > 0, 0]).max() < 1


def test_height_of_mount_and_time_of_day_change_nothing(fall):
    moved = replace(fall.recording, mount=None, points=fall.recording.points + np.float32([0, 0, -1.5, 0, 0]))
    assert Recognizer().run(replace(moved, times=moved.times + 1.8e9)).activity == "fall"


def test_run_keeps_no_state_and_finish_resets(scene, fall):
    recognizer = Recognizer()
    recognizer.push(scene.recording.frames(0, 200))
    alone = recognizer.run(fall.recording)
    recognizer.push(scene.recording.frames(200, 10_000))
    assert_same(recognizer.finish(), Recognizer().run(scene.recording))
    recognizer.push(fall.recording)
    assert_same(recognizer.finish(), alone)


def test_nothing_pushed_is_nobody():
    recognizer = Recognizer()
    assert recognizer.push(Recording.from_frames([], [])).people == ()
    assert recognizer.finish().to_dict() == {"duration_s": 0, "activity": None, "people": [], "events": []}


def test_time_going_back_is_refused(fall):
    recognizer = Recognizer()
    recognizer.push(fall.recording)
    with pytest.raises(InputError, match="went back"):
        recognizer.push(fall.recording)


@settings(max_examples=40)
@given(
    seed=st.integers(0, 999),
    scale=st.sampled_from([1e-30, 0.3, 2, 1e30]),
    gap_s=st.sampled_from([0, 0.05, 3, 1e7]),
)
def test_wild_numbers_give_a_sound_result(seed, scale, gap_s):
    rng = np.random.default_rng(seed)
    frames = [rng.normal(0, scale, (rng.integers(60), 5)) + np.array([0, 2, 0, 0, 0]) for _ in range(40)]
    result = Recognizer().run(Recording.from_frames(frames, np.cumsum(rng.uniform(0, gap_s, 40))))
    for person in result.people:
        assert 0 <= person.confidence <= 1
        assert 0 <= person.start_s <= person.end_s <= result.duration_s
        assert np.isfinite([person.x, person.y]).all()


def test_without_history_memory_stays_flat():
    visit = blob_scene([walking((-2, 3), (1, 0), end_s=4), staying(0, 1.2)], 10)
    recognizer, held = Recognizer(keep_history=False), []
    tracemalloc.start()
    for index in range(120):
        recognizer.push(replace(visit, times=visit.times + 10 * index))
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[-1] - held[40] < 30_000
