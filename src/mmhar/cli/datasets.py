"""`mmhar datasets`."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import typer

from mmhar.cli.console import JsonFlag, print_json, print_table, say
from mmhar.cli.read_options import Axes, Columns, FrameRate, MountOption, read_options
from mmhar.errors import InputError

app = typer.Typer(help="List and fetch public data sets, and check your own.")

_PATHS_SHOWN = 4


@app.callback(invoke_without_command=True)
def list_by_default(context: typer.Context, as_json: JsonFlag = False) -> None:
    if context.invoked_subcommand is None:
        list_sets(as_json)


@app.command("list")
def list_sets(as_json: JsonFlag = False) -> None:
    """Show the public data sets behind mmhar's figures, with their sources and licences."""
    from mmhar.learning.data.catalogue import CATALOGUE

    if as_json:
        fields = ("name", "summary", "credit", "licence", "repository", "commit", "fetchable")
        print_json([{name: getattr(entry, name) for name in fields} for entry in CATALOGUE.values()])
        return
    rows = [
        (
            entry.name,
            f"{entry.summary}\nby {entry.credit}\n{entry.repository} at {entry.commit[:7]}",
            entry.licence,
            "yes" if entry.fetchable else "no",
        )
        for entry in CATALOGUE.values()
    ]
    print_table(None, ["name", "what, and from where", "licence", "fetch"], rows)


@app.command()
def fetch(
    name: Annotated[str, typer.Argument(help="daily, radhar or rehab.")],
    folder: Annotated[
        Path | None, typer.Argument(help="Where to put it; by default a folder of that name.")
    ] = None,
    repository: Annotated[
        str | None, typer.Option(help="A mirror or local clone to fetch from instead.")
    ] = None,
    commit: Annotated[str | None, typer.Option(help="Another commit than the one our figures use.")] = None,
) -> None:
    """Download a data set from its publisher's GitHub repository with git, and write its manifest."""
    from mmhar.learning.data import catalogue

    entry = catalogue.public_set(name)
    if commit and commit.startswith("-"):
        raise InputError(f"--commit {commit}: is not a commit's name")
    entry = replace(entry, repository=repository or entry.repository, commit=commit or entry.commit)
    folder = folder or Path(entry.name)
    say(f"{entry.name}, by {entry.credit}. Licence: {entry.licence}.")
    if entry.fetchable:
        say(f"fetching {entry.repository} at {entry.commit}; this can take some minutes")
    say(f"wrote {folder}: {len(catalogue.fetch(entry, folder)):,} recordings and manifest.csv")


@app.command()
def check(
    data: Annotated[Path, typer.Argument(help="A folder of class folders, or one with manifest.csv.")],
    as_json: JsonFlag = False,
    columns: Columns = None,
    frame_rate: FrameRate = None,
    axes: Axes = None,
    mount: MountOption = None,
) -> None:
    """Count classes and subjects; find duplicates, and unreadable files (which give status 2)."""
    from mmhar.formats.dataset import load_dataset
    from mmhar.learning.data.dataset_check import check_dataset
    from mmhar.parallel import workers

    dataset = load_dataset(data).overridden_by(read_options(columns, frame_rate, axes, mount))
    with workers():
        report = check_dataset(dataset)
    if as_json:
        print_json(asdict(report))
    else:
        print_table(None, ["class", "rows"], report.classes.items())
        if report.subjects:
            print_table(None, ["subject", "rows"], report.subjects.items())
        if report.unreadable:
            rows = ([len(paths), report.unreadable[paths[0]], _some(paths)] for paths in report.problems)
            print_table(None, ["unreadable", "why (of the first)", "files"], rows)
        if report.duplicates:
            print_table(
                None, ["duplicates, which leak across a split"], [[_some(n)] for n in report.duplicates]
            )
        print(
            f"{report.rows:,} rows, {report.files:,} files, "
            f"{len(report.unreadable):,} unreadable, {len(report.duplicates):,} duplicated"
        )
    for note, files in report.notes.items():
        say(f"note ({files:,} of {report.files:,} files): {note}")
    if report.unreadable:
        path = report.problems[0][0]
        problem = report.unreadable[path]
        raise InputError(
            f"{data}: {len(report.unreadable):,} of {report.files:,} files cannot be used; {path}: {problem}"
        )


def _some(paths: list[str]) -> str:
    rest = len(paths) - _PATHS_SHOWN
    return "\n".join([*paths[:_PATHS_SHOWN], *[f"and {rest:,} more; --json lists all"] * (rest > 0)])
