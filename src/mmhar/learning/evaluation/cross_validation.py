"""Training and predicting, fold by fold and seed by seed."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from threading import RLock

from mmhar.formats.dataset import Row
from mmhar.learning.data.corpus import Corpus
from mmhar.learning.data.samples import Samples, Windows
from mmhar.learning.data.splits import Fold, Plan, leak_warnings
from mmhar.learning.evaluation.interval_scoring import Tally, tally
from mmhar.learning.evaluation.learners import SeededLearner, noting_empty, predictions_of
from mmhar.learning.evaluation.prediction import Prediction, predict
from mmhar.learning.training.custom import train
from mmhar.learning.training.fitting import Recipe
from mmhar.parallel import each
from mmhar.recognition.model import Model
from mmhar.recognition.recognizer import Recognizer
from mmhar.results import Segment

# Trained afresh in each fold, but for a model, which is scored as it is.
Method = Recipe | SeededLearner | Model

_PROCESS = RLock()  # Random numbers and thread counts belong to the process, and Dask workers have threads.
_TIMED_RECORDINGS, _TIMED_FRAMES = 10, 200


@dataclass(frozen=True)
class Cost:
    """A method's size and times. They are one thread's, so runs that share a core do not inflate them."""

    training_s: float | None = None
    parameters: int | None = None
    latency_ms: float | None = None  # Of a frame, tracking included.


@dataclass(frozen=True)
class FoldRun:
    """One method, with one seed, on one fold."""

    fold: Fold
    seed: int | None  # None for a finished model.
    predictions: list[Prediction]
    set_aside: list[Prediction]  # Of rows with a label that the method could not have given.
    intervals: Tally = field(default_factory=Tally)
    cost: Cost = field(default_factory=Cost)


@dataclass(frozen=True)
class Experiment:
    """Which rows train, which are scored, and how they are cut."""

    plan: Plan
    training: Corpus
    test: Corpus  # The same as `training`, unless the test rows are another data set's.
    windows: Windows | None = None

    def run(self, methods: Sequence[Method], time_latency: bool = False) -> Iterator[FoldRun]:
        """Each method on each fold, in that order."""
        first_seed = _seed_of(methods[0])
        jobs = [
            _Job(
                method,
                fold,
                self.training.subset(() if isinstance(method, Model) else fold.train),
                self.test.subset(fold.test),
                self.windows,
                self._known_labels(method, fold),
                time_latency and _seed_of(method) == first_seed,
            )
            for method in methods
            for fold in self.plan.folds
        ]
        return each(_Job.run, jobs, "threads" if isinstance(methods[0], Model) else "processes")

    def warnings(self, method: Method) -> list[str]:
        """Why this method's score may mislead."""
        found = list(dict.fromkeys([*self.training.notes, *self.test.notes]))
        start = method if isinstance(method, Model) else method.parent if isinstance(method, Recipe) else None
        provenance = start.settings.provenance if start else {}
        if start and self.test.root.name in (provenance.get("data"), *provenance.get("sets", ())):
            found.append(
                f"{start.short_name} was trained on a set named {self.test.root.name!r}: "
                "if it is this one, the score is too high."
            )
        if isinstance(method, Model):
            return found
        found += leak_warnings(self.plan.folds, self.plan.split, self.training.root == self.test.root)
        for fold in self.plan.folds if self.training is self.test else ():
            tested = {name for row in fold.test for name in _classes_of(method, self.test, row)}
            if unseen := tested - self._taught(method, fold):
                found.append(
                    f"Fold {fold.name} has no training rows for {', '.join(sorted(unseen))}; "
                    "those test rows count as errors."
                )
        if isinstance(method, SeededLearner) and any(len(row.labels) > 1 for row in self.test.rows):
            found.append(
                "A learner gets a sample for each label, so unlike a network it is told the head count."
            )
        return found

    def _known_labels(self, method: Method, fold: Fold) -> frozenset[str] | None:
        """What the method can answer; None within one data set, where every row is scored."""
        if isinstance(method, Model):
            return frozenset(method.labels)
        return None if self.training is self.test else self._taught(method, fold)

    def _taught(self, method: Recipe | SeededLearner, fold: Fold) -> frozenset[str]:
        inherited = method.inherited_labels if isinstance(method, Recipe) else ()
        return frozenset(inherited).union(*(_classes_of(method, self.training, row) for row in fold.train))


