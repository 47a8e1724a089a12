"""No real NodeNs message is public, so these follow the layout in the maker's gateway."""

import json

import encoders
import pytest
from encoders import SENSOR, assert_same_points, nodens_log, nodens_messages, nodens_report, random_recording

from mmhar import InputError, read
from mmhar.formats.nodens.messages import Message, parse_message
from mmhar.formats.ti_uart.decoder import UartDecoder

SCENE = random_recording(frames=90, empty=True)


@pytest.mark.parametrize(("version", "with_snr"), [(3, True), (3, False), (4, True)])
def test_frames_in_messages(tmp_path, version, with_snr):
    payloads = nodens_messages(SCENE, version, with_snr=with_snr)
    messages = [parse_message(payload) for payload in payloads]
    assert {(message.sensor, message.kind) for message in messages} == {(SENSOR, "frame")}
    found = UartDecoder().feed_packets([message.frame for message in messages])
    assert_same_points(found, SCENE, 0.04, channels=4 + with_snr)
    assert ("snr" in found.channels) == with_snr
    (tmp_path / "a.jsonl").write_bytes(b"\n".join([nodens_report({"type": "heartbeat"}), *payloads]))
    assert_same_points(read(tmp_path / "a.jsonl"), found, 0)


def test_a_message_may_lack_its_checksum_and_its_tail_but_not_its_points():
    points = SCENE.points[:5]
    packet = encoders.packet("h48", encoders.UART_VARIANTS["people_counting"][1](points), 1, checksum=False)
    decoder = UartDecoder()
    found = decoder.feed_packets([packet[:-20], packet[:-3], b"", packet])
    assert (found.counts.tolist(), decoder.last_packet_indices.tolist()) == ([5, 5], [1, 3])
    assert decoder.damaged_frames == 2


@pytest.mark.parametrize(
    ("payload", "expected"),
    [
        (nodens_report({"type": "heartbeat", "root": "ab"}), Message(SENSOR, "heartbeat", root="ab")),
        (nodens_report({"Sensor Information": "VERSION: C0.R3"}), Message(SENSOR, "status")),
        (nodens_report({"Number of Occupants": 1}), Message(SENSOR, "summary")),
        (b'{"sensorID": "a", "packetNumber": 1}\0\xff', Message("a", "summary")),
        (
            json.dumps({"addr": ["a"], "type": "json", "data": "CMD: TI RESET\n"}).encode(),
            Message("a", "command"),
        ),
    ],
    ids=range(5),
)
def test_other_messages(payload, expected):
    assert parse_message(payload) == expected


@pytest.mark.parametrize(
    "payload", [b"", b"[1]", b"{}", b'{"addr": "a", "data": "!"}', b"[" * 99_999], ids=range(5)
)
def test_what_is_no_message_is_refused(payload):
    with pytest.raises(InputError, match="NodeNs"):
        parse_message(payload)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: text.replace("\n", "\r\r\n"),
        lambda text: "\ufeffA title\n" + text.replace(",", ";"),
        lambda text: text.replace(",AgEE", ",bytes,AgEE"),
    ],
)
def test_the_gateways_log_spreads_whole_seconds_over_its_frames(tmp_path, saved):
    (tmp_path / "a_FULL.csv").write_bytes(saved(nodens_log(SCENE, start_s=1_700_006_398)).encode())
    found = read(tmp_path / "a_FULL.csv")
    assert_same_points(found, SCENE, 0.04)
    assert found.times == pytest.approx(SCENE.times)


def test_a_log_of_several_sensors_needs_a_choice(tmp_path):
    (tmp_path / "a.csv").write_text(nodens_log(random_recording(5), sensor="ffff") + nodens_log(SCENE))
    with pytest.raises(InputError, match=f"ffff, {SENSOR}"):
        read(tmp_path / "a.csv")
    assert_same_points(read(tmp_path / "a.csv", columns=f"source={SENSOR}"), SCENE, 0.04)


def test_a_broken_line_counts_as_a_damaged_frame(tmp_path):
    payloads = nodens_messages(SCENE)
    (tmp_path / "a.jsonl").write_bytes(b"\n".join([*payloads[:-1], payloads[-1][:-9]]))
    found = read(tmp_path / "a.jsonl")
    assert (found.frame_count, found.origin.damaged_frames) == (89, 1)


def test_a_log_of_summaries_says_how_to_get_points(tmp_path):
    (tmp_path / "a.csv").write_text("Time,Addr,num_occ,tid1,x1,y1,z1\n2024-01-01Z10:00:00,ab,1,0,1,2,1\n")
    with pytest.raises(InputError, match="FULL DATA ON"):
        read(tmp_path / "a.csv")
