"""The outcome of an evaluation."""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from html import escape
from pathlib import Path
from statistics import fmean
from typing import Any, TypeVar

from mmhar.formats.dataset import Dataset
from mmhar.learning.data.corpus import Corpus
from mmhar.learning.evaluation import scoring
from mmhar.learning.evaluation.cross_validation import Experiment, FoldRun, Method
from mmhar.learning.evaluation.interval_scoring import Tally
from mmhar.learning.evaluation.prediction import Prediction
from mmhar.learning.evaluation.prediction_manifest import write_predictions
from mmhar.learning.evaluation.significance import margin_95
from mmhar.learning.evaluation.tables import Table, in_percent
from mmhar.recognition.model import Model

CLASS_HEADERS = ["class", "precision (%)", "recall (%)", "F1 (%)", "samples"]

Key = TypeVar("Key")


@dataclass(frozen=True, repr=False)
class Scores:
    """How a method did on the test rows of every fold. Shares run from 0 to 1.

    With several seeds, `accuracy` and `macro_f1` are means and `samples` is one seed's number, while the
    counts in `confusion`, `per_class`, `by_head_count`, `by_person` and `intervals` are sums over them.
    """

    accuracy: float  # NaN if no row has a label that the model knows.
    accuracy_interval: tuple[float, float] | None  # 95 %, over the seeds; None for one.
    accuracy_by_seed: dict[int, float]
    macro_f1: float
    samples: int
    labels: list[str]
    confusion: list[list[int]]  # A row for each true class, and a column for each predicted one.
    per_class: dict[str, dict[str, Any]]
    calibration_error: float | None
    folds: list[dict[str, Any]]
    by_head_count: dict[str, dict[str, Any]]
    by_person: dict[str, Any] | None  # Each person scored alone, if any row has several.
    intervals: dict[str, Any] | None
    unknown_labels: dict[str, dict[str, Any]]  # Classes that the model lacks, and what it said of them.
    settings: dict[str, Any]
    warnings: list[str]
    predictions: list[dict[str, Any]]
    _runs: Sequence[FoldRun] = field(compare=False)
    _tested: Dataset = field(compare=False)

    @classmethod
    def of(cls, experiment: Experiment, method: Method, runs: Sequence[FoldRun], tested: Dataset) -> "Scores":
        """Sum up one method's runs, over all its seeds."""
        corpus, everything = experiment.test, [one for run in runs for one in run.predictions]
        pooled = scoring.class_scores(corpus, everything)
        by_seed = _scores_by(corpus, runs, lambda run: run.seed)
        accuracies = [own["accuracy"] for own in by_seed.values()]
        accuracy, margin = pooled["accuracy"], margin_95(accuracies)
        intervals = sum((run.intervals for run in runs), Tally())
        unknown = _unknown_labels(corpus, runs)
        return cls(
            accuracy=accuracy,
            accuracy_interval=None
            if margin is None
            else (max(accuracy - margin, 0), min(accuracy + margin, 1)),
            accuracy_by_seed={seed: own["accuracy"] for seed, own in by_seed.items() if seed is not None},
            macro_f1=fmean(own["macro_f1"] for own in by_seed.values()),
            samples=len(everything) // len(by_seed),
            labels=pooled["labels"],
            confusion=pooled["confusion"],
            per_class=pooled["per_class"],
            calibration_error=scoring.calibration_error(corpus, everything),
            folds=_folds(corpus, runs, trains=not isinstance(method, Model)),
            by_head_count=scoring.head_count_scores(corpus, everything),
            by_person=scoring.person_scores(corpus, everything),
            intervals=intervals.scores() if intervals.true else None,
            unknown_labels=unknown,
            settings=_settings(experiment, method, len(by_seed)),
            warnings=[*experiment.warnings(method), *_unknown_warning(unknown)],
            predictions=_listed(corpus, runs),
            _runs=runs,
            _tested=tested,
        )

    @property
    def accuracy_margin(self) -> float | None:
        """What follows the ± of the accuracy: half the width of its 95 % interval."""
        return margin_95(list(self.accuracy_by_seed.values()))

    @property
    def summary(self) -> str:
        """The main figures, in a sentence."""
        if not self.samples:
            return "No accuracy: the model knows none of these labels"
        margin, seeds = self.accuracy_margin, len(self.accuracy_by_seed)
        spread = "" if margin is None else f" ± {in_percent(margin)} (95 % interval, {seeds} seeds)"
        tested = (
            f"tested on {self.settings['test']}"
            if self.settings["test"]
            else f"split: {self.settings['split']}"
        )
        return (
            f"Accuracy {in_percent(self.accuracy)} %{spread}, macro F1 {in_percent(self.macro_f1)} % "
            f"on {self.samples} samples ({tested})"
        )

    def to_dict(self) -> dict[str, Any]:
        """What `mmhar evaluate --json` prints."""
        public = (one.name for one in fields(self) if not one.name.startswith("_"))
        return {name: _as_json(getattr(self, name)) for name in public}

    def table(self) -> Table:
        """A row for each class, then their mean and the accuracy. It can be saved as CSV or LaTeX."""
        shares = ("precision", "recall", "f1")
        seeds = max(len(self.accuracy_by_seed), 1)
        rows = [
            [name, *(in_percent(own[share]) for share in shares), str(own["samples"] // seeds)]
            for name, own in self.per_class.items()
        ]
        if rows:
            precision, recall = (fmean(own[share] for own in self.per_class.values()) for share in shares[:2])
            rows.append(["macro mean", *map(in_percent, (precision, recall, self.macro_f1)), ""])
            rows.append(["accuracy", "", in_percent(self.accuracy), "", str(self.samples)])
        return Table(self.summary, CLASS_HEADERS, rows)

    def save_predictions(self, folder: str | os.PathLike[str]) -> None:
        """Write a data set whose labels are the predictions, to correct and to train on.

        `folder` must be new or empty. It gets a manifest that points to the recordings where they are.
        """
        said = [one for run in self._runs for one in (*run.predictions, *run.set_aside)]
        write_predictions(Path(folder), self._tested, said)

    def __repr__(self) -> str:
        return "\n".join([str(self.table()), *(f"warning: {warning}" for warning in self.warnings)])

    def _repr_html_(self) -> str:
        counts = zip(self.per_class, self.confusion, strict=False)
        matrix = Table(
            "Confusion matrix",
            ["true \\ predicted", *self.labels],
            [[name, *map(str, row)] for name, row in counts],
        )
        return self.table()._repr_html_() + matrix._repr_html_() + warnings_as_html(self.warnings)


def warnings_as_html(warnings: Sequence[str]) -> str:
    """As a notebook shows them, under a table."""
    return "".join(f"<p><b>Warning:</b> {escape(warning)}</p>" for warning in warnings)


def _as_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _as_json(one) for key, one in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_as_json, value))
    return None if isinstance(value, float) and math.isnan(value) else value


