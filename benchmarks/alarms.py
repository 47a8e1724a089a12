"""What clears a fall alarm and what does not, on scenes composed from the real clips of `daily`.

    python benchmarks/alarms.py DATA [--every 4] [--only helper,gets] [--failures]
    python benchmarks/alarms.py DATA --on-floor

Each fall that raises an event is continued in several ways. The model was trained on these clips, so this
measures the alarm, not how many falls are found. `--every` takes every nth fall, and `--only` the scenes
whose names hold one of these words.
"""

import argparse
import math
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

import mmhar
from mmhar.formats.dataset import load_dataset
from mmhar.learning.data.real_rooms import load_room, rooms_in
from mmhar.recognition.alarms import ON_FLOOR_S
from mmhar.recognition.features.describer import end_of, step_of
from mmhar.recognition.follower import Follower
from mmhar.recognition.roster import Descent
from mmhar.recording import DOPPLER
from mmhar.synthesis import Actor, action_interval, cut_actor, impact_time
from mmhar.synthesis.composing.actors import replayed

PERIOD_S = 0.055
DISTANCES_M = (0.5, 0.7, 1.0)
GAPS_S = (3, 8, 20, 60)
CLEARS_WITHIN_S = 5.0
LONGEST_STRETCH_S = 5.0
NOT_RAISED = "no fall is raised"  # A scene that does not apply: it is left out of the count.


def silence(seconds, period_s=PERIOD_S):
    times = np.arange(max(round(seconds / period_s), 1)) * period_s
    return mmhar.Recording(np.zeros((0, 5)), np.zeros(len(times) + 1), times)


def in_turn(*parts):
    """Recordings one after another. A number among them is a gap, with no frames, of that many seconds."""
    pieces, now = [], 0.0
    for part in parts:
        if not isinstance(part, mmhar.Recording):
            now += part
        elif part.frame_count:
            pieces.append(replace(part, times=part.times - part.times[0] + now, mount=parts[0].mount))
            now = pieces[-1].times[-1] + PERIOD_S
    return mmhar.Recording.concatenate(pieces)


def played(recording, start_s, end_s, speed=1.0):
    """A stretch of a recording, backwards if it ends before it starts."""
    times = np.arange(max(round(abs(end_s - start_s) / speed / PERIOD_S), 1)) * PERIOD_S
    source = recording.times[0] + start_s + np.sign(end_s - start_s) * speed * times
    points, frames = replayed(recording, source, np.full(len(times), end_s < start_s))
    points[:, DOPPLER] *= speed
    offsets = np.searchsorted(frames, np.arange(len(times) + 1))
    return replace(recording, points=points, offsets=offsets, times=times, sensor_tracks=None)


def backwards(recording, speed=1.0):
    return played(recording, recording.duration_s, 0.0, speed)


def shifted(recording, by):
    return replace(recording, points=recording.points + np.float32([*by, 0, 0]))


def overlaid(one, other):
    """Two recordings whose frames are PERIOD_S apart, at once."""
    frames = np.concatenate([one.frame_indices, other.frame_indices])
    order, count = np.argsort(frames, kind="stable"), max(one.frame_count, other.frame_count)
    points = np.concatenate([one.points, other.points])[order]
    offsets = np.searchsorted(frames[order], np.arange(count + 1))
    return replace(one, points=points, offsets=offsets, times=np.arange(count) * PERIOD_S)


def with_ghosts(actor):
    return overlaid(*(played(part, 0.0, part.duration_s) for part in (actor.recording, actor.ghosts)))


