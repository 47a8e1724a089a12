"""One simulated scene, written in each format, must give the same people and activities."""

import encoders
import numpy as np
import polars as pl
import pytest
import scipy.io

import mmhar
from mmhar.formats import write
from mmhar.synthesis import demo_scene


def with_config(path, scene, content):
    path.write_bytes(content)
    path.with_suffix(".cfg").write_text("\n".join(encoders.config_lines(scene.frame_period_s, scene.mount)))


def uart(variant):
    return lambda scene, path: with_config(path, scene, encoders.uart_bytes(scene, variant))


def messages(version):
    return lambda scene, path: with_config(path, scene, b"\n".join(encoders.nodens_messages(scene, version)))


WRITERS = {
    "native.parquet": write,
    "table.csv": write,
    "table.xlsx": lambda scene, path: pl.DataFrame(encoders.table(scene)).write_excel(path),
    "table.npz": lambda scene, path: np.savez(path, **encoders.table(scene)),
    "table.mat": lambda scene, path: scipy.io.savemat(path, encoders.table(scene)),
    "sdk1.dat": uart("sdk1_1443"),
    "sdk3.dat": uart("sdk3"),
    "tracking.bin": uart("people_tracking"),
    "6432.bin": uart("xwrl6432"),
    "counting.bin": uart("counting_3d"),
    "replay.json": lambda scene, path: path.write_text(encoders.visualizer_json(scene)),
    "nodens_FULL.csv": lambda scene, path: with_config(
        path, scene, encoders.nodens_log(scene, "no_snr").encode()
    ),
    "nodens3.jsonl": messages(3),
    "nodens4.jsonl": messages(4),
    "rostopic.txt": lambda scene, path: path.write_text(encoders.rostopic_text(scene)),
    "ros1.bag": encoders.write_bag,
    "ros2": lambda scene, path: encoders.write_bag(scene, path, "sqlite3"),
    "mcap": lambda scene, path: encoders.write_bag(scene, path, "mcap"),
}


@pytest.fixture(scope="module")
def scene():
    return demo_scene().recording


@pytest.fixture(scope="module")
def expected(scene):
    return mmhar.Recognizer().run(scene)


@pytest.mark.parametrize("name", WRITERS)
def test_same_people_and_activities(tmp_path, scene, expected, name):
    WRITERS[name](scene, tmp_path / name)
    found = mmhar.Recognizer().run(mmhar.read(tmp_path / name))
    assert len(expected.people) > 1
    assert [person.activity for person in found.people] == [person.activity for person in expected.people]
    for person, original in zip(found.people, expected.people, strict=True):
        assert (person.x, person.y) == pytest.approx((original.x, original.y), abs=0.1)
