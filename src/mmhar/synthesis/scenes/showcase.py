"""Fixed scenes: the benchmark of Yu et al. (2022), and the demo."""

from collections.abc import Iterator

import numpy as np

from mmhar.recording import Mount
from mmhar.synthesis.bodies import actions, falls
from mmhar.synthesis.bodies.performer import Performer, heading_of
from mmhar.synthesis.bodies.postures import hold_until
from mmhar.synthesis.bodies.walking import turn, walk
from mmhar.synthesis.radar.observation import observe
from mmhar.synthesis.radar.settings import Radar
from mmhar.synthesis.scene import Scene
from mmhar.synthesis.scenes.clips import row_of_places, stage_clip

_SIT, _STAND, _PICK = "sit_down", "stand_up", "pick_up"
# The paper gives only the total of the four-person classes, 170, which is shared evenly here.
PAPER_CLASSES: dict[tuple[str, ...], int] = {
    **{(action,): 101 for action in (_SIT, _STAND, "walk", "fall", _PICK)},
    (_SIT, _STAND): 40,
    (_SIT, _PICK): 40,
    (_STAND, _PICK): 39,
    (_SIT, _STAND, _PICK): 62,
    (_STAND, _PICK, _SIT): 93,
    (_PICK, _SIT, _STAND): 62,
    (_SIT, _STAND, _PICK, _SIT): 43,
    (_SIT, _SIT, _STAND, _PICK): 43,
    (_PICK, _SIT, _SIT, _STAND): 42,
    (_STAND, _PICK, _SIT, _SIT): 42,
}
# On a table, with a finer azimuth grid and a larger budget for the paper's "over 100 points a frame".
PAPER_RADAR = Radar(Mount(0.8), azimuth_step_deg=0.35, max_points=1000)
PAPER_DISTANCE_M = 2.0
PAPER_SPACING_M = 1.0  # Not in the paper: a row of chairs with room to bend between them.


def paper_scenes(seed: int) -> Iterator[tuple[tuple[str, ...], Scene]]:
    """The paper's 1,011 five-second samples, simulated, each with its class. Pairs stand in either order."""
    for class_index, (labels, count) in enumerate(PAPER_CLASSES.items()):
        for sample in range(count):
            rng = np.random.default_rng([seed, class_index, sample])
            order = labels[::-1] if len(labels) == 2 and sample % 2 else labels
            places = row_of_places(np.array([0.0, PAPER_DISTANCE_M]), len(labels), PAPER_SPACING_M)
            places += rng.uniform(-0.1, 0.1, places.shape)
            yield labels, stage_clip(order, places, 5.0, PAPER_RADAR, rng, turned_deg=25)


def demo_scene() -> Scene:
    """Four people walk in over 26 s: two sit down, one of whom stands up again; one picks up; one falls."""
    rng = np.random.default_rng(0)

    def enter(start_s: float, door: tuple[float, float], goal: tuple[float, float]) -> Performer:
        person = Performer(rng, *door, heading_of(np.subtract(goal, door)), start_s)
        walk(person, np.array([goal]), 0.9, from_rest=False)
        return person

    visitor = enter(0.0, (-3.4, 4.4), (-2.1, 2.5))
    turn(visitor, 140)
    hold_until(visitor, 5.5)
    actions.sit_down(visitor)
    hold_until(visitor, 19.5)
    actions.stand_up(visitor)

    tidier = enter(1.5, (-1.0, 5.6), (-0.6, 2.4))
    hold_until(tidier, 8.5)
    actions.pick_up(tidier)

    reader = enter(3.0, (3.7, 4.2), (2.3, 2.4))
    turn(reader, 220)
    hold_until(reader, 11.0)
    actions.sit_down(reader)

    faller = enter(7.0, (1.3, 5.8), (0.8, 3.3))
    hold_until(faller, 12.5)
    falls.fall(faller, bearing=0.0)

    cast = [visitor, tidier, reader, faller]
    for person in cast:
        hold_until(person, 26.0)
    return observe(cast, 26.0, Radar(max_points=500), rng)
