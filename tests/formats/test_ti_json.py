import json

import encoders
import numpy as np
import pytest
from encoders import assert_same_points, random_recording, visualizer_json

from mmhar import InputError, Mount, Recording, read
from mmhar.formats.ti_uart.config import parse_config
from mmhar.formats.ti_uart.decoder import UartDecoder

MOUNT = Mount(2, 15)
SCENE = random_recording(empty=True).mounted(MOUNT)


@pytest.mark.parametrize("repeats", [False, True])
def test_chunks_are_one_recording_without_duplicates_or_a_second_transform(tmp_path, repeats):
    for number, stop in enumerate(range(3, 31, 3), start=1):
        (tmp_path / f"replay_{number}.json").write_text(
            visualizer_json(SCENE, 0 if repeats else stop - 3, stop)
        )
    found = read(tmp_path)
    assert_same_points(found, SCENE)
    assert (found.mount, found.times - found.times[0]) == (MOUNT, pytest.approx(SCENE.times, abs=1e-5))


def test_other_demos_are_saved_in_the_sensors_frame(tmp_path):
    (tmp_path / "a.json").write_text(visualizer_json(SCENE, demo="x843 Out of Box Demo"))
    assert_same_points(read(tmp_path / "a.json"), SCENE)


@pytest.mark.parametrize("in_room", [False, True])
@pytest.mark.parametrize("from_radar", [False, True])
def test_the_points_show_which_frame_they_are_in(tmp_path, in_room, from_radar):
    scene = random_recording().mounted(MOUNT)
    if from_radar:
        scene = UartDecoder(parse_config(encoders.config_lines(mount=MOUNT))).feed(encoders.uart_bytes(scene))
    document = json.loads(
        visualizer_json(scene, demo="3D People Tracking" if in_room or from_radar else "Other")
    )
    for item, points in zip(document["data"], encoders.frames_of(scene), strict=True):
        xyz = points[:, :3] if in_room else MOUNT.to_sensor(points[:, :3])
        item["frameData"]["pointCloud"] = np.hstack([xyz, points[:, 3:]]).tolist()
    (tmp_path / "a.json").write_text(json.dumps(document))
    assert_same_points(read(tmp_path / "a.json"), scene)


def test_damaged_frames_are_counted_and_tracks_kept(tmp_path):
    document = json.loads(visualizer_json(Recording.from_frames([[], [], []], [0, 0.1, 0.2])))
    document["data"][0]["frameData"] = {}
    document["data"][1]["frameData"]["trackData"] = [[4, 1, 2, 3, 0, 1, 0, *[1e300] * 9]]
    (tmp_path / "a.json").write_text(json.dumps(document))
    found = read(tmp_path / "a.json")
    assert (found.frame_count, found.origin.damaged_frames) == (3, 1)
    assert found.sensor_tracks.tolist() == [[1, 4, 1, 2, 3, 0, 1, 0]]


def test_a_changed_writer_that_stores_no_points(tmp_path):
    data = [{"frameNumber": number, "timestamp": 1.7e9 + number / 20} for number in range(9)]
    (tmp_path / "a.json").write_text(json.dumps({"cfg": [], "data": data}))
    found = read(tmp_path / "a.json")
    assert (found.frame_count, found.frame_period_s) == (9, pytest.approx(0.05, abs=1e-5))
    assert found.origin.notes[0].startswith("No point cloud was recorded")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"data": [{"frameData"', "not valid JSON"),
        ('{"name": "a"}', "not a recording"),
        ('{"data": [{"frameData": {"pointCloud": [[1, 2, 3], [1]]}}]}', "pointCloud must be rows"),
    ],
)
def test_a_bad_chunk_is_named(tmp_path, text, cause):
    (tmp_path / "replay_7.json").write_text(text)
    with pytest.raises(InputError, match=rf"replay_7\.json: .*{cause}"):
        read(tmp_path)
