import json
import math
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from blobs import blob_scene, walking
from hypothesis import given, settings
from hypothesis import strategies as st

import mmhar
from benchmarks.alarms import SCENES, Cast, backwards, casts, in_turn, measure, shifted, silence, visit
from mmhar import InputError, Mount, Recognizer, Room, Zone
from mmhar.recognition.floor.body import Body
from mmhar.recognition.floor.descent import start_watch
from mmhar.recognition.floor.watch import Watch, advance
from mmhar.synthesis import cut_actor, simulate_clip
from mmhar.tracking.columns import COLUMNS, WEIGHT

STORED = Path(__file__).parent / "stored"
ON_THE_WALL = Mount(2.0)


def simulated_cast(seed):
    rng = np.random.default_rng(seed)
    clips = [simulate_clip([action], rng).recording for action in ("fall", "walk", "sit_down")]
    cast = Cast(clips[0], *map(cut_actor, clips), rng)
    while math.dist(*cast.stretch()[2:]) < 2:  # A step or two is not walking on.
        cast = replace(cast, walker=cut_actor(simulate_clip(["walk"], rng).recording))
    return cast


@pytest.fixture(scope="module")
def simulated_casts():
    return [(str(seed), simulated_cast(seed)) for seed in (1, 2, 3)]


@pytest.fixture(scope="module")
def cast(simulated_casts):
    return simulated_casts[0][1]


@pytest.fixture(scope="module")
def story(cast):
    """A fall, a helper who comes and goes, a gap, getting up, and a second fall."""
    helper = visit(replace(cast, rng=np.random.default_rng(0)), 0.5)
    return in_turn(
        cast.clip, silence(3), helper, 20.0, backwards(cast.clip), silence(4), cast.clip, silence(2)
    )


@pytest.fixture
def alarmed(cast):
    recognizer = Recognizer()
    assert len(recognizer.push(in_turn(cast.clip, silence(2))).alarms) == 1
    return recognizer


def alarm_events(events):
    return [event.type for event in events if event.alarm]


def restarted(recognizer, elapsed_s=0.0):
    fresh = Recognizer()
    fresh.restore(json.loads(json.dumps(recognizer.snapshot(), allow_nan=False)), elapsed_s)
    return fresh


@pytest.mark.parametrize("title", SCENES)
def test_simulated_scenes(simulated_casts, title):
    verdicts = measure(simulated_casts, {title: SCENES[title]})[title]
    assert len(verdicts) >= 2
    assert not any(verdicts.values()), verdicts


def test_real_scenes(real_data):
    scenes = {
        title: SCENES[title]
        for title in ("helper at 0.5 m", "passer-by at 0.7 m", "gap at impact", "gets up")
    }
    for title, verdicts in measure(casts(real_data("daily").parent, every=15), scenes).items():
        assert len(verdicts) >= 6
        assert not any(verdicts.values()), (title, verdicts)


@pytest.mark.parametrize("name", ["helper", "passer_by", "gap_at_impact", "no_empty_rows"])
def test_real_mishaps_leave_the_faller_down(real_data, name):
    recognizer = Recognizer()
    update = recognizer.push(mmhar.read(real_data("mishaps") / f"{name}.csv"))
    (alarm,) = update.alarms
    own = [event.type for event in update.events if event.person == alarm.person]
    assert own == ["entered", "fall", "fall_confirmed"]
    assert [(one.id, one.activity) for one in update.people if one.down] == [(alarm.person, "lying")]
    result = recognizer.finish()
    (faller,) = (person for person in result.people if person.id == alarm.person)
    assert (faller.activity, faller.end_s) == ("fall", result.duration_s)
    assert [segment.activity for segment in faller.segments][-2:] == ["fall", "lying"]


def test_frame_by_frame_the_faller_is_always_there_and_events_agree_with_people(story):
    recognizer, there, events = Recognizer(), set(), []
    for frame in range(story.frame_count):
        update = recognizer.push(story.frames(frame, frame + 1))
        events += update.events
        there |= {event.person for event in update.events if event.type == "entered"}
        there -= {event.person for event in update.events if event.type == "left"}
        assert (
            {one.id for one in update.people}
            == there
            >= set(update.owners.tolist()) - {0} - {event.person for event in update.events}
        )
        assert {one.id for one in update.people if one.down} == {alarm.person for alarm in update.alarms}
    assert alarm_events(events) == ["fall", "fall_confirmed", "recovered", "fall"]
    assert [event.alarm for event in events if event.alarm] == [1, 1, 1, 2]
    assert len({event.person for event in events if event.alarm}) == 1
    assert tuple(events) == Recognizer().push(story).events


