import json
import re
import threading
from collections import Counter

import jinja2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from live.rig import Service, free_port, sensor, wait_until

from mmhar import Presence
from mmhar.live.outputs import home_assistant
from mmhar.live.outputs.discovery import MAX_SEATS, seat_people
from mmhar.live.outputs.home_assistant import HomeAssistant
from mmhar.live.service import SensorEvent, SensorState
from mmhar.live.site import PublishSettings, SensorSettings
from mmhar.live.sources.channel import Channel

LABELS = ("walk", "fall", "lying", "{{ 1 + 1 }} <b>")


def publisher(url, settle_s=0.0, counts=None):
    return HomeAssistant(
        PublishSettings(url=url, name="home"),
        LABELS,
        "run",
        Counter() if counts is None else counts,
        settle_s,
    )


def state(*activities, name="hall", status="available"):
    people = tuple(Presence(n, 0, 2, 1, each, 0.9, each == "lying") for n, each in enumerate(activities, 1))
    channel = Channel(name, SensorSettings(), 5.0, threading.Event())
    return SensorState(channel, status, "", 1.0, people if status == "available" else None)


def entities(client):
    """What Home Assistant would show, from the newest message on each topic."""
    newest = dict(client.received)
    shown = {}
    for config in (json.loads(text) for topic, text in newest.items() if topic.endswith("/config")):
        for key, entity in config["components"].items():
            if any(newest.get(each["topic"]) != "online" for each in entity["availability"]):
                shown[key] = "unavailable"
            elif "value_template" in entity:
                value_json = json.loads(newest.get(entity["state_topic"], "{}"))
                shown[key] = jinja2.Template(entity["value_template"]).render(value_json=value_json)
    return shown


def events_seen(client):
    return [json.loads(text) for topic, text in client.received if topic.endswith("/event")]


def await_entities(client, **wanted):
    wait_until(lambda: wanted.items() <= entities(client).items())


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
    assert {each["platform"] for each in components.values()} == {"binary_sensor", "sensor", "event"}
    assert components["fall"]["event_types"] == ["fall", "fall_confirmed", "recovered"]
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
    plain = r"mmhar/home/[\w-]+(/state|/event|/availability)?|homeassistant/device/[\w-]+/config"
    assert all(re.fullmatch(plain, topic, re.ASCII) for topic in topics)
    assert len(topics) == 4 * len(names) + 1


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
    with publisher(broker.url, settle_s=600) as output, Service(sensor(port), outputs=[output]) as service:
        await_log("publishing to")
        broker.stop()
        port.await_reader()
        port.write(b"".join(packets))
        fall = wait_until(lambda: [event for event in service.events if event.type == "fall"])[0]
        broker.start()
        await_log("publishing to", times=2)
        client = broker.client("#")
        output._hold_until_s = 0.0  # As when the time to settle has passed.
        wait_until(lambda: events_seen(client))
    assert (events_seen(client)[0]["id"], events_seen(client)[0]["person"]) == (fall.id, fall.person)


def test_waiting_events_are_bounded_and_losses_counted(monkeypatch):
    monkeypatch.setattr(home_assistant, "MAX_WAITING_EVENTS", 3)
    counts = Counter()
    with publisher(f"mqtt://127.0.0.1:{free_port()}", counts=counts) as output:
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
