"""The paper's network: one LSTM layer over the clustered points' statistics."""

from torch import Tensor, nn

from mmhar.learning.networks._recurrent import Recurrent
from mmhar.recognition.features.describer import width_of


class Architecture(Recurrent):
    def __init__(self, outputs: int) -> None:
        super().__init__(outputs, embedding=width_of(self.features, self.points_per_step))
        self.standardise = nn.BatchNorm1d(self.width)

    def embed(self, steps: Tensor) -> Tensor:
        return self.standardise(steps)
