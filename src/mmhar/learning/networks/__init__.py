"""The `--arch` choices. To add one, put a file here that defines `Architecture`, a subclass of `Network`."""

import pkgutil
from importlib import import_module
from typing import TYPE_CHECKING

from mmhar.errors import InputError, needs_extra

if TYPE_CHECKING:
    from mmhar.learning.network import Network

DEFAULT = "tcn"


def names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")]


def architecture(name: str) -> "type[Network]":
    if name not in names():
        raise InputError(f"--arch: there is no {name!r}; choose from {', '.join(names())}")
    with needs_extra("train"):
        return import_module(f"{__name__}.{name}").Architecture
