"""The clock, the order of frames, and a channel's queue and health, with arrival times that are made up."""

import threading
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmhar import Recording
from mmhar.live.site import SensorSettings
from mmhar.live.sources.channel import MAX_QUEUED_FRAMES, MAX_QUEUED_POINTS, Channel
from mmhar.live.sources.frame_clock import Arrival, LiveClock
from mmhar.live.sources.ordering import FrameOrder


def arrival(number, at_s=0.0, boot=0, points=1):
    return Arrival(Recording.from_frames([np.full((points, 3), (number, boot, 1.0))], [0.0]), [number], at_s)


def stamped(clock, arrivals):
    pieces = [clock.stamp([each], each.arrived_s) for each in arrivals] + [clock.stamp([], float("inf"))]
    return np.concatenate([piece.times for piece in pieces if piece])


def admitted(arrivals):
    order = FrameOrder(counts := Counter())
    return [each.numbers[0] for sent in arrivals for each in order.admit(sent)], counts


@pytest.mark.parametrize(
    ("numbers", "arrivals_s", "times"),
    [
        ([7, 8, 9], [0, 0, 0], [0, 0.1, 0.2]),
        ([7, 8, 12], [0, 0.3, 0.3], [0, 0.1, 0.5]),
        ([7, 8, 1, 2], [0, 0.1, 0.2, 0.3], [0, 0.1, 0.2, 0.3]),
        ([7, 8, 1, 2], [0, 0.1, 30.1, 30.2], [0, 0.1, 30.1, 30.2]),
        ([7, 2**31, 9], [0, 0.1, 0.2], [0, 0.1, 0.2]),
        ([7, 36_007], [0, 3600], [0, 3600]),
    ],
    ids=["burst", "lost frames", "quick restart", "reboot", "damaged number", "long outage"],
)
def test_times_at_a_stated_rate(numbers, arrivals_s, times):
    arrivals = list(map(arrival, numbers, arrivals_s))
    assert stamped(LiveClock(0.1, Counter()), arrivals) == pytest.approx(times)


@pytest.mark.parametrize("rate_hz", [0.2, 4, 18, 30])
def test_the_rate_is_measured_through_jitter_stalls_and_losses(rate_hz):
    rng = np.random.default_rng(0)
    numbers = np.flatnonzero(rng.random(400) > 0.1)
    arrivals_s = numbers / rate_hz + rng.exponential(0.02, len(numbers))
    arrivals_s[100] += 1.5
    clock = LiveClock(None, Counter())
    times = stamped(clock, list(map(arrival, numbers.tolist(), np.maximum.accumulate(arrivals_s))))
    assert len(times) == len(numbers)
    assert 1 / clock.period_s == pytest.approx(rate_hz, rel=0.01)
    assert times[-1] == pytest.approx((numbers[-1] - numbers[0]) / rate_hz, rel=0.03)


def test_a_burst_is_not_taken_for_a_fast_radar():
    clock = LiveClock(None, Counter())
    times = stamped(clock, [arrival(number, number * 1e-4) for number in range(50)])
    assert clock.assumed
    assert np.diff(times) == pytest.approx(clock.assumed_period_s)


@given(st.lists(st.tuples(st.integers(0, 2**32 - 1) | st.integers(0, 20), st.floats(0, 5)), min_size=1))
def test_times_never_go_back_and_no_frame_is_lost(frames):
    numbers, waits_s = zip(*frames, strict=True)
    times = stamped(LiveClock(None, Counter()), list(map(arrival, numbers, np.cumsum(waits_s))))
    assert len(times) == len(frames)
    assert (np.diff(times) > 0).all()


@given(st.lists(st.integers(1, 40)))
def test_however_one_boot_is_shuffled_and_repeated_numbers_only_rise(numbers):
    kept, _ = admitted(map(arrival, [0, *numbers]))
    assert kept == sorted(set(np.maximum.accumulate([0, *numbers])))


@given(st.integers(1, 3000), st.integers(3, 50))
def test_a_reboot_is_followed_from_its_first_frame(last_number, count):
    before = range(last_number, last_number + count)
    kept, counts = admitted([*map(arrival, before), *(arrival(n, boot=1) for n in range(1, 80))])
    assert (kept, counts) == ([*before, *range(1, 80)], {})


def test_a_reboot_in_an_empty_room_is_followed():
    kept, _ = admitted(arrival(index % 500, index / 10, points=0) for index in range(550))
    assert kept == [*range(500), *range(50)]


def test_one_damaged_number_does_not_block_a_sensor():
    numbers = [1, 2, 10**9, *range(4, 50)]
    assert admitted(arrival(number, index / 10) for index, number in enumerate(numbers))[0] == numbers


@pytest.mark.parametrize(("points", "room"), [(1, MAX_QUEUED_FRAMES), (10_000, MAX_QUEUED_POINTS // 10_000)])
def test_a_full_queue_drops_its_oldest_frames_and_counts_them(points, room):
    channel = Channel("radar", SensorSettings(), 5.0, threading.Event())
    for number in range(room + 7):
        channel.put(arrival(number, points=points))
    piece = channel.take(0.0)
    assert (piece.frame_count, piece.points[0, 0], channel.counts["dropped"]) == (room, 7, 7)


@pytest.mark.parametrize(
    ("period_s", "status"), [(0.25, "available"), (0.5, "unavailable"), (10, "unavailable")]
)
def test_a_slow_sensor_is_never_shown_as_available(period_s, status):
    channel = Channel("radar", SensorSettings(), 5.0, threading.Event())
    channel.clock = LiveClock(period_s, channel.counts)
    seen = set()
    for number in range(20):
        channel.put(arrival(number, number * period_s))
        for now_s in (number * period_s, (number + 0.9) * period_s):
            channel.take(now_s)
            channel.review(now_s)
            seen.add(channel.status)
    assert seen == {"waiting", status}
    channel.review(1000.0)
    assert (channel.status, channel.note) == ("unavailable", "it sent nothing for 5 s")
