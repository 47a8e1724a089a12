from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmhar import InputError, Mount
from mmhar.results import ACTIONS, OTHER, POSTURES
from mmhar.synthesis import (
    EPISODES,
    FALLS,
    SAFE_MOVES,
    Radar,
    simulate_episode,
    simulate_home,
    varied_radar,
)

rng = np.random.default_rng
seeds = st.integers(0, 2**32)
SLOW = Radar(frame_rate_hz=8, clutter=0, ghosts=0)


def check_truth(scene):
    recording = scene.recording
    assert np.isfinite(recording.points).all()
    assert len(scene.owners) == len(scene.heights) == len(recording.points)
    for index, person in enumerate(scene.people):
        assert {segment.activity for segment in person.segments} <= {*ACTIONS, *POSTURES, OTHER}
        assert all(first.end_s == second.start_s for first, second in pairwise(person.segments))
        present = np.isfinite(person.path[:, 0])
        assert present[recording.frame_indices[scene.owners == index]].all()
        assert (scene.to_room(person.path[present])[:, 2] > 0).all()
        seconds = np.diff(recording.times[present]) + scene.radar.clock_jitter / scene.radar.frame_rate_hz
        speeds = np.linalg.norm(np.diff(person.path[present], axis=0), axis=1) / seconds
        assert speeds.max(initial=0) < 7, "nobody jumps from one place to another"


def labels(person):
    return [segment.activity for segment in person.segments]


@settings(max_examples=60, derandomize=True)
@given(st.sampled_from(EPISODES), seeds, st.sampled_from([0, 3, 6, 14]), st.integers(0, 1))
def test_any_episode_on_any_radar_is_consistent(name, seed, before_s, others):
    scene = simulate_episode(name, rng(seed), varied_radar(rng(seed)), before_s, 2, others)
    check_truth(scene)
    impacts_s = [time_s for person in scene.people for time_s in person.impacts_s]
    assert len(impacts_s) == name.startswith("fall")
    assert all(time_s > before_s for time_s in impacts_s)


@settings(max_examples=12, derandomize=True)
@given(seeds, st.integers(0, 4))
def test_people_at_home_keep_apart_and_within_their_number(seed, people):
    radar = replace(varied_radar(rng(seed)), frame_rate_hz=5)
    scene = simulate_home(40, rng(seed), radar, people, stay_s=20)
    check_truth(scene)
    places = np.array([scene.to_room(person.path)[:, :2] for person in scene.people])
    assert bool(len(places)) == bool(people)
    for index, own in enumerate(places):
        assert not (np.linalg.norm(places[:index] - own, axis=2) < 0.3).any()
        assert np.isfinite(places[..., 0]).sum(axis=0).max() <= people


def test_people_come_and_go_only_by_the_doors():
    scene = simulate_home(400, rng(0), replace(SLOW, frame_rate_hz=4), 2, SAFE_MOVES, stay_s=25)
    assert len(scene.people) > 6
    for person in scene.people:
        assert not person.impacts_s
        for frame in np.flatnonzero(np.isfinite(person.path[:, 0]))[[0, -1]]:
            if 0 < frame < scene.recording.frame_count - 1:
                assert np.linalg.norm((scene.doors - person.path[frame])[:, :2], axis=1).min() < 0.6


@pytest.mark.parametrize("name", FALLS)
def test_every_fall_ends_on_the_floor_just_after_its_impact(name):
    for seed in range(3):
        (person,) = simulate_episode(name, rng(seed), SLOW, 1, 2, aftermath="still").people
        (fall,) = (segment for segment in person.segments if segment.activity == "fall")
        assert person.impacts_s == pytest.approx((fall.end_s - 0.3,))
        assert labels(person)[-2:] == ["fall", "lying"]
        assert person.moves[-1].activity == name
        assert person.path[-1, 2] < min(0.48, person.path[0, 2] - 0.1)


