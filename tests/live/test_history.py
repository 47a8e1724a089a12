"""History by day, clips and their marks, and the limits on both."""

import json
import time
from collections import Counter
from contextlib import closing
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest
from live.rig import RATE_HZ, Service, fall, sensor, stillness, wait_until

from mmhar import Recognizer, Recording, read
from mmhar.formats import write
from mmhar.formats.dataset import load_dataset
from mmhar.live.site import Site, StateSettings
from mmhar.live.states import SensorEvent
from mmhar.live.store import database, retention
from mmhar.live.store.clips import Clip, stored_clips
from mmhar.live.store.history import History
from mmhar.live.store.records import Span
from mmhar.live.store.store import Store

DAY_S = 86_400


@pytest.fixture(scope="module")
def long_fall():
    """A fall with half a minute of an empty room before it, and of lying still after it."""
    later = replace(fall(), times=fall().times + 30.1)
    return Recording.concatenate(
        [stillness(30), later, replace(stillness(30, later.times[-1]), mount=later.mount)]
    )


@pytest.fixture
def history(tmp_path, folder, long_fall):
    write(long_fall, tmp_path / "night.parquet")
    with Service(sensor(tmp_path / "night.parquet", frame_rate=None), state=folder, site=Site()) as service:
        service.join()
    return History(folder)


def event_at(at_s, kind="fall"):
    return replace(SensorEvent.now(kind, 1, 0, "hall"), at=datetime.fromtimestamp(at_s, UTC).isoformat())


def fill(folder, days, clip_bytes=0):
    """A sensor with a span, an event and a clip for each of the last days. Returns the events."""
    events = [event_at(time.time() - (day + 0.5) * DAY_S) for day in reversed(range(days))]
    with closing(database.connect(folder)) as connection, database.transaction(connection):
        (folder / "clips").mkdir()
        connection.execute("INSERT INTO sensors VALUES ('hall', '')")
        for event in events:
            at_s = event.moment.timestamp()
            connection.execute(*database.insert_event(event))
            connection.execute(
                "INSERT INTO spans VALUES ('hall', ?, 'watched', '', 0, ?, NULL)", (at_s, at_s + 1)
            )
            (folder / "clips" / Clip(event, [], 0).name).write_bytes(bytes(clip_bytes))
    return events


def prune(folder, **limits):
    with closing(database.connect(folder)) as connection:
        retention.set_limits(connection, StateSettings(**limits))
        retention.prune(folder, connection, time.time())
        spans = connection.execute("SELECT count(*) FROM spans").fetchone()[0]
    return len(History(folder).events()), spans, len(stored_clips(folder))


def test_a_clip_holds_20_s_on_either_side_and_replays_to_the_same_fall(history, long_fall):
    [stored] = [each for each in history.events() if each.clip]
    clip = read(stored.clip)
    assert (clip.duration_s, stored.clip_alarm_s) == pytest.approx((40, 20), abs=2 / RATE_HZ)
    assert clip.times[0] + stored.clip_alarm_s == pytest.approx(stored.event.moment.timestamp(), abs=0.01)
    assert np.array_equal(clip.points, long_fall.points)
    assert clip.mount == long_fall.mount
    falls = [event.time_s for event in Recognizer().run(clip).events if event.type == "fall"]
    assert falls == [pytest.approx(20, abs=0.5)]


def test_a_clip_is_there_at_once_in_case_the_rest_never_comes(folder, port, fall_bytes):
    with Service(sensor(port), state=folder):
        port.await_reader()
        port.write(fall_bytes)
        [stored] = wait_until(lambda: [each for each in History(folder).events() if each.clip])
        assert read(stored.clip).duration_s >= stored.clip_alarm_s > 1


