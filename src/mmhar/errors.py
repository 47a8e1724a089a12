"""Errors that a user can mend. The command line shows them as one line, with status 2."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input. The message names the file or setting, the cause and, where there is one, the cure."""


class MissingExtraError(InputError, ImportError):
    """An optional dependency is not installed."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports of an optional dependency, so that its absence gives the install command."""
    try:
        yield
    except MissingExtraError:
        raise
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"this needs {error.name}: in mmhar's source folder, run pip install '.[{extra}]'"
        ) from error
