"""The model file: one ONNX graph whose metadata says how to feed it and what its outputs mean."""

import hashlib
import os
from functools import cache, lru_cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from mmhar.errors import InputError
from mmhar.files import replacing
from mmhar.recognition.features.describer import POINT_COUNT, FeatureKind, width_of
from mmhar.recording import Array
from mmhar.results import canonical_label

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Read on import; without it, some builds report home.
import onnxruntime

FORMAT_VERSION = 2
SETTINGS_KEY, WEIGHTS_KEY, DIGEST_KEY = "mmhar.settings", "mmhar.weights", "mmhar.sha256"
DIGEST_LENGTH = 64  # The file ends with the SHA-256, in hex, of all that comes before.
MAX_MODEL_BYTES = 256 << 20
SMOOTHING_STEPS = 3  # A fall is raised by the mean of so many logits in a row.
MAX_SCENE_PEOPLE = 4
SCENE_PLACES = MAX_SCENE_PEOPLE * (MAX_SCENE_PEOPLE + 1) // 2  # The 1st of 1, the 1st of 2, the 2nd of 2...


class ModelSettings(BaseModel, frozen=True):
    format_version: int = FORMAT_VERSION
    architecture: str
    labels: tuple[str, ...] = Field(min_length=2)
    channels: tuple[str, ...]  # Those that a recording must have.
    knows_doppler: bool = True  # If it never saw Doppler, a recording's is hidden from it.
    features: FeatureKind
    points_per_step: int = Field(POINT_COUNT, ge=1, le=1024)  # For features of the kind "points".
    look_ahead_steps: int = Field(ge=0, le=100)  # An output describes the step this far back.
    timeline: bool = False  # Whether it learned postures and actions moment by moment.
    scene: bool = False  # Whether a label describes everyone together.
    # If set, the network also says whether the person has just fallen, and a fall needs this probability.
    fall_threshold: float | None = Field(None, gt=0, lt=1)
    provenance: dict[str, Any] = {}

    @property
    def width(self) -> int:
        """How many features a step has."""
        return width_of(self.features, self.points_per_step)

    @property
    def outputs(self) -> int:
        """A score for each label (in a scene model, for each place too), then the extras."""
        return len(self.labels) * (SCENE_PLACES if self.scene else 1) + self.extras

    @property
    def extras(self) -> int:
        """The last outputs: the logit of having just fallen, if there is a threshold; the step's salience."""
        return 1 if self.fall_threshold is None else 2


class Model:
    """A loaded model. It holds no state, so recognizers and threads can share one."""

    def __init__(self, content: bytes, name: str = "model") -> None:
        self.content, self.name = content, name
        if DIGEST_KEY.encode() not in content[-2 * DIGEST_LENGTH :]:
            raise InputError(f"{name}: not an mmhar model, or damaged: it is cut short")
        if digest(content[:-DIGEST_LENGTH]) != content[-DIGEST_LENGTH:]:
            raise InputError(f"{name}: the model is damaged: its checksum does not match")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # The graphs are small; cores are better spent on other files.
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise InputError(f"{name}: ONNX Runtime cannot load the model: {error}") from error
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        try:
            self.settings = ModelSettings.model_validate_json(self.metadata.get(SETTINGS_KEY, ""))
        except ValidationError as error:
            raise InputError(f"{name}: unknown model settings; it may need a newer mmhar") from error
        if self.settings.format_version > FORMAT_VERSION:
            raise InputError(f"{name}: model format {self.settings.format_version} needs a newer mmhar")
        # The label of each of the graph's outputs. Two may be spellings of one, such as `Fall` and `fall`.
        self.output_labels = tuple(
            "+".join(map(canonical_label, one.split("+"))) for one in self.settings.labels
        )
        self.labels = tuple(dict.fromkeys(self.output_labels))
        self.settings = self.settings.model_copy(update={"labels": self.labels})
        self.width = self.settings.width
        self._state_shape = self._session.get_inputs()[1].shape[1:]

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self.content, self.name)

    @property
    def short_name(self) -> str:
        """Without folders, which are nobody else's business once a model or report is shared."""
        return Path(self.name).name

    def save(self, path: Path | str) -> None:
        with replacing(Path(path)) as scratch:
            scratch.write_bytes(self.content)

    def initial_state(self) -> Array:
        return np.zeros((1, *self._state_shape), np.float32)

    def run(self, features: Array, state: Array) -> tuple[Array, Array]:
        """(people, steps, width) features give (people, steps, outputs) scores, and the next state."""
        scores, state = self._session.run(["scores", "next_state"], {"features": features, "state": state})
        return (scores if len(self.labels) == len(self.output_labels) else self._merged(scores)), state

    def _merged(self, scores: Array) -> Array:
        """Scores in which each label has the summed probability of all its spellings."""
        by_label, extras = np.split(scores, [-self.settings.extras], axis=-1)
        by_place = by_label.reshape(*scores.shape[:2], -1, len(self.output_labels))
        spelt = np.array(self.output_labels)
        merged = [np.logaddexp.reduce(by_place[..., spelt == label], axis=-1) for label in self.labels]
        return np.concatenate([np.stack(merged, -1).reshape(*scores.shape[:2], -1), extras], -1)

    def check_channels(self, channels: tuple[str, ...]) -> None:
        if missing := [name for name in self.settings.channels if name not in channels]:
            raise InputError(f"the recording has no {' or '.join(missing)}, which {self.name} needs")


@lru_cache(maxsize=2)
def _unpickled(content: bytes, name: str) -> Model:
    """A worker process is sent its model with every batch of files, and loads it once."""
    return Model(content, name)


def digest(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()


def scene_place(position: int, head_count: int) -> int:
    return head_count * (head_count - 1) // 2 + position


def load_model(path: Path | str | None = None) -> Model:
    """The model in a file, or the one that ships with mmhar."""
    if path is None:
        return _default_model()
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path}: no such model file")
    if path.stat().st_size > MAX_MODEL_BYTES:
        raise InputError(f"{path}: not an mmhar model: it is over {MAX_MODEL_BYTES >> 20} MiB")
    return Model(path.read_bytes(), str(path))


@cache
def _default_model() -> Model:
    return Model(files("mmhar.recognition").joinpath("default.onnx").read_bytes(), "the default model")
