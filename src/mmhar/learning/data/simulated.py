"""Examples from scenes with known truth."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator

from mmhar.learning.data.examples import Example
from mmhar.parallel import each
from mmhar.results import ACTIONS, OTHER, POSTURES
from mmhar.synthesis import (
    GHOST,
    MOVES,
    Radar,
    Scene,
    random_radar,
    simulate_clip,
    simulate_episode,
    simulate_home,
    simulate_routine,
    varied_radar,
)
from mmhar.synthesis.mocap.library import Motions
from mmhar.synthesis.scenes.household import SITUATIONS
from mmhar.tracking.traces import trace_people

# How often each is drawn. Much of it is what a fall is mistaken for.
_EPISODES = (
    {"fall": 24}
    | {"walk": 4, "run": 4, "leave": 3, "stumble": 2, "exercise": 4}
    | {"sit_down": 6, "flop_down": 3, "stand_up": 6, "get_up": 3, "pick_up": 11}
    | {"squat": 4, "crouch": 2, "kneel": 1, "bend": 2, "reach_down": 2}
    | {"go_to_bed": 4, "flop_on_bed": 1, "get_out_of_bed": 1, "lie_down": 1}
    | {"standing": 4, "sitting": 5, "lying": 3, "in_bed": 1}
)
_EPISODES_PER_ROOM = 10
_LIFE_S = 60.0
# Sinking to the floor is left out: it is no fall, but nothing is gained by telling it from a slow one.
_MOVES = tuple(name for name in MOVES if not name.startswith("sink"))
_CLIP_ACTIVITIES = (
    *ACTIONS,
    *["sit_down", "stand_up", "pick_up"] * 2,
    "fall",
    "get_up",
    *POSTURES,
    *[OTHER] * 5,
)
_LEAST_SHARE = 0.6
_STEEPEST_UNSTATED_DEG = 30  # Under a steeper tilt, the sensor's own z is not up.
_FEWEST_POINTS = 12


def scene_examples(scene: Scene, one_action: bool) -> Iterator[Example]:
    """Each track that follows one true person. With `one_action`, it takes that person's activity too.

    Where nobody falls, the other tracks are ghosts and furniture, and teach what is no fall.
    """
    for trace in trace_people(scene.recording):
        if len(trace.points) < _FEWEST_POINTS:
            continue
        owners = np.bincount(scene.owners[trace.rows] - GHOST, minlength=1 - GHOST)[-GHOST:]
        owner = int(owners.argmax())
        if owners[owner] < max(0.8 * owners.sum(), 0.2 * len(trace.rows), 1):
            if not any(person.impacts_s for person in scene.people):
                yield Example((trace,), ())
            continue
        person = scene.people[owner]
        if not one_action:
            yield Example((trace,), (), person.segments)
        elif owners[owner] > _LEAST_SHARE * (scene.owners == owner).sum():
            yield Example((trace,), (person.activity,), person.segments)


def simulated_examples(rooms: int, seed: int, motions: Motions | None = None) -> list[Example]:
    """For each room, on radars of every kind: a stretch of daily life, single episodes and groups."""
    seeds = np.random.SeedSequence(seed).spawn(rooms)
    return [one for examples in each(partial(_room, motions=motions), seeds, "threads") for one in examples]


def upright_radar(rng: Generator, mount: str | None = None, frame: str | None = None) -> Radar:
    """Any radar whose recordings have z roughly up, which the shipped model needs."""
    radar = varied_radar(rng, mount, frame=frame)
    return replace(radar, output="room") if radar.mount.tilt_deg > _STEEPEST_UNSTATED_DEG else radar


def _room(seed: np.random.SeedSequence, motions: Motions | None) -> list[Example]:
    rng = np.random.default_rng(seed)
    people = int(rng.choice([1, 1, 1, 2]))
    if rng.random() < 0.45:
        life = simulate_routine(_LIFE_S, rng, random_radar(rng), people)
    else:
        life = simulate_home(_LIFE_S, rng, upright_radar(rng), people, _MOVES, motions=motions)
    examples = list(scene_examples(life, one_action=False))
    chances = np.array(list(_EPISODES.values())) / sum(_EPISODES.values())
    for name in rng.choice(list(_EPISODES), _EPISODES_PER_ROOM, p=chances):
        examples += _episode_examples(str(name), rng, motions)
    for people in (1, int(rng.integers(2, 5)), int(rng.integers(2, 5))):
        activities = [str(activity) for activity in rng.choice(_CLIP_ACTIVITIES, people)]
        clip = simulate_clip(activities, rng, random_radar(rng), rng.uniform(5, 7), rng.uniform(0.8, 1.8))
        examples += scene_examples(clip, one_action=True)
    return examples


def _episode_examples(name: str, rng: Generator, motions: Motions | None) -> Iterator[Example]:
    before_s, after_s = rng.choice([rng.uniform(0.5, 3), rng.uniform(3, 9)]), rng.uniform(2, 6)
    others = int(rng.random() < 0.1)
    # Someone who never walks shows no floor, and without one there is little to learn of their posture.
    radar = upright_radar(rng, frame="stated" if name in SITUATIONS and rng.random() < 0.7 else None)
    scene = simulate_episode(name, rng, radar, before_s, after_s, others, motions=motions)
    end_s = scene.recording.duration_s - after_s
    for example in scene_examples(scene, one_action=False):
        # The episode's own move is the one that ends as the time after it begins.
        move = next((one for one in example.segments if one.start_s < end_s - 0.2 <= one.end_s), None)
        if move and example.start_s < end_s and move.start_s < example.end_s:
            example = replace(example, focus_s=max((move.start_s + end_s) / 2, end_s - 2.5))
        yield example
