from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmhar import InputError
from mmhar.formats.dataset import Row
from mmhar.learning.data.samples import Windows
from mmhar.learning.data.splits import default_split, leak_warnings, make_folds

ROWS = [
    Row(
        Path(f"{s}{r}{label}{take}"),
        (label,),
        groups={"subject": s, "radar": r, "event": f"{s}{label}{take}"},
    )
    for s in "abc"
    for r in "12"
    for label in ("up", "down")
    for take in range(5)
]


def values(rows, column):
    return {row.groups[column] for row in rows}


@given(seed=st.integers(0, 999))
def test_a_random_split_takes_a_fifth_of_each_class_and_keeps_events_together(seed):
    (fold,) = make_folds(ROWS, "random", seed)
    assert [row.labels for row in fold.test].count(("up",)) == 6
    assert (len(fold.train), len(fold.test)) == (48, 12)
    assert not values(fold.train, "event") & values(fold.test, "event")


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30), st.sampled_from("ab")), min_size=1))
def test_a_random_split_never_shares_a_file_or_an_event(triples):
    rows = [Row(Path(str(file)), (label,), groups={"event": str(event)}) for file, event, label in triples]
    folds = make_folds(rows, "random", 0)
    assert len(folds[0].train) + len(folds[0].test) == len(rows)
    assert not leak_warnings(folds, "random")


def test_a_column_holds_out_each_value():
    folds = make_folds(ROWS, "Subject", 0)
    assert [(values(f.test, "subject"), len(f.train)) for f in folds] == [({s}, 40) for s in "abc"]


def test_a_pair_of_columns_trains_on_rows_that_share_neither():
    folds = make_folds(ROWS, "subject+radar", 0)
    assert [fold.name for fold in folds] == ["a+1", "a+2", "b+1", "b+2", "c+1", "c+2"]
    assert (values(folds[0].train, "subject"), values(folds[0].train, "radar")) == ({"b", "c"}, {"2"})


def test_a_named_split_that_divides_events_says_so():
    (warning,) = leak_warnings(make_folds(ROWS, "radar", 0), "radar")
    assert "30 event(s) on both sides" in warning


def test_given_follows_the_split_column():
    rows = [Row(Path(side), ("up",), groups={"split": side}) for side in ("Train", "TEST")]
    (fold,) = make_folds(rows, "given", 0)
    assert (fold.train, fold.test) == ((rows[0],), (rows[1],))
    with pytest.raises(InputError, match="'val'"):
        make_folds([*rows, Row(Path("c"), ("up",), groups={"split": "val"})], "given", 0)


def test_the_default_holds_out_subjects_where_there_are_some():
    assert default_split(ROWS) == "subject"
    assert default_split(ROWS[:5]) == default_split([Row(Path("a"), ("up",))]) == "random"


def test_an_unknown_column_lists_the_choices():
    with pytest.raises(InputError, match="random, subject, radar, event"):
        make_folds(ROWS, "day", 0)


@pytest.mark.parametrize(("end_s", "count"), [(20.0, 55), (2.0, 1), (1.0, 1), (2.333, 2)])
def test_windows(end_s, count):
    spans = Windows(2, 0.333).cut(0, end_s)
    assert len(spans) == count
    assert spans[-1][1] <= end_s
