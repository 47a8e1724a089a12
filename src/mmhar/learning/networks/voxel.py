"""Voxel CNN + LSTM: 3-D convolutions over a grid of occupancy and Doppler around the person."""

from torch import Tensor, nn

from mmhar.learning.networks._points import OverPoints, cell_shares, rasterise

_ALONG, _ACROSS, _UP = 5, 7, 9  # Cells of 23 to 30 cm.
_CHANNELS = 8


class Architecture(OverPoints):
    def __init__(self, outputs: int) -> None:
        super().__init__(outputs, described=2 * _CHANNELS * 2 * 3)
        self.convolutions = nn.Sequential(
            nn.Conv3d(2, _CHANNELS, 3, stride=2),
            nn.ReLU(),
            nn.Conv3d(_CHANNELS, 2 * _CHANNELS, 2),
            nn.ReLU(),
            nn.Flatten(),
        )

    def describe(self, points: Tensor) -> Tensor:
        along, across = cell_shares(points, 0, _ALONG), cell_shares(points, 1, _ACROSS)
        floor = (along[..., None] * across[..., None, :]).flatten(2)
        grid = rasterise(points, cell_shares(points, 2, _UP), floor)
        return self.convolutions(grid.reshape(-1, 2, _UP, _ALONG, _ACROSS))
