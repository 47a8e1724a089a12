from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmhar import InputError, Recording, read
from mmhar.formats.dataset import load_dataset
from mmhar.recording import DOPPLER, SNR
from mmhar.results import POSTURES_AROUND
from mmhar.synthesis import (
    NoRoomError,
    Radar,
    action_interval,
    compose_scene,
    compose_sequence,
    cut_actor,
    draw_scene,
    impact_time,
)
from mmhar.synthesis.composing.actors import replayed
from mmhar.synthesis.scenes.clips import stage_clip

rng = np.random.default_rng
LABELS = ("sit_down", "stand_up", "walk", "fall", "pick_up")


def clip(label, y, seed=0):
    return stage_clip([label], np.array([[0.0, y]]), 6.0, Radar(), rng(seed))


@pytest.fixture(scope="module")
def clips():
    return {label: [clip(label, 2.2 + 0.2 * seed, seed) for seed in range(6)] for label in LABELS}


@pytest.fixture(scope="module")
def pool(clips):
    return {label: [cut_actor(scene.recording) for scene in scenes] for label, scenes in clips.items()}


def medians(scene):
    return np.array([np.median(person.path[:, :2], axis=0) for person in scene.people])


@pytest.mark.parametrize("label", LABELS)
@pytest.mark.parametrize("degraded", ["no", "sparse", "without doppler"])
def test_estimated_bounds_overlap_the_truth(clips, pool, label, degraded):
    overlaps = []
    for scene, actor in zip(clips[label], pool[label], strict=True):
        points = actor.recording
        if degraded == "sparse":
            points = points.select(rng(0).random(len(points.points)) < 0.1)
        elif degraded == "without doppler":
            points = replace(points, points=points.points * [1, 1, 1, 0, 0])
        start_s, end_s = action_interval(replace(actor, recording=points), label)
        own = [segment for segment in scene.people[0].segments if segment.activity == label]
        starts, ends = (start_s, own[0].start_s), (end_s, own[-1].end_s)
        overlaps.append((min(ends) - max(starts)) / (max(ends) - min(starts)))
    assert np.median(overlaps) > (0.7 if degraded == "no" else 0.55)


def test_impacts_are_found(clips, pool):
    truths = [scene.people[0].impacts_s[0] for scene in clips["fall"]]
    errors_s = np.abs(np.subtract([impact_time(actor) for actor in pool["fall"]], truths))
    assert np.median(errors_s) < 0.2
    assert errors_s.max() < 0.6


def test_a_bystander_is_dropped_and_ghosts_are_kept():
    scene = stage_clip(["walk", "wave"], np.array([[-1.0, 2.5], [2.2, 2.5]]), 6.0, Radar(ghosts=3), rng(3))
    actor = cut_actor(scene.recording)
    kept = np.concatenate([actor.recording.points, actor.ghosts.points])
    bystander = scene.recording.points[scene.owners == 1]
    assert len(bystander) > 100
    assert np.isin(bystander[:, SNR], kept[:, SNR]).mean() < 0.05
    assert len(actor.ghosts.points) > 50


@settings(max_examples=20)
@given(
    labels=st.lists(st.sampled_from(LABELS), min_size=1, max_size=4),
    seed=st.integers(0, 2**32),
    spacing_m=st.floats(0.4, 1.3),
)
def test_scenes_keep_order_and_spacing(pool, labels, seed, spacing_m):
    scene = draw_scene(pool, labels, rng(seed), spacing_m)
    assert scene.label == "+".join(labels)
    places = medians(scene)
    assert all(np.linalg.norm(a - b) >= spacing_m - 1e-6 for a, b in combinations(places, 2))
    assert np.abs(np.degrees(np.arctan2(*places.T))).max() < 65
    for person in scene.people:
        assert person.segments[0].start_s == 0
        assert person.segments[-1].end_s == pytest.approx(scene.recording.duration_s)
        assert len(person.impacts_s) == (person.activity == "fall")


def test_spacing_is_exact_where_geometry_allows(pool):
    scene = compose_scene(pool["sit_down"][:3], ["sit_down"] * 3, rng(0), 1.2)
    assert np.linalg.norm(np.diff(medians(scene), axis=0), axis=1) == pytest.approx(1.2, abs=0.03)


