from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from blobs import blob_scene, pacing, staying, walking
from hypothesis import given, settings
from hypothesis import strategies as st

from mmhar import Mount, Recording, read
from mmhar.formats.dataset import load_dataset
from mmhar.synthesis import simulate_home, varied_radar
from mmhar.tracking.columns import WEIGHT
from mmhar.tracking.records import ENTERED
from mmhar.tracking.traces import actor_points, trace_people
from mmhar.tracking.tracker import Tracker


def stays(recording):
    return [(trace.start_s, trace.end_s) for trace in trace_people(recording)]


def head_counts(recording):
    times = recording.times - recording.times[0]
    changes = Tracker().push(recording, times).changes
    steps = np.where(changes["kind"] == ENTERED, 1, -1)
    return np.bincount(times.searchsorted(changes["time"]), steps, len(times)).cumsum()


@pytest.mark.parametrize("rate_hz", [4, 10, 30])
def test_a_stay_starts_with_the_first_points_at_any_rate(rate_hz):
    ((start_s, end_s),) = stays(blob_scene([staying(0, 2, start_s=2)], 5, rate_hz))
    assert start_s == pytest.approx(2, abs=0.3)
    assert end_s == pytest.approx(5, abs=0.3)


def test_someone_who_goes_still_is_kept():
    ((_, end_s),) = stays(blob_scene([staying(0, 2, end_s=4)], 600))
    assert end_s > 599


def test_someone_whose_points_end_mid_stride_has_left():
    ((_, end_s),) = stays(blob_scene([walking((-2, 2), (1, 0), end_s=4)], 60))
    assert end_s == pytest.approx(4, abs=0.2)


@pytest.mark.parametrize("spacing_m", [1.0, 1.5])
def test_four_in_a_row_are_four(spacing_m):
    places = spacing_m * (np.arange(4) - 1.5)
    traces = trace_people(blob_scene([staying(x, 2.2) for x in places], 4))
    assert sorted(trace.x for trace in traces) == pytest.approx(places, abs=0.1)


def test_one_body_in_two_clusters_is_one_person():
    head, legs = (lambda time: (0, 2, 1.7)), (lambda time: (0, 2, 0.5))
    assert len(stays(blob_scene([head, legs], 5, points=4))) == 1


def test_people_who_cross_keep_their_identities():
    scene = blob_scene([walking((-2, 1.5), (0.8, 0.6)), walking((-2, 4.5), (0.8, -0.6))], 5)
    ends = sorted((trace.points[0, 1], trace.points[-1, 1]) for trace in trace_people(scene))
    assert np.ravel(ends) == pytest.approx([1.5, 4.5, 4.5, 1.5], abs=0.4)


def test_a_weak_image_behind_a_walker_is_nobody():
    scene = blob_scene([walking((-2, 2), (0.8, 0)), walking((-2, 6), (0.8, 0))], 5, points=40)
    in_frame = np.arange(len(scene.points)) % 80
    scene = scene.select(in_frame < 43)
    assert len(stays(scene)) == 1
    assert actor_points(scene)[scene.points[:, 1] < 4].mean() > 0.95
    assert not actor_points(scene)[scene.points[:, 1] > 4].any()


def test_antenna_echo_is_nobody():
    echo = blob_scene([staying(0, 2)], 10)
    assert not stays(replace(echo, points=echo.points * (0.3, 0.05, 0.1, 1, 1)))


def test_furniture_is_nobody():
    furniture = blob_scene([staying(1, 3), staying(-1, 2)], 1).frames(0, 1).without_doppler()
    assert not stays(Recording.from_frames([furniture.points[:, :4]] * 400, np.arange(400) / 20))


@pytest.mark.parametrize("seed", range(3))
def test_stray_points_are_nobody(seed):
    frames = np.random.default_rng(seed).uniform((-4, 0.5, -1, -2), (4, 7, 3, 2), (6000, 2, 4))
    assert not stays(Recording.from_frames(frames, np.arange(6000) / 18))


def test_people_are_found_without_doppler():
    assert len(stays(blob_scene([walking((-2, 2), (0.8, 0))], 5).without_doppler())) == 1


def test_a_crowd_past_the_limit_does_no_harm():
    crowd = [staying(x, y) for x in np.arange(-5, 6, 2) for y in np.arange(1, 11, 2)]
    assert len(stays(blob_scene(crowd, 4))) == 16


def test_eight_in_two_rows_are_eight():
    assert len(stays(blob_scene([staying(x, y) for x in (-2.1, -0.7, 0.7, 2.1) for y in (2, 3.5)], 6))) == 8


def test_an_arm_held_out_is_nobody():
    assert len(stays(blob_scene([staying(0, 1.8), staying(0.5, 1.8, start_s=3)], 10))) == 1


@pytest.mark.parametrize(("x", "kept"), [(0, True), (3, False)])
def test_only_at_the_edge_of_the_view_is_long_silence_taken_for_leaving(x, kept):
    ((_, end_s),) = stays(blob_scene([staying(x, 1.5, end_s=4)], 200))
    assert (end_s > 199) == kept


def test_someone_who_has_settled_at_the_edge_of_the_view_is_kept():
    ((_, end_s),) = stays(blob_scene([staying(3, 1.5, end_s=20)], 600, rate_hz=5))
    assert end_s > 599


def test_a_brief_faint_fall_is_a_person():
    def body(time):
        return (0, 3, 1.4 - 1.2 * min((time - 4) / 0.5, 1)) if 4 <= time < 4.8 else None

    bright = blob_scene([staying(-2, 2, end_s=2)], 3, points=150)
    faint = blob_scene([body], 6, points=6).between(3, 6)
    assert len(stays(Recording.concatenate([bright, faint]))) == 2


