"""An LSTM over whatever a subclass makes of each step."""

import torch
from torch import Tensor, nn

from mmhar.learning.network import Network


class Recurrent(Network):
    look_ahead_steps = 5
    learning_rate = 8e-3

    def __init__(self, outputs: int, embedding: int, hidden: int = 96) -> None:
        super().__init__(outputs)
        self.lstm = nn.LSTM(embedding, hidden, batch_first=True)
        self.head = nn.Linear(hidden, outputs)
        self.state_shape = (2, hidden)

    def embed(self, steps: Tensor) -> Tensor:
        """(steps, width) features to (steps, embedding), each step on its own."""
        raise NotImplementedError

    def encode(self, features: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        embedded = self.embed(features.flatten(0, 1)).reshape(features.shape[0], -1, self.lstm.input_size)
        hidden, cell = state.transpose(0, 1).contiguous().split(1)
        encoded, carried = self.lstm(embedded, (hidden, cell))
        return encoded, torch.cat(carried).transpose(0, 1)