def test_turning_keeps_range_height_and_doppler(pool):
    actor = pool["fall"][0]
    scene = compose_scene([actor], ["fall"], rng(0))
    source, placed = actor.recording.points, scene.recording.points[scene.owners == 0]
    _, first, second = np.intersect1d(source[:, SNR], placed[:, SNR], return_indices=True)
    source, placed = source[first], placed[second]
    assert len(source) > 0.95 * len(actor.recording.points)
    assert np.hypot(*placed[:, :2].T) == pytest.approx(np.hypot(*source[:, :2].T), abs=1e-4)
    assert np.array_equal(placed[:, 2], source[:, 2])
    assert np.array_equal(np.abs(placed[:, DOPPLER]), np.abs(source[:, DOPPLER]))
    assert not np.allclose(placed[:, 0], source[:, 0], atol=0.05)


def test_playing_backwards_reverses_doppler():
    recording = Recording.from_frames([[[0, 2, 1, 0.5]], [[0, 3, 1, 0.25]]], [0.0, 0.1])
    points, frames = replayed(recording, np.array([0.0, 0.1, np.nan, 0.5, 0.0]), np.arange(5) == 4)
    assert frames.tolist() == [0, 1, 4]
    assert points[:, DOPPLER].tolist() == [0.5, 0.25, -0.5]


def test_someone_behind_is_shadowed():
    near, far = (cut_actor(clip("sit_down", y).recording) for y in (1.3, 3.5))
    scene = compose_scene([near, far], ["sit_down"] * 2, rng(0), 0.4)
    assert (scene.owners == 0).sum() >= 0.95 * len(near.recording.points)
    assert (scene.owners == 1).sum() < 0.7 * len(far.recording.points)


@settings(max_examples=8)
@given(seed=st.integers(0, 2**32), duration_s=st.floats(60, 200))
def test_sequences_are_grammatical_and_continuous(pool, seed, duration_s):
    actors, labels = zip(*((actor, label) for label in pool for actor in pool[label]), strict=True)
    scene = compose_sequence(actors, labels, rng(seed), duration_s)
    (person,) = scene.people
    assert scene.recording.duration_s == pytest.approx(duration_s, abs=0.06)
    for first, second in pairwise(person.segments):
        assert first.end_s == second.start_s
        assert POSTURES_AROUND[first.activity][1] == POSTURES_AROUND[second.activity][0]
    assert "fall" not in [segment.activity for segment in person.segments[:-2]]
    assert np.linalg.norm(np.diff(person.path[:, :2], axis=0), axis=1).max() < 0.4
    assert np.ptp(person.path[:, 2]) < 2, "height does not drift"


def test_a_sequence_ends_with_its_one_fall(pool):
    actors = [*pool["walk"], *pool["fall"]]
    (person,) = compose_sequence(actors, ["walk"] * 6 + ["fall"] * 6, rng(0), 120).people
    assert [segment.activity for segment in person.segments[-2:]] == ["fall", "lying"]
    assert person.impacts_s == pytest.approx((person.segments[-2].end_s - 0.3,))


def test_what_cannot_be_composed_is_refused(pool):
    close = cut_actor(clip("sit_down", 1.0).recording)
    with pytest.raises(NoRoomError, match="too near"):
        compose_scene([close] * 4, ["sit_down"] * 4, rng(0), 1.5)
    with pytest.raises(InputError, match="one label for each"):
        compose_scene([close], [], rng(0))
    with pytest.raises(InputError, match="no clip of 'wave'"):
        draw_scene(pool, ["wave"], rng(0))
    with pytest.raises(InputError, match="nobody"):
        cut_actor(Recording.from_frames([[], []], [0, 0.1]))


def test_real_falls_go_down_within_their_bounds(real_data):
    rows = load_dataset(real_data("daily")).rows
    falls = [row for row in rows if row.labels == ("fall",) and row.groups["subject"] == "S1"]
    drops, shares = [], []
    for row in falls[::3]:
        actor = cut_actor(read(row.path))
        before, after = actor.path_at(np.add(action_interval(actor, "fall"), [0, 0.3]))[:, 2]
        drops.append(before - after)
        start_s, end_s = action_interval(actor, "fall")
        fast_s = actor.point_times[np.abs(actor.recording.points[:, DOPPLER]) > 0.8]
        shares.append(((fast_s >= start_s) & (fast_s <= end_s)).mean())
    assert np.median(drops) > 0.6
    assert min(shares) > 0.6
