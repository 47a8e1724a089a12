import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmhar.recognition.model import ModelSettings
from mmhar.recognition.timeline import Timeline
from mmhar.results import ACTIONS, OTHER, POSTURES

LABELS = (*ACTIONS, *POSTURES, OTHER)
SETTINGS = ModelSettings(
    architecture="tcn_heights",
    labels=LABELS,
    channels=("x", "y", "z"),
    features="heights",
    look_ahead_steps=8,
    timeline=True,
    fall_threshold=0.8,
)


def scores_of(script, fallen):
    """Each line of the script is the labels that lead, and their steps. `fallen` is a range of steps."""
    rows = [4.0 * np.isin(LABELS, leaders.split("|")) for leaders, steps in script for _ in range(steps)]
    logits = np.where(np.isin(np.arange(len(rows)), fallen), 5.0, -5.0)
    return np.column_stack([rows, logits, np.ones(len(rows))]).astype(np.float32)


def story(script, fallen=(), cuts=()):
    """The runs, and the steps at which a fall first shows."""
    timeline, settled = Timeline(SETTINGS, 0), []
    for scores in np.split(scores_of(script, fallen), sorted(cuts)):
        settled += timeline.decode(scores, np.ones(len(scores), bool)).tolist()
    labels = []
    for step in settled + timeline.flush().tolist():
        labels.append(timeline.label(step[0]))
        timeline.extend(labels[-1], [step[1]])
    raised = [index for index, label in enumerate(labels) if label == "fall" != ([None, *labels])[index]]
    return [(run.activity, run.first_step) for run in timeline.runs], raised


GOING_DOWN = [("walk", 20), ("fall", 10), ("lying", 60)]


def test_a_clear_fall_is_raised_at_its_first_step():
    assert story(GOING_DOWN, range(24, 70)) == ([("walk", 0), ("fall", 20), ("lying", 30)], [20])


def test_a_doubtful_fall_is_raised_once_they_stay_down_and_dated_from_its_start():
    runs, raised = story(GOING_DOWN, range(55, 70))
    assert runs == [("walk", 0), ("fall", 20), ("lying", 49)]
    assert raised == [48]  # The second sure step, 56, comes in as step 48 settles.


def test_a_fall_that_is_never_believed_is_no_fall():
    assert story(GOING_DOWN) == ([("walk", 0), ("other", 20), ("lying", 30)], [])


def test_a_fall_is_raised_though_it_looked_like_sitting_down():
    assert len(story([("walk", 20), ("sit_down", 10), ("lying", 60)], range(45, 70))[1]) == 1


def test_a_fall_believed_in_the_last_moment_is_still_raised():
    assert len(story([("walk", 40)], range(37, 40))[1]) == 1


def test_one_sure_step_raises_nothing():
    assert story(GOING_DOWN, [40])[1] == []


def test_a_second_fall_is_raised_again():
    script = [*GOING_DOWN, ("stand_up", 15), *GOING_DOWN]
    assert story(script, [*range(24, 70), *range(129, 170)])[1] == [20, 125]


@pytest.mark.parametrize(
    ("script", "runs"),
    [
        ([("standing|sitting", 50)], [("unknown", 0)]),
        ([("sitting", 50)], [("sitting", 0)]),
        ([("standing|sitting", 50), ("stand_up", 15)], [("sitting", 0), ("stand_up", 50)]),
        ([("walk", 20), ("standing|sitting", 50)], [("walk", 0), ("standing", 20)]),
    ],
)
def test_a_posture_is_unknown_until_there_is_evidence(script, runs):
    assert story(script)[0] == runs


@given(
    st.lists(st.tuples(st.sampled_from(LABELS), st.integers(1, 25)), min_size=1, max_size=6),
    st.integers(0, 80),
    st.lists(st.integers(0, 100), max_size=6),
)
def test_any_division_of_the_scores_gives_the_same_story(script, first_fallen, cuts):
    fallen = range(first_fallen, first_fallen + 20)
    runs, raised = story(script, fallen, cuts)
    assert (runs, raised) == story(script, fallen)
    assert [first for _, first in runs] == sorted({first for _, first in runs})
    assert any(activity == "fall" for activity, _ in runs) == bool(raised)
