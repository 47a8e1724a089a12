"""The floor, the doors and the mount, as learned from walkers."""

import json
from dataclasses import replace

import numpy as np
import pytest
from blobs import blob_scene, pacing, staying

from mmhar import InputError, Mount, Recording
from mmhar.tracking.columns import DEPRESSION, HEIGHT, HEIGHT_TRUST
from mmhar.tracking.room.calibration import calibrate
from mmhar.tracking.room.learned import LearnedRoom
from mmhar.tracking.traces import trace_people
from mmhar.tracking.tracker import Tracker


def seen_from(mount, scene):
    """A scene in the room's frame, as the sensor itself would give it."""
    return replace(replace(scene, mount=mount).mounted(Mount(0.0)), mount=None)


def walk(seconds=40):
    return blob_scene([pacing((0.5, 1.5), (-0.5, 4.5))], seconds, rate_hz=10, points=12)


def pushed(recording, tracker=None):
    tracker = tracker or Tracker()
    return tracker, tracker.push(recording, recording.times)


@pytest.mark.parametrize("mount", [Mount(1.2, 0), Mount(2, 15), Mount(2.4, 30), Mount(2.6, 45)])
def test_a_walker_shows_the_mount(mount):
    found = calibrate([seen_from(mount, walk())])
    assert found.mount.tilt_deg == pytest.approx(mount.tilt_deg, abs=3)
    assert found.mount.height_m == pytest.approx(mount.height_m, abs=0.25)
    assert not found.findings


def test_a_ceiling_mount_is_told():
    scene = blob_scene([pacing((0.3, -1.5), (-0.3, 1.5))], 40, rate_hz=10)
    found = calibrate([seen_from(Mount(2.7, 90), scene)])
    assert (found.mount.tilt_deg, list(found.findings)) == (pytest.approx(90, abs=3), ["ceiling"])


def test_a_board_that_is_upside_down_is_told():
    scene = seen_from(Mount(2.2, 20), walk())
    assert "upside_down" in calibrate([replace(scene, points=scene.points * (-1, 1, -1, 1, 1))]).findings


@pytest.mark.parametrize(
    ("stated", "agrees"), [(Mount(2, 15), True), (Mount(20, 15), False), (Mount(2, 0), False)]
)
def test_a_stated_mount_is_checked(stated, agrees):
    found = calibrate([seen_from(Mount(2, 15), walk()).mounted(stated)])
    assert ("mount_disagrees" not in found.findings) == agrees
    assert found.mount.tilt_deg == pytest.approx(15, abs=3)


@pytest.mark.parametrize("body", [staying(0, 2), pacing((-1.5, 2), (1.5, 2)), lambda time: None])
def test_without_walking_to_and_fro_there_is_no_mount(body):
    found = calibrate([blob_scene([body], 30, rate_hz=10)])
    assert (found.mount, list(found.findings)) == (None, ["too_little_walking"])


def test_heights_are_trusted_only_once_someone_has_walked():
    _, tracked = pushed(seen_from(Mount(2, 20), walk()))
    early, late = tracked.points[tracked.times < 1], tracked.points[tracked.times > 30]
    assert not early[:, HEIGHT_TRUST].any()
    assert late[:, HEIGHT_TRUST].min() > 0.8
    for part in np.array_split(late[late[:, 1].argsort()], 3):
        assert part[:, HEIGHT].mean() == pytest.approx(1.05, abs=0.15)


def test_a_fall_is_not_taken_for_a_sloping_floor():
    def body(time):
        share = np.clip(time - 2, 0, 1)
        return 0, 2 + share, 1.2 - share

    tracker, _ = pushed(blob_scene([body], 8))
    floor = LearnedRoom.of(tracker.snapshot()).floor
    assert not floor.count or floor.up > 1


def test_a_stated_mount_gives_heights_and_lines_of_sight():
    _, tracked = pushed(replace(blob_scene([staying(0, 1)], 1), mount=Mount(2, 15)))
    assert (tracked.points[:, HEIGHT_TRUST] == 1).all()
    assert (tracked.points[:, HEIGHT] == tracked.points[:, 2]).all()
    assert tracked.points[:, DEPRESSION].mean() == pytest.approx(np.sin(np.pi / 4), abs=0.05)


@pytest.mark.parametrize(
    ("mount", "place"), [(Mount(2.6, 90), (0.8, -0.3)), (Mount(2.2, 20, 60), (2.2, 1.2))]
)
def test_someone_still_near_the_axis_of_any_mount_is_kept(mount, place):
    scene = replace(blob_scene([staying(*place, end_s=6)], 600, rate_hz=5), mount=mount)
    assert [trace.end_s > 599 for trace in trace_people(scene)] == [True]


def test_a_door_is_where_people_come_and_go():
    visitor = pacing((1.5, 4), (-0.5, 1.5))
    scene = blob_scene([lambda time: visitor(time % 30 - 3) if 3 < time % 30 < 9.4 else None], 120, 10)
    room = LearnedRoom.of(pushed(scene)[0].snapshot())
    assert room.doors == pytest.approx(np.array([[1.5, 4]]), abs=0.5)
    assert np.linalg.norm(room.walked - (0.5, 2.75), axis=1).min() < 0.4


@pytest.mark.parametrize(("tilt_deg", "moves"), [(15, 0), (35, 1)])
def test_a_moved_sensor_is_noticed(tilt_deg, moves):
    before, after = seen_from(Mount(2, 15), walk(200)), seen_from(Mount(2, tilt_deg), walk(100))
    tracker, _ = pushed(Recording.concatenate([before, replace(after, times=after.times + 200)]))
    assert tracker.sensor_moves == moves


def test_the_room_outlives_a_restart_unless_the_mount_changed():
    scene = seen_from(Mount(2, 20), walk())
    snapshot = json.loads(json.dumps(pushed(scene)[0].snapshot()))
    for piece, walking_s in ((scene.between(0, 1), 30), (scene.between(0, 1).mounted(Mount(2, 20)), 0)):
        tracker = Tracker()
        tracker.restore(snapshot)
        assert tracker.snapshot() == snapshot
        assert pushed(piece, tracker)[1].points[:, HEIGHT_TRUST].min() > 0.8
        assert LearnedRoom.of(tracker.snapshot()).walking_s == pytest.approx(walking_s, abs=8)


@pytest.mark.parametrize(
    "damage", [{"version": 99}, {"plan": {"99999": 1}}, {"density": float("nan")}, {"floor": []}]
)
def test_an_unusable_snapshot_changes_nothing(damage):
    tracker = Tracker()
    with pytest.raises(InputError, match="learned room"):
        tracker.restore(pushed(walk(5))[0].snapshot() | damage)
    assert tracker.snapshot() == Tracker().snapshot()