def test_a_brief_faint_sighting_that_does_not_go_down_is_soon_forgotten():
    bright = blob_scene([staying(-2, 2, end_s=2)], 3, points=150)
    faint = blob_scene([staying(0, 3, 4, 4.8)], 25, points=6).between(3, 25)
    assert head_counts(Recording.concatenate([bright, faint]))[-1] == 1


@pytest.mark.parametrize("rate_hz", [10, 20])
def test_a_runner_who_turns_about_is_one_person(rate_hz):
    assert len(stays(blob_scene([pacing((-1, 1.5), (1, 6), speed=3)], 20, rate_hz))) == 1


def test_a_faller_stays_on_one_track_at_few_frames_and_without_doppler():
    scene = blob_scene([lambda time: (0, 2, 1.2) if time < 2.5 else (0.9, 2, 0.2)], 7, 3.8, points=6)
    (trace,) = trace_people(scene.without_doppler())
    assert len(trace.points) > 0.9 * len(scene.points)
    assert trace.points[trace.times < 2, WEIGHT].mean() > 0.8


def test_furniture_that_leaks_past_zero_doppler_hides_no_walker():
    things = np.random.default_rng(0).uniform((-2, 1, 0), (2, 5, 2), (25, 3))
    furniture = np.column_stack([np.repeat(things, 3, axis=0), np.tile([-0.122, 0, 0.122], 25)])
    walker = blob_scene([walking((-1.5, 2), (1, 0.3))], 3, rate_hz=10)
    frames = [np.vstack([furniture, own[:, :4]]) for own in np.split(walker.points, 30)]
    (trace,) = trace_people(Recording.from_frames(frames, walker.times))
    is_walkers = trace.rows % 95 >= 75
    assert is_walkers.sum() > 0.95 * len(walker.points)
    assert trace.points[~is_walkers, WEIGHT].max() < 0.05


def leaky_furniture(rng):
    """Each return fills three Doppler bins, and firmware gives each bin another elevation."""
    things = rng.normal(rng.uniform((-2, 1.5, 0), (2, 5, 1), (4, 3)), 0.08, (5, 4, 3)).reshape(-1, 3)
    xyz = [Mount(0, 3 * bin_).to_room(things) for bin_ in (-1, 0, 1)]
    return np.column_stack([np.concatenate(xyz), np.repeat([-0.122, 0, 0.122], len(things))])


@pytest.mark.parametrize("seed", range(3))
def test_furniture_is_background_again_soon_after_it_is_moved(seed):
    rng = np.random.default_rng(seed)
    frames = [leaky_furniture(rng)] * 300 + [leaky_furniture(rng)] * 300
    room = Recording.from_frames(frames, np.arange(600) / 10)
    tracked = Tracker().push(room, room.times)
    assert np.median(tracked.points[(tracked.times > 31) & (tracked.times < 32), WEIGHT]) < 0.05
    assert np.mean(head_counts(room) == 0) > 0.8


def test_the_floors_echo_beside_someone_who_keeps_still_is_not_theirs():
    walker = blob_scene([walking((0, 5), (0, -1), end_s=3)], 20, rate_hz=10)
    frames = [
        np.vstack([own[:, :4], [0.1, 2, 0, 0]]) for own in np.split(walker.points, walker.offsets[1:-1])
    ]
    (trace,) = trace_people(Recording.from_frames(frames, walker.times))
    assert trace.times[-1] < 3


def test_a_fan_becomes_background_and_the_sitter_beside_it_does_not():
    def sitter(time):
        return -1, max(5 - time, 2), 1.0

    scene = blob_scene([sitter, staying(1, 3)], 900, rate_hz=10, points=8)
    is_fans = np.arange(len(scene.points)) % 16 >= 8
    scene.points[is_fans, 3] = np.random.default_rng(0).uniform(-2, 2, is_fans.sum())
    assert np.mean(head_counts(scene) == 1) > 0.99
    weights = Tracker().push(scene, scene.times).points[-1600:, WEIGHT].reshape(-1, 2, 8)
    assert np.median(weights[:, 0]) > 0.9
    assert np.median(weights[:, 1]) < 0.2


@settings(max_examples=10)
@given(st.integers(0, 99), st.lists(st.floats(0, 1), max_size=30))
def test_any_division_gives_the_same_tracks_and_room(seed, shares):
    rng = np.random.default_rng(seed)
    scene = simulate_home(15, rng, varied_radar(rng), people=2).recording
    cuts = [0, *sorted(round(share * scene.frame_count) for share in shares), scene.frame_count]
    whole, divided = Tracker(), Tracker()
    expected = whole.push(scene, scene.times)
    parts = [divided.push(scene.frames(a, b), scene.times[a:b]) for a, b in pairwise(cuts)]
    for name in ("points", "serials", "people", "changes"):
        assert np.array_equal(
            np.concatenate([getattr(part, name) for part in parts]), getattr(expected, name)
        )
    assert divided.snapshot() == whole.snapshot()


def test_every_exerciser_beside_a_wall_is_one_person(real_data):
    files = load_dataset(real_data("rehab")).files()
    counts = {path: head_counts(read(path, options)) for path, options in files.items()}
    assert np.mean(np.concatenate(list(counts.values())) == 1) > 0.98
    assert counts[real_data("rehab") / "subject4/radar_data7.mat"].max() == 1