def _scores_by(
    corpus: Corpus, runs: Sequence[FoldRun], key: Callable[[FoldRun], Key]
) -> dict[Key, dict[str, Any]]:
    grouped: dict[Key, list[Prediction]] = defaultdict(list)
    for run in runs:
        grouped[key(run)] += run.predictions
    return {name: scoring.class_scores(corpus, own) for name, own in grouped.items()}


def _first_seed(runs: Sequence[FoldRun]) -> list[FoldRun]:
    return [run for run in runs if run.seed == runs[0].seed]


def _folds(corpus: Corpus, runs: Sequence[FoldRun], trains: bool) -> list[dict[str, Any]]:
    by_fold = _scores_by(corpus, runs, lambda run: run.fold.name)
    return [
        {
            "name": run.fold.name,
            "train_rows": len(run.fold.train) * trains,
            "test_rows": len(run.fold.test),
            "samples": len(run.predictions),
        }
        | {name: by_fold[run.fold.name][name] for name in ("accuracy", "macro_f1")}
        for run in _first_seed(runs)
    ]


def _unknown_labels(corpus: Corpus, runs: Sequence[FoldRun]) -> dict[str, dict[str, Any]]:
    samples = Counter(corpus.class_of(one.row.labels) for run in _first_seed(runs) for one in run.set_aside)
    said: dict[str, Counter[str]] = defaultdict(Counter)
    for one in (one for run in runs for one in run.set_aside):
        said[corpus.class_of(one.row.labels)][scoring.predicted_class(corpus, one)] += 1
    return {
        name: {"samples": samples[name], "predicted": dict(said[name].most_common())} for name in sorted(said)
    }


def _unknown_warning(unknown: dict[str, dict[str, Any]]) -> list[str]:
    counts = ", ".join(f"{name} ({own['samples']})" for name, own in unknown.items())
    return [f"Samples whose label the model lacks are left out of the scores: {counts}."] if unknown else []


def _settings(experiment: Experiment, method: Method, seeds: int) -> dict[str, Any]:
    windows, training, test = experiment.windows, experiment.training, experiment.test
    data = {
        "data": training.root.name,
        "test": None if test is training else test.root.name,
        "split": experiment.plan.split,
    }
    own = {"model": method.short_name} if isinstance(method, Model) else method.describe() | {"seeds": seeds}
    return data | own | {"window_s": windows and windows.length_s, "stride_s": windows and windows.stride_s}


def _listed(corpus: Corpus, runs: Sequence[FoldRun]) -> list[dict[str, Any]]:
    paths = {path: os.path.relpath(path, corpus.root) for path in corpus.takes}
    return [
        {
            "path": paths[one.row.path],
            "start_s": round(one.start_s, 3),
            "end_s": round(one.end_s, 3),
            "label": corpus.class_of(one.row.labels),
            "predicted": scoring.predicted_class(corpus, one),
            "confidence": None if one.confidence is None else round(one.confidence, 4),
            "people": one.people_found,
            "fold": run.fold.name,
            "seed": run.seed,
        }
        for run in runs
        for one in run.predictions
    ]
