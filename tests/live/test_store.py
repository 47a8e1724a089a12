"""Alarms, occupants and undelivered events outlast the service, and `mmhar clear` ends an alarm."""

import json
import shutil
import sqlite3
import stat
import threading
from contextlib import closing
from datetime import date
from pathlib import Path
from types import SimpleNamespace

import pytest
from encoders import nodens_messages, uart_packets
from live.dashboard import await_entities, events_seen, publisher
from live.rig import DEADLINE_S, Command, Service, fall, sensor, stillness, wait_until

from mmhar import InputError, Recognizer, read
from mmhar.live.site import Site
from mmhar.live.store import database, writer
from mmhar.live.store.clearing import clear_alarms
from mmhar.live.store.database import DATABASE
from mmhar.live.store.history import History
from mmhar.live.store.records import SavedSensor

STORED = Path(__file__).with_name("stored")


def replay(path, folder, name="radar", **more):
    with Service(sensor(path, name), state=folder, **more) as service:
        service.join()
    assert service.error is None
    return service


def saved_alarms(folder, name="radar"):
    with database.opened(folder) as connection:
        return list(database.read_sensors(connection)[name].alarms.values())


def send_stillness(port, service, frames=20):
    port.await_reader()
    port.write(b"".join(uart_packets(stillness(frames / 18))))
    service.await_frames(frames)
    return service.await_status("available")


def test_an_alarm_is_on_disk_before_any_output_hears_of_it(fall_file, folder, patient_store):
    found = []

    def look(state, events):
        if any(event.type == "fall" for event in events):
            found.extend([saved_alarms(folder), [each.event for each in History(folder).events()]])

    service = replay(fall_file, folder, outputs=[SimpleNamespace(update=look)])
    assert [alarm.id for alarm in found[0]] == [service.await_event("fall").id]
    assert service.await_event("fall") in found[1]


def test_a_restart_keeps_the_alarm_and_its_person_and_confirms_it_once(fall_file, folder, port):
    raised = replay(fall_file, folder, site=Site()).await_event("fall")
    states = []
    output = SimpleNamespace(update=lambda state, events: states.append(state))
    for confirmations in (["fall_confirmed"], []):
        with Service(sensor(port), state=folder, outputs=[output], site=Site()) as service:
            [person] = send_stillness(port, service, 90).people
        assert (person.id, person.down) == (raised.person, True)
        assert [event.type for event in service.events] == confirmations
    assert {tuple(alarm.id for alarm in state.alarms) for state in states} == {(raised.id,)}


def test_a_restart_keeps_the_alarm_though_a_port_outside_dev_is_missing(fall_file, folder, port):
    raised = replay(fall_file, folder).await_event("fall")
    port.unplug()
    with Service(sensor(port), state=folder) as service:
        assert [alarm.id for alarm in service.await_status("unavailable", "no such port").alarms] == [
            raised.id
        ]
        port.plug_in()
        assert send_stillness(port, service).is_down


def test_a_sensor_that_dies_as_someone_lands_raises_the_fall_and_confirms_it(port):
    packets, recognizer = uart_packets(fall()), Recognizer()
    raised_at = next(n for n in range(len(packets)) if recognizer.push(fall().frames(n, n + 1)).alarms)
    with Service(sensor(port), site=Site(confirm_fall_s=1)) as service:
        port.await_reader()
        port.write(b"".join(packets[: raised_at - 3]))
        service.await_frames(raised_at - 3)
        port.unplug()
        service.await_event("fall_confirmed")
        assert service.states["radar"].is_down
        port.plug_in()
        port.await_reader()
        port.write(b"".join(packets[raised_at:]))
        state = wait_until(
            lambda: service.states["radar"].time_s > fall().duration_s - 0.2 and service.states["radar"]
        )
    types = [event.type for event in service.events]
    assert types == ["entered", "unavailable", "fall", "fall_confirmed", "available"]
    assert [person.down for person in state.people] == [True]


