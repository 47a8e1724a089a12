"""The default: a causal temporal convolution over each step's statistics. It sees 4.7 seconds."""

import torch
from torch import Tensor, nn

from mmhar.learning.network import Network

_CHANNELS = 64
_DILATIONS = (1, 2, 4, 8, 8)


def _unit(inputs: int, outputs: int, kernel: int = 1, dilation: int = 1) -> nn.Sequential:
    convolution = nn.Conv1d(inputs, outputs, kernel, dilation=dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm1d(outputs), nn.ReLU())


class Architecture(Network):
    def __init__(self, outputs: int) -> None:
        super().__init__(outputs)
        self.stem = nn.Sequential(_unit(self.width, 96), _unit(96, _CHANNELS))
        self.blocks = nn.ModuleList(_unit(_CHANNELS, _CHANNELS, 3, dilation) for dilation in _DILATIONS)
        self.dropout = nn.Dropout1d(0.1)
        self.head = nn.Linear(_CHANNELS, outputs)
        self.spans = [2 * dilation for dilation in _DILATIONS]
        self.state_shape = (_CHANNELS, sum(self.spans))  # The steps that each block still needs.

    def encode(self, features: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.stem(features.transpose(1, 2))
        kept = []
        for block, span, past in zip(self.blocks, self.spans, state.split(self.spans, dim=2), strict=True):
            sequence = torch.cat([past, hidden], dim=2)
            kept.append(sequence[:, :, -span:])
            hidden = hidden + self.dropout(block(sequence))
        return hidden.transpose(1, 2), torch.cat(kept, dim=2)
