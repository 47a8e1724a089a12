"""Scores of predictions against labels."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from mmhar.learning.data.corpus import Corpus
from mmhar.learning.evaluation.prediction import Prediction

NOBODY = "(nobody)"
NO_CLASS = "(no such class)"  # People's labels that together make none of the data's classes.
_CALIBRATION_BINS = 10


def predicted_class(corpus: Corpus, prediction: Prediction) -> str:
    """What was said of everyone, as one name."""
    return corpus.class_of(prediction.labels) or NOBODY


def is_right(corpus: Corpus, prediction: Prediction) -> bool:
    """A sample is right only if everyone in it is."""
    return corpus.class_of(prediction.labels) == corpus.class_of(prediction.row.labels)


def class_scores(corpus: Corpus, predictions: Sequence[Prediction]) -> dict[str, Any]:
    """Accuracy, F1 and a confusion matrix with a row for each true class. NaN stands for no samples."""
    true = [corpus.class_of(prediction.row.labels) for prediction in predictions]
    said = [predicted_class(corpus, prediction) for prediction in predictions]
    classes = {*true, NOBODY}
    if any("+" in name for name in classes):
        said = [name if name in classes else NO_CLASS for name in said]
    return _scores(true, said)


def person_scores(corpus: Corpus, predictions: Sequence[Prediction]) -> dict[str, Any] | None:
    """The same with each labelled person as a sample; None if no row has several people."""
    if all(len(one.row.labels) == 1 for one in predictions):
        return None
    pairs = [pair for one in predictions for pair in _person_pairs(corpus, one)]
    return _scores([true for true, _ in pairs], [said for _, said in pairs])


def head_count_scores(corpus: Corpus, predictions: Sequence[Prediction]) -> dict[str, dict[str, Any]]:
    """The scores for each number of people, with the shares of people and of head counts that are right."""
    scores = {}
    for count in sorted({len(prediction.row.labels) for prediction in predictions}):
        own = [prediction for prediction in predictions if len(prediction.row.labels) == count]
        people_right = sum(true == said for one in own for true, said in _person_pairs(corpus, one))
        scores[str(count)] = class_scores(corpus, own) | {
            "person_accuracy": people_right / (count * len(own)),
            "head_count_accuracy": sum(one.people_found == count for one in own) / len(own),
        }
    return scores


def calibration_error(corpus: Corpus, predictions: Sequence[Prediction]) -> float | None:
    """The mean gap between confidence and accuracy, over ten bins of confidence; None without any."""
    if not predictions or predictions[0].confidence is None:
        return None
    confidence = np.array([one.confidence for one in predictions])
    right = np.array([is_right(corpus, one) for one in predictions])
    bins = np.minimum((confidence * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(predictions))


def _scores(true: list[str], said: list[str]) -> dict[str, Any]:
    classes = sorted(set(true), key=lambda name: (name.count("+"), name))
    labels = classes + sorted(set(said) - set(classes))
    index = {label: place for place, label in enumerate(labels)}
    confusion = np.zeros((len(labels), len(labels)), int)
    for (true_name, said_name), count in Counter(zip(true, said, strict=True)).items():
        confusion[index[true_name], index[said_name]] = count
    right, support, claimed = (
        totals[: len(classes)] for totals in (confusion.diagonal(), confusion.sum(1), confusion.sum(0))
    )
    f1 = 2 * right / (support + claimed)
    return {
        "accuracy": float(right.sum() / len(true)) if true else math.nan,
        "macro_f1": float(f1.mean()) if true else math.nan,
        "samples": len(true),
        "labels": labels,
        "confusion": confusion.tolist(),
        "per_class": {
            name: {
                "precision": float(right[place] / max(claimed[place], 1)),
                "recall": float(right[place] / support[place]),
                "f1": float(f1[place]),
                "samples": int(support[place]),
            }
            for place, name in enumerate(classes)
        },
    }


def _person_pairs(corpus: Corpus, prediction: Prediction) -> list[tuple[str, str]]:
    """Each labelled person's true and predicted label, paired so that as many as possible are right."""
    true, said = prediction.row.labels, prediction.labels
    if len(true) in corpus.unordered_counts:
        shared = Counter(true) & Counter(said)
        true, said = ((*shared.elements(), *(Counter(own) - shared).elements()) for own in (true, said))
        return list(zip(true, (*said, *[NOBODY] * len(true)), strict=False))
    # With too many or too few people found, the shorter list may skip places in the longer one.
    shorter, longer = sorted((true, said), key=len)
    # By how many places have been skipped so far: the most matches, and the places that give them.
    best: list[tuple[int, tuple[int, ...]]] = [(0, ())] * (len(longer) - len(shorter) + 1)
    for place, label in enumerate(shorter):
        before = (max(best[: skips + 1]) for skips in range(len(best)))
        best = [
            (matches + (label == longer[place + skips]), (*places, place + skips))
            for skips, (matches, places) in enumerate(before)
        ]
    places = max(best)[1]
    if len(true) <= len(said):
        return [(label, said[place]) for label, place in zip(true, places, strict=True)]
    found = dict(zip(places, said, strict=True))
    return [(label, found.get(place, NOBODY)) for place, label in enumerate(true)]
