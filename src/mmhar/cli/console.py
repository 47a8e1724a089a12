"""Terminal output shared by the commands."""

import io
import json
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any, TypeVar

import typer
from rich.console import Console
from rich.table import Table

# Windows redirects output in a code page, which lacks the letters of many file names and labels.
if isinstance(sys.stdout, io.TextIOWrapper):
    sys.stdout.reconfigure(errors="backslashreplace")

# Markup is off because file names and labels are the user's text.
stdout = Console(markup=False, highlight=False, emoji=False)
stderr = Console(markup=False, highlight=False, emoji=False, stderr=True)

_ASSISTANT = (
    "from mmhar.process import prepare_worker; prepare_worker(); "
    "from mmhar.recognition.warm_up import load_recognition; load_recognition()"
)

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
def say_if_compiling(jobs: int | None = None) -> Iterator[None]:
    """Explain the wait when Numba finds no kernels in its cache, and halve it if two `jobs` may run.

    Numba compiles on one core. So while this process compiles the tracker, another compiles the later stages
    into the cache, where this one then finds them.
    """
    from numba.core import event

    from mmhar.parallel import job_count
    from mmhar.tracking.stepping import follow

    assistants: list[subprocess.Popen[bytes]] = []

    class Notice(event.Listener):
        said = False

        def on_start(self, event: Any) -> None:
            if not self.said:
                self.said = True
                say("Compiling for this machine. It takes some seconds, and only this once...")
            is_tracker = str(event.data["dispatcher"].py_func.__module__).startswith("mmhar.tracking.")
            if is_tracker and not assistants and job_count(jobs) > 1:
                # -P keeps the working folder's files from being imported.
                command, nowhere = [sys.executable, "-P", "-c", _ASSISTANT], subprocess.DEVNULL
                assistants.append(subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere))

        def on_end(self, event: Any) -> None:
            if assistants and event.data["dispatcher"] is follow:
                assistants[0].wait()  # Whatever it has failed to do is then done here.

    try:
        with event.install_listener("numba:compile", Notice()):
            yield
    finally:
        for assistant in assistants:
            assistant.terminate()
            assistant.wait()
