import io
import json
import os
import signal
import threading
from collections import Counter
from types import SimpleNamespace

import pytest
from encoders import nodens_messages
from live.rig import RATE_HZ, Command, Service, as_triples, scene, sensor, wait_until
from rich.console import Console

from mmhar import Recognizer, Recording, Room, Zone
from mmhar.formats import write
from mmhar.live.outputs import lines
from mmhar.live.outputs.lines import JsonLines, LineWriter
from mmhar.live.outputs.terminal_table import LiveTable


def triples_in(json_lines):
    return as_triples(SimpleNamespace(**line) for line in json_lines)


@pytest.fixture
def recording(tmp_path):
    write(scene(), tmp_path / "scene.parquet")
    return tmp_path / "scene.parquet"


def test_a_replay_with_a_site_prints_the_events_of_the_file_and_publishes_its_falls(
    tmp_path, recording, broker
):
    site = f"""
        confirm_fall_s = 2
        publish = {{ url = "{broker.url}", name = "home" }}
        [sensors.lounge]
        source = "scene.parquet"
        exclusion_zones = [{{ x = [-9, -1.6], y = [0, 9] }}]
    """
    (tmp_path / "site.toml").write_text(site)
    client = broker.client("mmhar/home/lounge/event")
    with Command(tmp_path, "live", "--site", "site.toml", "--speed", 0, "--json") as command:
        assert command.end() == 0
    recognizer = Recognizer(room=Room(exclusion_zones=(Zone((-9, -1.6), (0, 9)),)), confirm_fall_s=2)
    assert triples_in(command.lines) == as_triples(recognizer.run(scene()).events)
    assert triples_in(command.lines) != as_triples(Recognizer().run(scene()).events)
    falls = [line["id"] for line in command.lines if line["alarm"]]
    assert falls
    wait_until(lambda: [json.loads(text)["id"] for _, text in client.received] == falls)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_cleanly(tmp_path, port, packets, expected, broker, ending):
    client = broker.client("mmhar/#")
    options = ["--frame-rate", RATE_HZ, "--json", "--publish", broker.url]
    with Command(tmp_path, "live", port, broker.url, *options) as command:
        port.await_reader()
        port.write(b"".join(packets))
        wait_until(lambda: triples_in(command.lines)[:4] == expected[:4])  # Flushed while it runs.
        wait_until(lambda: any(text == "online" and "radar" in topic for topic, text in client.received))
        assert command.end(ending) == 0
    assert "Traceback" not in command.stderr
    assert " frames" in command.stderr.splitlines()[-1]
    wait_until(lambda: "online" not in dict(client.received).values())


def test_a_killed_service_goes_offline_and_odd_ids_cannot_forge_the_log(tmp_path, broker):
    client = broker.client("mmhar/+/+")
    with Command(tmp_path, "live", broker.url, "--publish", broker.url, "--frame-rate", RATE_HZ) as command:
        command.await_log("listening to")
        broker.send(nodens_messages(scene().frames(0, 60), 4, "a\x1b[2J\nb"))
        command.await_log("a\\x1b[2J\\nb is available")
        wait_until(lambda: client.received and "entered" in command.stdout)
        command.end(signal.SIGKILL)
    assert "\x1b" not in command.stdout + command.stderr
    wait_until(lambda: client.received[-1][1] == "offline")


def test_it_ends_when_its_reader_has_gone(tmp_path, recording):
    reading_end, writing_end = os.pipe()
    os.close(reading_end)
    with Command(
        tmp_path, "live", recording, "--json", "--states", "--speed", 0.01, stdout=writing_end
    ) as command:
        os.close(writing_end)
        assert command.end() == 0
    assert "Traceback" not in command.stderr