@settings(max_examples=8)
@given(data=st.data())
def test_pieces_equal_whole(story, data):
    cuts = sorted(data.draw(st.lists(st.integers(0, story.frame_count), min_size=1, max_size=20)))
    one, other = Recognizer(), Recognizer()
    updates = [one.push(story.frames(*span)) for span in pairwise([0, *cuts, story.frame_count])]
    whole = other.push(story)
    assert (updates[-1].alarms, sum((update.events for update in updates), ())) == (
        whole.alarms,
        whole.events,
    )
    assert np.concatenate([update.owners for update in updates]).tolist() == whole.owners.tolist()
    spans = [
        [[(s.activity, s.span) for s in p.segments] for p in each.finish().people] for each in (one, other)
    ]
    assert spans[0] == spans[1]
    assert all(before[1][1] == after[1][0] for person in spans[0] for before, after in pairwise(person))


def test_stray_points_at_every_height_never_clear_an_alarm(cast):
    rng = np.random.default_rng(0)
    frames = [
        rng.normal((*cast.lying, 0, 10), (0.3, 0.3, 1.0, 0.2, 0), (rng.poisson(0.1), 5)) for _ in range(5000)
    ]
    strays = mmhar.Recording.from_frames(frames, np.arange(5000) / 18)
    assert alarm_events(Recognizer().push(in_turn(cast.clip, strays)).events) == ["fall", "fall_confirmed"]


def points_at(heights, count):
    """So many points on one spot for each step's height, and the steps' edges."""
    points = np.zeros((len(heights) * count, COLUMNS), np.float32)
    points[:, 1], points[:, 2], points[:, WEIGHT] = 2, np.repeat(heights, count), 1
    return points, count * np.arange(len(heights) + 1)


def test_a_late_fall_is_watched_from_the_last_descent_though_an_earlier_was_deeper():
    heights = np.interp(np.arange(80), [0, 5, 10, 15, 20, 55, 60], [1.5, 1.5, 0.0, 0.0, 1.5, 1.5, 0.7])
    path = np.array([(0, 2, z) for z in heights])
    watch = start_watch(*points_at(heights, 20), path, [], was_slow=False)
    assert (watch.has_risen, watch.body.top) == (False, pytest.approx(0.7, abs=0.05))


@pytest.mark.parametrize(("points_per_step", "has_risen"), [(1, False), (4, True)])
def test_single_points_do_not_show_getting_up_even_to_a_sparse_radar(points_per_step, has_risen):
    watch = Watch(Body(0, 2, 0.4), upright=1.4, lying=0.4, usual_weight=4, crawled_to=(0, 2))
    advance([watch], *points_at([0.4] * 20 + [1.4] * 100, points_per_step))
    assert watch.has_risen == has_risen


def test_an_alarm_follows_someone_who_crawls(cast):
    def crawling(time):
        return tuple(cast.lying + np.array([0.25 * time, 0.0, 0.1]))

    (alarm,) = Recognizer().push(in_turn(cast.clip, blob_scene([crawling], 12))).alarms
    assert (alarm.id, alarm.x) == (1, pytest.approx(cast.lying[0] + 3, abs=1.2))


def test_two_fallers_have_an_alarm_each_and_are_cleared_apart(cast):
    recognizer = Recognizer()
    update = recognizer.push(in_turn(cast.clip, silence(2), shifted(cast.clip, (0, 2.5, 0)), silence(2)))
    first, second = update.alarms
    assert first.person != second.person
    assert alarm_events(recognizer.clear([first.id])) == ["cleared"]
    assert recognizer.alarms == (second,)


