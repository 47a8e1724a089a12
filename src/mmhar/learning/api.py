"""`mmhar.train`, `mmhar.evaluate` and `mmhar.compare`. The commands of the same jobs call these."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import TypeAlias

from mmhar.errors import InputError
from mmhar.formats.dataset import Dataset
from mmhar.learning import networks
from mmhar.learning.data.samples import Windows
from mmhar.learning.data.splits import Fold, Plan
from mmhar.learning.data.tracked_dataset import TrackedDataset, load_dataset
from mmhar.learning.evaluation.comparison import Comparison
from mmhar.learning.evaluation.cross_validation import Experiment, FoldRun, Method
from mmhar.learning.evaluation.learners import Learner, SeededLearner
from mmhar.learning.evaluation.scores import Scores
from mmhar.learning.evaluation.scoring import is_right
from mmhar.learning.training import custom
from mmhar.learning.training.fitting import Progress, Recipe
from mmhar.parallel import workers
from mmhar.recognition.model import Model, load_model

Data: TypeAlias = TrackedDataset | str | os.PathLike[str]  # A data set, or its folder.
ModelChoice: TypeAlias = Model | str | os.PathLike[str]  # A model, its file, or "default".
Log: TypeAlias = Callable[[str], None]

MAX_SEEDS = 100


def train(
    data: Data,
    arch: "networks.Choice | None" = None,
    seed: int = 0,
    *,
    parent: ModelChoice | None = None,
    scene: bool = False,
    window_s: float | None = None,
    updates: int | None = None,
    device: str = "auto",
    progress: Progress | None = None,
    log: Log | None = None,
) -> Model:
    """Train a model on every row of `data`, for `Recognizer` to run and `Model.save` to store.

    `arch` is a name such as "lstm", a Python file, or a subclass of `Network`. `parent` is a model to
    fine-tune. With `scene`, one class describes everyone together. `window_s` trains on stretches of that
    length. `updates` is the number of batches, by default in proportion to the data. `log` is told what
    would otherwise be raised as warnings.
    """
    data = _dataset(data)
    recipe = Recipe(arch, _model(parent), scene, window_s, updates, _seeds(seed, 1)[0], device)
    recipe.check_network()
    corpus = data.corpus()
    _warn(corpus.notes, log)
    model = custom.train(corpus, recipe, progress)
    if unused := model.settings.provenance["rows_unused"]:
        _warn([f"{unused} row(s) taught nothing: fewer people were found than their labels name."], log)
    return model


def evaluate(
    data: Data,
    split: str | None = None,
    *,
    test: Data | None = None,
    arch: "networks.Choice | None" = None,
    learner: Learner | None = None,
    model: ModelChoice | None = None,
    parent: ModelChoice | None = None,
    scene: bool = False,
    window_s: float | None = None,
    stride_s: float | None = None,
    updates: int | None = None,
    seed: int = 0,
    seeds: int = 1,
    device: str = "auto",
    jobs: int | None = 1,
    scheduler: str | None = None,
    log: Log | None = None,
) -> Scores:
    """Train afresh in each fold of `data`, and score on what was held out.

    `split` is "random", "given", a column's name or "a+b"; by default "subject" if the data names subjects.
    With `test`, all of `data` trains and that other data set is scored.

    The method is a network (`arch`, with the settings of `train`), a `learner` (anything with
    `fit(samples, labels)` and `predict(samples)`), or a finished `model`, which is scored as it is: on every
    row, unless `split` is given. `seeds` trainings are made of each fold, from `seed` upward.

    `jobs` folds run at once (None: one a core), on the Dask cluster at `scheduler` if one is named.
    `log` is told of each fold, and of what would otherwise be raised as warnings.
    """
    data, other = _dataset(data), None if test is None else _dataset(test)
    windows = Windows.of(window_s, stride_s)
    training = {
        "--arch": arch is not None,
        "--from": parent is not None,
        "--updates": updates is not None,
        "--device": device != "auto",
    }
    methods: list[Method]
    if (finished := _model(model)) is not None:
        unused = training | {
            "--seeds": seeds != 1,
            "--test": other is not None,
            "learner": learner is not None,
        }
        _refuse(
            "--model scores a finished model", unused | {"--scene": scene and not finished.settings.scene}
        )
        methods = [finished]
    elif learner is not None:
        _refuse("a learner trains itself", training | {"--scene": scene})
        methods = [SeededLearner(learner, one) for one in _seeds(seed, seeds)]
    else:
        recipe = Recipe(arch, _model(parent), scene, window_s, updates, seed, device)
        methods = [replace(recipe, seed=one) for one in _seeds(seed, seeds)]
    experiment, tested = _experiment(data, other, split, seed, windows, methods, jobs)
    runs = _run(experiment, {"": methods}, jobs, scheduler, log)
    scores = Scores.of(experiment, methods[0], runs[""], tested)
    _warn(scores.warnings, log)
    return scores


def compare(
    data: Data,
    methods: "Mapping[str, networks.Choice | Learner] | Sequence[networks.Choice | Learner]",
    split: str | None = None,
    *,
    test: Data | None = None,
    window_s: float | None = None,
    stride_s: float | None = None,
    updates: int | None = None,
    seed: int = 0,
    seeds: int = 1,
    device: str = "cpu",
    jobs: int | None = 1,
    scheduler: str | None = None,
    log: Log | None = None,
) -> Comparison:
    """`evaluate` several methods on the same folds and seeds, and test each against the most accurate.

    `methods` holds networks, as `arch` takes them, and learners: in a list, or in a dict by the names to
    show. `updates` and `device` apply to the networks. They train on the CPU so that their times compare.
    """
    data, other = _dataset(data), None if test is None else _dataset(test)
    windows = Windows.of(window_s, stride_s)
    if isinstance(methods, str) or not methods:
        raise InputError("methods must be a list or a dict of networks and learners")
    named: dict[str, list[Method]] = {}
    for name, choice in methods.items() if isinstance(methods, Mapping) else ((None, one) for one in methods):
        first: Recipe | SeededLearner
        if isinstance(choice, Learner):
            first = SeededLearner(choice, seed)
            name = name or first.name
        else:
            first = Recipe(choice, window_s=window_s, updates=updates, seed=seed, device=device)
            name = name or first.architecture_name
        if name in named:
            raise InputError(f"two methods are named {name}; give each its own name")
        named[name] = [replace(first, seed=one) for one in _seeds(seed, seeds)]
    firsts = {name: own[0] for name, own in named.items()}
    if not any(isinstance(one, Recipe) for one in firsts.values()):
        _refuse("a learner trains itself", {"--updates": updates is not None, "--device": device != "cpu"})
    experiment, tested = _experiment(data, other, split, seed, windows, list(firsts.values()), jobs)
    runs = _run(experiment, named, jobs, scheduler, log, time_latency=True)
    comparison = Comparison.of(experiment, firsts, runs, tested)
    _warn(comparison.warnings, log)
    return comparison


def _experiment(
    data: TrackedDataset,
    test: TrackedDataset | None,
    split: str | None,
    seed: int,
    windows: Windows | None,
    methods: Sequence[Method],
    jobs: int | None,
) -> tuple[Experiment, Dataset]:
    """All that can be refused is refused before a recording is read."""
    finished = isinstance(methods[0], Model)
    if test is None:
        plan = Plan.of(data.rows, split, seed, trains=not finished)
    else:
        _refuse("--test trains on all of the data", {"--split": split is not None})
        inherited = methods[0].inherited_labels if isinstance(methods[0], Recipe) else ()
        if not any({*data.labels, *inherited} >= set(row.labels) for row in test.rows):
            raise InputError(
                f"{test.root}: has the labels {', '.join(test.labels)}, but {data.root.name} teaches "
                f"{', '.join(data.labels)}; rename them under [labels] in its settings.toml"
            )
        plan = Plan("test", [Fold(test.name, data.rows, test.rows)])
    for method in methods:
        if isinstance(method, Recipe):
            method.check_network()
    corpus = data.corpus(jobs, [row for fold in plan.folds for row in fold.test] if finished else None)
    experiment = Experiment(plan, corpus, corpus if test is None else test.corpus(jobs), windows)
    return experiment, (data if test is None else test).listing


def _run(
    experiment: Experiment,
    named: Mapping[str, Sequence[Method]],
    jobs: int | None,
    scheduler: str | None,
    log: Log | None,
    time_latency: bool = False,
) -> dict[str, list[FoldRun]]:
    folds = experiment.plan.folds
    names = [name for name, own in named.items() for _ in range(len(own) * len(folds))]
    runs: dict[str, list[FoldRun]] = {name: [] for name in named}
    if log:
        log(f"{len(experiment.training.rows)} rows; split {experiment.plan.split}: {len(names)} run(s)...")
    with workers(jobs, scheduler):
        outcomes = experiment.run([method for own in named.values() for method in own], time_latency)
        for name, run in zip(names, outcomes, strict=True):
            runs[name].append(run)
            if log:
                right = sum(is_right(experiment.test, one) for one in run.predictions)
                parts = (name, f"seed {run.seed}" * (len(named[name]) > 1), f"fold {run.fold.name}")
                log(f"{', '.join(filter(None, parts))}: {right} of {len(run.predictions)} right")
    return runs


def _dataset(data: Data) -> TrackedDataset:
    return data if isinstance(data, TrackedDataset) else load_dataset(data)


def _model(choice: ModelChoice | None) -> Model | None:
    if choice is None or isinstance(choice, Model):
        return choice
    return load_model(None if choice == "default" and not Path(choice).is_file() else Path(choice))


def _seeds(first: int, count: int) -> range:
    if not isinstance(count, Integral) or not 1 <= count <= MAX_SEEDS:
        raise InputError(f"--seeds is a number of trainings from 1 to {MAX_SEEDS}, not {count!r}")
    if not isinstance(first, Integral) or not 0 <= first < 2**31:
        raise InputError(f"--seed must be a whole number from 0 to {2**31 - 1}, not {first!r}")
    return range(first, first + count)


def _refuse(reason: str, given: Mapping[str, bool]) -> None:
    """An option that would have no effect is an error, or an experiment could seem to have used it."""
    if names := [name for name, used in given.items() if used]:
        raise InputError(f"{reason}, so {' and '.join(names)} cannot apply")


def _warn(messages: Iterable[str], log: Log | None) -> None:
    for message in messages:
        if log:
            log(f"warning: {message}")
        else:
            warnings.warn(message, stacklevel=3)
