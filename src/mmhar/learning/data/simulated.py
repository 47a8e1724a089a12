"""Examples from scenes with known truth."""

from collections.abc import Iterator

import numpy as np

from mmhar.learning.data.examples import Example
from mmhar.parallel import each
from mmhar.results import ACTIONS, OTHER, POSTURES
from mmhar.synthesis import GHOST, Scene, random_radar, simulate_clip, simulate_routine
from mmhar.tracking.traces import trace_people

_ROUTINE_S = 40.0
_CLIP_ACTIVITIES = (*ACTIONS, *ACTIONS, "fall", "pick_up", "get_up", *POSTURES, *[OTHER] * 5)
_LEAST_SHARE = 0.6


def scene_examples(scene: Scene, one_action: bool) -> Iterator[Example]:
    """Each track that follows one true person. With `one_action`, it takes that person's activity too."""
    for trace in trace_people(scene.recording):
        owners = np.bincount(scene.owners[trace.rows] - GHOST, minlength=1 - GHOST)[-GHOST:]
        owner = int(owners.argmax())
        if owners[owner] < max(0.8 * owners.sum(), 0.3 * len(trace.rows), 1):
            continue
        person = scene.people[owner]
        if not one_action:
            yield Example((trace,), (), person.segments)
        elif owners[owner] > _LEAST_SHARE * (scene.owners == owner).sum():
            yield Example((trace,), (person.activity,), person.segments)


def simulated_examples(rooms: int, seed: int) -> list[Example]:
    """For each room, on radars of every kind: a stretch of daily life and a few single actions."""
    seeds = np.random.SeedSequence(seed).spawn(rooms)
    return [example for examples in each(_room, seeds, "threads") for example in examples]


def _room(seed: np.random.SeedSequence) -> list[Example]:
    rng = np.random.default_rng(seed)
    routine = simulate_routine(_ROUTINE_S, rng, random_radar(rng), people=int(rng.choice([1, 1, 1, 2])))
    examples = list(scene_examples(routine, one_action=False))
    for people in (1, 1, 1, 1, rng.integers(2, 5)):
        activities = [str(activity) for activity in rng.choice(_CLIP_ACTIVITIES, people)]
        clip = simulate_clip(activities, rng, random_radar(rng), rng.uniform(5, 8), rng.uniform(0.8, 1.8))
        examples += scene_examples(clip, one_action=True)
    return examples
