import numpy as np
import pytest
from blobs import blob_scene, doing

from mmhar.learning.training.augmentation import distort, mirrored_label
from mmhar.tracking.traces import trace_people


@pytest.mark.parametrize(
    ("label", "twin"), [("fall", "fall"), ("left_arm", "right_arm"), ("left_leg", None), ("clockwise", None)]
)
def test_only_labels_with_a_known_mirror_image_are_mirrored(label, twin):
    assert mirrored_label(label, ("fall", "left_arm", "right_arm", "left_leg", "clockwise")) == twin


@pytest.mark.parametrize("seed", range(10))
def test_distortion_keeps_the_order_of_time_and_the_way_of_the_move(seed):
    (trace,) = trace_people(blob_scene([doing("down", x=1.5)], 3))
    points, times = distort(trace.points, trace.times, 1.2, True, 0.3, True, np.random.default_rng(seed))
    assert (np.diff(times) >= 0).all()
    assert np.median(points[:, 0]) < -1
    assert points[times < 1.2, 2].mean() - points[times > 2.4, 2].mean() > 0.4