def test_work_grows_with_the_recording_however_many_alarms_are_open(cast, monkeypatch):
    steps = Counter()

    def counted(*arguments):
        steps["all"] += (statuses := advance(*arguments)).size
        return statuses

    monkeypatch.setattr("mmhar.recognition.roster.advance", counted)
    spots = [(x, y, 0) for y in (0, 1.5, 3) for x in (-1.5, 0, 1.5)]
    recognizer = Recognizer()
    update = recognizer.push(in_turn(*(in_turn(shifted(cast.clip, spot), silence(1)) for spot in spots)))
    assert len(update.alarms) > 4
    steps.clear()
    later = recognizer.push(replace(silence(10), times=silence(10).times + update.time_s))
    assert 0 < steps["all"] <= 4 * 101
    assert len(later.alarms) == len(update.alarms)


def test_a_person_clears_an_alarm_once(alarmed):
    (alarm,) = alarmed.alarms
    assert alarmed.clear([alarm.id + 1]) == ()
    assert [(one.type, one.person, one.alarm) for one in alarmed.clear()][:1] == [
        ("cleared", alarm.person, alarm.id)
    ]
    assert (alarmed.alarms, alarmed.clear()) == ((), ())
    assert not any(one.down for one in alarmed.people)
    assert alarm_events(alarmed.finish().events) == ["fall", "cleared"]


def test_a_restart_keeps_the_alarm_and_confirms_it_in_time(alarmed, cast):
    (alarm,), (faller,) = alarmed.alarms, alarmed.people
    age_s = alarmed.push(silence(0).frames(0, 0)).time_s - alarm.since_s
    fresh = restarted(restarted(alarmed, 1.0), 2.0)
    assert fresh.alarms == (replace(alarm, since_s=pytest.approx(-age_s - 3)),)
    assert [(one.id, one.activity, one.down) for one in fresh.people] == [(faller.id, "lying", True)]
    update = fresh.push(in_turn(silence(15), backwards(cast.clip), silence(4), cast.clip, silence(2)))
    own = [(event.type, event.alarm) for event in update.events if event.person == faller.id]
    assert own == [("fall_confirmed", 1), ("recovered", 1), ("fall", 2)]
    assert update.events[0].time_s == pytest.approx(7 - age_s)
    assert fresh.finish().people[0].start_s == 0


def test_a_restored_occupant_is_unknown_until_seen_and_keeps_their_id(cast):
    recognizer, clip = Recognizer(), cast.sitter.recording
    (sitter,) = recognizer.push(in_turn(clip, silence(2))).people
    fresh = restarted(recognizer, 60.0)
    assert [(one.id, one.activity) for one in fresh.push(silence(30)).people] == [(sitter.id, "unknown")]
    update = fresh.push(replace(backwards(clip), times=backwards(clip).times + 31))
    assert (update.events, [one.id for one in update.people]) == ((), [sitter.id])
    assert update.people[0].activity != "unknown"


def test_a_restored_walker_who_is_not_seen_again_leaves():
    recognizer = Recognizer()
    assert recognizer.push(blob_scene([walking((-2, 3), (1, 0))], 4)).people
    fresh = restarted(recognizer)
    update = fresh.push(silence(1000, 1.0))
    assert (update.people, [event.type for event in update.events]) == ((), ["left"])


def test_the_snapshot_of_an_earlier_release_restores(cast):
    recognizer = Recognizer()
    recognizer.restore(json.loads((STORED / "snapshot-1.json").read_text()))
    assert [(alarm.id, alarm.type, alarm.confirmed) for alarm in recognizer.alarms] == [(1, "fall", False)]
    assert alarm_events(recognizer.push(silence(30)).events) == ["fall_confirmed"]


@pytest.mark.parametrize(
    ("change", "message"), [({"version": 99}, "newer mmhar"), ({"incidents": [{}]}, "damaged: incidents.0")]
)
def test_an_unusable_snapshot_is_refused(alarmed, change, message):
    with pytest.raises(InputError, match=message):
        Recognizer().restore(alarmed.snapshot() | change)


def test_a_fall_in_the_last_second_is_flushed_into_the_snapshot(cast):
    recognizer = Recognizer()
    assert not recognizer.push(cast.clip.between(0, cast.impact_s + 0.4)).alarms
    assert alarm_events(recognizer.flush().events) == ["fall"]
    assert len(restarted(recognizer).alarms) == 1
    with pytest.raises(InputError, match="flush"):
        recognizer.push(silence(1))
    assert alarm_events(recognizer.finish().events) == ["fall"]