@dataclass(frozen=True)
class Cast:
    """A fall, and a walk and a sitting down that the same radar saw."""

    clip: mmhar.Recording
    faller: Actor
    walker: Actor
    sitter: Actor
    rng: np.random.Generator

    @property
    def impact_s(self):
        return impact_time(self.faller)

    @property
    def standing(self):
        """The faller's centre before the fall."""
        return self.faller.path_at([max(self.impact_s - 1.5, 0.0)])[0]

    @property
    def lying(self):
        return self.faller.path_at([self.impact_s + 0.5])[0]

    def stretch(self):
        """When the walker's longest straight stretch starts and ends, and where."""
        times, path = self.walker.times, self.walker.path
        apart = np.linalg.norm(path[:, None, :2] - path[None, :, :2], axis=2)
        took = times[None] - times[:, None]
        ends = np.unravel_index((apart * (took > 0) * (took <= LONGEST_STRETCH_S)).argmax(), apart.shape)
        first, last = ends if path[ends[0], 1] > path[ends[1], 1] else ends[::-1]  # Towards the radar.
        return times[first], times[last], path[first], path[last]

    def walk_past(self, distance_m):
        start_s, end_s, start, end = self.stretch()
        along = (end - start)[:2] / np.linalg.norm((end - start)[:2])
        beside = self.lying[:2] + self.rng.choice([-1, 1]) * distance_m * along[::-1] * (1, -1)
        middle = self.walker.path_at([(start_s + end_s) / 2])[0]
        return shifted(played(with_ghosts(self.walker), start_s, end_s), (*beside, self.standing[2]) - middle)

    def walk_to(self, distance_m):
        """A walk that stops short of the faller, or beside them; and where it stops."""
        start_s, end_s, start, end = self.stretch()
        angle = np.arctan2(*(start - end)[1::-1]) + self.rng.uniform(-np.pi / 2, np.pi / 2)
        stop = np.array(
            [*self.lying[:2] + distance_m * np.array([np.cos(angle), np.sin(angle)]), self.standing[2]]
        )
        return shifted(played(with_ghosts(self.walker), start_s, end_s), stop - end), stop

    def sitting_down(self, place):
        """A stand-in for crouching, which `daily` lacks."""
        start_s, end_s = action_interval(self.sitter, "sit_down")
        return shifted(
            played(with_ghosts(self.sitter), start_s, end_s + 0.5), place - self.sitter.path_at([start_s])[0]
        )

    def stirring(self, seconds):
        """The faller's last movements on the floor, to and fro."""
        still = played(self.clip, self.impact_s + 0.4, self.impact_s + 1.2)
        return in_turn(*[still, backwards(still)] * round(seconds / 1.6))


def visit(cast, distance_m, crouches=False):
    arrival, stop = cast.walk_to(distance_m)
    wait = [silence(cast.rng.uniform(2, 10))]
    if crouches:
        wait = [down := cast.sitting_down(stop), *wait, backwards(down)]
    return in_turn(arrival, *wait, backwards(arrival))


def follow(recording, recognizer=None):
    """The events, and the last update."""
    update = (recognizer or mmhar.Recognizer(keep_history=False)).push(recording)
    return list(update.events), update


def holds(*parts):
    """What is wrong, if anything, with a scene in which the faller stays down."""
    events, update = follow(in_turn(*parts, silence(20, 0.25)))
    fall = next((event for event in events if event.type == "fall"), None)
    if fall is None:
        return NOT_RAISED
    own = [event.type for event in events if event.person == fall.person]
    if wrong := {"recovered", "left"} & set(own):
        return " and ".join(sorted(wrong))
    if not any(one.id == fall.person and one.down for one in update.people):
        return "the faller is not among the people"
    return "" if "fall_confirmed" in own else "not confirmed"


def clears(before, rising, risen_s):
    """What is wrong, if anything, when the faller is up `risen_s` into `rising`, which follows `before`."""
    events, update = follow(in_turn(before, rising, silence(CLEARS_WITHIN_S)))
    began_s = in_turn(before).duration_s
    first = [event for event in events if event.alarm == 1]
    if first[-1].type != "recovered":
        return "not cleared"
    if not began_s < first[-1].time_s < began_s + risen_s + CLEARS_WITHIN_S:
        return f"cleared {first[-1].time_s - began_s - risen_s:.1f} s after getting up"
    return "a new alarm" if update.alarms else ""


