import signal
from dataclasses import replace

import numpy as np
import pytest
from encoders import nodens_messages, random_recording, uart_bytes
from live.rig import RATE_HZ, Command, scene, sensor, wait_until

from mmhar import InputError, Mount, read
from mmhar.formats import write
from mmhar.formats.dataset import load_dataset
from mmhar.formats.ti_uart.decoder import UartDecoder
from mmhar.live.recording.prompter import Prompter, Script
from mmhar.live.recording.recorder import record
from mmhar.live.sources.feed import Feed
from mmhar.live.sources.selection import build_sources


def replay(tmp_path, recording, *names, **settings):
    write(recording, tmp_path / "source.parquet")
    sensors = [
        sensor(tmp_path / "source.parquet", name, frame_rate=None, **settings) for name in names or ["radar"]
    ]
    return Feed(build_sources(sensors, speed=0))


def prompt(tmp_path, recording, *activities, names=(), **script):
    told = []
    script = Script(activities, **{"takes": 2, "take_s": 2.0, "ready_s": 1.0} | script)
    prompter = Prompter(tmp_path / "data", script, lambda text, _: told.append(text.strip()))
    prompter.run(replay(tmp_path, recording, *names))
    return load_dataset(tmp_path / "data").rows, told


def test_a_parquet_keeps_every_frame_and_the_mount(tmp_path):
    source = random_recording(empty=True).mounted(Mount(2.0, 15.0))
    record(replay(tmp_path, source), tmp_path / "out.parquet")
    saved = read(tmp_path / "out.parquet")
    assert (saved.origin.format, saved.mount) == ("native", source.mount)
    assert saved.offsets.tolist() == source.offsets.tolist()
    assert saved.times == pytest.approx(source.times)
    assert saved.points == pytest.approx(source.points, abs=1e-5)


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
@pytest.mark.parametrize(
    ("frames", "period_s", "first_seen"),
    [(9000, 0.055, 8990), (300, 0.055, 300), (20, 10.0, 0), (1, 0.1, 0)],
    ids=["long empty start", "all empty", "slow sensor", "one frame"],
)
def test_unusual_streams_are_read_back_as_they_came(tmp_path, name, frames, period_s, first_seen):
    source = random_recording(frames=frames, period_s=period_s)
    source = source.select(source.frame_indices >= first_seen)
    record(replay(tmp_path, source), tmp_path / name)
    saved = read(tmp_path / name)
    assert np.array_equal(saved.points, source.points)
    assert saved.times == pytest.approx(source.times)


def test_a_csv_is_in_the_sensors_frame_so_that_a_mount_is_applied_once(tmp_path):
    source = random_recording()
    record(replay(tmp_path, source, mount={"height_m": 2.0}), tmp_path / "out.csv", seconds=1.0)
    assert np.array_equal(read(tmp_path / "out.csv").points, source.frames(0, 20).points)


def test_nothing_is_overwritten_and_odd_names_stay_in_the_folder(tmp_path):
    folder = tmp_path / "out"
    folder.mkdir()
    for name in ("kept.csv", "new-a.csv", "new-b.csv"):
        (folder / name).write_text("mine")
    with pytest.raises(InputError, match="exists already"):
        record(replay(tmp_path, random_recording()), folder / "kept.csv")
    tapes = record(replay(tmp_path, random_recording(), "a", "b", "../../x", "\0/"), folder / "new.csv")
    assert [(tape.path.parent, read(tape.path).frame_count) for tape in tapes] == [(folder, 30)] * 4
    assert sorted(path.read_text() == "mine" for path in folder.iterdir()) == [False] * 4 + [True] * 3


