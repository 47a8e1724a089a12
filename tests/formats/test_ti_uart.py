import struct
from itertools import pairwise

import encoders
import numpy as np
import pytest
from encoders import UART_VARIANTS, assert_same_points, random_recording
from hypothesis import given, settings
from hypothesis import strategies as st

from mmhar import InputError, Mount, Recording, read
from mmhar.formats.ti_uart.config import parse_config, read_config
from mmhar.formats.ti_uart.decoder import UartDecoder

CONFIG = parse_config(encoders.config_lines(0.05))
FLAT = ("counting_2d", "sense_and_direct")
SCENE = random_recording(frames=12, empty=True)
variants = st.sampled_from(list(UART_VARIANTS))


def decode(data, cuts=(), config=CONFIG):
    decoder = UartDecoder(config)
    edges = [0, *sorted(cuts), len(data)]
    pieces, numbers = [], []
    for start, stop in pairwise(edges):
        pieces.append(decoder.feed(data[start:stop]))
        numbers += decoder.last_frame_numbers.tolist()
    pieces.append(decoder.finish())
    return Recording.concatenate(pieces), decoder, numbers + decoder.last_frame_numbers.tolist()


@pytest.mark.parametrize("variant", [name for name in UART_VARIANTS if name not in FLAT])
def test_every_variant_decodes_to_the_points_that_were_sent(variant):
    found, decoder, _ = decode(encoders.uart_bytes(SCENE, variant))
    assert_same_points(found, SCENE, 0.04, channels=4 if variant == "no_snr" else 5, snr_tolerance=0.7)
    assert ("snr" in found.channels) == (variant != "no_snr")
    assert found.times == pytest.approx(SCENE.times)
    assert (decoder.damaged_frames, decoder.skipped_bytes) == (0, 0)


@pytest.mark.parametrize("variant", FLAT)
def test_two_dimensional_firmware_has_no_height(variant):
    found, _, _ = decode(encoders.uart_bytes(SCENE, variant))
    assert found.channels == ("x", "y", "doppler", "snr")
    assert found.points[:, [0, 1, 3, 4]] == pytest.approx(SCENE.points[:, [0, 1, 3, 4]], abs=0.03)


def test_a_packet_worked_out_by_hand():
    # 2 m away, 0.5 rad to the right, 0.25 rad down, approaching at 0.28 m/s.
    payload = struct.pack("<5f", 0.01, 0.01, 0.00028, 0.00025, 0.04) + struct.pack(
        "<bbhHH", -25, 50, -1000, 8000, 500
    )
    found, _, _ = decode(encoders.packet("h40", [(1020, payload)], 1))
    assert found.points[0] == pytest.approx([0.92904, 1.70060, -0.49481, -0.28, 20], abs=1e-4)


@pytest.mark.parametrize(
    ("variant", "count"), [("people_counting", 4), ("no_snr", 6), ("counting_3d", 4), ("counting_2d", 5)]
)
def test_a_first_frame_whose_size_fits_two_layouts(variant, count):
    scene = Recording.from_frames([SCENE.points[:count]], [0])
    found, _, _ = decode(encoders.uart_bytes(scene, variant))
    assert found.points[:, :2] == pytest.approx(scene.points[:, :2], abs=0.03)


def test_a_frame_comes_out_with_its_last_byte():
    decoder = UartDecoder()
    for packet in encoders.uart_packets(SCENE):
        assert decoder.feed(packet[:-1]).frame_count == 0
        assert decoder.feed(packet[-1:]).frame_count == 1


@settings(max_examples=150)
@given(variants, st.data())
def test_output_does_not_depend_on_how_bytes_are_cut(variant, data):
    stream = bytearray(encoders.uart_bytes(SCENE, variant))
    places = st.integers(0, len(stream) - 1)
    junk = st.one_of(st.binary(max_size=20), st.integers(1, 8).map(lambda size: encoders.MAGIC[:size]))
    for at, lost, added in data.draw(st.lists(st.tuples(places, st.integers(0, 40), junk), max_size=3)):
        stream[at : at + lost] = added
    cuts = data.draw(
        st.one_of(st.lists(places, max_size=20), st.integers(7, 99).map(lambda n: range(0, len(stream), n)))
    )
    whole, one, _ = decode(bytes(stream))
    pieces, other, _ = decode(bytes(stream), cuts)
    for name in ("points", "offsets", "times"):
        np.testing.assert_array_equal(getattr(pieces, name), getattr(whole, name))
    assert (one.damaged_frames, one.skipped_bytes) == (other.damaged_frames, other.skipped_bytes)


@settings(max_examples=300)
@given(variants, st.integers(0, SCENE.frame_count - 1), st.data())
def test_damage_loses_only_the_frame_it_touches(variant, victim, data):
    packets = encoders.uart_packets(SCENE, variant)
    clean, _, _ = decode(b"".join(packets))
    start = data.draw(st.integers(0, len(packets[victim]) - 1))
    stop = data.draw(st.integers(start, len(packets[victim])))
    packets[victim] = packets[victim][:start] + data.draw(st.binary(max_size=40)) + packets[victim][stop:]
    found, _, _ = decode(b"".join(packets))
    frames, expected = encoders.frames_of(found), encoders.frames_of(clean)
    after = SCENE.frame_count - victim - 1
    assert len(frames) in (SCENE.frame_count - 1, SCENE.frame_count)
    kept = frames[:victim] + frames[len(frames) - after :]
    for frame, original in zip(kept, expected[:victim] + expected[victim + 1 :], strict=True):
        np.testing.assert_array_equal(frame, original)


