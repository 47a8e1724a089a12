"""Writing files so that neither a slip on the command line nor an interrupted run damages what was there."""

import errno
import os
import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from mmhar.errors import InputError

_MARKED_BYTES = 1 << 18  # A mark stands this near to a file's start or end.


@dataclass(frozen=True)
class OutputKind:
    """A kind of file that commands write. Its writer puts `mark` in it, so a later run may replace it."""

    name: str
    mark: str | None = None  # None for what may hold someone's work, and is never replaced unasked.

    def wrote(self, path: Path) -> bool:
        """Whether the file at `path` carries this kind's mark."""
        if self.mark is None:
            return False
        with path.open("rb") as file:
            head = file.read(_MARKED_BYTES)
            file.seek(max(0, path.stat().st_size - _MARKED_BYTES))
            return self.mark.encode() in head or self.mark.encode() in file.read()


PAGE_MARK = '<meta name="generator" content="mmhar report">'
FIGURE_MARK = "Figure drawn by mmhar"
LATEX_MARK = "% Table written by mmhar"

PAGE = OutputKind("a report", PAGE_MARK)
FIGURE = OutputKind("a figure", FIGURE_MARK)  # As Matplotlib's metadata: {"Creator": FIGURE_MARK}.
LATEX = OutputKind("a table", LATEX_MARK)
MODEL = OutputKind("a model", "mmhar.sha256\x12@")  # How the checksum that ends every model file starts.
USER_DATA = OutputKind("data")  # Recordings, manifests and site files.


def csv_table(headings: Iterable[str]) -> OutputKind:
    """A CSV table of figures, which has no room for a mark and is known by its leading headings."""
    return OutputKind("a table", ",".join(headings))


def check_output(
    path: Path, inputs: Iterable[Path] = (), *, kind: OutputKind = USER_DATA, overwrite: bool = False
) -> None:
    """Refuse a path that cannot or should not be written. Call it before long work, not only after.

    A file that exists is replaced only if it is empty, is our own earlier output of this `kind`, or the
    user said `overwrite`. One of the `inputs` is never replaced.
    """
    _check_place(path)
    if not path.exists():
        return
    if any(source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path}: is one of the inputs; name another file to write")
    if not (overwrite or not path.stat().st_size or kind.wrote(path)):
        foreign = f" and is not {kind.name} that mmhar wrote" if kind.mark else ""
        raise InputError(
            f"{path}: already exists{foreign}; name another file to write, or add --overwrite to replace it"
        )


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`. It takes the place of `path` only if the block succeeds."""
    _check_place(path)
    scratch = path.with_name(f".partial-{secrets.token_hex(6)}{path.suffix}")
    try:
        with naming_write_errors(path):
            yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def naming_write_errors(path: Path) -> Iterator[None]:
    """Turn a library's failure to write, such as on a full disk, into an `OSError` that names `path`."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        # Polars has errors of its own, and gives the system's number only in their text, if at all.
        stated = re.search(r"\(os error (\d+)\)", str(error))
        number = getattr(error, "errno", None) or (stated and int(stated[1]))
        if number:
            cause = "the disk is full" if number == errno.ENOSPC else os.strerror(number)
        elif type(error).__module__.startswith("polars"):
            cause = f"the disk may be full ({error})"
        else:
            raise
        raise OSError(number or errno.EIO, f"cannot be written: {cause}", str(path)) from error


def _check_place(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path}: is a folder; name a file to write")
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: is a device or a pipe; name a file to write")
    if not path.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist")