def test_a_restart_keeps_who_is_there(folder, port, packets):
    with Service(sensor(port), state=folder) as service:
        port.await_reader()
        port.write(b"".join(packets[:150]))
        service.await_frames(150)
    before = {person.id for person in service.states["radar"].people}
    with Service(sensor(port), state=folder) as service:
        assert service.states["radar"].people is None
        assert {person.id for person in send_stillness(port, service, 5).people} == before != set()


@pytest.mark.parametrize("mishap", ["a new mount", "a damaged snapshot", "a recognizer that fails"])
def test_an_alarm_that_the_recognizer_has_lost_stands_until_it_is_cleared(
    fall_file, folder, port, fall_bytes, monkeypatch, mishap
):
    raised = replay(fall_file, folder).await_event("fall")
    if mishap == "a damaged snapshot":
        with database.opened(folder) as connection:
            connection.execute("UPDATE sensors SET body = json_set(body, '$.snapshot', json('{}'))")
    mount = {"height_m": 2.5} if mishap == "a new mount" else None
    with Service(sensor(port, mount=mount), state=folder) as service:
        port.await_reader()
        if mishap == "a recognizer that fails":
            with monkeypatch.context() as patch:
                patch.setattr(Recognizer, "push", lambda *_: 1 / 0)
                port.write(fall_bytes[:3000])
                service.await_status("unavailable", "ZeroDivisionError")
        else:
            send_stillness(port, service)
        assert [alarm.id for alarm in service.states["radar"].alarms] == [raised.id]
        service.service.clear("radar")
        assert (service.await_event("cleared").alarm, service.states["radar"].alarms) == (raised.id, ())
    assert saved_alarms(folder) == []


def test_a_nodens_that_is_silent_after_a_restart_keeps_its_alarm(broker, folder):
    messages = nodens_messages(fall(), 4, "ab12")
    with Service(sensor(broker.url), state=folder) as service:
        wait_until(lambda: broker.send(messages[:1]) or service.states)
        broker.send(messages[1:])
        raised = service.await_event("fall")
    with Service(sensor(broker.url), state=folder, patience_s=0.5) as service:
        assert [alarm.id for alarm in service.await_status("unavailable", name="ab12").alarms] == [raised.id]
        wait_until(lambda: broker.send(messages[-20:]) or service.counts("ab12")["frames"])
    assert list(service.states) == ["ab12"]


def test_clear_while_the_service_runs(folder, port, fall_bytes, mmhar_cli, patient_store):
    with Service(sensor(port), state=folder) as service:
        port.await_reader()
        port.write(fall_bytes)
        raised = service.await_event("fall")
        status, out, _ = mmhar_cli("clear", "radar", "--state", folder, "--json")
        assert (status, json.loads(out)) == (0, vars(service.await_event("cleared")))
        state = wait_until(lambda: not service.states["radar"].alarms and service.states["radar"])
        assert not any(person.down for person in state.people)
    events = [each.event for each in History(folder).events() if each.event.alarm]
    assert [(event.type, event.alarm) for event in events] == [("fall", raised.id), ("cleared", raised.id)]
    assert mmhar_cli("clear", "radar", "--state", folder)[::2] == (0, "radar has no alarm\n")


def test_clear_while_it_does_not_is_announced_once_at_the_next_start(
    fall_file, folder, port, broker, mmhar_cli
):
    replay(fall_file, folder)
    assert "radar: alarm cleared" in mmhar_cli("clear", "radar", "--state", folder)[1]
    assert clear_alarms(folder, "radar") == []
    assert History(folder).events()[-1].event.type == "cleared"
    client = broker.client("#")
    for announced in (["cleared"], []):
        with Service(
            sensor(port), state=folder, senders=lambda store: [publisher(broker.url, store)]
        ) as service:
            assert service.states["radar"].alarms == ()
            send_stillness(port, service)
            await_entities(client, person_down="OFF")
        assert service.alarm_events() == announced
    assert [each["event_type"] for each in events_seen(client)] == ["cleared"]
    assert not any('"person_down": "ON"' in text for _, text in client.received)