def helper(cast, distance_m, crouches=False):
    return holds(cast.clip, silence(cast.rng.uniform(1, 15)), visit(cast, distance_m, crouches))


def helper_while_stirring(cast, distance_m):
    scene = in_turn(silence(2), visit(cast, distance_m))
    return holds(cast.clip, overlaid(scene, cast.stirring(scene.duration_s)))


def helper_in_a_gap(cast, distance_m):
    arrival, _ = cast.walk_to(distance_m)
    return holds(cast.clip, silence(3), cast.rng.choice(GAPS_S), backwards(arrival))


def gap_in_a_visit(cast, distance_m):
    scene = visit(cast, distance_m)
    at_s = cast.rng.uniform(0, scene.duration_s)
    gap_s = cast.rng.choice(GAPS_S)
    return holds(cast.clip, silence(3), scene.between(0, at_s), gap_s, scene.between(at_s + gap_s, np.inf))


def passer_by(cast, distance_m):
    return holds(cast.clip, silence(cast.rng.uniform(1, 15)), cast.walk_past(distance_m))


def gap(cast, at_impact):
    scene = in_turn(cast.clip, silence(3))
    at_s = cast.impact_s + 0.2 if at_impact else cast.rng.uniform(0, scene.duration_s)
    return holds(scene.between(0, at_s), cast.rng.choice(GAPS_S), scene.between(at_s, np.inf))


def day_of_silence(cast):
    return holds(cast.clip, silence(60, 0.25), 86_400.0)


def gets_up(cast, speed=1.0, after_helper=False):
    before = in_turn(cast.clip, silence(12), *[visit(cast, 0.7), silence(5)] * after_helper)
    return clears(before, backwards(cast.clip, speed), (cast.clip.duration_s - cast.impact_s + 1) / speed)


def gets_up_after_restart(cast):
    first, second = mmhar.Recognizer(keep_history=False), mmhar.Recognizer(keep_history=False)
    first.push(in_turn(cast.clip, silence(12)))
    second.restore(first.snapshot(), 30.0)
    events, update = follow(in_turn(silence(2), backwards(cast.clip), silence(CLEARS_WITHIN_S)), second)
    return "" if any(event.type == "recovered" for event in events) and not update.alarms else "not cleared"


def falls_again(cast):
    events, update = follow(
        in_turn(cast.clip, silence(12), backwards(cast.clip), silence(3), cast.clip, silence(3))
    )
    story = [event.type for event in events if event.alarm]
    return (
        "" if update.alarms and story == ["fall", "fall_confirmed", "recovered", "fall"] else " ".join(story)
    )


def false_fall(cast, sits):
    """A fall is forced on someone who stands, or has sat down, and who then walks on."""
    arrival, stop = cast.walk_to(0.0)
    pause = [down := cast.sitting_down(stop), silence(5), backwards(down)] if sits else [silence(5)]
    scene = in_turn(arrival, *pause, backwards(arrival), silence(CLEARS_WITHIN_S))
    at_s = arrival.duration_s + pause[0].duration_s * sits + 1.0
    with forced_fall(at_s, stop):
        events, update = follow(scene)
    if not any(event.type == "fall" for event in events):
        return NOT_RAISED
    return "not cleared" if update.alarms else ""


@contextmanager
def forced_fall(at_s, place):
    """Has a fall raised, once, for whoever is near `place` at `at_s`, whatever their labels."""
    absorb, pending = Follower.absorb, [True]

    def absorb_and_fall(self, features, centres, scores, until):
        places, descents = centres.tolist(), absorb(self, features, centres, scores, until)
        index = step_of(at_s) - self.describer.next_step
        if pending and -len(places) <= index < 0 and math.dist(places[index][:2], place[:2]) < 0.7:
            descents.append(Descent("fall", end_of(step_of(at_s)), tuple(places[index])))
            pending.clear()
        return descents

    with patch.object(Follower, "absorb", absorb_and_fall):
        yield


