"""Scoring a method of the user's own, from any library, on samples."""

import copy
import random
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, Protocol, runtime_checkable

import numpy as np

from mmhar.errors import InputError
from mmhar.learning.data.samples import Samples
from mmhar.learning.evaluation.prediction import Prediction


@runtime_checkable
class Learner(Protocol):
    """Anything that learns from whole samples. It need not be causal, and never becomes a model file."""

    def fit(self, samples: Samples, labels: list[str], /) -> object:
        """Learn from the samples."""

    def predict(self, samples: Samples, /) -> Iterable[str]:
        """A label for each sample."""


@dataclass(frozen=True)
class SeededLearner:
    """A learner as a method to score: each fold gets a fresh copy, so that none knows another's rows."""

    learner: Learner | type[Learner]
    seed: int

    def __post_init__(self) -> None:
        if not isinstance(self.learner, Learner):
            raise InputError(f"a learner needs fit(samples, labels) and predict(samples): {self.learner!r}")

    @property
    def name(self) -> str:
        """The name of its class, or of the last step of a scikit-learn pipeline."""
        last = [self.learner, *getattr(self.learner, "named_steps", {}).values()][-1]
        return (last if isinstance(last, type) else type(last)).__name__

    def describe(self) -> dict[str, Any]:
        """The settings, as they are kept with scores."""
        return {"learner": self.name, "seed": self.seed}

    def fresh(self) -> Learner:
        """An unfitted copy."""
        return self.learner() if isinstance(self.learner, type) else copy.deepcopy(self.learner)

    @contextmanager
    def seeded(self) -> Iterator[None]:
        """Seed the generators that libraries draw on unless given their own, and put them back afterwards."""
        with ExitStack() as stack:
            stack.callback(random.setstate, random.getstate())
            stack.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
            random.seed(self.seed)
            np.random.seed(self.seed)  # noqa: NPY002
            if torch := sys.modules.get("torch"):
                stack.enter_context(torch.random.fork_rng(devices=[]))
                torch.manual_seed(self.seed)
            yield


@contextmanager
def noting_empty(*sides: Samples) -> Iterator[None]:
    """If a learner fails, point out samples without points: they are rare, and easily overlooked."""
    try:
        yield
    except Exception as error:
        if empty := sum(not len(sample.points) for side in sides for sample in side):
            error.add_note(f"In {empty} sample(s) the radar gave no point, so `points` has the shape (0, 5).")
        raise


def predictions_of(learner: Learner, samples: Samples) -> list[Prediction]:
    """What a fitted learner says, with the people of each row or window together again."""
    answers = list(learner.predict(samples))
    if len(answers) != len(samples):
        raise InputError(f"the learner's predict gave {len(answers)} answers for {len(samples)} samples")
    for answer in answers:
        if not isinstance(answer, str):
            raise InputError(
                f"the learner's predict must give labels such as {samples[0].label!r}, not {answer!r}"
            )
    remaining = map(str, answers)
    return [
        Prediction(
            one.row,
            one.start_s,
            one.end_s,
            tuple(islice(remaining, len(one.row.labels))),
            None,
            len(one.everyone),
        )
        for one in samples.stretches
    ]