def test_losses_are_counted_and_leave_a_gap_in_time():
    packets = encoders.uart_packets(random_recording(frames=5))
    packets[2] = packets[2][:50]
    found, decoder, numbers = decode(b"junk" + b"".join(packets) + packets[0][:30])
    assert numbers == [1, 2, 4, 5]
    assert found.times == pytest.approx([0, 0.05, 0.15, 0.2])
    assert (found.origin.damaged_frames, decoder.skipped_bytes) == (1, 4 + 50 + 30)


def test_times_go_on_when_the_sensor_restarts():
    scene = random_recording(frames=3)
    found, _, _ = decode(encoders.uart_bytes(scene, first_number=900) + encoders.uart_bytes(scene))
    assert found.times == pytest.approx(np.arange(6) * 0.05)


@pytest.mark.parametrize(("header", "kind"), [("h40", 1010), ("h40", 308), ("h48", 7)])
def test_the_sensors_tracks_are_kept_and_mounted(header, kind):
    data = encoders.packet(header, [], 1) + encoders.packet(
        header, [encoders.track_tlv([(7, 1, 2, 0, 0, 1, 0)], kind)], 2
    )
    found, _, _ = decode(data, config=parse_config(["sensorPosition 3 0 90"]))
    assert found.sensor_tracks == pytest.approx(np.array([[1, 7, 1, 0, 1, 0, 0, -1]]), abs=1e-5)


def test_a_config_beside_the_file_gives_period_mount_and_doppler(tmp_path):
    scene = SCENE.mounted(Mount(2, 15))
    (tmp_path / "a.dat").write_bytes(encoders.uart_bytes(scene, "sdk1_1443"))
    bare = read(tmp_path / "a.dat")
    assert "doppler" not in bare.channels and bare.mount is None
    assert "10 frames a second is assumed" in bare.origin.notes[0]
    (tmp_path / "radar.cfg").write_text("\r\n".join(encoders.config_lines(0.05, scene.mount)))
    found = read(tmp_path / "a.dat")
    assert (found.mount, found.frame_period_s) == (scene.mount, pytest.approx(0.05))
    assert_same_points(found, scene, 0.04, channels=4)
    assert read(tmp_path / "a.dat", frame_rate=5).frame_period_s == pytest.approx(0.2)


def test_another_recordings_config_is_left_alone(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.bin").write_bytes(encoders.uart_bytes(SCENE))
    (tmp_path / "b.cfg").write_text("sensorPosition 2 0 15")
    assert (read(tmp_path / "a.bin").mount, read(tmp_path / "b.bin").mount) == (None, Mount(2, 15))


def test_numbered_chunks_are_one_recording(tmp_path):
    data = encoders.uart_bytes(SCENE)
    for number, start in enumerate(range(0, len(data), 101)):
        (tmp_path / f"pHistBytes_{number}.bin").write_bytes(data[start : start + 101])
    assert_same_points(read(tmp_path), SCENE, 0.04)


def test_frames_without_a_point_cloud_open_and_say_so(tmp_path):
    (tmp_path / "a.bin").write_bytes(
        b"".join(encoders.packet("h40", [(302, bytes(64))], n) for n in range(5))
    )
    found = read(tmp_path / "a.bin")
    assert (found.frame_count, len(found.points), found.channels) == (5, 0, ())
    assert any(note.startswith("No point cloud was recorded") for note in found.origin.notes)


@pytest.mark.parametrize(
    ("tlv", "message"),
    [((1, bytes(16 * 20_001)), "20,000 points"), ((2, bytes(1 << 20)), "1 MiB")],
    ids=["points", "bytes"],
)
def test_limits(tmp_path, tlv, message):
    (tmp_path / "a.bin").write_bytes(encoders.packet("h40", [tlv], 1))
    with pytest.raises(InputError, match=message):
        read(tmp_path / "a.bin")


def test_config_lines():
    config = parse_config(
        ["% comment\n", "\n", "frameCfg 2 8 600 16 250 0\r\n", "sensorPosition 0 0 1.2 10 20"]
    )
    assert config.lines == ("frameCfg 2 8 600 16 250 0", "sensorPosition 0 0 1.2 10 20")
    assert (config.frame_period_s, config.mount) == (0.25, Mount(1.2, tilt_deg=20, azimuth_deg=10))
    assert CONFIG.doppler_step_m_s == pytest.approx(
        299_792_458 / (2 * 63.008e9 * 89.1e-6 * 3 * 128), rel=1e-4
    )


@pytest.mark.parametrize("line", ["frameCfg 0 2 96", "frameCfg 0 2 96 0 fast 1 0", "sensorPosition 2 0 nan"])
def test_a_bad_config_is_named(tmp_path, line):
    (tmp_path / "a.cfg").write_text(line)
    with pytest.raises(InputError, match=rf"a\.cfg.*{line.split()[0]}"):
        read_config(tmp_path / "a.cfg")
