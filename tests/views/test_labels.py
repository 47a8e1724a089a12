"""What the player shows of a recording, and the labels that it stores."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from live.rig import scene

from mmhar import InputError, Recognizer, read
from mmhar.formats.dataset import Row, load_dataset, write_manifest
from mmhar.room import Room
from mmhar.views.web.playback.labels import Label, LabelStore
from mmhar.views.web.playback.review import Review

SOURCE = Path("/recordings/scene one.csv")


@pytest.fixture(scope="module")
def review():
    return Review(scene(), Recognizer(), Room())


@pytest.fixture
def store(review, tmp_path):
    return LabelStore(review, SOURCE, tmp_path / "data")


@pytest.fixture
def fall(review):
    episode = review.episodes[0]
    start_s = round(episode.start_s - 0.5, 2)
    return Label(episode.person, start_s, round(start_s + 1.25, 2), "kneel", "Ada")


def reopened(store, review):
    again = LabelStore(review, SOURCE, store.folder)
    again.load()
    return again


def test_each_moment_shows_the_recognizers_people(review):
    for person in Recognizer().run(scene()).people:
        for segment in person.segments:
            figures = {each.id: each for each in review.scene_at(sum(segment.span) / 2).figures}
            assert figures[person.id].caption == segment.activity
    [fall] = review.episodes
    assert review.scene_at(fall.start_s - 0.01).alarms == []
    shown = review.scene_at(fall.start_s)
    assert shown.alarms == [fall.place]
    assert len(shown.points) == len(shown.owners)
    assert fall.person in shown.owners


def test_a_label_keeps_its_own_times_and_subject_and_holds_that_person_alone(store, review, fall):
    store.save(fall)
    [row] = load_dataset(store.folder).rows
    assert (row.labels, row.groups["subject"], row.path.parent) == (("kneel",), "Ada", store.folder)
    assert (row.start_s, row.end_s - row.start_s) == (pytest.approx(3, abs=0.06), pytest.approx(1.25))
    assert reopened(store, review).stored == (fall,)
    [found] = Recognizer().run(read(row.path)).people
    person = next(each for each in review.people if each.id == fall.person)
    assert np.hypot(*(person.path[:, 1:3] - (found.x, found.y)).T).min() < 0.3


def test_a_label_can_be_changed_and_removed_and_leaves_no_clip_behind(store, review, fall):
    first = store.save(fall)
    moved = store.save(replace(first, end_s=first.end_s + 1, activity="=<i>dive</i>"))
    assert reopened(store, review).stored == (replace(fall, end_s=moved.end_s, activity="=<i>dive</i>"),)
    assert list(store.folder.glob("*.parquet")) == [moved.path]
    store.remove(moved)
    assert (store.stored, list(store.folder.iterdir())) == ((), [])
    assert store.save(fall) == fall


def test_another_spelling_makes_no_new_class_or_subject(store, fall):
    store.save(fall)
    later = (
        replace(fall, start_s=fall.end_s + n, end_s=fall.end_s + n + 1, subject="ada ") for n in range(2)
    )
    for label, spelling in zip(later, ("Sit-Down", " KNEEL"), strict=True):
        store.save(replace(label, activity=spelling))
    assert [(each.activity, each.subject) for each in store.stored] == [
        (activity, "Ada") for activity in ("kneel", "sit_down", "kneel")
    ]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"activity": ""}, "label"),
        ({"activity": "a+b"}, "label"),
        ({"activity": "a\nb"}, "label"),
        ({"subject": " "}, "who this is"),
        ({"start_s": 20.0}, "start must be before the end"),
        ({"start_s": float("nan")}, "start must be before the end"),
        ({"end_s": 1e9}, "within 0 to"),
        ({"start_s": 0.0, "end_s": 0.5}, "no points of person"),
        ({}, "overlaps the stored kneel"),
    ],
)
def test_a_wrong_label_is_refused_and_changes_nothing(store, fall, change, cause):
    store.save(fall)
    before = {path: path.read_bytes() for path in store.folder.iterdir()}
    with pytest.raises(InputError, match=cause):
        store.save(replace(fall, **change))
    assert {path: path.read_bytes() for path in store.folder.iterdir()} == before


def test_corrections_of_the_last_release_show_and_other_rows_are_left_alone(store, review, fall):
    store.folder.mkdir()
    take, old = store.folder / "take.csv", store.folder / "my own.parquet"
    take.touch(), old.touch()
    groups = {"event": str(SOURCE), "segment": f"person {fall.person} at 12.6 s"}
    rows = [Row(take, ("walk",), groups={"subject": "Bo"}), Row(old, ("trip",), 3.0, 4.5, groups)]
    write_manifest(store.folder, rows)
    store.load()
    assert store.stored == (Label(fall.person, 12.6, 14.1, "trip", ""),)
    assert (store.subjects, store.activities[-1]) == (["Bo"], "trip")
    store.remove(store.stored[0])
    assert [row.path for row in load_dataset(store.folder).rows] == [take]
    assert old.exists()  # Its name is not one that the viewer gives.
