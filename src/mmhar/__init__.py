"""Who is there and what each person is doing, from mmWave radar point clouds."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mmhar.errors import InputError
    from mmhar.formats import ReadOptions, read, read_pieces
    from mmhar.recognition.recognizer import Recognizer
    from mmhar.recording import Mount, Recording
    from mmhar.results import Event, Person, Presence, Result, Segment, Update
    from mmhar.room import Room, Zone
    from mmhar.tracking.dbscan.clustering import dbscan

# Loaded on first use, so that `mmhar --help` does not pay for Numba, Polars or ONNX Runtime.
_HOMES = {
    "errors": ["InputError"],
    "formats": ["ReadOptions", "read", "read_pieces"],
    "recognition.recognizer": ["Recognizer"],
    "recording": ["Mount", "Recording"],
    "results": ["Event", "Person", "Presence", "Result", "Segment", "Update"],
    "room": ["Room", "Zone"],
    "tracking.dbscan.clustering": ["dbscan"],
}

__all__ = [
    "Event",
    "InputError",
    "Mount",
    "Person",
    "Presence",
    "ReadOptions",
    "Recognizer",
    "Recording",
    "Result",
    "Room",
    "Segment",
    "Update",
    "Zone",
    "dbscan",
    "read",
    "read_pieces",
]


def __getattr__(name: str) -> object:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"mmhar.{module}"), name)
    raise AttributeError(f"module 'mmhar' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
