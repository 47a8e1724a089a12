"""The default: a causal temporal convolution over each step's statistics. It sees 4.7 seconds."""

from typing import Any, ClassVar, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import linear
from torch.optim.lr_scheduler import LRScheduler

from mmhar.learning.network import Network
from mmhar.learning.training.optimisers import adam_schedule, muon_schedule

_CHANNELS = 64
_MUON_RATE = 0.02


class _Unit(nn.Sequential):
    """A convolution as one matrix product with its taps side by side: on a CPU, quicker to train and run."""

    def __init__(self, inputs: int, outputs: int, taps: int = 1) -> None:
        super().__init__(nn.Conv1d(inputs, outputs, taps, bias=False), nn.BatchNorm1d(outputs))

    def forward(self, rows: Tensor) -> Tensor:
        convolution, norm = cast(tuple[Any, Any], self)
        weights = convolution.weight.transpose(1, 2).flatten(1)
        if self.training:
            return norm(linear(rows.flatten(0, 1), weights)).relu_().unflatten(0, rows.shape[:2])
        gain = norm.weight / torch.sqrt(norm.running_var + norm.eps)
        return linear(rows, weights * gain[:, None], norm.bias - gain * norm.running_mean).relu()


class Architecture(Network):
    dilations: ClassVar[tuple[int, ...]] = (1, 2, 4, 8, 8)

    def __init__(self, outputs: int) -> None:
        super().__init__(outputs)
        self.stem = nn.Sequential(_Unit(self.width, 96), _Unit(96, _CHANNELS))
        self.blocks = nn.ModuleList(_Unit(_CHANNELS, _CHANNELS, 3) for _ in self.dilations)
        self.dropout = nn.Dropout(0.1)
        self.head = nn.Linear(_CHANNELS, outputs)
        self.spans = [2 * dilation for dilation in self.dilations]
        self.state_shape = (sum(self.spans), _CHANNELS)  # The steps that each block still needs.

    def schedules(self, updates: int, pace: float) -> list[LRScheduler]:
        convolutions = [weight for weight in self.parameters() if weight.ndim == 3]
        others = [weight for weight in self.parameters() if weight.ndim != 3]
        return [
            muon_schedule(convolutions, pace * _MUON_RATE, updates),
            adam_schedule(others, pace * self.learning_rate, updates),
        ]

    def encode(self, features: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.stem(features)
        kept = []
        for block, span, past in zip(self.blocks, self.spans, state.split(self.spans, dim=1), strict=True):
            sequence = torch.cat([past, hidden], dim=1)
            kept.append(sequence[:, -span:])
            taps = torch.cat([sequence[:, :-span], sequence[:, span // 2 : -span // 2], hidden], dim=2)
            change = block(taps)
            if self.training:  # Whole channels drop out, since neighbouring steps would stand in for one.
                change = change * self.dropout(torch.ones_like(change[:, :1]))
            hidden = hidden + change
        return hidden, torch.cat(kept, dim=1)