def test_a_clear_that_crosses_a_new_fall_does_not_end_it(fall_file, folder, port, fall_bytes, monkeypatch):
    replay(fall_file, folder)
    with Service(sensor(port), state=folder) as service:
        with monkeypatch.context() as patch:
            patch.setattr(service.store, "take_clearings", list)
            clear_alarms(folder, "radar")
            service.service.clear("radar")
            port.await_reader()
            port.write(fall_bytes)
            second = service.await_event("fall")
        with database.opened(folder) as connection:
            wait_until(lambda: not database.read_clearings(connection))
    assert [alarm.id for alarm in saved_alarms(folder)] == [second.id]


@pytest.mark.parametrize("command", [["clear", "hall"], ["history", "--sensor", "hall"]])
def test_a_wrong_folder_or_sensor_is_named(fall_file, folder, mmhar_cli, command):
    status, _, error = mmhar_cli(*command, "--state", folder)
    assert (status, "holds no state" in error, folder.exists()) == (2, True, False)
    replay(fall_file, folder)
    status, _, error = mmhar_cli(*command, "--state", folder)
    assert (status, "'hall'; its sensors are 'radar'" in error) == (2, True)


def test_by_default_a_sensor_is_kept_for_its_owner_alone_and_a_replay_is_not(
    tmp_path, fall_file, port, fall_bytes, own_state_folder, mmhar_cli
):
    with Command(tmp_path, "live", port, fall_file, "--speed", 0, "--frame-rate", 18, "--json") as command:
        port.await_reader()
        port.write(fall_bytes)
        wait_until(lambda: sum(line["type"] == "fall" for line in command.lines) == 2)
        assert command.end(15) == 0
    lines = [json.loads(line) for line in mmhar_cli("history", "--json")[1].splitlines()]
    assert [{key: line[key] for key in command.lines[0]} for line in lines] == [
        line for line in command.lines if line["sensor"] == "radar"
    ]
    assert [bool(line["clip"]) for line in lines] == [line["type"] == "fall" for line in lines]
    paths = [own_state_folder, *own_state_folder.rglob("*")]
    assert [path for path in paths if path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)] == []


def test_two_services_share_a_folder_and_each_keeps_to_its_own(fall_file, folder, new_port, await_log):
    never_delivered = Service(sensor(fall_file, "hall"), state=folder)
    never_delivered.store.outbox("phone", bool)
    with never_delivered:
        never_delivered.join()
    kitchen = Service(sensor(new_port("a"), "kitchen"), state=folder)
    await_log("hall has an alarm in")
    assert not kitchen.store.outbox("phone", bool)
    with kitchen, Service(sensor(new_port("b"), "hall"), state=folder) as hall:
        clear_alarms(folder, "hall")
        hall.await_event("cleared")
    assert hall.store.outbox("phone", bool)
    assert (list(kitchen.states), kitchen.alarm_events()) == (["kitchen"], [])


def test_a_folder_that_cannot_be_made_is_loud_and_alarms_go_out(fall_file, broker, await_log):
    client = broker.client("#")
    service = replay(fall_file, fall_file / "state", senders=lambda store: [publisher(broker.url, store)])
    await_log("THE STATE CANNOT BE SAVED")
    assert "THE STATE CANNOT BE SAVED" in service.states["radar"].note
    assert wait_until(lambda: events_seen(client))[0]["event_type"] == "fall"


