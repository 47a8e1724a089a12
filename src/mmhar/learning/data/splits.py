"""Dividing a data set's rows into folds, before any window is cut."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mmhar.errors import InputError
from mmhar.formats.dataset import Row

TEST_SHARE = 0.2


@dataclass(frozen=True)
class Fold:
    """Rows to train on, and rows to score."""

    name: str
    train: tuple[Row, ...]
    test: tuple[Row, ...]


@dataclass(frozen=True)
class Plan:
    """The folds to run. It is made before any recording is read, so that a bad split fails at once."""

    split: str
    folds: Sequence[Fold]

    @classmethod
    def of(cls, rows: Sequence[Row], split: str | None, seed: int, trains: bool = True) -> "Plan":
        """Without `split`: the default one, or a single fold of every row if nothing is to be trained."""
        if split is None and not trains:
            return cls("all", [Fold("all", (), tuple(rows))])
        split = split or default_split(rows)
        folds = make_folds(rows, split, seed)
        for fold in folds:
            if not fold.test or (trains and not fold.train):
                lacking = "train" if fold.test else "test"
                raise InputError(f"--split {split}: fold {fold.name} leaves nothing to {lacking} on")
        return cls(split, folds)


def default_split(rows: Sequence[Row]) -> str:
    """By subject if every row names one, else at random."""
    subjects = {row.groups.get("subject", "") for row in rows}
    return "subject" if len(subjects) > 1 and all(subjects) else "random"


def make_folds(rows: Sequence[Row], split: str, seed: int) -> list[Fold]:
    """The folds of "random", "given", a column's name, or several names joined by `+`."""
    if split == "random":
        return [_random_fold(rows, seed)]
    if split == "given":
        sides = [side.lower() for side in _column(rows, "split")]
        if strange := set(sides) - {"train", "test"}:
            raise InputError(f"--split given: the split column holds {min(strange)!r}; use train and test")
        train, test = (
            tuple(r for r, s in zip(rows, sides, strict=True) if s == side) for side in ("train", "test")
        )
        return [Fold("given", train, test)]
    keys = list(zip(*(_column(rows, name.strip()) for name in split.split("+")), strict=True))
    return [
        Fold(
            "+".join(held_out),
            tuple(row for row, key in zip(rows, keys, strict=True) if all(map(str.__ne__, key, held_out))),
            tuple(row for row, key in zip(rows, keys, strict=True) if key == held_out),
        )
        for held_out in sorted(set(keys))
    ]


def leak_warnings(folds: Sequence[Fold], split: str, one_set: bool = True) -> list[str]:
    """What stands on both sides of a fold. Events are known by name, so they count only in `one_set`."""
    events: set[str] = set()
    files: set[Path] = set()
    for fold in folds:
        train_events, test_events = (
            {row.groups.get("event", "") for row in side} for side in (fold.train, fold.test)
        )
        events |= (train_events & test_events) - {""} if one_set else set()
        files |= {row.path for row in fold.train} & {row.path for row in fold.test}
    return [
        f"The split {split!r} puts {len(shared)} {noun}(s) on both sides, in training and test: "
        "this leak makes the score too high."
        for noun, shared in (("event", events), ("file", files))
        if shared
    ]


def _column(rows: Sequence[Row], name: str) -> list[str]:
    name = name.lower()
    if name not in rows[0].groups:
        choices = ", ".join(
            ["random", *("given" if column == "split" else column for column in rows[0].groups)]
        )
        raise InputError(f"--split: the data has no column {name!r}; it can be split by {choices}")
    for row in rows:
        if not row.groups.get(name):
            raise InputError(f"--split: {row.path} has no {name}")
    return [row.groups[name] for row in rows]


def linked_groups(rows: Sequence[Row]) -> dict[Path, object]:
    """A key for each file, which is the same for files that share an event, however indirectly."""
    leaders: dict[object, object] = {}

    def leader(key: object) -> object:
        while leaders.setdefault(key, key) != key:
            leaders[key] = leaders[leaders[key]]
            key = leaders[key]
        return key

    for row in rows:
        if event := row.groups.get("event"):
            leaders[leader(row.path)] = leader(event)
    return {row.path: leader(row.path) for row in rows}


def _random_fold(rows: Sequence[Row], seed: int) -> Fold:
    """A fifth of each class. Rows that share a file or an event stay together."""
    group_of, classes_of = linked_groups(rows), defaultdict(set)
    for row in rows:
        classes_of[group_of[row.path]].add(row.labels)
    strata = defaultdict(list)
    for group, classes in classes_of.items():
        strata[next(iter(classes)) if len(classes) == 1 else ()].append(group)
    rng = np.random.default_rng(seed)
    tested = {
        groups[index]
        for groups in strata.values()
        if len(groups) > 1
        for index in rng.permutation(len(groups))[: max(round(TEST_SHARE * len(groups)), 1)]
    }
    train, test = (
        tuple(row for row in rows if (group_of[row.path] in tested) == side) for side in (False, True)
    )
    return Fold("random", train, test)
