import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from blobs import blob_scene, doing, staying

from mmhar import Event, Person, Result, Segment
from mmhar.formats import write
from mmhar.learning.data.real_rooms import Counted, Labelled, RoomRecording
from mmhar.learning.studies.height_rule import height_rule_falls
from mmhar.learning.studies.room_scores import Share, score_recording
from mmhar.learning.studies.rooms import models_without
from mmhar.synthesis import simulate_clip

RECORDING = blob_scene([staying(0, 2)], 20, rate_hz=10)


def person(number, movement, *spans):
    segments = tuple(Segment(*span, 1.0) for span in spans or [("standing", 0, 20)])
    return Person(number, 0, 2, 0, 20, segments[0].activity, 1.0, segments, movement, np.zeros((0, 4)))


def scored(events=(), people=None, labels=(), counts=()):
    truth = RoomRecording("lab", "a.csv", Path("a.csv"), None, tuple(labels), tuple(counts))
    people = people or (person(1, 9.0), person(2, 1.0))
    return score_recording(truth, RECORDING, Result(20, people, tuple(Event(*event) for event in events)))


@pytest.mark.parametrize(("who", "time_s", "right"), [(1, 6, 1), (2, 6, 0), (1, 1, 0), (1, 15, 0)])
def test_a_fall_counts_only_for_the_faller_and_in_time(who, time_s, right):
    assert scored([("fall", who, time_s)], labels=[Labelled("fall", 5, 7)]).falls == Share(right, 1)


def test_a_fall_where_there_is_none_is_false():
    scores = scored([("fall", 2, 3), ("fall_confirmed", 2, 13)], labels=[Labelled("walk")])
    assert (scores.false_falls, scores.false_falls_confirmed) == (1, 1)
    assert scores.hours_without_falls == pytest.approx(20 / 3600)


def test_heads_are_counted_as_they_were_reported():
    events = [("entered", 1, 2), ("entered", 2, 10), ("left", 2, 14)]
    assert scored(events, counts=[Counted(1)]).live_head_count.value == pytest.approx(14 / 20)


def test_heads_are_also_counted_by_the_stays_in_the_result():
    people = person(1, 9.0), replace(person(2, 1.0), start_s=10, end_s=13.95)
    assert scored(people=people, counts=[Counted(1)]).head_count.value == pytest.approx(16 / 20)


def test_an_unknown_posture_is_not_right():
    story = person(1, 1.0, ("unknown", 0, 5), ("sit_down", 5, 6), ("other", 6, 15), ("stand_up", 15, 20))
    assert scored(people=(story,), labels=[Labelled("sitting")]).postures.value == pytest.approx(0.5)


@pytest.mark.parametrize(("label", "count"), [("down", 1), ("up", 0), ("stay", 0)])
def test_the_height_rule_finds_a_drop_once(label, count):
    assert len(height_rule_falls(blob_scene([doing(label)], 5))) == count


@pytest.mark.parametrize("folds", [None, 1, 2])
def test_no_room_is_scored_by_a_model_that_saw_it(folds):
    rooms, sets = ["daily", "cluttered", "coarse", "lab"], ["daily", "coarse", "lab", "motion"]
    models = models_without(rooms, sets, lambda kept: kept, folds)
    assert all(room not in models[room] and "motion" in models[room] for room in rooms)
    assert len(set(models.values())) == 1 + (folds or 3)


def test_the_command_gives_a_row_for_each_room(mmhar_cli, tmp_path):
    (tmp_path / "cluttered").mkdir()
    for label in ("fall", "walk"):
        clip = simulate_clip([label], np.random.default_rng(1))
        write(clip.recording, tmp_path / "cluttered" / f"{label}.csv")
    (tmp_path / "cluttered" / "manifest.csv").write_text("path,label\nfall.csv,fall\nwalk.csv,walk\n")
    status, out, _ = mmhar_cli("benchmark", "rooms", ".", "--json")
    (room,) = json.loads(out)["rooms"]
    assert (status, room["room"], room["seen"], room["false_falls"]) == (0, "cluttered", False, 0)
    assert room["falls"] == {"right": 1, "of": 1, "share": 1.0}
    assert "1 of 1" in mmhar_cli("benchmark", "rooms", ".")[1]
    status, _, err = mmhar_cli("benchmark", "rooms", ".", "--rooms", "attic")
    assert (status, "attic" in err) == (2, True)
