"""How the model that ships with mmhar is trained: on real, composed and simulated data together."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mmhar.errors import InputError
from mmhar.formats import ReadOptions
from mmhar.formats.dataset import Dataset, Row, load_dataset
from mmhar.learning.data.corpus import Corpus, load_corpus
from mmhar.learning.data.examples import Example
from mmhar.learning.data.motion_labels import with_segments
from mmhar.learning.data.simulated import scene_examples, simulated_examples
from mmhar.learning.training.augmentation import on_the_spot
from mmhar.learning.training.batches import balanced
from mmhar.learning.training.fitting import Progress, Recipe, fit
from mmhar.recognition.model import Model
from mmhar.results import ACTIONS, OTHER, POSTURES
from mmhar.synthesis import Actor, NoRoomError, compose_sequence, cut_actor, draw_scene

LABELS = (*ACTIONS, *POSTURES, OTHER)


@dataclass(frozen=True)
class RealSet:
    share: float  # Of all that is drawn in training.
    left_out: tuple[str, ...] = ()  # Any other label that the model lacks becomes `other`.


SETS = {
    "daily": RealSet(0.24),
    "gait": RealSet(0.04),
    "radhar": RealSet(0.05),
    "rehab": RealSet(0.05),
    "sparse": RealSet(0.02, left_out=("bow",)),  # A bow is not picking up, but too like it to be `other`.
    "still": RealSet(0.02, left_out=("squatting",)),
}
_COMPOSED_SHARE, _SIMULATED_SHARE, _ON_THE_SPOT_SHARE = 0.12, 0.48, 0.04
_UPDATES = 9000
_UPDATES_PER_ROOM = 15
_SETTLED_S = 12.0  # By then, the person in each `still` recording has reached their place.

ActorsByLabel = Mapping[str, Sequence[Actor]]


def recipe(updates: int | None = None, seed: int = 0, device: str = "auto") -> Recipe:
    return Recipe(updates=updates or _UPDATES, seed=seed, device=device, radar_variety=0.1)


def load_sets(root: Path, names: Sequence[str]) -> dict[str, Corpus]:
    datasets = {name: _still(root / name) if name == "still" else load_dataset(root / name) for name in names}
    return {name: load_corpus(dataset, keep_recordings=True) for name, dataset in datasets.items()}


def _still(folder: Path) -> Dataset:
    """Each of its folders is one recording, named for the posture."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    takes = sorted(child for child in folder.iterdir() if child.is_dir())
    return Dataset(folder, ReadOptions(), tuple(Row(take, (take.name,), _SETTLED_S) for take in takes))


def train(corpora: Mapping[str, Corpus], recipe: Recipe, progress: Progress | None = None) -> Model:
    rooms = max((recipe.updates or _UPDATES) // _UPDATES_PER_ROOM, 1)
    examples = balanced(simulated_examples(rooms, recipe.seed), _SIMULATED_SHARE)
    for name, corpus in corpora.items():
        examples += balanced(list(_real_examples(corpus, SETS[name])), SETS[name].share)
    if "daily" in corpora:
        composed = _composed_examples(actor_pools(corpora["daily"]), rooms, recipe.seed)
        examples += balanced(list(composed), _COMPOSED_SHARE)
    walks = [example for example in examples if example.labels == ("walk",)]
    examples += balanced(list(map(on_the_spot, walks)), _ON_THE_SPOT_SHARE)
    provenance = {"sets": list(corpora)}
    return fit(
        examples,
        recipe,
        progress,
        labels=LABELS,
        channels=("x", "y", "z"),
        timeline=True,
        provenance=provenance,
    )


def _real_examples(corpus: Corpus, real_set: RealSet) -> Iterator[Example]:
    for example in corpus.examples():
        (label,) = example.labels
        if label not in real_set.left_out:
            yield with_segments(replace(example, labels=(label if label in LABELS else OTHER,)), LABELS)


def actor_pools(daily: Corpus) -> list[ActorsByLabel]:
    """Actors by label, for each subject and radar: one scene has one radar, and one sequence one body."""
    pools: dict[tuple[str, str], dict[str, list[Actor]]] = defaultdict(lambda: defaultdict(list))
    for row in daily.rows:
        take = daily.takes[row.path]
        if take.recording and take.traces:
            pools[row.groups["subject"], row.groups["radar"]][row.labels[0]].append(cut_actor(take.recording))
    return list(pools.values())


def _composed_examples(pools: Sequence[ActorsByLabel], count: int, seed: int) -> Iterator[Example]:
    rng = np.random.default_rng(seed)
    for index in range(count // 3):
        pool = pools[int(rng.integers(len(pools)))]
        if index % 3 == 0:
            labels = [label for label, actors in pool.items() for _ in actors]
            actors = [actor for actors in pool.values() for actor in actors]
            yield from scene_examples(compose_sequence(actors, labels, rng, 60.0), one_action=False)
            continue
        labels = [str(label) for label in rng.choice(list(pool), rng.integers(2, 5))]
        with suppress(NoRoomError):
            yield from scene_examples(draw_scene(pool, labels, rng, rng.uniform(0.8, 1.6)), one_action=True)
