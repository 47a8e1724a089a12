from dataclasses import replace
from itertools import combinations, islice, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmhar import InputError, Mount
from mmhar.recording import DOPPLER, SNR
from mmhar.results import ACTIONS, OTHER, POSTURES
from mmhar.synthesis import (
    ACTIVITIES,
    CLUTTER,
    GHOST,
    LOOK_ALIKES,
    PAPER_CLASSES,
    Radar,
    demo_scene,
    paper_scenes,
    random_radar,
    simulate_clip,
    simulate_crossing,
    simulate_routine,
)
from mmhar.synthesis.bodies.performer import Performer
from mmhar.synthesis.bodies.postures import hold
from mmhar.synthesis.bodies.walking import walk
from mmhar.synthesis.radar.observation import observe

rng = np.random.default_rng
seeds = st.integers(0, 2**32)
CLEAN = Radar(clutter=0, ghosts=0)
UPRIGHT = {"standing", "walk", "sit_down", "pick_up", "fall", OTHER}
MAY_FOLLOW = {
    "sitting": {"stand_up", "fall"},
    "lying": {"stand_up"},
    "sit_down": {"sitting"},
    "fall": {"lying"},
    OTHER: UPRIGHT | {"lying"},
}


def walking_away(radar, from_m=2.0, also_at=None):
    generator = rng(0)
    walker = Performer(generator, 0, from_m, 0)
    walk(walker, np.array([[0, from_m + 2]]), 1.0, from_rest=False, stop=False)
    cast = [walker]
    if also_at:
        cast.append(Performer(generator, *also_at, 0))
        hold(cast[1], 3)
    return observe(cast, 2.0, radar, rng(1))


def least_distance(scene):
    gaps = [np.linalg.norm((a.path - b.path)[:, :2], axis=1) for a, b in combinations(scene.people, 2)]
    return np.nan_to_num(gaps, nan=np.inf).min(initial=np.inf)


def check_truth(scene):
    recording = scene.recording
    assert np.isfinite(recording.points).all()
    assert len(scene.owners) == len(recording.points)
    assert set(scene.owners) <= {GHOST, CLUTTER, *range(len(scene.people))}
    middles = [np.nanmedian(person.path[:, 0]) for person in scene.people]
    assert middles == sorted(middles)
    for index, person in enumerate(scene.people):
        assert {segment.activity for segment in person.segments} <= {*ACTIONS, *POSTURES, OTHER}
        for first, second in pairwise(person.segments):
            assert first.end_s == second.start_s
            assert second.activity in MAY_FOLLOW.get(first.activity, UPRIGHT) - {first.activity}
        present = np.isfinite(person.path[:, 0])
        there = (recording.times >= person.segments[0].start_s) & (
            recording.times < person.segments[-1].end_s
        )
        assert (present == there).all()
        assert present[recording.frame_indices[scene.owners == index]].all()
        speeds = np.linalg.norm(np.diff(person.path[present], axis=0), axis=1) / recording.frame_period_s
        assert speeds.max(initial=0) < 7, "nobody jumps from one place to another"


@settings(max_examples=50)
@given(st.lists(st.sampled_from(ACTIVITIES), min_size=1, max_size=3), seeds, st.floats(2, 7))
def test_any_clip_on_any_radar_is_consistent(activities, seed, duration_s):
    radar = random_radar(rng(seed))
    scene = simulate_clip(activities, rng(seed), radar, duration_s)
    check_truth(scene)
    labels = [OTHER if name in LOOK_ALIKES else name.replace("get_up", "stand_up") for name in activities]
    assert scene.label == "+".join(labels)
    assert scene.recording.duration_s == pytest.approx(duration_s, abs=1 / radar.frame_rate_hz)
    assert scene.recording.counts.max() <= radar.max_points
    assert np.abs(scene.recording.points[:, DOPPLER]).max(initial=0) <= 1.1 * radar.doppler_limit_mps


@settings(max_examples=12)
@given(seeds, st.integers(1, 4))
def test_routines_follow_the_grammar_and_keep_people_apart(seed, people):
    scene = simulate_routine(40, rng(seed), Radar(frame_rate_hz=8), people)
    check_truth(scene)
    assert len(scene.people) == people
    assert least_distance(scene) > 0.35


def test_a_long_routine_holds_every_label():
    (person,) = simulate_routine(1500, rng(0), Radar(frame_rate_hz=2)).people
    assert {segment.activity for segment in person.segments} == {*ACTIONS, *POSTURES, OTHER}


@pytest.mark.parametrize("people", [2, 3, 4])
def test_crossing_paths_cross_without_touching(people):
    scene = simulate_crossing(rng(people), people=people)
    check_truth(scene)
    first, second = (person.path[:, :2] for person in scene.people[:2])
    assert len(scene.people) == people
    assert np.linalg.norm(first[:, None] - second, axis=2).min() < 0.2
    assert 0.35 < least_distance(scene) < 1.5


def test_the_seed_decides_everything():
    first, again, other = (simulate_clip(["fall", "walk"], rng(seed)).recording for seed in (1, 1, 2))
    assert np.array_equal(first.points, again.points)
    assert not np.array_equal(first.counts, other.counts)


