"""PointNet + LSTM: one small network applied to every point, then the maximum over the points."""

from torch import Tensor, nn

from mmhar.learning.networks._points import OverPoints

_CHANNELS = 48


class Architecture(OverPoints):
    def __init__(self, outputs: int) -> None:
        super().__init__(outputs, described=_CHANNELS)
        self.per_point = nn.Sequential(nn.Linear(4, 24), nn.ReLU(inplace=True), nn.Linear(24, _CHANNELS))

    def describe(self, points: Tensor) -> Tensor:
        # Spare places count as 0, so the maximum also serves as the last ReLU.
        return (self.per_point(points[..., :4]) * points[..., 4:]).max(dim=1).values.relu()
