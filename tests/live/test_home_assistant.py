import json
import re
import threading
from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from live.dashboard import LABELS, await_entities, entities, events_seen, publisher
from live.rig import UNHURRIED, Relay, Service, free_port, hang_up, sensor, wait_until

from mmhar import Presence
from mmhar.live.outputs import discovery
from mmhar.live.outputs.discovery import MAX_SEATS, seat_people
from mmhar.live.site import SensorSettings
from mmhar.live.sources.channel import Channel
from mmhar.live.states import SensorAlarm, SensorEvent, SensorState
from mmhar.live.store import outbox
from mmhar.live.store.store import Store


def state(*activities, name="hall", status="available", **settings):
    """Everyone stands at (0, 2), and whoever lies has fallen."""
    people = tuple(Presence(n, 0, 2, 1, each, 0.9, each == "lying") for n, each in enumerate(activities, 1))
    alarms = tuple(SensorAlarm("id", "fall", name, name, each.id, "") for each in people if each.down)
    channel = Channel(name, SensorSettings(**settings), 5.0, threading.Event())
    return SensorState(channel, status, "", 1.0, people if status == "available" else None, alarms=alarms)


def components(client):
    configs = [text for topic, text in client.received if topic.endswith("/config")]
    return json.loads(configs[-1])["components"] if configs else {}


def test_entities_follow_the_room(broker):
    client = broker.client("#")
    with publisher(broker.url) as output:
        output.update(state(), [])
        await_entities(client, occupancy="OFF", head_count="0", person_down="OFF", person_1="absent")
        output.update(state("walk", "lying", LABELS[3], "walk", "fall"), [])
        await_entities(
            client, occupancy="ON", head_count="5", person_down="ON", person_3=LABELS[3], person_5="fall"
        )
        output.update(state(status="unavailable"), [])
        await_entities(client, occupancy="unavailable", head_count="unavailable", person_down="unavailable")
        wait_until(lambda: json.loads(dict(client.received)["mmhar/home/hall/state"])["head_count"] is None)
        output.update(state("walk"), [])
        await_entities(client, head_count="1")
    await_entities(broker.client("#"), occupancy="unavailable", fall="unavailable")


def test_discovery_has_what_home_assistant_requires_and_is_repeated_at_its_birth(broker):
    client = broker.client("homeassistant/device/#")
    with publisher(broker.url) as output:
        output.update(state(), [])
        wait_until(lambda: client.received)
        client.publish("homeassistant/status", "online")
        wait_until(lambda: len(client.received) == 2)
    config = json.loads(client.received[0][1])
    components = config["components"]
    assert config.keys() == {"device", "origin", "components"}
    assert config["device"]["identifiers"]
    assert len({each["unique_id"] for each in components.values()}) == len(components)
    assert {each["platform"] for each in components.values()} == {
        "binary_sensor",
        "sensor",
        "event",
        "button",
    }
    assert components["fall"]["event_types"] == ["fall", "fall_confirmed", "recovered", "on_floor", "cleared"]
    assert components["person_1"]["options"] == [*LABELS, "unknown", "absent"]


def test_odd_sensor_ids_stay_in_one_level_of_a_topic(broker):
    names = ["a/b", "a+b", "a#b", "a_b", "$SYS", "\0\n", "\ud800", "../..", "\N{CJK UNIFIED IDEOGRAPH-5BA4}"]
    client = broker.client("#")
    with publisher(broker.url) as output:
        for name in names:
            output.update(state(name=name), [SensorEvent.now("fall", 1, 1.0, name)])
        wait_until(lambda: len(events_seen(client)) == len(names))
    assert [event["sensor"] for event in events_seen(client)] == names
    topics = {topic for topic, _ in client.received}
    plain = (
        r"mmhar/home/[\w-]+(/state|/event|/(person_down_)?availability)?|homeassistant/device/[\w-]+/config"
    )
    assert all(re.fullmatch(plain, topic, re.ASCII) for topic in topics)
    assert len(topics) == 5 * len(names) + 1


def test_falls_raised_while_the_broker_is_down_wait_for_home_assistant(broker, await_log):
    falls = [SensorEvent.now("fall", person, 1.0, "hall") for person in range(1, 51)]
    with publisher(broker.url, settle_s=600) as output:
        await_log("publishing to")
        broker.stop()
        output.update(state("lying"), falls[:1])  # Before the loss is noticed.
        await_log("falls are kept")
        output.update(state("lying"), [*falls[1:], SensorEvent.now("entered", 1, 1.0, "hall")])
        broker.start()
        await_log("publishing to", times=2)
        client = broker.client("#")
        await_entities(client, person_down="ON")
        assert events_seen(client) == []
        client.publish("homeassistant/status", "online")
        wait_until(lambda: len(events_seen(client)) == len(falls))
    assert [event["id"] for event in events_seen(client)] == [fall.id for fall in falls]
    assert events_seen(client)[0]["event_type"] == "fall"
    assert events_seen(broker.client("#")) == []  # None is retained.


def test_a_fall_seen_by_a_radar_during_a_broker_restart_is_delivered(broker, port, packets, await_log):
    with Service(sensor(port), senders=lambda store: [publisher(broker.url, store, 600)]) as service:
        await_log("publishing to")
        broker.stop()
        port.await_reader()
        port.write(b"".join(packets))
        fall = wait_until(lambda: [event for event in service.events if event.type == "fall"])[0]
        broker.start()
        await_log("publishing to", times=2)
        client = broker.client("#")
        service.senders[0]._hold_until_s = 0.0  # As when the time to settle has passed.
        wait_until(lambda: events_seen(client))
    assert (events_seen(client)[0]["id"], events_seen(client)[0]["person"]) == (fall.id, fall.person)


