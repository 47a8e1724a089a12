"""What every architecture provides: a causal map from each step's features to scores, with a state."""

import io
import warnings
from collections.abc import Iterable
from typing import Any, ClassVar

import onnx
import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import LRScheduler

from mmhar.learning.training.batches import Batch
from mmhar.learning.training.losses import batch_loss
from mmhar.learning.training.optimisers import adam_schedule
from mmhar.recognition.features.describer import POINT_COUNT, FeatureKind, width_of

_SALIENCE_RANGE = 4.0  # One step can weigh up to exp(8) times another.
_NORM_MOMENTUM = 0.1
_OPSET = 17
# What the exporter says of every network. `preflight` runs the graph, which settles the last three.
_EXPECTED_WARNINGS = (
    (DeprecationWarning, "You are using the legacy TorchScript|The feature will be removed"),
    (UserWarning, "Exporting a model to ONNX with a batch_size other than 1"),
    (UserWarning, "Constant folding"),
    (torch.jit.TracerWarning, ""),
)


class Network(nn.Module):
    """The base of every architecture. Once trained, it becomes a model that runs live.

    A subclass takes the number of outputs, sets `head` and `state_shape`, and defines `encode`.
    """

    features: ClassVar[FeatureKind] = "statistics"  # What it is given of each tenth of a second.
    points_per_step: ClassVar[int] = POINT_COUNT  # The most that it gets, if its features are points.
    look_ahead_steps: ClassVar[int] = 8  # Its scores describe the step this far back.
    learning_rate: ClassVar[float] = 4e-3
    state_shape: tuple[int, ...] = (1,)  # For one person. It starts as zeros.
    head: nn.Linear  # From what `encode` gives to the outputs.

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.width = width_of(self.features, self.points_per_step)

    @classmethod
    def input_settings(cls) -> dict[str, Any]:
        """The fields of `ModelSettings` that say how this architecture is fed."""
        return {name: getattr(cls, name) for name in ("features", "points_per_step", "look_ahead_steps")}

    def encode(self, features: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """(people, steps, width) to (people, steps, any), and the state that continues the sequence."""
        raise NotImplementedError

    def forward(self, features: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Each step's score for each label and then its salience, with the next state."""
        encoded, state = self.encode(features, state)
        scores, salience = self.head(encoded).split([self.head.out_features - 1, 1], dim=-1)
        salience = torch.exp(_SALIENCE_RANGE * torch.tanh(salience / _SALIENCE_RANGE))
        return torch.cat([scores, salience], dim=-1), state

    def fit(self, batches: Iterable[Batch], updates: int, device: str, pace: float) -> None:
        """Learn from `updates` batches. `pace` scales the learning rate: fine-tuning goes gently."""
        self.to(device).train()
        schedules = self.schedules(updates, pace)
        norms = [module for module in self.modules() if isinstance(module, nn.BatchNorm1d)]
        for done, batch in enumerate(batches):
            for norm in norms:  # Or a short training would end with the norms' arbitrary first values.
                norm.momentum = max(1 / (done + 1), _NORM_MOMENTUM)
            features = torch.from_numpy(batch.features).to(device)
            scores, _ = self(features, features.new_zeros(len(features), *self.state_shape))
            self.zero_grad()
            batch_loss(scores[:, self.look_ahead_steps :], batch).backward()
            nn.utils.clip_grad_norm_(self.parameters(), 2.0, foreach=True)
            for schedule in schedules:
                schedule.optimizer.step()
                schedule.step()
        self.cpu().eval()

    def schedules(self, updates: int, pace: float) -> list[LRScheduler]:
        """Each with its optimiser; between them they cover every weight."""
        return [adam_schedule(self.parameters(), pace * self.learning_rate, updates)]

    def parameter_count(self) -> int:
        """The size that tables report."""
        return sum(parameter.numel() for parameter in self.parameters())

    def to_onnx(self) -> onnx.ModelProto:
        """A graph from `features` and `state` to `scores` and `next_state`, for any people and steps."""
        sequence, people = {0: "people", 1: "steps"}, {0: "people"}
        buffer = io.BytesIO()
        with warnings.catch_warnings():
            for category, message in _EXPECTED_WARNINGS:
                warnings.filterwarnings("ignore", message, category)
            # The TorchScript exporter takes a fraction of a second, and keeps an LSTM's length free.
            # It is deprecated, so pyproject.toml bounds PyTorch to the releases that were tested with it.
            torch.onnx.export(
                self.eval(),
                (torch.zeros(2, 3, self.width), torch.zeros(2, *self.state_shape)),
                buffer,  # type: ignore[arg-type]
                input_names=["features", "state"],
                output_names=["scores", "next_state"],
                dynamic_axes={
                    "features": sequence,
                    "scores": sequence,
                    "state": people,
                    "next_state": people,
                },
                opset_version=_OPSET,
                dynamo=False,
            )
        return onnx.load_from_string(buffer.getvalue())
