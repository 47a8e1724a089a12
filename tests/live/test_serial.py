import json
import termios
import time
from importlib.resources import files
from unittest.mock import Mock

import pytest
from encoders import config_lines, packet, uart_packets
from live.rig import (
    DEADLINE_S,
    RATE_HZ,
    CommandLine,
    Service,
    as_triples,
    events_of,
    noise,
    scene,
    sensor,
    wait_until,
)
from serial import SerialException

from mmhar import InputError, Mount, Recognizer, read
from mmhar.formats.ti_uart.config import parse_config, read_config
from mmhar.live.sources import board, serial_source
from mmhar.live.sources.selection import build_sources


@pytest.fixture
def config(tmp_path):
    path = tmp_path / "radar.cfg"
    path.write_text("\n".join(config_lines(0.05, Mount(2.0, 15.0))))
    return str(path)


def test_a_port_gives_the_events_of_the_file(port, packets, expected):
    with Service(sensor(port)) as service:
        port.await_reader()
        port.write(b"".join(packets))
        service.await_frames(len(packets))
    assert service.triples() == expected
    assert dict(service.counts()) == {"frames": len(packets)}


@pytest.mark.parametrize(
    "name", ["uart_3dpt_1020_busy.bin", "uart_h52_type6_float3d.bin", "uart_sdk1_1642_qformat.bin"]
)
def test_real_captures_give_the_events_of_the_file(port, real_data, name):
    path = real_data("captures") / name
    recording = read(path, frame_rate=RATE_HZ)
    with Service(sensor(port)) as service:
        port.await_reader()
        port.write(path.read_bytes())
        service.await_frames(recording.frame_count)
    assert service.triples() == as_triples(Recognizer().run(recording).events) != []


def test_unplugged_is_unavailable_and_replugged_carries_on(port, packets):
    with Service(sensor(port)) as service:
        port.await_reader()
        port.write(b"".join(packets[:150]) + packets[150][:30])
        wait_until(lambda: service.counts()["frames"] == 150 and service.states["radar"].people)
        port.unplug()
        assert service.await_status("unavailable", "plugged in").people is None
        port.plug_in()
        port.await_reader()
        assert service.states["radar"].status == "unavailable"
        port.write(b"".join(packets[150:]))
        service.await_frames(len(packets))
    assert [event.type for event in service.events if not event.person] == ["unavailable", "available"]
    assert service.triples() == events_of(packets)


def test_a_reboot_restarts_the_numbers_but_not_the_time(port, packets):
    stream = packets[:200] + uart_packets(scene().frames(200, 400))
    with Service(sensor(port)) as service:
        port.await_reader()
        port.write(b"".join(stream))
        service.await_frames(400)
    assert service.counts()["restarts"] == 1
    assert service.triples() == events_of(stream)


def test_garbage_costs_only_the_frames_that_it_hits(port, packets):
    absurd_length = packets[0][:12] + b"\xff\xff\xff\x7f" + packets[0][16:]
    stream = [*packets[:100], noise(50_000), absurd_length, packets[100][:-40], *packets[101:]]
    with Service(sensor(port)) as service:
        port.await_reader()
        port.write(b"".join(stream))
        service.await_frames(len(packets) - 1)
    assert (service.counts()["damaged"], service.counts()["missing"]) == (2, 1)
    assert service.triples() == events_of(packets[:100] + packets[101:])


def test_bad_sensors_do_not_disturb_a_good_one(new_port, packets, expected):
    good, noisy = new_port("good"), new_port("noisy")
    with Service(sensor(good), sensor(noisy, "noisy"), sensor("/dev/mmhar-none", "absent")) as service:
        good.await_reader()
        noisy.await_reader()
        for index, each in enumerate(packets):
            good.write(each)
            noisy.write(each[:20] + noise(200, index))
        noisy.unplug()
        service.await_frames(len(packets))
        service.await_status("unavailable", "no such port", "absent")
    assert (service.triples(), service.error) == (expected, None)


