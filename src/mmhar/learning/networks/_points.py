"""What the networks over raw points share: each step's points, and grids made of them inside the graph."""

import torch
from torch import Tensor, nn

from mmhar.learning.networks._recurrent import Recurrent
from mmhar.recognition.features.describer import POINT_WIDTH, POINTS_FROM

# From the person's centre to the outermost cells: along the line of sight, across it, and up.
_REACH_M = (0.6, 0.7, 1.1)
_SHAPE_WIDTH = 48


class OverPoints(Recurrent):
    """A network over raw points. `describe` turns a step's points into `described` numbers for an LSTM."""

    features = "points"

    def __init__(self, outputs: int, described: int) -> None:
        super().__init__(outputs, embedding=POINTS_FROM + _SHAPE_WIDTH, hidden=64)
        self.condense = nn.Linear(described, _SHAPE_WIDTH, bias=False)
        self.standardise = nn.BatchNorm1d(self.lstm.input_size)

    def describe(self, points: Tensor) -> Tensor:
        """(steps, points_per_step, 5) of along, across, up, Doppler and presence, to (steps, described)."""
        raise NotImplementedError

    def embed(self, steps: Tensor) -> Tensor:
        points = steps[:, POINTS_FROM:].reshape(-1, self.points_per_step, POINT_WIDTH)
        shape = self.condense(self.describe(points))
        # Points are centred on the person, so only the common features show that they travel.
        return self.standardise(torch.cat([steps[:, :POINTS_FROM], shape], dim=1))


def cell_shares(points: Tensor, axis: int, cells: int) -> Tensor:
    """(steps, points, cells): each point shared between its two nearest cells along one axis."""
    position = ((points[..., axis : axis + 1] / _REACH_M[axis]).clamp(-1, 1) + 1) * ((cells - 1) / 2)
    return (1 - (position - torch.arange(cells, dtype=points.dtype, device=points.device)).abs()).relu()


def rasterise(points: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    """(steps, 2, rows, columns) of summed Doppler and of occupancy, from the points' shares in each."""
    weighted = torch.cat([rows * points[..., 3:4], rows * points[..., 4:]], dim=2)
    return (weighted.transpose(1, 2) @ columns).reshape(-1, 2, int(rows.shape[2]), int(columns.shape[2]))