@pytest.mark.parametrize("mishap", ["a full disk", "a reader that has gone"])
def test_standard_output_that_fails_stops_no_other_output(tmp_path, fall_file, broker, mishap):
    if mishap == "a full disk":
        target = os.open("/dev/full", os.O_WRONLY)
    else:
        reading_end, target = os.pipe()
        os.close(reading_end)
    client = broker.client("mmhar/+/+/event")
    options = ["--json", "--states", "--speed", 10, "--publish", broker.url]
    with Command(tmp_path, "live", fall_file, *options, stdout=target) as command:
        os.close(target)
        assert command.end() == (2 if mishap == "a full disk" else 0)
    assert "the other outputs go on" in command.stderr
    assert json.loads(wait_until(lambda: client.received)[0][1])["event_type"] == "fall"


def test_an_output_that_raises_stops_no_other(fall_file, await_log):
    broken = SimpleNamespace(update=lambda state, events: 1 / 0)
    with Service(sensor(fall_file), outputs=[broken]) as service:
        service.join()
    await_log("the other outputs go on: ZeroDivisionError")
    assert (service.alarm_events(), service.error) == (["fall"], None)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["/dev/mmhar-none"], "/dev/mmhar-none: no such port"),
        (["bad.csv"], "bad.csv: "),
        (["mqtt://me:hunter2@127.0.0.1:1"], "MMHAR_MQTT_PASSWORD"),
    ],
)
def test_bad_input_is_status_2(tmp_path, arguments, cause):
    (tmp_path / "bad.csv").write_text("nothing of use")
    with Command(tmp_path, "live", *arguments, "--json") as command:
        assert command.end() == 2
    assert command.stderr.count(cause) == 1
    assert "hunter2" not in command.stderr
    assert "Traceback" not in command.stderr


def test_a_replay_waits_for_each_frames_time(tmp_path):
    write(Recording.from_frames([[[0, 2, 1]]] * 3, [0.0, 0.1, 3600.0]), tmp_path / "paused.parquet")
    with Service(sensor(tmp_path / "paused.parquet", frame_rate=None), speed=1, patience_s=0.5) as service:
        service.await_frames(2)
        service.await_status("unavailable", "sent nothing")
    assert service.counts()["frames"] == 2


def test_a_sensor_that_the_model_cannot_use_is_unavailable_and_the_others_go_on(recording, monkeypatch):
    push = Recognizer.push

    def push_only_low_points(self, piece):
        assert piece.mount.height_m < 10
        return push(self, piece)

    wanted = as_triples(Recognizer().run(scene()).events)
    monkeypatch.setattr(Recognizer, "push", push_only_low_points)
    bad = sensor(recording, "bad", mount={"height_m": 20.0}, frame_rate=None)
    with Service(sensor(recording, frame_rate=None), bad) as service:
        service.join()
    assert (service.triples(), service.error) == (wanted, None)
    assert (service.states["bad"].status, service.states["bad"].people) == ("unavailable", None)


def test_a_stalled_reader_holds_nothing_up(recording, monkeypatch):
    monkeypatch.setattr(lines, "MAX_WAITING_LINES", 2)
    resume, written, counts = threading.Event(), [], Counter()
    with LineWriter(lambda line: resume.wait() and written.append(line), counts) as writer:
        with Service(sensor(recording), outputs=[JsonLines(writer.put)]) as service:
            service.join()
        resume.set()
    assert len(written) <= 3
    assert len(written) + counts["unwritten lines"] == len(service.events)


def test_the_table_shows_people_and_never_an_empty_room_for_a_lost_sensor(recording):
    table, screen = LiveTable(Counter(late=2)), io.StringIO()
    with Service(sensor(recording, "[red]a\n"), sensor("/dev/mmhar-none"), outputs=[table]) as service:
        service.await_frames(scene().frame_count, "[red]a\n")
        service.await_status("unavailable")
    Console(file=screen, width=200).print(table)
    text = screen.getvalue()
    assert service.states["[red]a\n"].people
    for wanted in [
        "[red]a\\n",
        "unavailable",
        "2 late",
        *(each.activity for each in service.states["[red]a\n"].people),
    ]:
        assert wanted in text
    assert "nobody" not in text