@dataclass(frozen=True)
class _Job:
    method: Method
    fold: Fold
    training: Corpus
    test: Corpus
    windows: Windows | None
    known_labels: frozenset[str] | None
    time_latency: bool

    def run(self) -> FoldRun:
        if isinstance(self.method, SeededLearner):
            said, intervals, cost = self._by_learner(self.method)
        else:
            said, intervals, cost = self._by_network(self.method)
        scored = [one for one in said if self._is_known(one.row)]
        set_aside = [one for one in said if not self._is_known(one.row)]
        return FoldRun(self.fold, _seed_of(self.method), scored, set_aside, intervals, cost)

    def _is_known(self, row: Row) -> bool:
        return self.known_labels is None or self.known_labels >= set(_classes_of(self.method, self.test, row))

    def _by_learner(self, method: SeededLearner) -> tuple[list[Prediction], Tally, Cost]:
        classes = list({label for row in (*self.fold.train, *self.fold.test) for label in row.labels})
        training, test = (Samples(side, self.windows, classes) for side in (self.training, self.test))
        with _PROCESS, method.seeded(), noting_empty(training, test):
            learner, started = method.fresh(), time.process_time()  # A learner may have threads of its own.
            learner.fit(training, training.labels)
            cost = Cost(time.process_time() - started)
            return predictions_of(learner, test), Tally(), cost

    def _by_network(self, method: Recipe | Model) -> tuple[list[Prediction], Tally, Cost]:
        if isinstance(method, Model):
            model, cost = method, Cost()
        else:
            with one_thread():
                started = time.thread_time()
                model = train(self.training, method)
                cost = Cost(time.thread_time() - started, model.settings.provenance["parameters"])
        predictions, timelines = predict(model, self.test, self.windows)
        intervals, rows_by_path = Tally(), self.test.rows_by_path()
        for path, result in timelines.items():
            take, rows = self.test.takes[path], filter(self._is_known, rows_by_path[path])
            truth = [Segment(label, *take.span_of(row), 1.0) for row in rows for label in row.labels]
            intervals += tally(truth, result)
        if self.time_latency:
            cost = replace(cost, latency_ms=_latency_ms(model, self.test))
        return predictions, intervals, cost


def _seed_of(method: Method) -> int | None:
    return None if isinstance(method, Model) else method.seed


def _classes_of(method: Method, corpus: Corpus, row: Row) -> tuple[str, ...]:
    """The answers that a method must have for a row to be right."""
    scene = (
        method.settings.scene if isinstance(method, Model) else isinstance(method, Recipe) and method.scene
    )
    return (corpus.class_of(row.labels),) if scene else row.labels


def _latency_ms(model: Model, corpus: Corpus) -> float:
    """A mean, since the network runs only in the frames that complete a step."""
    recordings = [take.recording for take in corpus.takes.values() if take.recording is not None]
    spent_s, frames = 0.0, 0
    for recording in recordings[:: max(len(recordings) // _TIMED_RECORDINGS, 1)]:
        pieces = [recording.frames(at, at + 1) for at in range(min(recording.frame_count, _TIMED_FRAMES))]
        recognizer = Recognizer(model, keep_history=False)
        started = time.thread_time()
        for piece in pieces:
            recognizer.push(piece)
        spent_s += time.thread_time() - started
        frames += len(pieces)
    return 1000 * spent_s / max(frames, 1)


@contextmanager
def one_thread() -> Iterator[None]:
    """Folds share the cores; and with one thread each, results do not depend on where they run."""
    import torch

    with _PROCESS:
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)
