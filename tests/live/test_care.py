"""The bed, movement, and one alarm for one room. People here are scripted, so that times are exact."""

import threading
from copy import copy
from dataclasses import replace
from datetime import datetime, time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from live.rig import Service, fall, sensor

from mmhar import Presence, Recording
from mmhar.formats import write
from mmhar.live.site import OutOfBedTable, SensorSettings, Site, load_site
from mmhar.live.sources.channel import Channel
from mmhar.live.states import SensorEvent
from mmhar.live.store.clearing import clear_alarms
from mmhar.live.store.summary import DaySummary
from mmhar.live.watching import watch as watch_module
from mmhar.live.watching.diary import Diary
from mmhar.live.watching.room_alarms import RoomAlarms
from mmhar.live.watching.watch import Watch
from mmhar.recognition.model import load_model
from mmhar.results import Update

BED, FLOOR, SOFA = (-1.0, 3.0), (1.0, 3.0), (2.5, 3.0)
REST_ZONES = [{"name": "Bed", "x": [-2, 0], "y": [2, 4]}, {"name": "sofa", "x": [2, 3], "y": [2, 4]}]
NIGHT = {"between": ["22:00", "06:00"], "after_s": 30}


class Script:
    """A watch whose recognizer sees what it is told to see, four times a second."""

    alarms, sees_height, moves = (), True, 0

    def __init__(self, monkeypatch, start="2027-01-04 23:00", **settings):
        monkeypatch.setattr(watch_module, "Recognizer", lambda *_, **__: self)
        settings = SensorSettings(source="night.csv", rest_zones=REST_ZONES, **settings)
        channel = Channel("bedroom", settings, 5.0, threading.Event())
        channel.status = "available"
        self.watch = Watch(
            channel, load_model(), Site(), RoomAlarms(), datetime.fromisoformat(start).timestamp()
        )
        self.watch.diary = Diary(5.0)
        self.people, self.time_s, self.events = (), 0.0, []

    def play(self, seconds, *people, doppler=0.0, speed=0.0):
        """Each person is an activity and a place."""
        for step in range(round(seconds * 4)):
            self.time_s += 0.25
            self.people = tuple(
                Presence(number, x, y + speed * step / 4, 0.8, activity, 1.0, False)
                for number, (activity, (x, y)) in enumerate(people, 1)
            )
            points = [[each.x, each.y, 1, doppler, 10] for each in self.people for _ in range(3)]
            self.watch.push(Recording.from_frames([points], [self.time_s]))
            self.events += self.watch.report()[1]
        return self

    def push(self, piece):
        return Update(self.time_s, self.people, (), np.ones(len(piece.points), np.int32), (), self.moves)

    def clear(self, ids):
        return ()

    def news(self):
        return [(event.type, round(event.time_s)) for event in self.events]

    def summary(self):
        return DaySummary.of(sorted(self.watch.diary.take_spans(), key=lambda span: span.start), self.events)


@pytest.mark.parametrize("meanwhile", [[("sitting", SOFA)], []], ids=["on the sofa", "out of the room"])
def test_a_bed_left_at_night_raises_an_alarm_until_they_are_back(monkeypatch, meanwhile):
    script = Script(monkeypatch, out_of_bed=NIGHT).play(20, ("lying", BED)).play(2, ("walk", FLOOR))
    script.play(58, *meanwhile).play(15, ("lying", BED))
    assert script.news() == [("out_of_bed", 50), ("back_in_bed", 90)]
    assert script.events[1].alarm == script.events[0].id


@pytest.mark.parametrize(
    ("start", "scenes", "exits"),
    [
        ("2027-01-04 12:00", [(20, ("lying", BED)), (60, ("walk", FLOOR))], 1),
        ("2027-01-04 23:00", [(20, ("lying", BED)), (15, ("walk", FLOOR)), (60, ("sitting", BED))], 1),
        ("2027-01-04 23:00", [(20, ("lying", BED)), (60,)], 0),
        ("2027-01-04 23:00", [(20, ("lying", BED)), (60, ("lying", BED), ("walk", FLOOR))], 0),
        ("2027-01-04 23:00", [(20, ("standing", BED)), (60, ("walk", FLOOR))], 0),
        ("2027-01-04 23:00", [(20, ("lying", SOFA)), (60, ("walk", FLOOR))], 0),
    ],
    ids=["by day", "back in time", "a sleeper out of sight", "a visitor", "making the bed", "the sofa"],
)
def test_what_is_not_out_of_bed(monkeypatch, start, scenes, exits):
    script = Script(monkeypatch, start, out_of_bed=NIGHT)
    for scene in scenes:
        script.play(*scene)
    assert (script.news(), script.summary().times_out_of_bed) == ([], exits)


