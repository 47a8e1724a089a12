"""Alarms in what `daily` lacks: slow sinking, struggling, company and other radars. All is simulated.

    python benchmarks/alarms_simulated.py [--scenes 20] [--seed 0] [--only sinks]

Except where it says otherwise, each scene has a radar of its own. Its mount is stated.
"""

import argparse
from functools import partial

import numpy as np

import mmhar
from mmhar.synthesis import Radar, simulate_episode, varied_radar


def episode(names, rng, radar=None, **options):
    """The scene, and the last update after it."""
    scene = simulate_episode(
        str(rng.choice(names)), rng, radar or varied_radar(rng, frame="stated"), **options
    )
    return scene, mmhar.Recognizer(keep_history=False).push(scene.recording)


def sinks(rng, radar=None):
    _, update = episode(["sink", "sink_from_chair"], rng, radar, before_s=15, after_s=70, aftermath="still")
    return bool(update.alarms)


def raises_no_on_floor(rng):
    _, update = episode(["go_to_bed", "flop_on_bed", "crouch", "kneel", "bend", "leave"], rng, after_s=70)
    return not any(event.type == "on_floor" for event in update.events)


def alarm_after_fall(rng, holds, **options):
    """Whether the fall's alarm holds, or ends, as it should; None if there was none."""
    scene, update = episode(["fall"], rng, before_s=5, **options)
    (impact_s, *_) = (time for person in scene.people for time in person.impacts_s)
    falls = [event for event in update.events if event.type == "fall"]
    raised = [event.alarm for event in falls if -1 < event.time_s - impact_s < 6]
    return any(alarm.id in raised for alarm in update.alarms) == holds if raised else None


SCENES = {
    "sinks slowly: an alarm": sinks,
    "goes to bed, crouches or leaves: no on_floor": raises_no_on_floor,
    "falls and struggles: it holds": partial(alarm_after_fall, holds=True, aftermath="struggle", after_s=25),
    "falls, another walks about: it holds": partial(
        alarm_after_fall, holds=True, aftermath="still", others=1, after_s=25
    ),
    "falls and gets up: it ends": partial(alarm_after_fall, holds=False, aftermath="get_up", after_s=25),
    "sinks slowly, default radar: an alarm": partial(sinks, radar=Radar()),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--scenes", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="")
    options = parser.parse_args()
    for kind, (title, scene) in enumerate(SCENES.items()):
        if any(word in title for word in options.only.split(",")):
            verdicts = [scene(np.random.default_rng([options.seed, kind, n])) for n in range(options.scenes)]
            wrong = [n for n, verdict in enumerate(verdicts) if verdict is False]
            right = verdicts.count(True)
            print(f"{title:46} {right:3} of {right + len(wrong)} right", f"(not {wrong})" if wrong else "")


if __name__ == "__main__":
    main()
