"""Checking a data set before it is trained on."""

import hashlib
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mmhar.errors import InputError
from mmhar.formats import ReadOptions, read_pieces
from mmhar.formats.dataset import Dataset, Row
from mmhar.parallel import each

_PARTICULARS = re.compile(r"(?<!\w)'[^']*'|-?\d[\d.,]*")  # Where two messages of one kind differ.


@dataclass(frozen=True)
class DatasetReport:
    """What a data set holds, and what is wrong with it."""

    rows: int
    files: int
    classes: dict[str, int]  # Rows with each label.
    subjects: dict[str, int]
    groups: dict[str, int]  # How many values each grouping column has.
    unreadable: dict[str, str]  # Each path that cannot be used, and why.
    problems: list[list[str]]  # Those paths, grouped by their kind of fault, the commonest first.
    duplicates: list[list[str]]  # Paths that hold the same points, or one path that is listed twice.
    notes: dict[str, int]  # The readers' assumptions, and how many files each concerns.


@dataclass(frozen=True)
class _Contents:
    problem: str | None = None
    fingerprint: bytes = b""
    last_frame_s: float = 0.0
    notes: tuple[str, ...] = ()


def check_dataset(dataset: Dataset) -> DatasetReport:
    """Read every recording once, in bounded memory."""
    paths = dataset.files()
    contents = dict(zip(paths, each(_inspect, paths.items(), "threads"), strict=True))
    unreadable = {}
    copies = defaultdict(list)
    for row in dataset.rows:
        name = (
            row.path.relative_to(dataset.root).as_posix()
            if row.path.is_relative_to(dataset.root)
            else str(row.path)
        )
        if problem := _problem(row, contents[row.path]):
            unreadable[name] = problem
        else:
            part = row.start_s or 0, row.end_s, row.groups.get("person")
            copies[contents[row.path].fingerprint, part].append(name)
    alike = defaultdict(list)
    for name, problem in unreadable.items():
        alike[_PARTICULARS.sub("", problem)].append(name)
    columns = dict.fromkeys(name for row in dataset.rows for name in row.groups)
    return DatasetReport(
        rows=len(dataset.rows),
        files=len(paths),
        classes=_tally(
            ["+".join(sorted(row.labels) if dataset.unordered else row.labels) for row in dataset.rows]
        ),
        subjects=_tally([row.groups["subject"] for row in dataset.rows if row.groups.get("subject")]),
        groups={name: len({row.groups.get(name) for row in dataset.rows}) for name in columns},
        unreadable=unreadable,
        problems=sorted(alike.values(), key=len, reverse=True),
        duplicates=[names for names in copies.values() if len(names) > 1],
        notes=_tally([note for found in contents.values() for note in found.notes]),
    )


def _inspect(file: tuple[Path, ReadOptions]) -> _Contents:
    """Positions alone make the fingerprint, so a copy in another format or with other times shows."""
    path, options = file
    digest = hashlib.sha256()
    ends: list[float] = []
    notes: dict[str, None] = {}
    points = 0
    try:
        for piece in read_pieces(path, options):
            digest.update(np.ascontiguousarray(piece.points[:, :3] + 0).tobytes())
            ends += [*piece.times[:1], *piece.times[-1:]]
            notes.update(dict.fromkeys(piece.origin.notes))
            points += len(piece.points)
    except InputError as error:
        return _Contents(str(error).removeprefix(f"{path}: "))
    if not points:
        return _Contents("holds no points")
    return _Contents(None, digest.digest(), ends[-1] - ends[0], tuple(notes))


def _problem(row: Row, contents: _Contents) -> str | None:
    if not contents.problem and (row.start_s or 0) > contents.last_frame_s:
        return f"start_s is {row.start_s:g}, but the last frame is at {contents.last_frame_s:.1f} s"
    return contents.problem


def _tally(values: list[str]) -> dict[str, int]:
    return dict(sorted(Counter(values).items()))