def test_hours_may_span_midnight_or_not():
    night, noon = OutOfBedTable(between=["22:00", "06:00"]), OutOfBedTable(between=[time(11), time(13)])
    assert [hour for hour in range(24) if night.covers(time(hour))] == [0, 1, 2, 3, 4, 5, 22, 23]
    assert [hour for hour in range(24) if noon.covers(time(hour))] == [11, 12]


@pytest.mark.parametrize("movement", [{"doppler": 0.4}, {"speed": 0.5}])
def test_no_movement_stands_until_someone_moves(monkeypatch, movement):
    script = (
        Script(monkeypatch, no_movement_s=30)
        .play(20, ("sitting", FLOOR))
        .play(2, ("sitting", FLOOR), doppler=0.4)
    )
    script.play(40, ("sitting", FLOOR), doppler=0.05).play(3, ("sitting", FLOOR), **movement)
    assert [event.type for event in script.events] == ["no_movement", "movement_resumed"]
    assert [event.time_s for event in script.events] == pytest.approx([51.5, 63], abs=1)


def test_an_empty_room_a_sleeper_and_time_unwatched_raise_no_alarm(monkeypatch):
    script = (
        Script(monkeypatch, no_movement_s=30).play(60).play(60, ("lying", BED)).play(20, ("sitting", FLOOR))
    )
    script.time_s += 3600
    assert script.play(5, ("sitting", FLOOR)).news() == []


def test_a_cleared_care_alarm_does_not_come_straight_back(monkeypatch):
    script = Script(monkeypatch, no_movement_s=30, out_of_bed=NIGHT).play(20, ("lying", BED))
    script.play(40, ("sitting", FLOOR))
    script.watch.clear([alarm.id for alarm in script.watch.alarms.values()])
    script.play(20, ("sitting", FLOOR))
    assert sorted(kind for kind, _ in script.news()) == ["cleared", "cleared", "no_movement", "out_of_bed"]


def test_a_day_is_summed_up_from_what_people_did(monkeypatch):
    script = Script(monkeypatch, zones=[{"name": "door", "x": [0.5, 1.5], "y": [0, 9]}])
    script.play(10).play(100, ("lying", BED)).play(2, ("stand_up", BED)).play(6, ("walk", FLOOR), speed=0.7)
    script.play(2, ("walk", (FLOOR[0], FLOOR[1] + 4.1)))  # The label lags behind their stop.
    script.play(30, ("sitting", SOFA), ("sitting", FLOOR))
    script.time_s += 3600
    summary = script.play(10).summary()
    assert (summary.watched_s, summary.present_s) == pytest.approx((160, 140), abs=0.6)
    assert summary.activities_s == pytest.approx(
        {"lying": 100, "stand_up": 2, "walk": 8, "sitting": 30}, abs=0.3
    )
    assert summary.zones_s == pytest.approx({"Bed": 102, "door": 38, "sofa": 30}, abs=0.3)
    assert (summary.times_out_of_bed, summary.stand_up_s) == (1, 2.0)
    assert summary.walking_speed_mps == pytest.approx(0.7, abs=0.04)


def test_a_sensor_that_has_moved_is_said_to_have_once(monkeypatch):
    script = Script(monkeypatch).play(1)
    script.moves = 1
    assert script.play(5).news() == [("sensor_moved", 1)]
    assert "seems to have moved" in script.watch.report()[0].note


