"""Terminal output shared by the commands."""

import io
import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, TypeVar

import typer
from rich.console import Console
from rich.table import Table

# Windows redirects output in a code page, which lacks the letters of many file names and labels.
if isinstance(sys.stdout, io.TextIOWrapper):
    sys.stdout.reconfigure(errors="backslashreplace")

# Markup is off because file names and labels are the user's text.
stdout = Console(markup=False, highlight=False, emoji=False)
stderr = Console(markup=False, highlight=False, emoji=False, stderr=True)

Item = TypeVar("Item")
JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on standard output.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]


def say(message: str) -> None:
    """Progress, a warning or an error: one unwrapped line on standard error."""
    stderr.print(message, soft_wrap=True)


def print_json(value: object) -> None:
    """One line of JSON on standard output."""
    print(json.dumps(value, allow_nan=False), flush=True)


def print_table(title: str | None, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A table on standard output."""
    table = Table(title=title, title_justify="left")
    for header in headers:
        table.add_column(header, overflow="fold")
    for row in rows:
        table.add_row(*map(str, row))
    stdout.print(table)


def with_progress(items: Iterable[Item], total: int, description: str = "Training") -> Iterable[Item]:
    """The same items, with a progress bar if standard error is a terminal."""
    from rich.progress import track

    return track(items, description, total, console=stderr, transient=True, disable=not stderr.is_terminal)


@contextmanager
def say_if_compiling() -> Iterator[None]:
    """Explain the wait when Numba finds no compiled kernels in its cache."""
    from numba.core import event

    class Notice(event.Listener):
        said = False

        def on_start(self, event: object) -> None:
            if not self.said:
                self.said = True
                say("Compiling for this machine. It takes some seconds, and only this once...")

        def on_end(self, event: object) -> None:
            pass

    with event.install_listener("numba:compile", Notice()):
        yield
