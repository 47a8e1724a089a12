import re
import sqlite3
from contextlib import closing

import encoders
import numpy as np
import pytest
from encoders import assert_same_points, random_recording, rostopic_text, write_bag
from hypothesis import given, settings
from hypothesis import strategies as st

from mmhar import InputError, Recording, read
from mmhar.formats import blocks

SCENE = random_recording(frames=20)


def assert_is_scene(found, scene=SCENE):
    assert_same_points(found, scene)
    assert found.times - found.times[0] == pytest.approx(scene.times, abs=1e-5)


@pytest.mark.parametrize("message", ["PointCloud2", "RadarScan", "standard"])
@pytest.mark.parametrize(("storage", "name"), [("ros1", "a.bag"), ("sqlite3", "a"), ("mcap", "a")])
def test_bags(tmp_path, storage, name, message):
    scene = random_recording(frames=20, empty=message != "RadarScan")
    write_bag(scene, tmp_path / name, storage, message)
    for path in [tmp_path / name, *tmp_path.glob("a/a*")]:
        assert_is_scene(read(path), scene)


@pytest.mark.parametrize("message", ["RadarScan", "standard"])
def test_an_old_ros2_bag_without_definitions(tmp_path, message):
    write_bag(SCENE, tmp_path / "a", "sqlite3", message)
    (path,) = tmp_path.glob("a/*.db3")
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE schema SET schema_version = 3")
    assert_is_scene(read(path))


def test_several_radars_need_a_choice(tmp_path):
    write_bag(SCENE, tmp_path / "a.bag", topics=("/radar_0", "/radar_1"))
    with pytest.raises(InputError, match="/radar_0, /radar_1"):
        read(tmp_path / "a.bag")
    assert_is_scene(read(tmp_path / "a.bag", columns="source=/radar_1"))


def test_a_cut_bag_is_refused(tmp_path):
    write_bag(SCENE, tmp_path / "a.bag")
    (tmp_path / "a.bag").write_bytes((tmp_path / "a.bag").read_bytes()[:6000])
    with pytest.raises(InputError, match=r"a\.bag: cannot be read"):
        read(tmp_path / "a.bag")


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.removesuffix("---\n"),
        lambda text: "WARNING: no messages received yet\n" + text.replace("\n", "\n\n"),
        lambda text: text.replace("nsecs", "nanosec").replace("secs", "sec"),
        lambda text: re.sub(r"(?s).*?---\n", r"\g<0>\g<0>", text),  # TI's ROS 2 driver sends points twice.
    ],
)
def test_rostopic_text(tmp_path, monkeypatch, saved):
    (tmp_path / "a.txt").write_bytes(saved(rostopic_text(SCENE)).encode())
    assert_is_scene(read(tmp_path / "a.txt"))
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 9000)
    assert_is_scene(read(tmp_path / "a.txt"))


def test_rostopic_as_csv(tmp_path):
    stamps, fields = zip(*encoders.radar_scans(SCENE), strict=True)
    columns = {f"field.{name}": [point[name] for point in fields] for name in fields[0]}
    (tmp_path / "a.csv").write_text(encoders.csv_text({"%time": stamps} | columns))
    assert_is_scene(read(tmp_path / "a.csv"))


@settings(max_examples=30)
@given(st.lists(st.floats(-1e30, 1e30), min_size=1, max_size=30))
def test_numbers_are_parsed_as_python_does(tmp_path_factory, values):
    path = tmp_path_factory.mktemp("rostopic") / "a.txt"
    path.write_text(
        "".join(f"secs: 1\npoint_id: {n}\nx: 1\ny: 2\nz: {value!r}\n---\n" for n, value in enumerate(values))
    )
    assert read(path).points[:, 2] == pytest.approx(np.float32(values), rel=1e-6, abs=1e-30)


def test_text_of_another_topic_is_refused(tmp_path):
    (tmp_path / "a.txt").write_text("header:\n  seq: 1\nheight: 1\nwidth: 3\ndata: [1, 2, 3]\n---\n")
    with pytest.raises(InputError, match="RadarScan"):
        read(tmp_path / "a.txt")


def test_the_standard_scan_as_text(tmp_path, monkeypatch):
    scene = random_recording(frames=20, empty=True)
    (tmp_path / "a.txt").write_text(encoders.standard_scan_text(scene))
    assert_is_scene(read(tmp_path / "a.txt"), scene)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 3000)
    assert_is_scene(read(tmp_path / "a.txt"), scene)


def test_a_repeated_cloud_is_an_empty_frame(tmp_path):
    first, second = encoders.frames_of(SCENE)[:2]
    write_bag(Recording.from_frames([first, first, first, second], np.arange(4) / 10), tmp_path / "a", "mcap")
    assert read(tmp_path / "a").counts.tolist() == [len(first), 0, 0, len(second)]


@pytest.mark.parametrize("axes", ["ti", "ros"])
@pytest.mark.parametrize("scale", [1, 100, 1000])
def test_range_and_angle_settle_the_axes_and_the_unit(tmp_path, axes, scale):
    text = ""
    distance, azimuth, _ = encoders.spherical(SCENE.points)
    for row, (x, y, z, doppler, snr) in enumerate(SCENE.points.tolist()):
        x, y, angle = (x, y, azimuth[row]) if axes == "ti" else (y, -x, -np.degrees(azimuth[row]))
        frame = SCENE.frame_indices[row]
        fields = {
            "secs": SCENE.times[frame],
            "range": distance[row],
            "angle": angle,
            "doppler": doppler,
            "snr": snr,
        }
        fields |= {"point_id": row - SCENE.offsets[frame], "x": x * scale, "y": y * scale, "z": z * scale}
        text += "".join(f"{name}: {value}\n" for name, value in fields.items()) + "---\n"
    (tmp_path / "a.txt").write_text(text)
    assert_is_scene(read(tmp_path / "a.txt"))