def test_a_room_can_change_between_pushes(cast):
    recognizer = Recognizer()
    recognizer.push(cast.clip.frames(0, 5))
    recognizer.room = Room(rest_zones=(Zone((-9, 9), (0, 9)),))
    recognizer.push(cast.clip.frames(5, 10_000))
    assert alarm_events(recognizer.finish().events) == []


def test_zones_name_a_place():
    bed, hall = Zone((0, 2), (0, 2), name="bed"), Zone((1, 5), (0, 2), name="hall")
    room = Room(rest_zones=(bed, Zone((0, 9), (0, 9))), zones=(hall,))
    assert [room.zones_at(x, 1, 0.5) for x in (0.5, 1.5, 7)] == [("bed",), ("hall", "bed"), ()]


def test_a_notebook_shows_labels_as_text(alarmed):
    result = alarmed.finish()
    page = replace(result, people=(replace(result.people[0], activity="<b>"),))._repr_html_()
    assert ("&lt;b&gt;" in page, "<b>" in page, "<td>fall</td>" in page) == (True, False, True)


def flattened(recording):
    return replace(recording, mount=None, points=recording.points * np.float32([1, 1, 0, 1, 1]))


@pytest.mark.parametrize("mount", [None, Mount(2.0, 15.0)])
def test_without_height_there_are_people_and_walking_only(cast, mount):
    fall, walk = (flattened(one) for one in (cast.clip, cast.walker.recording))
    for recording, activity in ((fall, "unknown"), (walk, "walk")):
        recognizer = Recognizer()
        recognizer.push(recording.mounted(mount) if mount else recording)
        assert not recognizer.sees_height
        result = recognizer.finish()
        assert (result.activity, alarm_events(result.events)) == (activity, [])
        assert {s.activity for person in result.people for s in person.segments} <= {"walk", "unknown"}


def test_a_real_fall_without_height_is_unknown(real_data):
    result = Recognizer().run(mmhar.read(real_data("mishaps") / "no_height.csv"))
    assert (result.activity, alarm_events(result.events)) == ("unknown", [])


def sinking(to_m, seconds=80, mount=ON_THE_WALL, then_m=None):
    """Someone who stands for 5 s and sinks for 15, and then stirs now and again, or rises at 40 s."""

    def body(time):
        heights = [1.1, 1.1, to_m, to_m, then_m or to_m]
        seen = time < 22 or 39 < time < 44 or time % 10 < 0.5
        return (0.5, 2.5, float(np.interp(time, [0, 5, 20, 40, 42], heights))) if seen else None

    return replace(blob_scene([body], seconds, rate_hz=10), mount=mount)


def test_a_minute_on_a_known_floor_raises_an_alarm_that_getting_up_ends():
    recognizer = Recognizer()
    update = recognizer.push(sinking(0.2))
    (alarm,) = update.alarms
    assert (alarm_events(update.events), alarm.type, alarm.confirmed) == (["on_floor"], "on_floor", True)
    assert 60 + 12 < alarm.since_s < 60 + 20
    assert [(one.activity, one.down) for one in update.people] == [("lying", True)]
    rising = blob_scene([lambda time: (0.5, 2.5, float(np.interp(time, [1, 3], [0.2, 1.1])))], 7)
    assert alarm_events(recognizer.push(replace(rising, times=rising.times + 80)).events) == ["recovered"]


def test_the_minute_on_the_floor_goes_on_over_a_restart():
    recognizer = Recognizer()
    assert not recognizer.push(sinking(0.2, seconds=50)).alarms
    assert alarm_events(restarted(recognizer, 5.0).push(silence(30)).events) == ["on_floor"]


@pytest.mark.parametrize(
    ("scene", "room"),
    [
        ({"to_m": 0.2}, Room(rest_zones=(Zone((0, 1), (2, 3)),))),
        ({"to_m": 0.2, "mount": None}, None),
        ({"to_m": 0.75}, None),
        ({"to_m": 0.2, "then_m": 1.1}, None),
        ({"to_m": 0.2, "then_m": 0.75}, None),
    ],
    ids=["rest zone", "unknown floor", "on a bed", "gets up", "climbs onto a bed"],
)
def test_no_on_floor(scene, room):
    assert alarm_events(Recognizer(room=room).push(sinking(**scene, seconds=100)).events) == []
