import numpy as np
import pytest
from blobs import blob_scene, doing, pacing

from mmhar import Segment
from mmhar.formats import write
from mmhar.learning.data.degradation import ADDED, degraded
from mmhar.learning.data.examples import Example
from mmhar.learning.data.lost_walkers import lost_walkers
from mmhar.learning.data.motion_labels import fall_by_height
from mmhar.learning.data.real_examples import real_examples
from mmhar.learning.data.real_rooms import Labelled, RoomRecording
from mmhar.synthesis import simulate_clip
from mmhar.tracking.traces import trace_people


@pytest.mark.parametrize("seed", range(20))
def test_a_degraded_point_keeps_its_time_and_stays_near_its_source(seed):
    recording = blob_scene([doing("down")], 4)
    poorer, sources = degraded(recording, np.random.default_rng(seed))
    own = sources != ADDED
    times, source_times = (one.times[one.frame_indices] for one in (poorer, recording))
    assert times[own].tolist() == source_times[sources[own]].tolist()
    assert poorer.times[0] == recording.times[0]
    assert np.median(np.abs(poorer.points[own, :2] - recording.points[sources[own], :2])) < 0.15


def test_degraded_examples_keep_the_fall_where_it_happened(tmp_path):
    scene = simulate_clip(["fall"], np.random.default_rng(3))
    write(scene.recording, tmp_path / "fall.parquet")
    truth = RoomRecording("daily", "fall", tmp_path / "fall.parquet", labels=(Labelled("fall"),))
    own, poorer = real_examples(truth, 12, np.random.default_rng(0))
    assert len(own) == 1
    assert len(poorer) >= 8
    (impact_s,) = scene.people[0].impacts_s
    found = [fall_by_height(example.people[0], 0, np.inf) for example in poorer]
    assert np.median([abs(segments[0].end_s - impact_s) for segments in found if segments]) < 0.7
    assert all(example.segments == own[0].segments for example in poorer)


@pytest.mark.parametrize(("label", "labels"), [("down", ["fall", "lying"]), ("up", []), ("stay", [])])
def test_a_fall_is_placed_by_height_only_where_the_height_drops(label, labels):
    (trace,) = trace_people(blob_scene([doing(label)], 5))
    segments = fall_by_height(trace, 0, np.inf)
    assert [segment.activity for segment in segments] == labels
    assert all(abs(sum(segment.span) / 2 - 1.5) < 0.4 for segment in segments[:1])


def walk_then(*segments):
    (person,) = trace_people(blob_scene([pacing((0, 2), (0, 6))], 12))
    return Example((person,), (), (Segment("walk", 0, 10, 1.0), *segments))


def test_a_lost_walker_is_whole_until_lost_and_then_low_and_unlabelled():
    walk = walk_then()
    before = walk.people[0].points.copy()
    lost = lost_walkers([walk], 40, np.random.default_rng(0))
    assert len(lost) == 40
    assert np.array_equal(walk.people[0].points, before)
    drops = []
    for one in lost:
        (person,), (segment,) = one.people, one.segments
        assert (segment.activity, segment.end_s) == ("walk", one.focus_s)
        assert person.times[-1] < one.focus_s + 3 <= person.end_s
        assert np.sum(person.times < one.focus_s) == len(
            walk.people[0].between(person.start_s, one.focus_s).times
        )
        if len(left := person.points[person.times > one.focus_s + 0.5]):
            drops.append(1 - np.median(left[:, 2]))
    assert np.median(drops) > 0.15


def test_no_walker_is_lost_from_a_stay_with_a_fall():
    assert lost_walkers([walk_then(Segment("fall", 10, 11, 1.0))], 10, np.random.default_rng(0)) == []