@pytest.mark.parametrize(("ending", "status"), [(signal.SIGKILL, -9), (signal.SIGTERM, 0)])
def test_whatever_ends_it_the_frames_so_far_are_on_disk(tmp_path, port, packets, ending, status):
    path = tmp_path / "out.parquet"
    sent = UartDecoder().feed(b"".join(packets[:100]))
    with Command(tmp_path, "record", port, "-o", path, "--frame-rate", RATE_HZ) as command:
        port.await_reader()
        port.write(b"".join(packets[:100]))
        wait_until(
            lambda: path.exists() and b"\n99," in path.read_bytes()
        )  # With no later frame to push it out.
        assert command.end(ending) == status
    assert np.array_equal(read(path).points, sent.points)
    assert read(path).frame_period_s == pytest.approx(1 / RATE_HZ)


def test_one_sensor_of_a_broker_is_recorded_for_the_time_asked(tmp_path, broker):
    arguments = ["record", broker.url, "-o", "out.csv", "--sensor", "b", "--seconds", 2, "--frame-rate", 10]
    with Command(tmp_path, *arguments) as command:
        command.await_log("listening to")
        broker.send(each for name in "ab" for each in nodens_messages(scene().frames(0, 40), 4, name))
        assert command.end() == 0
    assert [read(path).frame_count for path in tmp_path.glob("*.csv")] == [20]


def test_takes_go_in_rounds_and_add_to_the_data_set(tmp_path):
    source = random_recording(frames=300)
    rows, told = prompt(tmp_path, source, "walk", "sit_down+fall", subject="S1")
    assert [row.labels for row in rows] == [("walk",), ("sit_down", "fall")] * 2
    assert told[:3] == ["[1/4] Get ready for: walk", "Now: walk", "Saved S1_walk_001.parquet"]
    assert np.array_equal(read(rows[0].path).points, source.frames(20, 60).points)

    before = [row.path.read_bytes() for row in rows]
    more, _ = prompt(tmp_path, random_recording(1, 300), "walk", subject="S1")
    assert (more[:4], len({row.path for row in more})) == (rows, 6)
    assert [row.path.read_bytes() for row in rows] == before


def test_odd_labels_stay_text(tmp_path):
    labels = ["../up", '=HYPERLINK("x")', "a;b", "<b>"]
    rows, _ = prompt(tmp_path, random_recording(frames=300), *labels, takes=1, subject="@me")
    assert [(row.labels, row.groups) for row in rows] == [((each,), {"subject": "@me"}) for each in labels]
    assert {row.path.parent for row in rows} == {tmp_path / "data"}
    assert ',"=' not in (tmp_path / "data" / "manifest.csv").read_text()


def test_spoilt_takes_are_left_out_and_asked_for_again(tmp_path, caplog):
    source = random_recording(frames=200)
    source = source.select(source.frame_indices > 65)
    source = replace(source, times=source.times + 10 * (np.arange(200) >= 100))
    rows, _ = prompt(tmp_path, source, "walk")
    assert [row.path.name for row in rows] == ["walk_003.parquet"]
    for reason in ("the radar saw nothing", "the sensor dropped out", "it was cut short"):
        assert reason in caplog.text


def test_takes_refuse_what_would_spoil_a_data_set(tmp_path):
    with pytest.raises(InputError, match="--sensor"):
        prompt(tmp_path, random_recording(), "walk", names=["a", "b"])
    with pytest.raises(InputError, match="empty"):
        prompt(tmp_path, random_recording(), "walk", "")
    (tmp_path / "data" / "walk").mkdir(parents=True)
    with pytest.raises(InputError, match=r"no manifest\.csv"):
        prompt(tmp_path, random_recording(), "walk")


def test_the_command_writes_a_data_set(tmp_path):
    (tmp_path / "in.bin").write_bytes(uart_bytes(scene()))
    takes = ["--activities", "walk, fall", "--takes", 2, "--seconds", 3, "--ready", 1]
    with Command(tmp_path, "record", "in.bin", "-o", "data", "--speed", 0, *takes) as command:
        assert command.end() == 0
    assert "saved 4 of 4 takes" in command.stderr
    durations = [read(row.path).duration_s for row in load_dataset(tmp_path / "data").rows]
    assert durations == pytest.approx([3] * 4, abs=0.06)
