"""A random forest on handcrafted features: means and extremes of the statistics of the last 2.4 seconds."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import onnx
import skl2onnx
import torch
from onnx.helper import make_node
from sklearn.ensemble import RandomForestClassifier
from torch import Tensor
from torch.nn.functional import avg_pool1d, max_pool1d

from mmhar.errors import InputError
from mmhar.learning.network import Network
from mmhar.learning.training.batches import UNLABELLED, Batch
from mmhar.recording import Array

_PART_STEPS, _PARTS = 8, 3  # A mean for each part of the window tells sitting down from standing up.
_WINDOW_STEPS = _PART_STEPS * _PARTS
_TREES, _LEAVES = 60, 400
_MOST_WINDOWS, _MOST_WINDOWS_A_BATCH = 24_000, 64
_LEAST_CHANCE = 0.01  # Keeps the logarithm finite.
_STAND_IN = "mmhar", "Forest"  # The domain and name of the node that the trees replace.


def _summarise(history: Tensor) -> Tensor:
    """(people, width, steps) to (people, windows, features), for every whole window."""
    means = avg_pool1d(history, _PART_STEPS, 1)
    starts = range(0, _WINDOW_STEPS, _PART_STEPS)
    parts = [means[:, :, start : (start + _PART_STEPS - _WINDOW_STEPS) or None] for start in starts]
    extremes = [sign * max_pool1d(sign * history, _WINDOW_STEPS, 1) for sign in (1.0, -1.0)]
    return torch.cat([*parts, parts[-1] - parts[0], *extremes], dim=1).transpose(1, 2)


class _Vote(torch.autograd.Function):
    """scikit-learn's prediction as a step that PyTorch can export."""

    @staticmethod
    def forward(context: Any, windows: Tensor, forest: RandomForestClassifier) -> Tensor:
        return torch.from_numpy(forest.predict_proba(windows.numpy())).float()

    @staticmethod
    def symbolic(graph: Any, windows: Any, forest: RandomForestClassifier) -> Any:
        chances = graph.op("::".join(_STAND_IN), windows)
        return chances.setType(windows.type().with_sizes([None, len(forest.classes_)]))


class Architecture(Network):
    def __init__(self, outputs: int) -> None:
        super().__init__(outputs)
        self.state_shape = (self.width, _WINDOW_STEPS - 1)
        self.label_count = outputs - 1
        seed = int(torch.randint(2**31, ()))
        self.forest = RandomForestClassifier(
            _TREES, max_leaf_nodes=_LEAVES, min_samples_leaf=3, max_samples=0.5, random_state=seed
        )

    def forward(self, features: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        history = torch.cat([state, features.transpose(1, 2)], dim=2)
        votes = _Vote.apply(_summarise(history).flatten(0, 1), self.forest)
        # A label that training never drew has no column among the votes.
        chances = votes @ torch.from_numpy(np.eye(self.label_count, dtype=np.float32)[self.forest.classes_])
        salience = (chances * chances).sum(1, keepdim=True) ** 2  # Steps on which the trees agree count most.
        scores = torch.cat([(chances + _LEAST_CHANCE).log(), salience], dim=1)
        return scores.reshape(features.shape[0], -1, self.label_count + 1), history[:, :, 1 - _WINDOW_STEPS :]

    def fit(self, batches: Iterable[Batch], updates: int, device: str, pace: float) -> None:
        rng = np.random.default_rng(self.forest.random_state)
        quota = min(math.ceil(_MOST_WINDOWS / updates), _MOST_WINDOWS_A_BATCH)
        windows, labels, unordered_labels = [], [], set()
        for batch in batches:
            if batch.places is not None:
                raise InputError("--arch forest labels each person, so it cannot learn --scene")
            # Where labels have no order, a forest has no way to find out whose is whose.
            unordered = np.bincount(batch.examples)[batch.examples] > 1
            unordered_labels.update(batch.labels[unordered].tolist())
            known = np.argwhere((batch.step_labels != UNLABELLED) & ~unordered[:, None])
            if len(known):
                people, steps = rng.choice(known, quota).T
                windows.append(self._windows(batch.features, people, steps))
                labels += batch.step_labels[people, steps].tolist()
        if unordered_labels - set(labels):
            raise InputError(
                "--arch forest cannot learn from unordered labels: "
                "it needs each label in a recording of one person, or of people named left to right"
            )
        self.forest.fit(np.concatenate(windows), labels)

    def _windows(self, features: Array, people: Array, steps: Array) -> Array:
        """The features from which the score of each chosen step is given."""
        padded = np.pad(features, ((0, 0), (_WINDOW_STEPS - 1, 0), (0, 0)))
        chosen = padded[people[:, None], steps[:, None] + self.look_ahead_steps + np.arange(_WINDOW_STEPS)]
        return _summarise(torch.from_numpy(chosen).transpose(1, 2))[:, 0].numpy()

    def parameter_count(self) -> int:
        """The nodes of all trees."""
        return sum(tree.tree_.node_count for tree in self.forest.estimators_)

    def to_onnx(self) -> onnx.ModelProto:
        model = super().to_onnx()
        example = np.zeros((1, self.forest.n_features_in_), np.float32)
        opset = next(entry.version for entry in model.opset_import if not entry.domain)
        trees = skl2onnx.to_onnx(self.forest, example, options={"zipmap": False}, target_opset=opset)
        graph, nodes = onnx.compose.add_prefix_graph(trees.graph, "forest/"), list(model.graph.node)
        place = next(index for index, node in enumerate(nodes) if (node.domain, node.op_type) == _STAND_IN)
        nodes[place : place + 1] = [
            make_node("Identity", nodes[place].input, [graph.input[0].name]),
            *graph.node,
            make_node("Identity", [graph.output[1].name], nodes[place].output),
        ]
        del model.graph.node[:]
        model.graph.node.extend(nodes)
        model.graph.initializer.extend(graph.initializer)
        stand_in = next(entry for entry in model.opset_import if entry.domain == _STAND_IN[0])
        stand_in.CopyFrom(next(entry for entry in trees.opset_import if entry.domain))
        return model