def test_person_down_outlasts_its_sensor_and_is_never_off_when_falls_cannot_be_seen(broker):
    client = broker.client("#")
    with publisher(broker.url) as output:
        output.update(state("lying", status="unavailable"), [])
        await_entities(client, person_down="ON", occupancy="unavailable")
        output.update(replace(state("walk"), sees_falls=False), [])
        await_entities(client, person_down="unavailable", occupancy="ON")
    shown = {entities(client.received[:count]).get("person_down") for count in range(len(client.received))}
    assert "OFF" not in shown


def test_the_will_of_a_dropped_connection_does_not_leave_it_offline(broker, await_log):
    client = broker.client("#")
    with Relay(broker) as relay, publisher(relay.url) as output:
        output.update(state("walk"), [])
        await_entities(client, person_down="OFF")
        relay.drop_client_side()
        await_log("publishing to", times=2)
        wait_until(lambda: relay.links[0][1].recv(1) == b"")  # The broker knows it for the same client.
        hang_up(relay.links[0][1])
        output.update(state("lying"), [])
        await_entities(client, person_down="ON")


def test_online_is_repeated(broker, monkeypatch):
    with publisher(broker.url) as output:
        client = broker.client(output.topics.service)
        wait_until(lambda: client.received)
        monkeypatch.setattr(discovery, "HEARTBEAT_S", 1e9)
        client.publish(output.topics.service, "offline", retain=True)
        wait_until(lambda: [text for _, text in client.received[-2:]] == ["offline", "online"])
        monkeypatch.setattr(discovery, "HEARTBEAT_S", 0.05)
        wait_until(lambda: [text for _, text in client.received[-3:]] == ["online"] * 3)


def test_a_restart_keeps_further_people_and_removes_a_zone_that_is_gone(broker):
    client = broker.client("#")
    with publisher(broker.url) as output:
        output.update(state(*["walk"] * 6, zones=[{"name": "door", "x": [-1, 1], "y": [1, 3]}]), [])
        await_entities(client, person_6="walk", zone_door="ON")
    with publisher(broker.url) as output:
        output.update(state("walk"), [])
        wait_until(lambda: components(client).get("zone_door") == {"platform": "binary_sensor"})
        await_entities(client, person_1="walk", person_5="absent", person_6="absent")


def test_zones_and_care_alarms_are_entities_and_names_stay_out_of_templates(broker):
    names = ["get", "') }}{{ 7 * 7"]
    settings = {
        "zones": [
            {"name": names[0], "x": [-1, 1], "y": [1, 3]},
            {"name": names[1], "x": [1, 2], "y": [1, 3]},
        ],
        "rest_zones": [{"name": "bed", "x": [2, 3], "y": [1, 3]}],
        "out_of_bed": {"between": ["22:00", "06:00"]},
    }
    event = SensorEvent.now("out_of_bed", None, 1.0, "hall")
    alarm = SensorAlarm(event.id, event.type, "hall", "hall", None, event.at)
    client = broker.client("#")
    with publisher(broker.url) as output:
        output.update(replace(state("walk", **settings), alarms=(alarm,)), [event])
        await_entities(client, zone_get="ON", zone_bed="OFF", out_of_bed="ON", person_down="OFF")
        assert [text for key, text in entities(client.received).items() if "7_7" in key] == ["OFF"]
        assert wait_until(lambda: events_seen(client, "care"))[0]["event_type"] == "out_of_bed"
        output.update(state(status="unavailable", **settings), [])
        await_entities(client, zone_get="unavailable", out_of_bed="unavailable")
    assert (events_seen(client), "no_movement" in components(client)) == ([], False)


def test_the_button_clears_and_a_press_that_the_broker_kept_does_not(broker, port, fall_bytes):
    client = broker.client("#")
    client.publish("mmhar/home/radar/clear", "PRESS", qos=1, retain=True).wait_for_publish()
    relay = Relay(broker)
    with (
        relay,
        Service(sensor(port), site=UNHURRIED, senders=lambda store: [publisher(relay.url, store)]) as service,
    ):
        port.await_reader()
        port.write(fall_bytes)
        wait_until(lambda: events_seen(client))
        presses = []
        relay.lets_pass = lambda packet: not (packet.endswith(b"PRESS") and presses.append(packet))
        relay.drop_client_side()
        wait_until(lambda: presses)
        port.unplug()
        await_entities(client, occupancy="unavailable")
        assert service.alarm_events() == ["fall"]
        client.publish(components(client)["clear"]["command_topic"], "PRESS")
        wait_until(lambda: events_seen(client)[-1]["event_type"] == "cleared")
        await_entities(client, person_down="unavailable")


def test_waiting_events_are_bounded_and_losses_counted(monkeypatch):
    monkeypatch.setattr(outbox, "MAX_WAITING_EVENTS", 3)
    counts = Counter()
    with Store(None, [], counts) as store, publisher(f"mqtt://127.0.0.1:{free_port()}", store) as output:
        output.update(state(), [SensorEvent.now("fall", person, 1.0, "hall") for person in range(1, 6)])
        assert counts["undelivered events"] == 2
    assert counts["undelivered events"] == 5


@pytest.mark.parametrize("crowd", [4, 30])
@given(st.data())
def test_a_person_keeps_their_seat(crowd, data):
    seats = [None] * 4
    for present in data.draw(st.lists(st.lists(st.integers(1, crowd), unique=True), max_size=6)):
        before, seats = seats, seat_people(seats, present)
        assert all(seats[seat] == person for seat, person in enumerate(before) if person in present)
        seated = [person for person in seats if person]
        assert len(set(seated) & set(present)) == len(seated) == min(len(present), MAX_SEATS)
