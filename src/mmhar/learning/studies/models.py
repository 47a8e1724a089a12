"""Architectures side by side on one data set: accuracy, size, training time and latency."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from statistics import fmean
from typing import Any

from mmhar.learning.data.corpus import Corpus
from mmhar.learning.data.splits import leak_warnings
from mmhar.learning.evaluation.cross_validation import Plan, one_thread
from mmhar.learning.evaluation.prediction import Prediction, predict
from mmhar.learning.evaluation.scoring import class_scores
from mmhar.learning.training.custom import train
from mmhar.learning.training.fitting import Recipe
from mmhar.parallel import each
from mmhar.recognition.model import Model
from mmhar.recognition.recognizer import Recognizer
from mmhar.recording import Recording

_TIMED_RECORDINGS, _TIMED_FRAMES = 10, 200


@dataclass(frozen=True)
class _Run:
    """One recipe on one fold. Times are the thread's own, so runs that share a core do not inflate them."""

    predictions: list[Prediction]
    parameters: int
    training_s: float
    latency_s: float


def recipes_for(architectures: Sequence[str], seeds: Sequence[int], updates: int | None) -> list[Recipe]:
    """On the CPU, so that training times can be compared."""
    pairs = product(dict.fromkeys(architectures), seeds)
    return [Recipe(name, updates=updates, seed=seed, device="cpu") for name, seed in pairs]


def model_study(
    corpus: Corpus, plan: Plan, recipes: Sequence[Recipe], on_run: Callable[[str], None] | None = None
) -> dict[str, Any]:
    """Every recipe on every fold. `corpus` must have kept its recordings."""
    cases = list(product(recipes, plan.folds))
    jobs = [(corpus.subset(fold.train), corpus.subset(fold.test), recipe) for recipe, fold in cases]
    runs: dict[str, dict[int, list[_Run]]] = {}
    for (recipe, fold), run in zip(cases, each(_run, jobs), strict=True):
        runs.setdefault(recipe.architecture_name, {}).setdefault(recipe.seed, []).append(run)
        if on_run:
            on_run(f"{recipe.architecture_name}, seed {recipe.seed}, fold {fold.name}")
    return {
        "data": corpus.root.name,
        "split": plan.split,
        "folds": [fold.name for fold in plan.folds],
        "models": [{"arch": name} | _summary(corpus, by_seed) for name, by_seed in runs.items()],
        "warnings": [*corpus.notes, *leak_warnings(plan.folds, plan.split)],
    }


def _summary(corpus: Corpus, by_seed: dict[int, list[_Run]]) -> dict[str, Any]:
    runs = [run for folds in by_seed.values() for run in folds]
    scores = [
        class_scores(corpus, [prediction for run in folds for prediction in run.predictions])
        for folds in by_seed.values()
    ]
    return {
        "accuracy": fmean(own["accuracy"] for own in scores),
        "macro_f1": fmean(own["macro_f1"] for own in scores),
        "accuracy_by_seed": {str(seed): own["accuracy"] for seed, own in zip(by_seed, scores, strict=True)},
        "samples": scores[0]["samples"],
        "parameters": round(fmean(run.parameters for run in runs)),
        "training_s": fmean(run.training_s for run in runs),
        "latency_ms": 1000 * fmean(run.latency_s for run in runs),
    }


def _run(job: tuple[Corpus, Corpus, Recipe]) -> _Run:
    training, test, recipe = job
    with one_thread():
        started = time.thread_time()
        model = train(training, recipe)
        training_s = time.thread_time() - started
    predictions, _ = predict(model, test, None)
    recordings = [take.recording for take in test.takes.values() if take.recording is not None]
    timed = recordings[:: max(len(recordings) // _TIMED_RECORDINGS, 1)]
    return _Run(predictions, model.settings.provenance["parameters"], training_s, _latency_s(model, timed))


def _latency_s(model: Model, recordings: Sequence[Recording]) -> float:
    """A mean, since the network runs only in the frames that complete a step."""
    spent_s, frames = 0.0, 0
    for recording in recordings:
        pieces = [recording.frames(at, at + 1) for at in range(min(recording.frame_count, _TIMED_FRAMES))]
        recognizer = Recognizer(model, keep_history=False)
        started = time.thread_time()
        for piece in pieces:
            recognizer.push(piece)
        spent_s += time.thread_time() - started
        frames += len(pieces)
    return spent_s / max(frames, 1)
