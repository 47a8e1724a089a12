"""The training objective: name each whole stretch, and each step of it."""

from itertools import permutations

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool1d, binary_cross_entropy_with_logits, cross_entropy, softplus

from mmhar.learning.training.batches import UNLABELLED, Batch
from mmhar.recognition.model import SCENE_PLACES, SMOOTHING_STEPS
from mmhar.recording import Array

_SMOOTHING = 0.03


def batch_loss(scores: Tensor, batch: Batch) -> Tensor:
    """`scores` is (people, steps, outputs), look-ahead removed, with each step's salience last."""

    def tensor(array: Array) -> Tensor:
        return torch.from_numpy(array).to(scores.device)

    within = tensor(np.arange(scores.shape[1]) < batch.lengths[:, None])
    scores, salience = scores[..., :-1], scores[..., -1] * within
    pooled = (scores * salience[..., None]).sum(1) / salience.sum(1, keepdim=True)
    hindsight: Tensor | float = 0.0
    if batch.fallen is not None:
        hindsight = _hindsight_loss(scores[..., -1], tensor(batch.fallen))
        scores, pooled = scores[..., :-1], pooled[..., :-1]
    if batch.places is not None:
        votes = pooled.unflatten(1, (SCENE_PLACES, -1))[torch.arange(len(pooled)), tensor(batch.places)]
        firsts = np.unique(batch.examples, return_index=True)[1]
        summed = votes.new_zeros(len(firsts), votes.shape[1]).index_add(0, tensor(batch.examples), votes)
        return cross_entropy(summed, tensor(batch.labels[firsts]), label_smoothing=_SMOOTHING)

    order = _best_order(pooled.detach().cpu().numpy(), batch)
    labels, step_labels = batch.labels[order], batch.step_labels
    if (order != np.arange(len(order))).any():
        moved = (order != np.arange(len(order)))[:, None] & (step_labels != UNLABELLED)
        step_labels = np.where(moved, labels[:, None], step_labels)
    whole, each = (
        cross_entropy(
            said, tensor(true), ignore_index=UNLABELLED, reduction="none", label_smoothing=_SMOOTHING
        )
        for said, true in ((pooled, labels), (scores.flatten(0, 1), step_labels.ravel()))
    )
    stepwise = (each.view_as(within).sum(1) * tensor(batch.step_weights)).sum() / within.sum()
    return whole.mean() + 2 * stepwise + hindsight


def _hindsight_loss(logits: Tensor, fallen: Tensor) -> Tensor:
    """Each step's error, and the errors that alarms are judged by: the worst false one, the best true one."""
    yes, no = fallen == 1, fallen == 0
    each = binary_cross_entropy_with_logits(logits, yes.float(), reduction="none")
    smooth = avg_pool1d(logits[:, None], SMOOTHING_STEPS, 1, SMOOTHING_STEPS // 2)[:, 0]
    highest_yes, highest_no = (smooth.masked_fill(~mask, -30).amax(1) for mask in (yes, no))
    alarms = softplus(-highest_yes) * yes.any(1) + softplus(highest_no)
    return 2 * (each * (yes | no)).mean() + 0.5 * alarms.mean()


def _best_order(pooled: Array, batch: Batch) -> Array:
    """Where people stand together their labels have no order: deal them out as the network would."""
    order = np.arange(len(pooled))
    for example in np.flatnonzero(np.bincount(batch.examples) > 1):
        rows = np.flatnonzero(batch.examples == example)
        order[rows] = max(permutations(rows), key=lambda dealt: pooled[rows, batch.labels[list(dealt)]].sum())
    return order
