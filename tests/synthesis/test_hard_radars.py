from dataclasses import replace

import numpy as np
import pytest

from mmhar import InputError, Mount
from mmhar.recording import DOPPLER
from mmhar.synthesis import (
    CLUTTER,
    GHOST,
    Radar,
    demo_scene,
    random_radar,
    simulate_clip,
    simulate_crossing,
    simulate_episode,
    simulate_home,
    simulate_routine,
    varied_radar,
)
from mmhar.synthesis.radar.variety import DETECTORS, MOUNTS

rng = np.random.default_rng
CLEAN = Radar(clutter=0, ghosts=0)
OUT_OF_BOX = replace(CLEAN, cells="doppler", doppler_limit_mps=1, doppler_step_mps=0.125, frame_rate_hz=10)


def walk(radar, seed=0):
    return simulate_episode("walk", rng(seed), radar, 0, 0)


def empty_room(radar):
    return simulate_home(20, rng(0), radar, people=0)


def test_the_scenes_that_stored_scores_rest_on_keep_their_points():
    clip = simulate_clip(["fall"], rng(0), random_radar(rng(0)))
    scenes = demo_scene(), clip, simulate_routine(20, rng(0))
    assert [len(scene.recording.points) for scene in scenes] == [39656, 4499, 11340]


@pytest.mark.parametrize("mount", MOUNTS)
@pytest.mark.parametrize("detector", DETECTORS)
def test_every_kind_of_radar_sees_people_in_every_kind_of_scene(mount, detector):
    radar = varied_radar(rng(1), mount, detector)
    for scene in (walk(radar), simulate_clip(["walk"], rng(0), radar), simulate_crossing(rng(0), radar)):
        assert (scene.owners >= 0).sum() > 5
        assert 0.4 < np.median(scene.heights[scene.owners >= 0]) < 1.8


def test_drawn_radars_are_all_valid_and_span_the_real_ones():
    generator = rng(0)
    radars = [varied_radar(generator) for _ in range(2000)]
    for name, low, high in (
        ("frame_rate_hz", 3.5, 31),
        ("doppler_limit_mps", 0.32, 5),
        ("elevation_step_deg", 1, 15),
    ):
        values = [getattr(radar, name) for radar in radars]
        assert min(values) < low < high < max(values)
    with pytest.raises(InputError, match="'floor' is not one of low, wall"):
        varied_radar(generator, "floor")


@pytest.mark.parametrize("mount", [Mount(0.8), Mount(2.2, 30, 45), Mount(2.6, 90)])
def test_the_true_floor_and_sensor_are_known_in_any_frame(mount):
    true = walk(replace(CLEAN, mount=mount))
    assert true.heights == pytest.approx(true.recording.points[:, 2], abs=1e-4)
    for stated, position in ((None, [0, 0, 0]), (Mount(1.5, 12), [0, 0, 1.5])):
        scene = walk(replace(CLEAN, mount=mount, output="room" if stated else "sensor", assumed_mount=stated))
        assert scene.heights == pytest.approx(true.heights, abs=1e-4)
        assert scene.sensor_position == pytest.approx(position)
        restated = true.restated(stated)
        assert restated.recording.mount == scene.recording.mount == stated
        assert restated.recording.points == pytest.approx(scene.recording.points, abs=1e-4)
        assert restated.people[0].path == pytest.approx(scene.people[0].path, abs=1e-4)
    assert true.restated(mount, declared=False).recording.mount is None


def test_only_a_simulated_scene_knows_its_floor():
    with pytest.raises(InputError, match="only a simulated scene"):
        replace(walk(CLEAN), radar=None).to_room(np.zeros((1, 3)))


def test_peak_grouping_and_masking_leave_a_few_points():
    full, few = (walk(replace(OUT_OF_BOX, **more)) for more in ({}, {"range_peaks": True, "masking": 0.3}))
    assert 1 < few.recording.counts.mean() < min(10, full.recording.counts.mean() / 2)


def test_elevation_can_be_noisy_or_coarse():
    noisy = walk(replace(OUT_OF_BOX, elevation_noise_deg=15))
    assert noisy.heights.std() > 1.3 * walk(OUT_OF_BOX).heights.std()
    xyz = walk(replace(OUT_OF_BOX, elevation_step_deg=14, output="sensor")).recording.points[:, :3]
    steps = np.degrees(np.arcsin(xyz[:, 2] / np.linalg.norm(xyz, axis=1))) / 14
    assert steps == pytest.approx(steps.round(), abs=0.01)


def test_furniture_echoes_in_every_frame_and_may_leak_beside_zero():
    kept = replace(OUT_OF_BOX, removes_static=False, reflectors=8, patch_level=0.1)
    tight, leaky = (empty_room(replace(kept, leakage=share)).recording for share in (0, 1))
    assert tight.counts.min() > 0
    assert not tight.points[:, DOPPLER].any()
    assert (np.abs(leaky.points[:, DOPPLER]) == 0.125).mean() > 0.3


def test_with_static_returns_removed_furniture_shows_only_while_someone_moves():
    radar = replace(CLEAN, reflectors=30)
    assert len(empty_room(radar).owners) == 0
    assert (walk(radar).owners == CLUTTER).any()


@pytest.mark.parametrize("kind", ["fans", "curtains"])
def test_a_fan_or_a_curtain_moves_in_one_place(kind):
    scene = empty_room(replace(CLEAN, **{kind: 1}))
    assert scene.people == ()
    assert scene.recording.counts.mean() > 0.5
    assert scene.recording.points[:, DOPPLER].all()
    assert np.median(scene.recording.points[:, :2], axis=0) == pytest.approx(scene.movers[0, :2], abs=0.3)


def test_a_bare_wall_adds_images():
    plain, bare = (
        sum((walk(Radar(ghosts=0.1, mirror=share), seed).owners == GHOST).sum() for seed in range(3))
        for share in (0, 0.5)
    )
    assert bare > 5 * plain + 100


def test_a_still_body_gives_a_steady_echo():
    kept = replace(OUT_OF_BOX, removes_static=False, range_peaks=True)

    def changes(radar):
        scenes = (simulate_episode("lying", rng(seed), radar) for seed in range(3))
        return np.mean([np.diff(scene.recording.select(scene.owners == 0).counts) != 0 for scene in scenes])

    restless, steady = changes(kept), changes(replace(kept, steady_m=0.03))
    assert steady < restless / 2


def test_the_log_loses_frames_and_doppler_but_never_a_fall():
    radar = replace(CLEAN, gaps_per_minute=30, clock_jitter=0.5, reports_doppler=False)
    scene = simulate_episode("fall", rng(0), radar, 15, 15)
    times = scene.recording.times
    assert np.diff(times).max() > 1
    assert np.diff(times[np.abs(times - scene.people[0].impacts_s[0]) < 1.4]).max() < 0.1
    assert "doppler" not in scene.recording.channels
    assert len(scene.people[0].path) == len(times)
    assert (
        simulate_clip(["sit_down"], rng(0), replace(CLEAN, logs_empty_frames=False))
        .recording.counts[1:-1]
        .all()
    )
    lossy = simulate_clip(["walk"], rng(0), replace(CLEAN, lost_share=0.5)).recording
    assert lossy.frame_count == pytest.approx(45, abs=15)