@pytest.mark.parametrize(
    ("activity", "change_m", "lowest_m"),
    [
        ("sit_down", (-0.6, -0.2), (0.5, 1.05)),
        ("stand_up", (0.2, 0.6), (0.5, 1.05)),
        ("pick_up", (-0.05, 0.05), (0.35, 1.1)),
        ("fall", (-1.3, -0.35), (0.05, 0.4)),
    ],
)
def test_bodies_rise_and_sink_as_they_should(activity, change_m, lowest_m):
    for seed in range(10):
        heights = simulate_clip([activity], rng(seed), duration_s=6).people[0].path[:, 2]
        assert change_m[0] < heights[-1] - heights[0] < change_m[1]
        assert lowest_m[0] < heights.min() < lowest_m[1]


def test_falls_end_just_after_impact_and_go_every_way():
    quadrants = set()
    for seed in range(25):
        scene = simulate_clip(["fall"], rng(seed))
        (person,) = scene.people
        (fall,) = (segment for segment in person.segments if segment.activity == "fall")
        assert person.impacts_s == pytest.approx((fall.end_s - 0.3,))
        assert np.interp(person.impacts_s[0], scene.recording.times, person.path[:, 2]) < 0.45
        quadrants.add(tuple((person.path[-1] - person.path[0])[:2] > 0))
    assert len(quadrants) == 4


def test_doppler_is_positive_away_and_wraps():
    level = replace(CLEAN, mount=Mount(1.2))
    assert np.median(walking_away(level).recording.points[:, DOPPLER]) == pytest.approx(1.0, abs=0.2)
    wrapped = walking_away(replace(level, doppler_limit_mps=0.7)).recording
    assert np.median(wrapped.points[:, DOPPLER]) == pytest.approx(1.0 - 1.4, abs=0.2)


def test_points_lie_on_the_radars_grid():
    points = walking_away(replace(CLEAN, output="sensor")).recording.points
    ranges, azimuths = np.linalg.norm(points[:, :3], axis=1), np.degrees(np.arctan2(*points[:, :2].T))
    for steps in (ranges / CLEAN.range_step_m, azimuths / 0.75, points[:, DOPPLER] / CLEAN.doppler_step_mps):
        assert steps == pytest.approx(np.round(steps), abs=0.01)


@pytest.mark.parametrize("settings", [{}, {"output": "sensor"}, {"assumed_mount": Mount(2.5, 25)}])
def test_points_and_paths_share_a_frame(settings):
    radar = replace(CLEAN, **settings)
    scene = walking_away(radar)
    offsets = scene.recording.points[:, :3] - scene.people[0].path[scene.recording.frame_indices]
    assert np.abs(np.median(offsets, axis=0)).max() < 0.3
    assert scene.recording.mount == radar.reported_mount


def test_distance_weakens_and_neighbours_shadow():
    near, far = (walking_away(CLEAN, from_m).recording.points for from_m in (1.5, 5))
    assert len(far) < len(near) / 2
    assert np.median(far[:, SNR]) < np.median(near[:, SNR])
    table = replace(CLEAN, mount=Mount(1.0))
    hidden, beside = (walking_away(table, 3, also_at=(x, 1.5)) for x in (0.01, 1.5))
    walker = int(hidden.people[1].activity == "walk")
    assert (hidden.owners == walker).sum() < (beside.owners == 0).sum() / 2


def test_still_bodies_fade_only_when_static_returns_are_removed():
    filtered, raw = (
        np.concatenate([simulate_clip(["sitting"], rng(seed), radar).recording.counts for seed in range(6)])
        for radar in (CLEAN, replace(CLEAN, removes_static=False))
    )
    assert (filtered == 0).mean() > 0.3 > (raw == 0).mean()
    assert 0 < filtered.mean() < raw.mean() / 3


def test_ghosts_lie_beyond_their_source():
    scene = walking_away(Radar(output="sensor", ghosts=3))
    ranges = np.linalg.norm(scene.recording.points[:, :3], axis=1)
    beyond = ranges - np.linalg.norm(scene.people[0].path, axis=1)[scene.recording.frame_indices]
    assert np.quantile(beyond[scene.owners == GHOST], 0.05) > -0.3
    assert np.median(beyond[scene.owners == GHOST]) > 0.3
    assert set(walking_away(CLEAN).owners) == {0}


def test_the_papers_classes_counts_and_geometry():
    counts = [sum(count for labels, count in PAPER_CLASSES.items() if len(labels) == n) for n in (1, 2, 3, 4)]
    assert (len(PAPER_CLASSES), counts) == (15, [505, 119, 217, 170])
    for labels, scene in islice(paper_scenes(0), 5):
        assert (scene.label,) == labels
        assert scene.recording.duration_s == pytest.approx(5, abs=0.03)
        assert np.median(scene.people[0].path[:, :2], axis=0) == pytest.approx([0, 2], abs=0.2)


def test_the_demo_shows_all_five_actions():
    scene = demo_scene()
    check_truth(scene)
    assert {segment.activity for person in scene.people for segment in person.segments} >= set(ACTIONS)
    assert [len(person.impacts_s) for person in scene.people] == [0, 0, 1, 0]
    assert least_distance(scene) > 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: simulate_clip(["fly"], rng(0)), "cannot simulate 'fly'"),
        (lambda: simulate_clip([], rng(0)), "1 to 4 people"),
        (lambda: simulate_clip(["walk"], rng(0), duration_s=float("nan")), "duration"),
        (lambda: simulate_clip(["walk"], rng(0), spacing_m=0), "spacing"),
        (lambda: simulate_routine(1e9, rng(0)), "duration"),
        (lambda: simulate_crossing(rng(0), people=1), "2 to 4"),
        (lambda: Radar(frame_rate_hz=0), "frame_rate_hz"),
        (lambda: Radar(Mount(40)), "height"),
    ],
)
def test_bad_settings_are_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
