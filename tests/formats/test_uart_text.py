"""UART bytes saved as text, and the frame rate of saved bytes."""

import struct

import encoders
import pytest
from encoders import BYTE_SPELLINGS, assert_same_points, random_recording, uart_packets

from mmhar import read
from mmhar.formats import byte_text

SCENE = random_recording(empty=True)
PACKETS = uart_packets(SCENE, "sdk3")


@pytest.mark.parametrize("spelling", BYTE_SPELLINGS)
def test_each_spelling_gives_the_frames_of_the_bytes(tmp_path, monkeypatch, spelling):
    (tmp_path / "a.txt").write_bytes(BYTE_SPELLINGS[spelling](PACKETS).replace("\n", "\r\n").encode())
    for size in (1 << 20, 1501):
        monkeypatch.setattr(byte_text, "_BLOCK_BYTES", size)
        found = read(tmp_path / "a.txt")
        assert_same_points(found, SCENE, snr_tolerance=0.06)
        assert found.origin.damaged_frames == 0


def test_packets_that_each_lack_their_last_byte(tmp_path):
    (tmp_path / "a.txt").write_text("".join(f"{list(packet[:-1])}\n" for packet in PACKETS))
    assert_same_points(read(tmp_path / "a.txt"), SCENE, snr_tolerance=0.06)


@pytest.mark.parametrize("pattern", ["%Y-%m-%d %H:%M:%S.%f", "%H:%M:%S", "%s.%f"])
def test_a_loggers_times_give_the_rate(tmp_path, pattern):
    scene = random_recording(frames=50, period_s=0.125)
    rows = zip(encoders.stamps(scene, pattern), uart_packets(scene), strict=True)
    (tmp_path / "a.csv").write_text("".join(f"{stamp},{packet.hex()}\n" for stamp, packet in rows))
    found = read(tmp_path / "a.csv")
    assert (found.frame_period_s, found.origin.notes) == (pytest.approx(0.125), ())


@pytest.mark.parametrize(
    ("version", "platform", "clock_hz"), [(3, 0xA1642, 200e6), (2, 0xA1443, 200e6), (1, 0xA1642, 600e6)]
)
def test_the_cycle_counter_gives_the_rate_though_it_wraps(tmp_path, version, platform, clock_hz):
    packets = [bytearray(packet) for packet in uart_packets(SCENE, "sdk3" if version == 3 else "sdk2_1642")]
    for number, packet in enumerate(packets):
        struct.pack_into("<I", packet, 8, version << 24)
        struct.pack_into("<3I", packet, 16, platform, number, round(4.2e9 + number * 0.04 * clock_hz) % 2**32)
    (tmp_path / "a.dat").write_bytes(b"".join(packets[:9] + packets[12:]))
    found = read(tmp_path / "a.dat")
    assert found.duration_s == pytest.approx(30 * 0.04)
    assert not any("assumed" in note for note in found.origin.notes)
    assert read(tmp_path / "a.dat", frame_rate=10).frame_period_s == pytest.approx(0.1)


def test_a_folder_of_numbered_packets(tmp_path):
    for number, packet in enumerate(PACKETS):
        (tmp_path / f"packet_{number}.bin").write_bytes(packet)
    assert_same_points(read(tmp_path), SCENE, snr_tolerance=0.06)
