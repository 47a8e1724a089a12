from dataclasses import replace

import numpy as np
import pytest
from blobs import blob_scene, staying

from mmhar import Recognizer
from mmhar.recognition.follower import Follower
from mmhar.recognition.occupancy import REST_HOLD_S, Occupancy
from mmhar.tracking.records import CHANGE
from mmhar.tracking.settings import shipped_settings


def change(person, time=100.0, seen=10.0, x=0.0, stayed=0.99):
    one = np.zeros((), CHANGE)
    one["person"], one["time"], one["seen"], one["x"], one["stayed"] = person, time, seen, x, stayed
    return one


@pytest.mark.parametrize(
    ("ending", "is_resting", "kept"),
    [
        (change(1), True, True),
        (change(1), False, False),
        (change(1, stayed=0.4), True, False),
        (change(1, 10.1), True, False),
    ],
)
def test_only_someone_who_faded_at_rest_is_kept(ending, is_resting, kept):
    assert Occupancy().keeps(ending, is_resting) == kept


def test_the_next_track_at_their_place_is_theirs_and_no_other():
    occupancy = Occupancy()
    occupancy.keeps(change(1), True)
    assert [occupancy.start(change(track, x=x)) for track, x in ((2, 2.0), (3, 0.4), (4, 0.2))] == [2, 1, 4]
    assert occupancy.people(np.array([0, 2, 3, 4])).tolist() == [0, 2, 1, 4]
    assert not list(occupancy.expire(1e9))


def test_nobody_is_kept_for_ever():
    occupancy = Occupancy()
    occupancy.keeps(change(1), True)
    assert not list(occupancy.expire(REST_HOLD_S))
    assert list(occupancy.expire(REST_HOLD_S + 10)) == [(1, 10.0)]


@pytest.mark.parametrize(("is_resting", "people"), [(True, 1), (False, 2)])
def test_a_sleeper_stays_one_person_however_the_frames_are_cut(monkeypatch, is_resting, people):
    impatient = replace(shipped_settings(), silence_power=3.0, departure_settled=0.0, departure_base=-6.0)
    monkeypatch.setattr("mmhar.tracking.tracker.shipped_settings", lambda: impatient)
    monkeypatch.setattr(Follower, "is_resting", is_resting)
    scene = blob_scene([staying(0, 2, end_s=5), staying(0.2, 2, start_s=40)], 45, rate_hz=10)
    recognizer = Recognizer()
    updates = [recognizer.push(scene.frames(start, start + 7)) for start in range(0, scene.frame_count, 7)]
    result = recognizer.finish()
    assert (len(result.people), updates[-1].owners.max()) == (people, people)
    assert result.to_dict() == Recognizer().run(scene).to_dict()