@pytest.mark.parametrize(("name", "sign"), [("fall_towards", -1), ("fall_away", 1)])
def test_falls_towards_the_sensor_and_away(name, sign):
    for seed in range(5):
        scene = simulate_episode(name, rng(seed), SLOW, 1, 1, aftermath="still")
        (person,) = scene.people
        ranges = np.linalg.norm(person.path[:, :2], axis=1)
        assert sign * (ranges[-1] - np.interp(person.moves[-1].start_s, scene.recording.times, ranges)) > 0.1


@pytest.mark.parametrize(
    ("name", "last_labels", "lowest_m", "last_m"),
    [
        ("sink", [OTHER, "lying"], 0.45, (0.05, 0.45)),
        ("sink_from_chair", [OTHER, "lying"], 0.45, (0.05, 0.45)),
        ("go_to_bed", [OTHER, "lying"], 0.9, (0.4, 0.95)),
        ("flop_on_bed", [OTHER, "lying"], 0.95, (0.4, 0.95)),
        ("get_out_of_bed", ["sitting", "stand_up", "standing"], 0.9, (0.9, 1.4)),
        ("crouch", [OTHER, "standing"], 0.7, (0.9, 1.4)),
        ("in_bed", ["lying"], 0.95, (0.4, 0.95)),
        ("sitting", ["sitting"], 1.0, (0.55, 1.0)),
    ],
)
def test_what_is_no_fall_has_no_impact(name, last_labels, lowest_m, last_m):
    for seed in range(3):
        (person,) = simulate_episode(name, rng(seed), SLOW, 1, 1, aftermath="still").people
        assert not person.impacts_s
        assert labels(person)[-len(last_labels) :] == last_labels
        assert person.path[:, 2].min() < lowest_m
        assert last_m[0] < person.path[-1, 2] < last_m[1]


def test_sinking_is_slow_and_running_is_fast():
    (sinker,) = simulate_episode("sink", rng(0), SLOW, aftermath="still").people
    assert np.diff(sinker.path[:, 2]).min() * SLOW.frame_rate_hz > -0.6
    (runner,) = simulate_episode("run", rng(0), SLOW).people
    assert np.linalg.norm(np.diff(runner.path, axis=0), axis=1).max() * SLOW.frame_rate_hz > 1.8
    assert runner.activity == "walk"


def test_the_fallen_lie_still_struggle_or_get_up():
    still, struggling, risen = (
        simulate_episode("fall_forward", rng(1), SLOW, 1, 14, aftermath=aftermath).people[0]
        for aftermath in ("still", "struggle", "get_up")
    )
    assert labels(still)[-1] == labels(struggling)[-1] == "lying"
    assert np.ptp(struggling.path[-80:], axis=0).max() > 2 * np.ptp(still.path[-80:], axis=0).max()
    assert labels(risen)[-3:] == ["lying", "stand_up", "standing"]


def test_under_a_ceiling_mount_people_are_on_every_side():
    radar = replace(SLOW, mount=Mount(2.6, 90))
    scene = simulate_home(
        60, rng(0), radar, moves=["walk", "stand_up", "get_up", "get_out_of_bed"], stay_s=1e9
    )
    assert len({tuple(signs) for signs in scene.recording.points[:, :2] > 0}) == 4
    assert 0.8 < np.median(scene.heights) < 1.7


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: simulate_episode("fly", rng(0)), "cannot simulate 'fly'"),
        (lambda: simulate_episode("fall", rng(0), aftermath="dance"), "cannot simulate 'dance'"),
        (lambda: simulate_episode("fall", rng(0), before_s=float("nan")), "before and after"),
        (lambda: simulate_episode("fall", rng(0), others=4), "1 to 4"),
        (lambda: simulate_home(60, rng(0), moves=["fly"]), "cannot simulate 'fly'"),
        (lambda: simulate_home(60, rng(0), people=-1), "people"),
        (lambda: simulate_home(60, rng(0), stay_s=-1), "stay"),
    ],
)
def test_bad_settings_are_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
