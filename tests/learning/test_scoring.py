from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, confusion_matrix, f1_score

from mmhar import Event, Person, Result, Segment
from mmhar.formats.dataset import Row
from mmhar.learning.data.corpus import Corpus
from mmhar.learning.evaluation.interval_scoring import tally
from mmhar.learning.evaluation.prediction import Prediction
from mmhar.learning.evaluation.scoring import NOBODY, class_scores, head_count_scores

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