SCENES = {
    **{f"helper at {d} m": partial(helper, distance_m=d) for d in DISTANCES_M},
    **{f"passer-by at {d} m": partial(passer_by, distance_m=d) for d in DISTANCES_M},
    "helper crouches at 0.5 m": partial(helper, distance_m=0.5, crouches=True),
    "helper at 0.7 m, faller stirs": partial(helper_while_stirring, distance_m=0.7),
    "helper comes during a gap": partial(helper_in_a_gap, distance_m=0.5),
    "gap during a visit": partial(gap_in_a_visit, distance_m=0.5),
    "gap at impact": partial(gap, at_impact=True),
    "gap at any moment": partial(gap, at_impact=False),
    "a day of silence": day_of_silence,
    "gets up": gets_up,
    "gets up at half speed": partial(gets_up, speed=0.5),
    "gets up after a helper has gone": partial(gets_up, after_helper=True),
    "gets up after a restart": gets_up_after_restart,
    "falls again": falls_again,
    "false fall, walks on": partial(false_fall, sits=False),
    "false fall, stands up and walks on": partial(false_fall, sits=True),
}


def casts(data, every=1):
    """For every nth fall that raises an event: its name and its cast."""
    rows = defaultdict(list)
    for row in load_dataset(data / "daily").rows:
        rows[row.labels[0], row.path.parts[-4]].append(row.path)
    actor = cache(lambda path: cut_actor(mmhar.read(path)))
    falls = [path for (label, _), paths in rows.items() if label == "fall" for path in paths]
    for number, path in list(enumerate(falls))[::every]:
        clip = mmhar.read(path)
        if holds(clip) != NOT_RAISED:
            others = (rows[label, path.parts[-4]] for label in ("walk", "sit_down"))
            actors = [actor(path), *(actor(paths[7 * number % len(paths)]) for paths in others)]
            yield "/".join(path.parts[-4:]), Cast(clip, *actors, np.random.default_rng(number))


def measure(all_casts, scenes):
    """For each scene, what is wrong with each fall that it applies to: nothing if all is well."""
    verdicts = defaultdict(dict)
    for name, cast in all_casts:
        for title, scene in scenes.items():
            rng = np.random.default_rng(list(f"{name} {title}".encode()))
            if (verdict := scene(replace(cast, rng=rng))) != NOT_RAISED:
                verdicts[title][name] = verdict
    return verdicts


def false_on_floor(data):
    """For each room, how many of its recordings hold no fall, and the names of those that raise `on_floor`.

    Each is followed by silence, so that a short clip can raise it too.
    """
    for room in rooms_in(data):
        harmless = [one for one in load_room(data, room) if all(span.label != "fall" for span in one.labels)]
        raised = []
        for one in harmless:
            recording = one.read()
            events, _ = follow(in_turn(recording, 2 * ON_FLOOR_S, silence(1)))
            times = [event.time_s for event in events if event.type == "on_floor"]
            if times:
                raised.append(one.name + " (in the silence)" * (times[0] > recording.duration_s))
        yield room, len(harmless), raised


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--only", default="")
    parser.add_argument("--failures", action="store_true", help="name each failing clip")
    parser.add_argument(
        "--on-floor", action="store_true", help="instead, look for false on_floor in all sets"
    )
    options = parser.parse_args()
    if options.on_floor:
        for room, count, raised in false_on_floor(options.data):
            print(f"{room:10} {len(raised)} of {count}", *raised, sep="\n    ")
        return
    scenes = {title: one for title, one in SCENES.items() if any(w in title for w in options.only.split(","))}
    for title, verdicts in measure(casts(options.data, options.every), scenes).items():
        wrong = {name: verdict for name, verdict in verdicts.items() if verdict}
        print(f"{title:36} {len(verdicts) - len(wrong):3} of {len(verdicts)} right")
        for name, verdict in wrong.items() if options.failures else ():
            print(f"    {name}: {verdict}")


if __name__ == "__main__":
    main()
