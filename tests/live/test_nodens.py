import base64
import json
import shutil
import subprocess

import pytest
from encoders import nodens_messages, nodens_report, uart_packets
from live.rig import RATE_HZ, Service, as_triples, events_of, free_port, noise, scene, sensor, wait_until

from mmhar import InputError, Recognizer, read
from mmhar.formats.detection import TI_MAGIC
from mmhar.live.sources import feed

PASSWORD = "correct horse"


def expected_events(variant, recording=None):
    return events_of(uart_packets(recording or scene(), variant))


def with_login(folder):
    if not shutil.which("mosquitto_passwd"):
        pytest.skip("needs mosquitto_passwd on PATH")
    subprocess.run(["mosquitto_passwd", "-b", "-c", folder / "users", "home", PASSWORD], check=True)
    return f"password_file {folder / 'users'}"


def test_sensors_of_each_protocol_share_a_broker(broker, await_log):
    streams = {
        "people_counting": nodens_messages(scene(), 3, "people_counting"),
        "no_snr": nodens_messages(scene(), 3, "no_snr", with_snr=False),
        "people_tracking": nodens_messages(scene(), 4, "people_tracking"),
    }
    with Service(sensor(broker.url)) as service:
        await_log("listening to")
        broker.send([message for round_ in zip(*streams.values(), strict=True) for message in round_])
        for name in streams:
            service.await_frames(scene().frame_count, name)
    for name in streams:
        assert service.triples(name) == expected_events(name) != []


@pytest.mark.parametrize("name", ["uart_3dpt_1020_busy.bin", "uart_3dpt_1020_start.bin"])
def test_real_captures_give_the_events_of_the_file(broker, await_log, real_data, name):
    path = real_data("captures") / name
    frames = [base64.b64encode(TI_MAGIC + rest).decode() for rest in path.read_bytes().split(TI_MAGIC)[1:]]
    with Service(sensor(broker.url)) as service:
        await_log("listening to")
        broker.send(json.dumps({"sensorID": "v4", "rawData": frame}) for frame in frames)
        broker.send(json.dumps({"addr": "v3", "type": "bytes", "data": frame}) for frame in frames)
        service.await_frames(100, "v3")
    from_file = as_triples(Recognizer().run(read(path, frame_rate=RATE_HZ)).events)
    assert service.triples("v3") == service.triples("v4") == from_file != []


def test_repeated_and_late_messages_change_nothing(broker, await_log):
    messages = nodens_messages(scene(), 4, "radar")
    late = messages.pop(200)
    stream = [*messages[:100], messages[99], *messages[20:100], *messages[100:205], late, *messages[205:]]
    with Service(sensor(broker.url)) as service:
        await_log("listening to")
        broker.send(stream)
        service.await_frames(len(messages))
    packets = uart_packets(scene())
    assert service.triples() == events_of(packets[:200] + packets[201:])
    assert dict(service.counts()) == {"frames": len(messages), "repeated": 81, "late": 1, "missing": 1}


def test_a_reboot_loses_no_frame(broker, await_log):
    before, after = scene().frames(0, 150), scene().frames(150, 450)
    with Service(sensor(broker.url)) as service:
        await_log("listening to")
        broker.send(nodens_messages(before, 4, "radar") + nodens_messages(after, 4, "radar"))
        service.await_frames(450)
    assert service.counts()["restarts"] == 1
    assert service.triples() == events_of(uart_packets(before) + uart_packets(after))


def test_garbage_and_a_bad_sensor_do_not_disturb_a_good_one(broker, await_log):
    def bad_frame(content):
        return json.dumps({"sensorID": "bad", "rawData": base64.b64encode(content).decode()})

    garbage = [b"", noise(300), b"[" * 100_000, b'{"addr": null}', b'{"addr": "lamp", "power": 1}', b"12"]
    messages = nodens_messages(scene(), 4, "radar")
    stream = [*messages[:50], *garbage, bytes(5_000_000)]
    for index, message in enumerate(messages[50:]):
        stream += [bad_frame(TI_MAGIC + noise(80, index)), message]
    with Service(sensor(broker.url)) as service:
        await_log("listening to")
        broker.send(stream)
        service.await_frames(len(messages))
    assert service.triples() == expected_events("people_tracking")
    assert service.feed.counts == {"unreadable messages": len(garbage), "oversized messages": 1}
    assert [each.counts["damaged"] for each in service.feed.channels] == [0, len(messages) - 50]


