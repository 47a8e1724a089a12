from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import accuracy_score, confusion_matrix, f1_score

from mmhar import Event, Person, Result, Segment
from mmhar.formats.dataset import Row
from mmhar.learning.data.corpus import Corpus
from mmhar.learning.evaluation.interval_scoring import tally
from mmhar.learning.evaluation.prediction import Prediction
from mmhar.learning.evaluation.scoring import NOBODY, class_scores, head_count_scores, person_scores
from mmhar.learning.evaluation.significance import holm, margin_95, paired_p_value

ORDERED = Corpus(Path(), (), {})
UNORDERED = Corpus(Path(), (), {}, frozenset({2, 3}))


def prediction(true, said):
    return Prediction(Row(Path(), tuple(true)), 0, 1, tuple(said), 0.9, len(said))


@pytest.mark.parametrize("seed", range(5))
def test_scores_equal_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    true, said = rng.choice(list("abc"), 60), rng.choice([*"abcd", ""], 60)
    scores = class_scores(ORDERED, list(map(prediction, true, said)))
    said = [label or NOBODY for label in said]
    assert scores["accuracy"] == pytest.approx(accuracy_score(true, said))
    assert scores["macro_f1"] == pytest.approx(f1_score(true, said, labels=list("abc"), average="macro"))
    assert scores["confusion"] == confusion_matrix(true, said, labels=scores["labels"]).tolist()


@pytest.mark.parametrize(
    ("corpus", "said", "scene", "people", "head_count"),
    [
        (ORDERED, "abc", 1, 3, 1),
        (ORDERED, "bac", 0, 1, 1),
        (UNORDERED, "bac", 1, 3, 1),
        (ORDERED, "bc", 0, 2, 0),
        (ORDERED, "axbc", 0, 3, 0),
        (ORDERED, "", 0, 0, 0),
    ],
)
def test_three_people(corpus, said, scene, people, head_count):
    scores = head_count_scores(corpus, [prediction("abc", said)])["3"]
    assert (scores["accuracy"], scores["person_accuracy"], scores["head_count_accuracy"]) == (
        scene,
        people / 3,
        head_count,
    )


@pytest.mark.parametrize(
    ("corpus", "said", "called"),
    [
        (ORDERED, "bac", "bac"),
        (ORDERED, "ac", ["a", NOBODY, "c"]),
        (ORDERED, "axbc", "abc"),
        (UNORDERED, "cxa", "axc"),
        (UNORDERED, "c", [NOBODY, NOBODY, "c"]),
    ],
)
def test_the_matrix_by_person_pairs_people_up(corpus, said, called):
    scores = person_scores(corpus, [prediction("abc", said)])
    assert [scores["labels"][row.index(1)] for row in scores["confusion"][:3]] == list(called)


def test_the_interval_is_students():
    assert margin_95([0.8, 0.9, 1.0]) == pytest.approx(4.3027 * 0.1 / 3**0.5, rel=1e-4)
    assert margin_95([0.8]) is None


@pytest.mark.parametrize(("wins", "losses"), [(8, 1), (3, 3), (1, 0), (30, 15)])
def test_the_paired_test_of_single_answers_is_mcnemars(wins, losses):
    exact = binomtest(wins, wins + losses).pvalue
    assert paired_p_value([1] * wins + [0] * 50 + [-1] * losses) == pytest.approx(exact, abs=0.008)


def test_holms_correction():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def segments(*spans):
    return tuple(Segment(*span, 1.0) for span in spans)


def test_intervals_by_hand():
    truth = segments(("walk", 0, 10), ("fall", 10, 11), ("lying", 11, 20), ("fall", 100, 101))
    # The walk is broken in two, the lying too short, and the last lies in unlabelled time.
    said = segments(
        ("walk", 0, 6), ("walk", 6, 10), ("fall", 10, 11.5), ("lying", 11.5, 14), ("walk", 30, 60)
    )
    person = Person(1, 0, 0, 0, 60, "fall", 1.0, said, 1.0, np.zeros((0, 4)))
    events = (Event("fall", 1, 11.5), Event("fall_confirmed", 1, 21.5), Event("fall", 1, 50))
    scores = tally(truth, Result(1800, (person,), events)).scores()
    assert scores["segment_f1"] == 2 * 2 / (4 + 4)
    assert (scores["fall_recall"], scores["median_fall_delay_s"], scores["false_alarms_per_hour"]) == (
        0.5,
        0.5,
        2,
    )
