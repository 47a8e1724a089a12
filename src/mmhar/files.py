"""Writing files so that an interrupted run never damages what was there."""

import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mmhar.errors import InputError


def check_output(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse a path that cannot become a file. Call it before long work, not only after."""
    if path.is_dir():
        raise InputError(f"{path}: is a folder; name a file to write")
    if not path.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist")
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path}: is one of the inputs; name another file to write")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`. It takes the place of `path` only if the block succeeds."""
    check_output(path)
    scratch = path.with_name(f".partial-{secrets.token_hex(6)}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
