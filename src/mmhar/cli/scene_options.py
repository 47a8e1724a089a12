"""What `simulate` and `compose` share: their options, and the data set that they write."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mmhar.cli.console import print_json, stdout, with_progress
from mmhar.errors import InputError

if TYPE_CHECKING:
    from numpy.random import Generator

    from mmhar.synthesis.export import Entry

Output = Annotated[Path, typer.Option("--output", "-o", metavar="FOLDER", help="A new or empty folder.")]
Labels = Annotated[
    list[str] | None,
    typer.Option(
        "--label", help="A class to make, left to right, such as sit_down+walk. Repeat it for more."
    ),
]
Spacing = Annotated[float | None, typer.Option(help="Metres between neighbours. Default: 1.2.")]


def refuse_unused(kind: str, allowed: Iterable[str], given: dict[str, object]) -> None:
    """Refuse an option that was given but does nothing for this kind."""
    for name, value in given.items():
        if value is not None and name not in allowed:
            raise InputError(f"--{name} does not apply to --kind {kind}")


def parse_classes(labels: list[str] | None, people: int | None) -> list[list[str]]:
    """Each `--label` as its people's activities, left to right."""
    if labels and people is not None:
        raise InputError("--label already says how many people there are; leave out --people")
    return [[part.strip() for part in label.split("+")] for label in labels or []]


def choose_class(
    classes: list[list[str]], labels: Iterable[str], people: int, index: int, rng: Generator
) -> list[str]:
    """The named classes in turn. With none, each label in turn, at a random place among random others."""
    if classes:
        return classes[index % len(classes)]
    choices = list(labels)
    picks = [index % len(choices), *rng.integers(len(choices), size=people - 1)]
    return [choices[pick] for pick in rng.permutation(picks)]


def save(entries: Iterable[Entry], total: int, output: Path, as_json: bool, manifest: bool = True) -> None:
    """Write the data set with a progress bar, and say what went into it."""
    from mmhar.synthesis.export import write_scenes

    summary = write_scenes(with_progress(entries, total, "Writing"), output, manifest)
    if as_json:
        print_json(summary)
    else:
        stdout.print(
            "{folder}: {recordings:,} recording(s), {duration_s:,} s".format(**summary), soft_wrap=True
        )
