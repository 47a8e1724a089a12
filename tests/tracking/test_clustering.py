import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cluster import DBSCAN

import mmhar


def blobs(seed, count, dimensions=3):
    rng = np.random.default_rng(seed)
    centres = rng.uniform(-3, 3, (rng.integers(1, 8), dimensions))
    points = centres[rng.integers(len(centres), size=count)]
    return (points + rng.normal(0, rng.uniform(0.05, 0.8), points.shape)).astype(np.float32)


def reference(points, eps, min_points):
    return DBSCAN(eps=eps, min_samples=min_points, algorithm="kd_tree").fit_predict(points)


@settings(max_examples=150)
@given(
    seed=st.integers(0, 10_000),
    count=st.integers(1, 120) | st.integers(480, 1200),
    dimensions=st.sampled_from([1, 2, 3, 3, 3, 5]),
    eps=st.floats(0.01, 2.5),
    min_points=st.integers(1, 25),
)
def test_labels_equal_scikit_learns(seed, count, dimensions, eps, min_points):
    points = blobs(seed, count, dimensions)
    assert mmhar.dbscan(points, eps, min_points).tolist() == reference(points, eps, min_points).tolist()


@pytest.mark.parametrize("count", [60, 900])
@pytest.mark.parametrize("min_points", [1, 3, 6])
def test_points_exactly_one_radius_apart_are_neighbours(count, min_points):
    points = np.random.default_rng(0).integers(0, round(count ** (1 / 3) * 1.4), (count, 3)) * 0.5
    assert mmhar.dbscan(points, 0.5, min_points).tolist() == reference(points, 0.5, min_points).tolist()


def test_many_frames_at_once_equal_each_alone():
    frames = [blobs(seed, count) for seed, count in enumerate([30, 0, 700, 1, 0, 90])]
    offsets = np.cumsum([0, *map(len, frames)])
    alone = np.concatenate([mmhar.dbscan(frame, min_points=3) for frame in frames])
    assert mmhar.dbscan(np.concatenate(frames), min_points=3, offsets=offsets).tolist() == alone.tolist()


def test_a_dense_frame_with_a_wild_point_is_still_exact():
    points = np.vstack([blobs(1, 600), [[1e30, 0, 0]]])
    assert mmhar.dbscan(points).tolist() == reference(points, 0.4, 1).tolist()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"points": [[0, 0, np.nan]]}, "NaN"),
        ({"points": [1, 2, 3]}, "shape"),
        ({"points": [[0, 0, 0]], "eps": 0}, "eps"),
        ({"points": [[0, 0, 0]], "min_points": 0}, "min_points"),
        ({"points": [[0, 0, 0]], "offsets": [0, 5]}, "offsets"),
        ({"points": [[0, 0, 0]], "offsets": [0, 5, 1]}, "offsets"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(mmhar.InputError, match=cause):
        mmhar.dbscan(**arguments)