def test_a_broker_restart_makes_its_sensors_unavailable_for_a_while(broker, await_log):
    messages = nodens_messages(scene(), 4, "radar")
    with Service(sensor(broker.url)) as service:
        await_log("listening to")
        broker.send(messages[:150])
        service.await_frames(150)
        broker.stop()
        assert service.await_status("unavailable", broker.url).people is None
        broker.start()
        await_log("listening to", times=2)
        broker.send(messages[150:])
        service.await_frames(len(messages))
    assert service.states["radar"].status == "available"
    assert service.triples() == expected_events("people_tracking")


def test_the_number_of_sensors_is_bounded(broker, await_log, monkeypatch):
    monkeypatch.setattr(feed, "MAX_SENSORS", 3)
    frame = scene().frames(0, 1)
    with Service(sensor(broker.url, "hall", id="listed"), sensor(broker.url)) as service:
        await_log("listening to")
        broker.send(nodens_messages(frame, 4, name)[0] for name in ["a", "hall", "c", "d", "listed"])
        service.await_frames(1, "hall")
    assert [each.name for each in service.feed.channels] == ["hall", "a", "hall (2)"]
    assert service.feed.counts == {"messages from surplus sensors": 2}


def test_a_site_that_lists_ids_follows_no_other(broker, await_log):
    frame = scene().frames(0, 1)
    with Service(sensor(broker.url, id="listed")) as service:
        await_log("listening to")
        broker.send(nodens_messages(frame, 4, name)[0] for name in ["other", "listed"])
        service.await_frames(1)
    assert (list(service.states), service.feed.counts) == (["radar"], {"messages from unlisted sensors": 1})


def test_silence_and_summaries_are_explained_and_no_command_is_sent_unasked(broker, await_log):
    commands = broker.client("mesh/+/toDevice")
    with Service(sensor(broker.url), patience_s=0.5) as service:
        await_log("no NodeNs sensor has been heard")
        broker.send([nodens_report({"Number of Occupants": 0}, "radar")])
        assert service.await_status("unavailable", "summaries only").people is None
    assert commands.received == []


@pytest.mark.parametrize(("root", "topic"), [("a1b2", "mesh/a1b2/toDevice"), ("x/#", "mesh/x_-")])
def test_full_data_is_switched_on_through_the_root(broker, await_log, root, topic):
    commands = broker.client("mesh/+/toDevice")
    with Service(sensor(broker.url, full_data=True)):
        await_log("listening to")
        broker.send([nodens_report({"type": "heartbeat", "root": root}, 'odd "id"')])
        wait_until(lambda: len(commands.received) == 2)
    assert commands.received[1][0].startswith(topic)
    wanted = {"addr": ['odd "id"'], "type": "json", "data": "CMD: FULL DATA ON. RATE: 1\n"}
    assert json.loads(commands.received[1][1]) == wanted


def test_a_retained_frame_is_not_taken_for_a_live_one(broker, await_log):
    stale, fresh = (nodens_messages(scene().frames(0, 1), 4, name)[0] for name in ("stale", "radar"))
    broker.client().publish("old", stale, qos=1, retain=True).wait_for_publish()
    with Service(sensor(broker.url)) as service:
        await_log("listening to")
        broker.send([fresh])
        service.await_frames(1)
    assert list(service.states) == ["radar"]


def test_the_password_comes_from_the_environment(new_broker, tmp_path, await_log, caplog, monkeypatch):
    url = new_broker(with_login(tmp_path)).url.replace("//", "//home@")
    monkeypatch.setenv("MMHAR_MQTT_PASSWORD", "wrong horse")
    with Service(sensor(url)) as refused:
        refused.join()
    assert "set MMHAR_MQTT_PASSWORD" in str(refused.error)
    monkeypatch.setenv("MMHAR_MQTT_PASSWORD", PASSWORD)
    with Service(sensor(url)):
        await_log("listening to")
    assert "horse" not in caplog.text + str(refused.error)


def test_tls_needs_a_certificate_that_is_trusted(new_broker, tmp_path, await_log):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl on PATH")
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=broker"
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*request.split(), *files], check=True, capture_output=True)
    broker = new_broker(f"allow_anonymous true\ncertfile {certificate}\nkeyfile {key}")
    url = broker.url.replace("mqtt", "mqtts")
    with Service(sensor(url)) as refused:
        refused.join()
    assert "certificate verify failed" in str(refused.error)
    with Service(sensor(url, ca_file=str(certificate))) as service:
        await_log("listening to")
        broker.send(nodens_messages(scene().frames(0, 5), 4, "radar"), lambda each: each.tls_set(certificate))
        service.await_frames(5)


def test_a_broker_that_is_not_there_is_bad_input():
    with Service(sensor(f"mqtt://127.0.0.1:{free_port()}")) as service:
        service.join()
    assert isinstance(service.error, InputError)
    assert "cannot reach" in str(service.error)
