"""Who is there and what each person is doing, from mmWave radar point clouds."""

from importlib import import_module
from typing import TYPE_CHECKING

from mmhar.errors import needs_extra

if TYPE_CHECKING:
    from mmhar.errors import InputError
    from mmhar.formats import ReadOptions, read, read_pieces
    from mmhar.learning.api import compare, evaluate, train
    from mmhar.learning.data.samples import Sample, Samples
    from mmhar.learning.data.tracked_dataset import TrackedDataset, load_dataset
    from mmhar.learning.evaluation.comparison import Comparison
    from mmhar.learning.evaluation.learners import Learner
    from mmhar.learning.evaluation.scores import Scores
    from mmhar.learning.network import Network as Network
    from mmhar.learning.networks._points import OverPoints as OverPoints
    from mmhar.recognition.model import Model, load_model
    from mmhar.recognition.recognizer import Recognizer
    from mmhar.recording import Mount, Recording
    from mmhar.results import Alarm, Event, Person, Presence, Result, Segment, Update
    from mmhar.room import Room, Zone
    from mmhar.tracking.dbscan.clustering import dbscan
    from mmhar.views.reports.study_figures import plot_scores

# Loaded on first use, so that `mmhar --help` does not pay for Numba, Polars or ONNX Runtime.
_HOMES = {
    "errors": ["InputError"],
    "formats": ["ReadOptions", "read", "read_pieces"],
    "learning.api": ["compare", "evaluate", "train"],
    "learning.data.samples": ["Sample", "Samples"],
    "learning.data.tracked_dataset": ["TrackedDataset", "load_dataset"],
    "learning.evaluation.comparison": ["Comparison"],
    "learning.evaluation.learners": ["Learner"],
    "learning.evaluation.scores": ["Scores"],
    "recognition.model": ["Model", "load_model"],
    "recognition.recognizer": ["Recognizer"],
    "recording": ["Mount", "Recording"],
    "results": ["Alarm", "Event", "Person", "Presence", "Result", "Segment", "Update"],
    "room": ["Room", "Zone"],
    "tracking.dbscan.clustering": ["dbscan"],
    "views.reports.study_figures": ["plot_scores"],
}
# These need PyTorch, so `from mmhar import *` leaves them out.
_TORCH_HOMES = {"Network": "learning.network", "OverPoints": "learning.networks._points"}

__all__ = [
    "Alarm",
    "Comparison",
    "Event",
    "InputError",
    "Learner",
    "Model",
    "Mount",
    "Person",
    "Presence",
    "ReadOptions",
    "Recognizer",
    "Recording",
    "Result",
    "Room",
    "Sample",
    "Samples",
    "Scores",
    "Segment",
    "TrackedDataset",
    "Update",
    "Zone",
    "compare",
    "dbscan",
    "evaluate",
    "load_dataset",
    "load_model",
    "plot_scores",
    "read",
    "read_pieces",
    "train",
]


def __getattr__(name: str) -> object:
    if name in _TORCH_HOMES:
        with needs_extra("train"):
            return getattr(import_module(f"mmhar.{_TORCH_HOMES[name]}"), name)
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"mmhar.{module}"), name)
    raise AttributeError(f"module 'mmhar' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
