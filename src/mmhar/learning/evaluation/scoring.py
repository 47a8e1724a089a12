"""Scores of predictions against labels."""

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
    return corpus.class_of(prediction.labels) or NOBODY


def class_scores(corpus: Corpus, predictions: Sequence[Prediction]) -> dict[str, Any]:
    """A sample is right only if everyone in it is. The confusion matrix has a row for each true class."""
    true = [corpus.class_of(prediction.row.labels) for prediction in predictions]
    classes = sorted(set(true), key=lambda name: (name.count("+"), name))
    said = [predicted_class(corpus, prediction) for prediction in predictions]
    several = any("+" in name for name in classes)
    said = [NO_CLASS if several and name != NOBODY and name not in classes else name for name in said]
    labels = classes + sorted(set(said) - set(classes))
    index = {label: place for place, label in enumerate(labels)}
    confusion = np.zeros((len(labels), len(labels)), int)
    np.add.at(confusion, ([index[name] for name in true], [index[name] for name in said]), 1)
    right, support, claimed = (
        totals[: len(classes)] for totals in (confusion.diagonal(), confusion.sum(1), confusion.sum(0))
    )
    f1 = 2 * right / (support + claimed)
    return {
        "accuracy": float(right.sum() / len(true)),
        "macro_f1": float(f1.mean()),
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


def head_count_scores(corpus: Corpus, predictions: Sequence[Prediction]) -> dict[str, dict[str, Any]]:
    scores = {}
    for count in sorted({len(prediction.row.labels) for prediction in predictions}):
        own = [prediction for prediction in predictions if len(prediction.row.labels) == count]
        people_right = sum(_people_right(one, count in corpus.unordered_counts) for one in own)
        scores[str(count)] = class_scores(corpus, own) | {
            "person_accuracy": people_right / (count * len(own)),
            "head_count_accuracy": sum(one.people_found == count for one in own) / len(own),
        }
    return scores


def _people_right(prediction: Prediction, unordered: bool) -> int:
    true, said = prediction.row.labels, prediction.labels
    if unordered:
        return (Counter(true) & Counter(said)).total()
    # With too many or too few people found, the shorter list may skip places in the longer one.
    shorter, longer = sorted((true, said), key=len)
    best = [0] * (len(longer) - len(shorter) + 1)  # By how many places have been skipped so far.
    for place, label in enumerate(shorter):
        best = [max(best[: skips + 1]) + (label == longer[place + skips]) for skips in range(len(best))]
    return max(best)


def calibration_error(corpus: Corpus, predictions: Sequence[Prediction]) -> float:
    """The mean gap between confidence and accuracy, over ten bins of confidence."""
    confidence = np.array([one.confidence for one in predictions])
    right = np.array([corpus.class_of(one.labels) == corpus.class_of(one.row.labels) for one in predictions])
    bins = np.minimum((confidence * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(predictions))
