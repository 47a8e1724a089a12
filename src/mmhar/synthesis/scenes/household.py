"""What the people in a room do, planned move by move so that they keep in view and clear of each other."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.random import Generator

from mmhar.recording import Array
from mmhar.synthesis.bodies.beds import begin_in_bed
from mmhar.synthesis.bodies.moves import MOVES, Move
from mmhar.synthesis.bodies.performer import Performer, direction, heading_of
from mmhar.synthesis.bodies.postures import begin, hold
from mmhar.synthesis.bodies.walking import running_speed, turn, walk, walking_speed
from mmhar.synthesis.mocap.library import Motions, Trial
from mmhar.synthesis.mocap.playback import play
from mmhar.synthesis.scenes import staging
from mmhar.synthesis.scenes.floor_plan import FloorPlan, Spot

SITUATIONS = {"standing": 0.42, "sitting": 0.38, "in_bed": 0.14, "lying": 0.06}  # Of someone already there.
_WAY_UP = {"sitting": "stand_up", "lying": "get_up", "in_bed": "get_out_of_bed"}
_WAY_DOWN = {"sitting": "sit_down", "lying": "lie_down", "in_bed": "go_to_bed"}
_BEYOND_THE_DOOR_M = 0.4
_OVERHANG_M = 0.25  # How far a body may reach out of view or into a wall.
_TRIES = 12


@dataclass
class Household:
    """Everyone who has been in a room so far. Someone who comes back is a new member of `cast`."""

    plan: FloorPlan
    rng: Generator
    repertoire: Collection[str]  # The moves that people choose among.
    motions: Motions | None = None
    cast: list[Performer] = field(default_factory=list)

    def add(self, start_s: float, situation: str | None) -> int | None:
        """Someone who is there already in `situation`, or else walks in. None if there is no room now."""
        for _ in range(_TRIES):
            person = self._already_there(situation) if situation else self._walking_in(start_s)
            if not self._misfit_m(person, None, person.start_s, _BEYOND_THE_DOOR_M * (not situation)):
                self.cast.append(person)
                return len(self.cast) - 1
        return None

    def carry_on(self, index: int, rest_s: float) -> None:
        """Any move that can come next, then a rest of about `rest_s` if it ends off the feet."""
        situation = self.cast[index].situation
        names = [name for name in self.repertoire if MOVES[name].starts_from == situation]
        chances = np.array([MOVES[name].chance for name in names])
        if names:
            self._attempt(index, partial(self._do, str(self.rng.choice(names, p=chances / chances.sum()))))
        person = self.cast[index]
        usual_s = 1.5 if person.situation == "standing" else rest_s
        hold(person, 0.3 + usual_s * min(self.rng.lognormal(0, 0.8), 6))

    def get_into(self, index: int, situation: str) -> None:
        """By way of standing, if the person is not there already."""
        if self.cast[index].situation == situation:
            return
        for name in (_WAY_UP.get(self.cast[index].situation), _WAY_DOWN.get(situation)):
            if name:
                self.insist(index, name)
                hold(self.cast[index], self.rng.uniform(0.5, 3))

    def insist(self, index: int, name: str) -> None:
        """Do this move now, in the way that fits best if none fits well."""
        self._attempt(index, partial(self._do, name), insist=True)

    def leave(self, index: int) -> None:
        """Head for a door, if the way is clear: up first, then out."""
        person = self.cast[index]
        if person.situation != "standing":
            self._attempt(index, partial(self._do, _WAY_UP[person.situation]))
        else:
            self._attempt(index, self._walk_out, slack_m=_BEYOND_THE_DOOR_M)
        if self.cast[index] is person:
            hold(person, 1.0)

    def _attempt(
        self, index: int, step: Callable[[Performer], None], insist: bool = False, slack_m: float = 0.0
    ) -> None:
        person, tries = self.cast[index], []
        for _ in range(_TRIES if insist else 3):
            attempt = person.branch()
            step(attempt)
            tries.append((self._misfit_m(attempt, index, person.end_s, slack_m), attempt))
            if not tries[-1][0]:
                break
        misfit_m, best = min(tries, key=lambda pair: pair[0])
        if insist or not misfit_m:
            self.cast[index] = best

    def _misfit_m(self, person: Performer, index: int | None, since_s: float, slack_m: float) -> float:
        """The others count as staying where their plans end, so waiting is always safe."""
        others = [other for at, other in enumerate(self.cast) if at != index and not _gone(other, since_s)]
        times = staging.times_to_check(since_s, max(other.end_s for other in [person, *others]))
        beyond_m = self.plan.beyond_m(staging.footprint(person, times)).max(axis=1)
        # Whoever starts out of bounds, as in a doorway, may stay so while moving on.
        outside_m = beyond_m.max() - max(_OVERHANG_M + 2 * slack_m, beyond_m[0] * (index is not None) + 0.05)
        crowding_m = staging.PERSONAL_SPACE_M - staging.clearance_m(person, others, times)
        return float(max(outside_m, 0) + 3 * max(crowding_m, 0))

    def _already_there(self, situation: str) -> Performer:
        spots = {"sitting": self.plan.seats, "in_bed": self.plan.beds}.get(situation)
        spot = self._any(spots) if spots else Spot(self.plan.random_place(self.rng), self.rng.uniform(0, 360))
        person = Performer(self.rng, spot.place[0], spot.place[1], spot.heading)
        if situation == "in_bed":
            begin_in_bed(person)
        else:
            begin(person, situation)
        hold(person, self.rng.uniform(0.3, 1.5))
        return person

    def _walking_in(self, start_s: float) -> Performer:
        door = self._any(self.plan.doors)
        x, y = door.place + _BEYOND_THE_DOOR_M * direction(door.heading)
        person = Performer(self.rng, x, y, door.heading + 180, start_s)
        route = np.array([door.place, self._far_from(door.place)])
        walk(person, route, walking_speed(person), from_rest=False)
        person.moves.append(("enter", start_s, person.end_s))
        return person

    def _walk_out(self, person: Performer) -> None:
        door, start_s = self._any(self.plan.doors), person.end_s
        before, beyond = (door.place + at * direction(door.heading) for at in (-0.4, _BEYOND_THE_DOOR_M))
        route, pauses = [before, beyond], self.rng.random() < 0.3
        if pauses:  # To open it.
            walk(person, np.array([route.pop(0)]), walking_speed(person))
            hold(person, self.rng.uniform(0.5, 2.5))
        walk(person, np.array(route), walking_speed(person), stop=False)
        person.moves.append(("leave", start_s, person.end_s))
        person.has_left = True

    def _do(self, name: str, person: Performer) -> None:
        move, rng, start_s = MOVES[name], self.rng, person.end_s
        trial = self.motions.draw(name, rng) if self.motions else None
        if move.approach in ("walk", "run") and trial:
            way = self._far_from(person.place) - person.place
            turn(person, heading_of(way))
            play(person, trial, float(np.linalg.norm(way)))
        elif move.approach in ("walk", "run"):
            self._roam(person, running=move.approach == "run", stop=True)
        else:
            self._approach(move, person)
            start_s = person.end_s
            perform(move, person, trial)
        person.moves.append((f"{name}@{trial.actor}" if trial else name, start_s, person.end_s))

    def _approach(self, move: Move, person: Performer) -> None:
        if move.approach in ("stride", "dash"):
            self._roam(person, running=move.approach == "dash", stop=False)
        elif move.approach:
            spot = self._any(self.plan.seats if move.approach == "seat" else self.plan.beds)
            if np.linalg.norm(spot.place - person.place) > 0.3:
                walk(person, spot.place[None], walking_speed(person))
            turn(person, spot.heading)
            hold(person, self.rng.uniform(0.05, 1.5))
        elif move.starts_from == "standing" and self.rng.random() < 0.3:
            self._roam(person, running=False, stop=True)
            hold(person, self.rng.uniform(0.05, 1.5))

    def _roam(self, person: Performer, running: bool, stop: bool) -> None:
        route = [person.place]
        for _ in range(self.rng.integers(2, 6) if running and stop else self.rng.choice([1, 1, 2, 3])):
            route.append(self._far_from(route[-1]))
        if not stop:  # Leave room ahead to fall in.
            route[-1] = route[-2] + 0.6 * (route[-1] - route[-2])
        walk(person, np.array(route[1:]), (running_speed if running else walking_speed)(person), stop=stop)

    def _far_from(self, place: Array) -> Array:
        while np.linalg.norm((goal := self.plan.random_place(self.rng)) - place) < 1.0:
            pass
        return goal

    def _any(self, spots: tuple[Spot, ...]) -> Spot:
        return spots[self.rng.integers(len(spots))]


def perform(move: Move, person: Performer, trial: Trial | None) -> None:
    """Do `move` at a pace drawn for this once, from `trial` if there is one."""
    person.stretch = move.slowest ** person.rng.random()
    if trial:
        play(person, trial)
    else:
        move.perform(person)
    person.stretch = 1.0


def _gone(person: Performer, time_s: float) -> bool:
    return person.has_left and person.end_s <= time_s
