"""How the model that ships with mmhar is trained: on real, degraded, composed and simulated data together."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mmhar.formats.dataset import load_dataset
from mmhar.learning.data.examples import LABELS, Example
from mmhar.learning.data.lost_walkers import lost_walkers
from mmhar.learning.data.real_examples import real_examples
from mmhar.learning.data.real_rooms import load_room
from mmhar.learning.data.simulated import scene_examples, simulated_examples
from mmhar.learning.training.augmentation import on_the_spot
from mmhar.learning.training.batches import balanced
from mmhar.learning.training.fitting import Progress, Recipe, fit
from mmhar.parallel import each
from mmhar.recognition.model import Model
from mmhar.synthesis import NoRoomError, compose_sequence, draw_scene, load_motions
from mmhar.synthesis.composing.pools import load_pools


@dataclass(frozen=True)
class RealSet:
    """How much one room's recordings count in training."""

    share: float  # Of the draws, by weight. Half goes to its recordings as they are, half to degraded ones.
    copies: float  # How many times over its recordings are degraded.
    unlabelled: float = 0.05  # The part of its share for tracks that are only known not to fall.


# `cluttered` is for academic research only, and the mount of `sparse` is not known.
_ROOMS = {
    "daily": RealSet(0.28, 10),
    "coarse": RealSet(0.05, 2, unlabelled=0.5),
    "office": RealSet(0.012, 3, unlabelled=0.5),
    "lab": RealSet(0.05, 1),
    "gait": RealSet(0.04, 1),
    "radhar": RealSet(0.035, 1),
    "rehab": RealSet(0.035, 0.5),
    "gestures": RealSet(0.015, 0.5),
    "still": RealSet(0.015, 1, unlabelled=0.2),
    "long": RealSet(0.03, 1, unlabelled=1.0),
}
_MOTION = "motion"  # Motion capture, which drives the simulator's bodies.
SETS = (*_ROOMS, _MOTION)
# No model learns from these, so that they can test it.
UNSEEN_ACTORS = ("hdm05_dg", "hdm05_tr", "utkinect_s08", "utkinect_s09", "utkinect_s10")
FALL_THRESHOLD = 0.6
_COMPOSED_SHARE, _SIMULATED_SHARE, _ON_THE_SPOT_SHARE, _LOST_SHARE = 0.08, 0.66, 0.02, 0.03
_UPDATES = 12_000
_UPDATES_PER_ROOM, _UPDATES_PER_LOST_WALKER = 20, 4


def recipe(updates: int | None = None, seed: int = 0, device: str = "auto") -> Recipe:
    """The shipped model's network and length of training."""
    return Recipe("tcn_heights", updates=updates or _UPDATES, seed=seed, device=device, radar_variety=0.1)


def train(root: Path, sets: Sequence[str], recipe: Recipe, progress: Progress | None = None) -> Model:
    """Train on simulation and on the named `SETS`, each of which is a folder under `root`."""
    rooms = max((recipe.updates or _UPDATES) // _UPDATES_PER_ROOM, 1)
    examples = [one for name in sets if name != _MOTION for one in room_examples(root, name, recipe.seed)]
    examples += simulation(root / _MOTION if _MOTION in sets else None, rooms, recipe.seed)
    if "daily" in sets:
        examples += balanced(
            list(composed_examples(root / "daily", rooms // 3, recipe.seed)), _COMPOSED_SHARE
        )
    return fit_shipped(examples, sets, recipe, progress)


def fit_shipped(
    examples: list[Example], sets: Sequence[str], recipe: Recipe, progress: Progress | None = None
) -> Model:
    """The model that learns from weighted examples, which came from `sets`."""
    walks = [example for example in examples if example.labels == ("walk",)]
    count = (recipe.updates or _UPDATES) // _UPDATES_PER_LOST_WALKER
    lost = lost_walkers(examples, count, np.random.default_rng(recipe.seed))
    return fit(
        examples + balanced(list(map(on_the_spot, walks)), _ON_THE_SPOT_SHARE) + balanced(lost, _LOST_SHARE),
        recipe,
        progress,
        labels=LABELS,
        channels=("x", "y", "z"),
        timeline=True,
        fall_threshold=FALL_THRESHOLD,
        provenance={"sets": list(sets)},
    )


def room_examples(root: Path, name: str, seed: int) -> list[Example]:
    """One real room's examples, weighted to its share."""
    real_set, recordings = _ROOMS[name], load_room(root, name)
    jobs = zip(recordings, np.random.default_rng(seed).spawn(len(recordings)), strict=True)
    found = list(each(lambda job: real_examples(job[0], real_set.copies, job[1]), jobs, "threads"))
    weighted = []
    for half in zip(*found, strict=True):
        for labelled, part in ((True, 1 - real_set.unlabelled), (False, real_set.unlabelled)):
            own = [one for some in half for one in some if bool(one.labels or one.segments) == labelled]
            weighted += balanced(own, part * real_set.share / 2)
    return weighted


def simulation(motion: Path | None, rooms: int, seed: int) -> list[Example]:
    """Simulated examples, weighted to their share."""
    examples = simulated_examples(
        rooms, seed, load_motions(motion).without(UNSEEN_ACTORS) if motion else None
    )
    episodes = [one for one in examples if one.focus_s is not None]
    clips = [one for one in examples if one.labels]
    lives = [one for one in examples if one.segments and not one.labels and one.focus_s is None]
    ghosts = [one for one in examples if not one.segments]
    parts = (episodes, 0.48), (clips, 0.27), (lives, 0.23), (ghosts, 0.02)
    return [one for own, part in parts for one in balanced(own, part * _SIMULATED_SHARE)]


def composed_examples(daily: Path, count: int, seed: int) -> Iterator[Example]:
    """From `count` groups and sequences. A scene has one radar, and a sequence one body."""
    pools, _ = load_pools(load_dataset(daily), ["subject", "radar"])
    rng = np.random.default_rng(seed)
    for index in range(count):
        pool = pools[int(rng.integers(len(pools)))].actors
        if index % 3 == 0:
            labels = [label for label, actors in pool.items() for _ in actors]
            actors = [actor for actors in pool.values() for actor in actors]
            yield from scene_examples(compose_sequence(actors, labels, rng, 60.0), one_action=False)
            continue
        labels = [str(label) for label in rng.choice(list(pool), rng.integers(2, 5))]
        with suppress(NoRoomError):
            yield from scene_examples(draw_scene(pool, labels, rng, rng.uniform(0.8, 1.6)), one_action=True)
