"""Training and scoring fold by fold."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from threading import Lock
from typing import Any

from mmhar.errors import InputError
from mmhar.formats.dataset import Row
from mmhar.learning.data.corpus import Corpus
from mmhar.learning.data.splits import Fold, default_split, leak_warnings, make_folds
from mmhar.learning.evaluation.interval_scoring import Tally, tally
from mmhar.learning.evaluation.prediction import Prediction, Windows, predict
from mmhar.learning.evaluation.scoring import (
    calibration_error,
    class_scores,
    head_count_scores,
    predicted_class,
)
from mmhar.learning.training.custom import train
from mmhar.learning.training.fitting import Recipe
from mmhar.parallel import each
from mmhar.recognition.model import Model
from mmhar.results import Segment

_TORCH = Lock()  # Its random numbers and thread count belong to the process, and Dask workers have threads.


@dataclass(frozen=True)
class Plan:
    """The folds to run. It is made before any recording is read, so that a bad split fails at once."""

    split: str
    folds: Sequence[Fold]

    @classmethod
    def of(cls, rows: Sequence[Row], split: str | None, seed: int, trains: bool = True) -> "Plan":
        if split is None and not trains:
            return cls("all", [Fold("all", (), tuple(rows))])
        split = split or default_split(rows)
        folds = make_folds(rows, split, seed)
        for fold in folds:
            if not fold.test or (trains and not fold.train):
                lacking = "train" if fold.test else "test"
                raise InputError(f"--split {split}: fold {fold.name} leaves nothing to {lacking} on")
        return cls(split, folds)


def evaluate(
    corpus: Corpus,
    plan: Plan,
    method: Recipe | Model,
    windows: Windows | None = None,
    on_fold: Callable[[dict[str, Any]], None] | None = None,
) -> dict[str, Any]:
    """Train afresh in each fold by a recipe, or score one model on every fold's test rows."""
    trains = isinstance(method, Recipe)
    jobs = [
        (corpus.subset(fold.train if trains else ()), corpus.subset(fold.test), method, windows)
        for fold in plan.folds
    ]
    everything: list[Prediction] = []
    folds, listed, intervals = [], [], Tally()
    outcomes = each(_run_fold, jobs, "processes" if trains else "threads")
    for fold, (predictions, fold_intervals) in zip(plan.folds, outcomes, strict=True):
        scores = class_scores(corpus, predictions)
        folds.append(
            {"name": fold.name, "train_rows": len(fold.train) * trains, "test_rows": len(fold.test)}
            | {name: scores[name] for name in ("samples", "accuracy", "macro_f1")}
        )
        everything += predictions
        listed += [_listed(corpus, prediction, fold.name) for prediction in predictions]
        intervals += fold_intervals
        if on_fold:
            on_fold(folds[-1])
    settings = method.describe() if isinstance(method, Recipe) else {"model": method.short_name}
    cuts = {"window_s": windows and windows.length_s, "stride_s": windows and windows.stride_s}
    return class_scores(corpus, everything) | {
        "calibration_error": calibration_error(corpus, everything),
        "folds": folds,
        "by_head_count": head_count_scores(corpus, everything),
        "intervals": intervals.scores() if intervals.true else None,
        "settings": {"data": corpus.root.name, "split": plan.split} | settings | cuts,
        "warnings": [*corpus.notes, *_warnings(corpus, plan, method)],
        "predictions": listed,
    }


def _run_fold(job: tuple[Corpus, Corpus, Recipe | Model, Windows | None]) -> tuple[list[Prediction], Tally]:
    training, test, method, windows = job
    if isinstance(method, Recipe):
        with one_thread():
            method = train(training, replace(method, window_s=windows.length_s if windows else None))
    predictions, timelines = predict(method, test, windows)
    intervals = Tally()
    rows_by_path = test.rows_by_path()
    for path, result in timelines.items():
        rows, take = rows_by_path[path], test.takes[path]
        intervals += tally(
            [Segment(label, *take.span_of(row), 1.0) for row in rows for label in row.labels], result
        )
    return predictions, intervals


@contextmanager
def one_thread() -> Iterator[None]:
    """Folds share the cores; and with one thread each, results do not depend on where they run."""
    import torch

    with _TORCH:
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)


def _listed(corpus: Corpus, prediction: Prediction, fold: str) -> dict[str, Any]:
    return {
        "path": os.path.relpath(prediction.row.path, corpus.root),
        "start_s": round(prediction.start_s, 3),
        "end_s": round(prediction.end_s, 3),
        "label": corpus.class_of(prediction.row.labels),
        "predicted": predicted_class(corpus, prediction),
        "confidence": round(prediction.confidence, 4),
        "people": prediction.people_found,
        "fold": fold,
    }


def _warnings(corpus: Corpus, plan: Plan, method: Recipe | Model) -> list[str]:
    start = method.parent if isinstance(method, Recipe) else method
    warnings = leak_warnings(plan.folds, plan.split) if isinstance(method, Recipe) else []
    if start and corpus.root.name in (
        start.settings.provenance.get("data"),
        *start.settings.provenance.get("sets", ()),
    ):
        warnings.append(
            f"{start.short_name} was trained on a set named {corpus.root.name!r}: "
            "if it is this one, the score is too high."
        )
    if isinstance(method, Recipe) and not method.scene:
        for fold in plan.folds:
            known = {label for row in fold.train for label in row.labels} | set(start.labels if start else ())
            if unseen := {label for row in fold.test for label in row.labels} - known:
                warnings.append(f"Fold {fold.name} has no training rows for {', '.join(sorted(unseen))}.")
    return warnings
