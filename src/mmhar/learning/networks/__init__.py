"""The `--arch` choices: each file here defines `Architecture`, a subclass of `Network`."""

import os
import pkgutil
import runpy
import sys
import traceback
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from mmhar.errors import InputError, needs_extra

if TYPE_CHECKING:
    from mmhar.learning.network import Network

DEFAULT = "tcn"

# One of `names()` or "default"; the path of a Python file that defines a network; or the class itself.
Choice: TypeAlias = "str | os.PathLike[str] | type[Network]"


def names() -> list[str]:
    """The architectures that come with mmhar."""
    return [module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")]


def architecture(choice: Choice) -> "type[Network]":
    """The class that `choice` stands for. A Python file is run, to find the class in it."""
    with needs_extra("train"):
        from mmhar.learning.network import Network

    if isinstance(choice, type) and issubclass(choice, Network):
        return choice
    if not isinstance(choice, str | os.PathLike):
        raise InputError(f"arch must be a name, a Python file or a subclass of mmhar.Network, not {choice!r}")
    name = DEFAULT if choice == "default" else os.fspath(choice)
    if name.lower().endswith(".py"):
        return _defined_in(Path(name), Network)
    if name not in names():
        raise InputError(
            f"--arch: there is no {name!r}; choose from {', '.join(names())}, or name a .py file"
        )
    with needs_extra("train"):
        return import_module(f"{__name__}.{name}").Architecture


def name_of(network: "type[Network]") -> str:
    """What models and tables call an architecture: its `--arch` name, its file's name, or its class's."""
    if network.__module__.startswith(f"{__name__}."):
        return network.__module__.removeprefix(f"{__name__}.")
    return network.__module__ if network.__module__.lower().endswith(".py") else network.__name__


def _defined_in(path: Path, base: "type[Network]") -> "type[Network]":
    if not path.is_file():
        raise InputError(f"--arch {path}: no such file")
    if (folder := str(path.parent.resolve())) not in sys.path:
        sys.path.append(folder)  # As a script may, the file can import its neighbours.
    try:
        # Under a name that cannot be imported, so that workers are sent the class itself.
        defined = runpy.run_path(str(path), run_name=path.name)
    except Exception as error:
        lines = [at.lineno for at in traceback.extract_tb(error.__traceback__) if at.filename == str(path)]
        place = f"line {lines[-1]}: " if lines else ""
        raise InputError(f"--arch {path}: {place}{type(error).__name__}: {error}") from error
    found = {name: one for name, one in defined.items() if isinstance(one, type) and issubclass(one, base)}
    own = {one for one in found.values() if one.__module__ == path.name}
    if found.get("Architecture") in own or ("Architecture" in found and not own):
        return found["Architecture"]
    if len(own) != 1:
        raise InputError(
            f"--arch {path}: defines {len(own)} subclasses of mmhar.Network; "
            "define one, or name the one to use Architecture"
        )
    return own.pop()
