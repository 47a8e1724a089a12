import numpy as np
import pytest

from mmhar.recognition.features import heights
from mmhar.recognition.features.describer import WIDTHS, Describer, describe
from mmhar.tracking.columns import COLUMNS, HEIGHT, HEIGHT_TRUST, WEIGHT


def person(path, seconds, floor_m=0.0, trust=0.0, wild_share=0.0):
    rng = np.random.default_rng(0)
    times = np.arange(seconds * 100) // 10 / 10
    points = np.zeros((len(times), COLUMNS), np.float32)
    points[:, :3] = [path(time) for time in times] + rng.normal(0, 0.08, (len(times), 3))
    points[:, 2] += 3 * (rng.random(len(times)) < wild_share)
    points[:, HEIGHT], points[:, HEIGHT_TRUST], points[:, WEIGHT] = points[:, 2] * bool(trust), trust, 1
    points[:, 2] += floor_m
    return points, times


def rows_of(points, times, end_s=None):
    return describe("heights", points, times, 0.0, end_s or times[-1])[:, WIDTHS["statistics"] :]


def walk_then(height_m):
    return lambda time: (0, 1 + 0.8 * min(time, 4), 1.1 if time < 5 else height_m)


@pytest.mark.parametrize("height_m", [1.1, 0.7, 0.2])
@pytest.mark.parametrize("wild_share", [0.0, 0.1])
def test_someone_stays_below_their_walking_height_for_as_long_as_they_are_down(height_m, wild_share):
    rows = rows_of(*person(walk_then(height_m), 120, wild_share=wild_share))
    assert rows[-1, heights.BELOW_WALKING] == pytest.approx(height_m - 1.1, abs=0.08)


def test_a_wrong_tilt_does_not_sink_a_walker():
    rows = rows_of(*person(lambda time: (0, 1 + min(time, 8), 1.1 - 0.1 * min(time, 8)), 20))
    assert rows[-1, heights.BELOW_WALKING] > -0.35  # Of the 0.8 m by which z has dropped.


def test_heights_are_kept_through_silence():
    rows = rows_of(*person(walk_then(0.2), 8), end_s=60)
    assert rows[-1].tolist() == rows[80].tolist()


@pytest.mark.parametrize("trust", [0.0, 1.0])
def test_the_mount_height_does_not_show(trust):
    low, high = (rows_of(*person(walk_then(0.2), 10, floor_m, trust)) for floor_m in (-2.0, 0.5))
    assert low == pytest.approx(high, abs=0.02)
    assert low[-1, heights.OVER_FLOOR + 1] == pytest.approx(trust * (0.2 - 0.9), abs=0.05)


def test_rows_do_not_depend_on_how_steps_are_divided():
    points, times = person(walk_then(0.2), 10, trust=0.5)
    describer, everyone = Describer("heights", 0), np.zeros(len(points), np.int64)
    pieces = [describer.advance(points, times, everyone, 0, stop)[0] for stop in (1, 2, 37, 100)]
    assert np.concatenate(pieces).tolist() == describe("heights", points, times, 0.0, 9.9).tolist()