def test_marks_make_a_data_set(history, mmhar_cli):
    def mark(event, word):
        return mmhar_cli("history", "--state", history.folder, "--mark", event.id[:8], word)

    entered, raised = (each.event for each in history.events()[:2])
    for word, label in (("true", "fall"), ("False", "other")):
        assert mark(raised, word)[0] == 0
        [row] = load_dataset(history.folder / "marked").rows
        assert (row.labels, row.groups["subject"]) == ((label,), "radar")
        assert history.events()[1].mark is (word == "true")
    assert Recognizer().run(read(row.path)).activity == "fall"
    assert (
        f"person 1 fall  (id {raised.id[:8]}, marked false, clip "
        in mmhar_cli("history", "--state", history.folder)[1]
    )
    assert mark(raised, "none")[0] == 0
    assert (list((history.folder / "marked").iterdir()), history.events()[1].mark) == ([], None)
    assert [mark(entered, "true")[0], mark(raised, "maybe")[0], mark(event_at(0), "true")[0]] == [2, 2, 2]


def test_the_command_lists_and_sums_up_a_replay_by_its_own_time(history, mmhar_cli):
    def lines(*options):
        days = [["--day", day] for day in reversed(history.days())]
        outputs = [
            mmhar_cli("history", "--state", history.folder, "--json", *day, *options)[1] for day in days
        ]
        return [json.loads(line) for line in "".join(outputs).splitlines()]

    assert [line["type"] for line in lines()] == ["entered", "fall", "fall_confirmed"]
    assert [line["type"] for line in lines("--alarms")] == ["fall", "fall_confirmed"]
    assert lines("--activities")[-1]["activity"] == "lying"
    summaries = lines("--summary")
    assert sum(each["watched_s"] for each in summaries) == pytest.approx(60 + fall().duration_s, abs=1.5)
    assert 30 < sum(each["activities_s"].get("lying", 0) for each in summaries) < 30 + fall().duration_s
    unwatched = mmhar_cli("history", "--state", history.folder, "--summary", "--day", "2020-01-01")[1]
    assert ("unknown" in unwatched, "present" in unwatched) == (True, False)
    for day in ("04/01/2027", "0001-01-01"):
        assert mmhar_cli("history", "--state", history.folder, "--day", day)[0] == 2


def test_a_span_over_midnight_is_shared_between_its_local_days(folder, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EST5EDT,M3.2.0,M11.1.0")
        time.tzset()
        day = date.today()
        midnight_s = datetime(day.year, day.month, day.day).timestamp()
        with Store(folder, [], Counter()) as store:
            store.add_spans("hall", [Span("activity", "lying", 1, midnight_s - 600, midnight_s + 60)])
            store.add_spans("hall", [Span("activity", "lying", 1, midnight_s - 600, midnight_s + 900)])
        present_s = [
            History(folder).summary(day + timedelta(shift), "hall").present_s for shift in (-1, 0, 1)
        ]
    time.tzset()
    assert present_s == [600, 900, 0]


def test_thirty_days_are_kept_unless_set_and_the_folder_remembers_its_limits(folder):
    fill(folder, 50)
    (folder / "clips" / "mine.parquet").touch()
    assert prune(folder, keep_days=40) == (40, 40, 40)
    assert prune(folder) == (40, 40, 40)
    with database.opened(folder) as connection:
        connection.execute("DELETE FROM settings")
    assert prune(folder) == (30, 30, 30)
    assert (folder / "clips" / "mine.parquet").exists()


def test_the_oldest_goes_first_when_the_folder_is_too_large_but_nothing_undelivered(folder):
    events = fill(folder, 20, clip_bytes=1_000_000)
    with database.opened(folder) as connection:
        connection.execute("INSERT INTO deliveries VALUES (?, 'mqtt')", (events[0].id,))
    assert prune(folder, max_mb=10) == (9, 8, 8)
    assert [each.event for each in History(folder).events()] == [events[0], *events[-8:]]
    assert sum(path.stat().st_size for path in folder.rglob("*")) < 10e6