def test_it_says_why_nothing_useful_arrives(new_port, packets):
    silent, garbled, pointless, slow = ports = [new_port(name) for name in ("a", "b", "c", "d")]
    with Service(*(sensor(each, each.path.name) for each in ports), patience_s=0.5) as service:
        for each in ports:
            each.await_reader()
        garbled.write(noise(2000))
        numbers = iter(range(0, 10**6, 100))

        def keep_sending():
            first = next(numbers)
            pointless.write(b"".join(packet("h40", [(1021, bytes(4))], first + n) for n in range(100)))
            slow.write(packet("h40", [], first // 5))
            return "too few" in service.states["d"].note and "no point TLV" in service.states["c"].note

        service.await_status("unavailable", "has the board been sent a .cfg", silent.path.name)
        service.await_status("unavailable", "baud rate may not be 921600", garbled.path.name)
        wait_until(keep_sending)
        assert (service.states["c"].people, service.states["d"].people) == ((), None)


def test_without_a_config_the_rate_is_measured(port, packets):
    with Service(sensor(port, frame_rate=None)) as service:
        port.await_reader()
        started_s = time.monotonic()
        for index, each in enumerate(packets[:80]):
            time.sleep(max(0, started_s + index / 40 - time.monotonic()))
            port.write(each)
        service.await_frames(80)
    assert 1 / service.states["radar"].channel.clock.period_s == pytest.approx(40, rel=0.3)


def test_the_config_is_sent_and_sent_again_when_the_board_falls_silent(new_port, config, packets):
    data, commands = new_port("data"), new_port("commands")
    settings = sensor(data, config=config, command_port=str(commands), frame_rate=None)
    sent = config_lines(0.05, Mount(2.0, 15.0))[1:]
    with CommandLine(commands) as board_side, Service(settings, patience_s=0.5) as service:
        wait_until(lambda: board_side.lines[: len(sent)] == sent)
        wait_until(lambda: data.write(b"".join(packets[:3])) or service.counts()["frames"])
        wait_until(lambda: board_side.lines[: 2 * len(sent)] == 2 * sent)
    channel = service.states["radar"].channel
    assert (channel.clock.period_s, channel.mount) == (0.05, Mount(2.0, 15.0))


def test_the_packaged_config_is_accepted_line_by_line(new_port):
    data, commands = new_port("data"), new_port("commands")
    settings = sensor(data, config="iwr6843", command_port=str(commands), frame_rate=None)
    with CommandLine(commands) as board_side, Service(settings) as service:
        wait_until(lambda: board_side.lines[-1:] == ["sensorStart"])
        service.counts()
    assert board_side.lines[:2] == ["sensorStop", "flushCfg"]
    assert service.states["radar"].channel.clock.period_s == 0.055


def test_the_packaged_config_has_the_settings_of_the_still_recordings(real_data):
    stored = json.loads((real_data("still") / "sitting" / "replay_100.json").read_text())["cfg"]
    assert read_config(files("mmhar.live") / "iwr6843.cfg") == parse_config(stored)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (b"Error: bad slope\nError -1\n", "bad slope"),
        (b"'sensorStop' is not recognized as a CLI command\n", "must suit the firmware"),
        (b"\xfe\x80\xf8", "not Done"),
        (b"", "did not answer"),
    ],
)
def test_a_line_without_done_is_named(new_port, config, monkeypatch, answer, cause):
    if not board._REFUSED.search(answer):
        monkeypatch.setattr(board, "REPLY_S", 1.0)
    data, commands = new_port("data"), new_port("commands")
    settings = sensor(data, config=config, command_port=str(commands))
    with CommandLine(commands, {"sensorStop": answer}), Service(settings) as service:
        service.join()
    assert isinstance(service.error, InputError)
    assert "'sensorStop'" in str(service.error)
    assert cause in str(service.error)


def test_one_port_takes_the_config_changes_speed_and_sends_frames(port, tmp_path):
    lines = ["sensorStop 0", "frameCfg 2 8 600 16 100 0", "baudRate 460800", "sensorStart 0 0 0 0"]
    (tmp_path / "low-power.cfg").write_text("\n".join(lines))
    frames = uart_packets(scene().frames(100, 110), "xwrl6432")
    answers = {"baudRate": b"", "sensorStart": b"Done\r\n" + b"".join(frames)}
    settings = sensor(port, config=str(tmp_path / "low-power.cfg"), frame_rate=None)
    with CommandLine(port, answers) as board_side, Service(settings) as service:
        service.await_frames(10)
        assert termios.tcgetattr(port.host_end)[4] == termios.B460800
        assert service.await_status("available").channel.frame_rate_hz == pytest.approx(10)
    assert board_side.lines == lines


@pytest.mark.parametrize("has_one_port", [False, True])
def test_a_board_that_is_sending_is_left_alone_until_it_falls_silent(
    new_port, config, packets, monkeypatch, await_log, has_one_port
):
    monkeypatch.setattr(serial_source, "_LISTEN_S", DEADLINE_S)
    data = new_port("data")
    commands = data if has_one_port else new_port("commands")
    settings = sensor(data, config=config, command_port=str(commands))
    with CommandLine(commands) as board_side, Service(settings, patience_s=DEADLINE_S) as service:
        data.await_reader()
        data.write(b"".join(packets[:20]))
        service.await_frames(20)
        await_log("is not sent; if that has changed, press the board's reset")
        assert board_side.lines == []
        monkeypatch.setattr(serial_source, "_LISTEN_S", 0.1)
        service.states["radar"].channel.patience_s = 0.5
        wait_until(lambda: "sensorStart" in board_side.lines)
    before_config = board_side.lines[: board_side.lines.index("flushCfg")]
    assert ("sensorWarmRst 0" in before_config) == has_one_port


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        (FileNotFoundError(2, "The system cannot find the file specified.", None, 2), "no such port"),
        (PermissionError(13, "Access is denied.", None, 5), "another program is using it"),
    ],
)
def test_errors_as_pyserial_words_them_on_windows_get_advice(monkeypatch, error, advice):
    refusal = SerialException(f"could not open port 'COM4': {error!r}")
    monkeypatch.setattr(serial_source, "Serial", Mock(side_effect=refusal))
    with Service(sensor("COM4")) as service:
        service.join()
    assert f"COM4: {advice}" in str(service.error)


def test_a_buffer_that_can_be_set_holds_seconds_of_data(port, monkeypatch):
    monkeypatch.setattr(serial_source.Serial, "set_buffer_size", Mock(), raising=False)
    with Service(sensor(port)):
        port.await_reader()
    assert serial_source.Serial.set_buffer_size.call_args.args[0] > 5 * serial_source.DATA_BAUD / 10


def test_a_port_in_use_is_refused(port):
    with Service(sensor(port)):
        port.await_reader()
        with Service(sensor(port)) as second:
            second.join()
    assert "another program is using it" in str(second.error)


@pytest.mark.parametrize(
    ("sensors", "cause"),
    [
        ([sensor("/dev/mmhar-none", config="iwr6843")], "--command-port"),
        ([sensor("/dev/mmhar-none", command_port="/dev/mmhar-other")], "--config"),
        ([sensor("/dev/mmhar-none", config="none.cfg")], "none.cfg"),
        ([sensor("/dev/mmhar-none", "a"), sensor("/dev/mmhar-none", "b")], "two sensors"),
    ],
)
def test_mistakes_are_found_before_any_port_is_opened(sensors, cause):
    with pytest.raises(InputError, match=cause):
        build_sources(sensors)