def test_falls_are_not_vouched_for_without_a_label_or_heights(fall_file, tmp_path):
    model = copy(load_model())
    model.labels = tuple(label.replace("fall", "jump") for label in model.labels)
    flat = fall().points.copy()
    flat[:, 2] = 1
    write(replace(fall(), points=flat), tmp_path / "flat.parquet")
    with Service(sensor(fall_file), model=model) as unlabelled:
        unlabelled.join()
    with Service(sensor(tmp_path / "flat.parquet", "flat"), sensor(fall_file)) as service:
        service.join()
    assert not unlabelled.states["radar"].sees_falls
    assert {name: state.sees_falls for name, state in service.states.items()} == {
        "flat": False,
        "radar": True,
    }


def tell(room, *happenings):
    """Each is a time, a sensor and an event's type. Returns those that the room announces."""
    told = (room.take("1", SensorEvent.now(kind, 1, at_s, name), at_s) for at_s, name, kind in happenings)
    return [(event.time_s, event.sensor, event.type) for event in told if event]


def test_what_two_sensors_see_is_one_alarm_which_stands_until_both_see_it_end():
    room = RoomAlarms()
    seen = [(0, "a", "fall"), (1, "b", "fall"), (10, "a", "fall_confirmed"), (11, "b", "fall_confirmed")]
    assert tell(room, *seen, (65, "c", "on_floor")) == seen[::2]
    assert len({room.of(name)["1"].id for name in "abc"}) == 1
    ends = [(90, "a", "recovered"), (91, "c", "recovered"), (92, "b", "recovered")]
    assert tell(room, *ends) == ends[-1:]


@pytest.mark.parametrize(
    "seen",
    [
        [(0, "a", "fall"), (30, "b", "fall")],
        [(0, "a", "fall"), (3, "a", "recovered"), (6, "b", "fall")],
        [(0, "a", "fall"), (3, "a", "recovered"), (6, "a", "fall")],
        [(0, "a", "fall"), (600, "b", "on_floor")],
        [(0, "a", "out_of_bed"), (1, "b", "fall")],
    ],
)
def test_another_fall_is_another_alarm(seen):
    assert tell(RoomAlarms(), *seen) == seen


@given(st.lists(st.tuples(st.floats(0.01, 15), st.sampled_from("abc"), st.sampled_from("12")), max_size=30))
def test_an_alarm_stands_exactly_while_one_that_was_announced_has_not_ended(steps):
    room, announced, at_s = RoomAlarms(), set(), 0.0
    for wait_s, name, key in steps:
        at_s += wait_s
        kind = "recovered" if key in room.of(name) else "fall"
        if event := room.take(key, SensorEvent.now(kind, 1, at_s, name), at_s):
            (announced.add if kind == "fall" else announced.remove)(event.alarm)
        held = [[alarm.id for alarm in room.of(each).values()] for each in "abc"]
        assert announced == {alarm for ids in held for alarm in ids}
        assert all(len(ids) == len(set(ids)) for ids in held)  # Two falls that one sensor tells apart.


def test_sensors_of_one_room_raise_one_alarm_and_one_clear_ends_it(fall_file, folder, new_port):
    sensors = [
        sensor(fall_file, "a", room="flat"),
        sensor(fall_file, "b", room="flat"),
        sensor(fall_file, "c"),
    ]
    with Service(*sensors, state=folder) as service:
        service.join()
    assert sorted(event.room for event in service.events if event.type == "fall") == ["c", "flat"]
    assert len(clear_alarms(folder, "b")) == 1
    with Service(
        *((name, each.changed(source=str(new_port(name)))) for name, each in sensors), state=folder
    ) as service:
        assert {name: len(state.alarms) for name, state in service.states.items()} == {"a": 0, "b": 0, "c": 1}
    assert service.alarm_events() == ["cleared"]


def test_saved_zones_take_effect_at_once_and_keep_the_alarm(tmp_path, port, fall_bytes):
    path = tmp_path / "site.toml"
    path.write_text(f"[sensors.radar]\nsource = '{port}'\nframe_rate = 18\n")
    site = load_site(path)
    with Service(*site.sensors.items(), site=site) as service:
        port.await_reader()
        port.write(fall_bytes)
        service.await_event("fall")
        path.write_text(path.read_text() + "zones = [{ name = 'all', x = [-9, 9], y = [-9, 9] }]")
        service.service.reload_zones()
        state = service.states["radar"]
    assert (state.occupied_zones, len(state.alarms), service.service.site_table("radar")) == (
        {"all"},
        1,
        "radar",
    )
