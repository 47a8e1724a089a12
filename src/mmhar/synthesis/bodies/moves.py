"""Everything that a person at home can do, by name."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

from mmhar.synthesis.bodies import actions, beds, chores, falls
from mmhar.synthesis.bodies.look_alikes import LOOK_ALIKES
from mmhar.synthesis.bodies.performer import Performer

# Real torsos go down more slowly, and at more varied speeds, than key poses and trained actors do.
_FALLING, _VOLUNTARY = 1.6, 2.3


@dataclass(frozen=True)
class Move:
    """A move, and what must come before it."""

    perform: Callable[[Performer], None]
    chance: float  # Its weight among the moves that can follow the same situation.
    starts_from: Literal["standing", "sitting", "lying", "in_bed"] = "standing"
    # How the person gets to it: `stride` and `dash` are a walk and a run that do not stop.
    approach: Literal["", "walk", "run", "stride", "dash", "seat", "bed"] = ""
    slowest: float = 1.0  # Each time, it takes from its usual time to this many times as long.


def _arrive(person: Performer) -> None:
    """The approach is the whole move."""


def _fall_at(low_deg: float, high_deg: float, person: Performer) -> None:
    falls.fall(person, person.rng.choice([-1, 1]) * person.rng.uniform(low_deg, high_deg))


def _flop_down(person: Performer) -> None:
    actions.sit_down(person, haste=person.rng.uniform(1.4, 2))


def _exercise(person: Performer) -> None:
    LOOK_ALIKES[person.rng.choice([name for name in LOOK_ALIKES if name != "lie_down"])](person)


FALLS = {
    "fall_forward": Move(partial(_fall_at, 0, 40), 0.7, slowest=_FALLING),
    "fall_backward": Move(partial(_fall_at, 140, 180), 0.7, slowest=_FALLING),
    "fall_sideways": Move(partial(_fall_at, 55, 125), 1, slowest=_FALLING),
    "fall_towards": Move(partial(falls.fall_by_the_sensor, away_deg=180), 0.5, slowest=_FALLING),
    "fall_away": Move(partial(falls.fall_by_the_sensor, away_deg=0), 0.5, slowest=_FALLING),
    "fall_slump": Move(falls.slump, 0.8),
    "fall_knees": Move(falls.fall_knees, 0.8),
    "fall_slip": Move(falls.fall_on_the_seat, 0.7, slowest=_FALLING),
    "fall_walking": Move(falls.fall, 1.5, approach="stride", slowest=_FALLING),
    "fall_running": Move(falls.fall, 0.3, approach="dash"),
    "fall_from_chair": Move(falls.fall, 3, "sitting"),
    "fall_sliding_off_chair": Move(falls.fall_on_the_seat, 2, "sitting", slowest=_FALLING),
    "fall_from_bed": Move(falls.fall_off_the_bed, 6, "in_bed"),
}
MOVES = FALLS | {
    "walk": Move(_arrive, 30, approach="walk"),
    "run": Move(_arrive, 4, approach="run"),
    "stumble": Move(chores.stumble, 1, approach="stride"),
    "sit_down": Move(actions.sit_down, 17, approach="seat", slowest=_VOLUNTARY),
    "flop_down": Move(_flop_down, 3, approach="seat"),
    "stand_up": Move(actions.stand_up, 80, "sitting", slowest=_VOLUNTARY),
    "reach_down": Move(chores.reach_down, 14, "sitting"),
    "pick_up": Move(actions.pick_up, 12, slowest=_VOLUNTARY),
    "squat": Move(LOOK_ALIKES["squat"], 2, slowest=_VOLUNTARY),
    "crouch": Move(chores.crouch, 3, slowest=_VOLUNTARY),
    "kneel": Move(chores.kneel, 1, slowest=_VOLUNTARY),
    "bend": Move(chores.bend, 4, slowest=_VOLUNTARY),
    "exercise": Move(_exercise, 6),
    "lie_down": Move(LOOK_ALIKES["lie_down"], 1),
    "sink": Move(falls.sink, 0.7),
    "sink_from_chair": Move(falls.sink, 1, "sitting"),
    "struggle": Move(falls.struggle, 35, "lying"),
    "get_up": Move(actions.stand_up, 65, "lying"),
    "go_to_bed": Move(beds.go_to_bed, 4, approach="bed"),
    "flop_on_bed": Move(beds.flop_on_the_bed, 1.5, approach="bed"),
    "turn_in_bed": Move(beds.turn_in_bed, 34, "in_bed"),
    "get_out_of_bed": Move(beds.get_out_of_bed, 60, "in_bed"),
}
