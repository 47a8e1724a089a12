"""Multi-view CNN + LSTM: 2-D convolutions over a person seen from above, the side and the front."""

from itertools import combinations

import torch
from torch import Tensor, nn

from mmhar.learning.networks._points import OverPoints, cell_shares, rasterise

_CELLS = 7  # Along each side of a view.
_CHANNELS = 8
_VIEWS = tuple(combinations(range(3), 2))


def _view_network() -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(2, _CHANNELS, 3, stride=2),
        nn.ReLU(),
        nn.Conv2d(_CHANNELS, _CHANNELS, 2),
        nn.ReLU(),
        nn.Flatten(),
    )


class Architecture(OverPoints):
    def __init__(self, outputs: int) -> None:
        super().__init__(outputs, described=len(_VIEWS) * _CHANNELS * 2 * 2)
        self.views = nn.ModuleList(_view_network() for _ in _VIEWS)

    def describe(self, points: Tensor) -> Tensor:
        shares = [cell_shares(points, axis, _CELLS) for axis in range(3)]
        images = (rasterise(points, shares[rows], shares[columns]) for rows, columns in _VIEWS)
        return torch.cat([view(image) for view, image in zip(self.views, images, strict=True)], dim=1)
