"""Something dies at each point between a fall and its delivery. The fall must arrive all the same."""

import threading
import time
from contextlib import ExitStack

import pytest
from live.dashboard import await_entities, entities, events_seen, publisher
from live.rig import DEADLINE_S, RATE_HZ, Command, Relay, Service, hang_up, sensor, wait_until

from mmhar.live.store.history import History

PUBACK = 0x40
# The first packet that does not get through.
POINTS = {
    "before the state is published": lambda packet: b'"person_down": "ON"' in packet,
    "before the event is published": lambda packet: b'"event_type": "fall"' in packet,
    "before the broker's receipt arrives": lambda packet: packet[0] == PUBACK,
}
# The real command, which however busy the machine is writes an alarm before it announces it.
PATIENT = f"import mmhar.live.store.writer as w, mmhar.cli.app as a; w.PATIENCE_S = {DEADLINE_S}; a.main()"


def never_off_again(messages):
    """From the first moment at which Person down is anything but the OFF that it showed before the fall."""
    shown = [entities(messages[:count]).get("person_down") for count in range(len(messages) + 1)]
    later = shown[shown.index("OFF") :] if "OFF" in shown else shown
    while later and later[0] == "OFF":
        later.pop(0)
    return later[-1] == "ON" and "OFF" not in later


@pytest.fixture(params=POINTS)
def relay(request, broker):
    """Its `struck` is set when the fall has come as far as the point."""

    def lets_pass(packet):
        if struck.is_set() or not POINTS[request.param](packet):
            return True
        struck.set()
        return False

    struck = threading.Event()
    with Relay(broker, lets_pass) as relay:
        relay.struck = struck
        yield relay


def fall_as_far_as_the_point(port, fall_bytes, client, relay):
    port.await_reader()
    port.write(fall_bytes[:2000])
    await_entities(client, person_down="OFF")
    port.write(fall_bytes[2000:])
    wait_until(relay.struck.is_set)


def test_mmhar_is_killed(tmp_path, folder, port, fall_bytes, broker, relay):
    (tmp_path / "site.toml").write_text(
        f'confirm_fall_s = 3600\npublish = {{ url = "{relay.url}", name = "home" }}'
    )
    client = broker.client("#")
    options = ["--site", "site.toml", "--state", folder, "--frame-rate", RATE_HZ]
    with Command(tmp_path, "live", port, *options, program=["-c", PATIENT]):
        fall_as_far_as_the_point(port, fall_bytes, client, relay)
    hang_up(relay.links[0][1])
    await_entities(client, person_down="unavailable")
    [fall] = [each.event for each in History(folder).events() if each.event.alarm]
    seen_before = len(events_seen(client))

    def senders(store):
        return [publisher(broker.url, store, run_name=repr([("radar", str(port))]))]

    # Even with no sensor to open, it stays up for the alarm.
    with Service(sensor("/dev/mmhar-none"), state=folder, senders=senders) as service:
        wait_until(lambda: len(events_seen(client)) > seen_before)
        await_entities(client, person_down="ON")
        assert never_off_again(list(client.received))
    assert {(each["id"], each["event_type"]) for each in events_seen(client)} == {(fall.id, "fall")}
    assert service.error is None
    with Service(sensor(port), state=folder, senders=senders) as service:
        assert not service.store.has_undelivered


@pytest.mark.parametrize("victims", ["connection", "broker", "broker, then mmhar"])
def test_the_way_to_home_assistant_is_cut(folder, port, fall_bytes, broker, relay, victims):
    def start():
        senders = lambda store: [publisher(relay.url, store, settle_s=600)]  # noqa: E731
        return running.enter_context(Service(sensor(port), state=folder, senders=senders))

    client = broker.client("#")
    with ExitStack() as running:
        service = start()
        fall_as_far_as_the_point(port, fall_bytes, client, relay)
        fall = service.await_event("fall")
        if victims != "connection":
            broker.stop()
        relay.drop_client_side()
        if victims.endswith("mmhar"):
            running.close()
            start()
        if victims != "connection":
            broker.start()
            client = broker.client("#")
        seen_before, deadline_s = len(events_seen(client)), time.monotonic() + DEADLINE_S
        # Events wait for Home Assistant to say that it is back.
        while len(events_seen(client)) == seen_before:
            assert time.monotonic() < deadline_s, "the fall never arrived"
            client.publish("homeassistant/status", "online")
            time.sleep(0.3)
        hang_up(relay.links[0][1])
        await_entities(client, person_down="ON")
        assert never_off_again(list(client.received))
    assert {(each["id"], each["event_type"]) for each in events_seen(client)} == {(fall.id, "fall")}
