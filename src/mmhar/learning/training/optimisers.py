"""Optimisers, each under a schedule that warms its rate up and then brings it to nothing."""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.lr_scheduler import LambdaLR, LRScheduler, OneCycleLR

_MOMENTUM = 0.9
_WEIGHT_DECAY = 0.1
_QUINTIC = (3.4445, -4.775, 2.0315)
_ITERATIONS = 4


def adam_schedule(weights: Iterable[Tensor], peak: float, updates: int) -> LRScheduler:
    optimiser = torch.optim.AdamW(weights, peak, weight_decay=0.05, fused=True)
    return OneCycleLR(optimiser, peak, total_steps=updates, pct_start=0.15)


def muon_schedule(weights: Iterable[Tensor], peak: float, updates: int) -> LRScheduler:
    warm_up = 1 + 0.03 * updates
    return LambdaLR(_Muon(weights, peak), lambda done: min((done + 1) / warm_up, 1 - done / updates))


class _Muon(torch.optim.Optimizer):
    """Momentum whose update is made orthogonal, so that no direction dominates (Keller Jordan, 2024).

    PyTorch's own works in bfloat16, which most CPUs emulate slowly, and takes no convolutions.
    """

    def __init__(self, weights: Iterable[Tensor], rate: float) -> None:
        by_shape = defaultdict(list)  # Weights of one shape are updated as one stack.
        for weight in weights:
            by_shape[weight.shape].append(weight)
        super().__init__([{"params": own, "momentum": 0.0} for own in by_shape.values()], {"lr": rate})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            gradients = torch.stack([weight.grad.flatten(1) for weight in group["params"]])
            group["momentum"] = _MOMENTUM * group["momentum"] + gradients
            updates = _orthogonalised(gradients + _MOMENTUM * group["momentum"])
            for weight, update in zip(group["params"], updates, strict=True):
                weight.mul_(1 - group["lr"] * _WEIGHT_DECAY).sub_(update.view_as(weight), alpha=group["lr"])


def _orthogonalised(stack: Tensor) -> Tensor:
    """Each matrix with its singular values brought near 1, by Newton-Schulz iteration."""
    a, b, c = _QUINTIC
    stack = stack / (stack.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(_ITERATIONS):
        gram = stack @ stack.mT
        stack = torch.baddbmm(stack, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), stack, beta=a)
    return stack