def test_a_full_disk_still_gives_its_alarms_and_is_caught_up_with_later(
    fall_file, folder, port, monkeypatch, await_log
):
    def refuse(_):
        raise sqlite3.OperationalError("database or disk is full")

    raised = replay(fall_file, folder).await_event("fall")
    monkeypatch.setattr(writer, "RETRY_S", 0.05)
    with monkeypatch.context() as patch:
        patch.setattr(database, "connect", refuse)
        patch.setattr(writer, "connect", refuse)
        service = Service(sensor(port), state=folder).__enter__()
        assert [alarm.id for alarm in service.states["radar"].alarms] == [raised.id]
        service.service.clear("radar")
        assert "disk is full" in service.states["radar"].note
    await_log("being saved again")
    wait_until(lambda: "disk is full" not in service.states["radar"].note)
    service.__exit__()
    assert saved_alarms(folder) == []
    assert service.await_event("cleared") in [each.event for each in History(folder).events()]


def test_a_disk_that_hangs_holds_up_no_alarm(fall_file, folder, monkeypatch):
    resume, to_json = threading.Event(), SavedSensor.to_json
    monkeypatch.setattr(SavedSensor, "to_json", lambda saved: resume.wait(DEADLINE_S) and to_json(saved))
    monkeypatch.setattr("mmhar.live.store.clips.write", lambda *_: resume.wait(DEADLINE_S))
    with Service(sensor(fall_file), state=folder) as service:
        service.join()
        assert (service.alarm_events(), History(folder).events()) == (["fall"], [])
        resume.set()
    assert len(saved_alarms(folder)) == 1


def test_a_damaged_database_is_set_aside_loudly(fall_file, folder, await_log):
    folder.mkdir()
    (folder / DATABASE).write_bytes(b"not a database" * 100)
    replay(fall_file, folder)
    await_log("THE STATE IS DAMAGED")
    assert [path.read_bytes()[:14] for path in folder.glob("*.damaged-*")] == [b"not a database"]
    assert len(saved_alarms(folder)) == 1


def test_a_later_format_is_refused_and_left_as_it_is(fall_file, folder):
    replay(fall_file, folder)
    with closing(sqlite3.connect(folder / DATABASE)) as connection:
        connection.execute(f"PRAGMA user_version = {database.FORMAT_VERSION + 1}")
    before = (folder / DATABASE).read_bytes()
    for use in (lambda: replay(fall_file, folder), History(folder).events):
        with pytest.raises(InputError, match="from a later mmhar"):
            use()
    assert (folder / DATABASE).read_bytes() == before


def test_any_name_that_a_sensor_gives_itself_can_be_kept(fall_file, folder, caplog):
    caplog.set_level("CRITICAL", "mmhar.live")  # pytest's workers cannot report a log with half a character.
    name = "\ud800'; --/../\N{CJK UNIFIED IDEOGRAPH-5BA4}"
    service = Service(("hall", sensor(fall_file)[1]), state=folder)
    service.feed._sources[0]._name = name
    with service:
        service.join()
    [stored] = [each for each in History(folder).events(sensor=name) if each.clip]
    assert (stored.event.sensor, stored.clip.parent) == (name, folder / "clips")
    assert len(clear_alarms(folder, name)) == 1


def test_a_folder_of_format_1_opens_whole(tmp_path, port, broker):
    """It was written by replaying a simulated fall while the broker was down. Never write it again."""
    folder = shutil.copytree(STORED / "format1", tmp_path / "state")
    history = History(folder)
    entered, raised = history.events()
    assert (entered.event.type, raised.event.type, raised.event.room, raised.mark) == (
        "entered",
        "fall",
        "flat",
        True,
    )
    assert read(raised.clip).frame_count > 100
    days = {raised.event.moment.date(), date.fromtimestamp(read(raised.clip).times[-1] + 60)}
    assert sum(history.summary(day, "hall").zones_s.get("middle", 0) for day in days) > 3
    client = broker.client("#")
    with Service(
        sensor(port, "hall"), state=folder, senders=lambda store: [publisher(broker.url, store)]
    ) as service:
        port.await_reader()
        port.write(b"".join(uart_packets(stillness(1))))
        [person] = service.await_status("available", name="hall").people
        await_entities(client, person_down="ON")
        assert wait_until(lambda: events_seen(client))[0]["id"] == raised.event.id
    assert (person.id, person.down) == (raised.event.person, True)
