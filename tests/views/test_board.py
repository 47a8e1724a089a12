"""What the live pages make of the service's states, without a server."""

import threading
import time
from dataclasses import replace
from types import SimpleNamespace

import pytest
from live.rig import Service, as_triples, scene, sensor

from mmhar import InputError, Recognizer
from mmhar.formats import write
from mmhar.live.site import SensorSettings
from mmhar.live.sources.channel import Channel
from mmhar.live.states import SensorAlarm, SensorState
from mmhar.live.store.records import Span
from mmhar.views.web.care import board as board_module
from mmhar.views.web.care.board import Board, alarms_of
from mmhar.views.web.care.history import day_lanes
from mmhar.views.web.care.rooms import Cards


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now_s=100.0, turned_s=100.0, has_ended=False)  # It stands for the service too.
    monkeypatch.setattr(board_module, "time", SimpleNamespace(monotonic=lambda: clock.now_s))
    return clock


def state_of(name, *alarm_ids, **changes):
    channel = Channel(name, SensorSettings(room="flat"), 600, threading.Event())
    at = "2027-01-02T10:00:00+00:00"
    alarms = tuple(SensorAlarm(each, "fall", name, "flat", 1, at, position=(1, 2, 0)) for each in alarm_ids)
    piece = scene().frames(0, 0)
    return replace(SensorState(channel, "available", "", 0.0, (), piece, None, alarms), **changes)


def test_silence_and_a_hung_loop_are_marked_within_five_seconds(clock):
    board = Board(clock)
    board.update(state_of("a"), [])
    assert board.reading("a").is_watched
    clock.now_s = clock.turned_s = 104.5
    board.update(state_of("a", piece=None), [])  # News of the sensor's health is no frame.
    assert (board.reading("a").trouble, board.is_hung) == ("The sensor has gone silent.", False)
    board.update(state_of("a"), [])
    clock.now_s = 109.0
    assert (board.reading("a").is_watched, board.is_hung) == (False, True)


def test_a_sensor_that_cannot_see_falls_is_never_called_watched(clock):
    board = Board(clock)
    board.update(state_of("a\ud800", sees_falls=False), [])
    card = Cards(board).of(board.reading("a\ud800")).encode()
    assert b"Not watched" in card
    assert b"Falls cannot be seen here" in card


def test_one_fall_that_two_sensors_saw_is_one_alarm(clock):
    board = Board(clock)
    board.update(state_of("a", "fall", status="unavailable", people=None), [])
    board.update(state_of("b", "fall"), [])
    [(alarm, reading)] = alarms_of(board.readings())
    assert (alarm.id, reading.title, reading.trouble) == ("fall", "flat (b)", "")


def test_clearing_never_ends_an_alarm_that_the_visitor_has_not_seen(clock):
    board = Board(clock)
    board.update(state_of("a", "first", "second"), [])
    assert board.sensor_to_clear("first", {"first", "second"}) == "a"
    assert board.sensor_to_clear("gone", {"gone"}) is None
    with pytest.raises(InputError, match="a new alarm"):
        board.sensor_to_clear("first", {"first"})
    clock.now_s += 10
    with pytest.raises(InputError, match="stopped recognising"):
        board.sensor_to_clear("first", {"first", "second"})


def test_a_page_that_is_stuck_while_drawing_holds_up_no_event(tmp_path, monkeypatch):
    board = Board(SimpleNamespace(has_ended=False, turned_s=time.monotonic() + 1e6))
    stuck, resume = threading.Event(), threading.Event()
    monkeypatch.setattr(board_module, "Scene", lambda *_: stuck.set() or resume.wait())
    board.update(state_of("radar"), [])
    page = threading.Thread(target=board.scene, args=[board.reading("radar")], daemon=True)
    page.start()
    write(scene(), tmp_path / "scene.parquet")
    stuck.wait()
    with Service(sensor(tmp_path / "scene.parquet", frame_rate=None), outputs=[board]) as service:
        service.join()
    resume.set()
    assert service.triples() == as_triples(Recognizer().run(scene()).events)
    assert board.reading("radar").state.is_down


def test_a_days_gaps_show_as_not_watched_and_people_at_once_get_a_lane_each():
    spans = [
        Span("watched", "", 0, 1100, 1500),
        Span("activity", "walk", 1, 1100, 1200),
        Span("activity", "sitting", 2, 1150, 1400),
        Span("zone", "sofa", 2, 1150, 1400),
        Span("activity", "lying", 1, 1200, 1300),
        Span("watched", "", 0, 1500, 1600),
    ]
    gaps = [("not watched", 0, 100), ("not watched", 600, 1000)]
    assert [[tuple(vars(bar).values()) for bar in lane.bars] for lane in day_lanes(spans, 1000, 2000)] == [
        [("walk", 100, 200), ("lying", 200, 300), *gaps],
        [("sitting", 150, 400), *gaps],
        [("occupied", 150, 400), *gaps],
    ]
