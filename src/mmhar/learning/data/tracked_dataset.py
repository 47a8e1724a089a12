"""A data set as the Python API hands it out: it can be split, and gives each person's points."""

import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mmhar.errors import InputError
from mmhar.formats import ReadOptions, dataset
from mmhar.formats.dataset import Dataset, Row
from mmhar.learning.data.corpus import Corpus, CorpusLoader
from mmhar.learning.data.samples import Samples, Windows
from mmhar.learning.data.splits import Plan, leak_warnings
from mmhar.parallel import workers


@dataclass(frozen=True, repr=False)
class TrackedDataset:
    """Labelled recordings. Each is read and tracked when first needed, once for the set and all its parts."""

    rows: tuple[Row, ...]
    name: str  # The folder's; for the test side of a fold, what was held out.
    _loader: CorpusLoader = field(compare=False)

    @property
    def root(self) -> Path:
        """The data set's folder."""
        return self._loader.dataset.root

    @property
    def labels(self) -> list[str]:
        """The labels in its rows, sorted."""
        return _labels_of(self.rows)

    @property
    def listing(self) -> Dataset:
        """The rows with the settings by which their files are read."""
        return replace(self._loader.dataset, rows=self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        columns = ", ".join(self.rows[0].groups) or "none"
        return f"<{self.name}: {len(self):,} rows of {', '.join(self.labels)}; columns: {columns}>"

    def where(self, **wanted: object) -> "TrackedDataset":
        """The rows that have a value, or one of several, in each column: `where(subject=["S1", "S2"])`.

        `label` counts as a column.
        """
        rows = self.rows
        for column, choice in wanted.items():
            several = choice if isinstance(choice, Iterable) and not isinstance(choice, str) else [choice]
            values = set(map(str, several))
            if column != "label" and column not in self.rows[0].groups:
                known = ", ".join(["label", *self.rows[0].groups])
                raise InputError(f"{self.root}: has no column {column!r}; there are {known}")
            if absent := values - {_cell(row, column) for row in self._loader.dataset.rows}:
                raise InputError(f"{self.root}: no row's {column} is {min(absent)!r}")
            rows = tuple(row for row in rows if _cell(row, column) in values)
        if not rows:
            raise InputError(f"{self.root}: no row has all of {wanted}")
        return replace(self, rows=rows)

    def folds(
        self, split: str | None = None, seed: int = 0
    ) -> list[tuple["TrackedDataset", "TrackedDataset"]]:
        """The (train, test) pairs that `evaluate` uses for the same `split` and `seed`."""
        plan = Plan.of(self.rows, split, seed)
        for warning in leak_warnings(plan.folds, plan.split):
            warnings.warn(warning, stacklevel=2)
        return [
            (replace(self, rows=fold.train), replace(self, rows=fold.test, name=fold.name))
            for fold in plan.folds
        ]

    def samples(self, window_s: float | None = None, stride_s: float | None = None) -> Samples:
        """Each labelled person's points: in whole rows, or in windows that start `stride_s` apart."""
        windows = Windows.of(window_s, stride_s)
        return Samples(self.corpus(), windows, _labels_of(self._loader.dataset.rows))

    def corpus(self, jobs: int | None = None, rows: Sequence[Row] | None = None) -> Corpus:
        """Its recordings, or those of some of its `rows`, read and tracked by `jobs` threads."""
        with workers(jobs):
            return self._loader.corpus(self.rows if rows is None else rows)


def load_dataset(
    folder: str | os.PathLike[str],
    options: ReadOptions | None = None,
    unordered: bool = False,
    **settings: Any,
) -> TrackedDataset:
    """A folder of class folders, or a folder with manifest.csv. No recording is read yet.

    `settings` are the fields of `ReadOptions`, as in `load_dataset("daily", columns="doppler=")`; they
    override the data set's own. With `unordered`, several people's labels may stand in any order.
    """
    listed = dataset.load_dataset(folder).overridden_by(replace(options or ReadOptions(), **settings))
    listed = replace(listed, unordered=listed.unordered or unordered)
    return TrackedDataset(listed.rows, listed.root.name, CorpusLoader(listed, keep_recordings=True))


def _labels_of(rows: Iterable[Row]) -> list[str]:
    return sorted({label for row in rows for label in row.labels})


def _cell(row: Row, column: str) -> str:
    return "+".join(row.labels) if column == "label" else row.groups[column]
