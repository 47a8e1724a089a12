"""Simulated situations for which there is no real recording, on radars of every kind.

    python benchmarks/situations.py DATA [PART...] [--model FILE] [--scenes N]

DATA holds `motion`. The seeds are not those of training, and its actors here are those that no model saw.
"""

import argparse
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

import mmhar
from mmhar import synthesis
from mmhar.learning.data.simulated import upright_radar
from mmhar.learning.training.shipped import UNSEEN_ACTORS
from mmhar.parallel import each, workers
from mmhar.recognition.model import load_model
from mmhar.results import POSTURES, UNKNOWN

SEED = 70_000
IN_TIME_S = 5.0


def episodes(name, radar=upright_radar, **options):
    """Each scene with its result."""

    def run(seed):
        rng = np.random.default_rng([SEED, seed])
        scene = synthesis.simulate_episode(name, rng, radar(rng), **options)
        return scene, mmhar.Recognizer(model).run(scene.recording)

    return list(each(run, range(arguments.scenes), "threads"))


def fall_times(result):
    return [event.time_s for event in result.events if event.type == "fall"]


def report(what, rights):
    print(f"{what}: {sum(rights)} of {len(rights)} ({np.mean(rights):.1%})", flush=True)


def report_falls(what, cases):
    delays = [[time - scene.people[0].impacts_s[0] for time in fall_times(result)] for scene, result in cases]
    report(what, [any(-1 < delay <= IN_TIME_S for delay in own) for own in delays])
    print(f"  median delay after impact {np.median([own[0] for own in delays if own]):.1f} s")


def falls():
    report_falls("falls of every kind raised", episodes("fall", before_s=5))
    report_falls(
        "under a ceiling mount", episodes("fall", lambda rng: upright_radar(rng, "ceiling"), before_s=5)
    )


def longest_posture(person):
    seconds = Counter()
    for segment in person.segments:
        if segment.activity in (*POSTURES, UNKNOWN):
            seconds[segment.activity] += segment.end_s - segment.start_s
    return max(seconds, key=seconds.get, default=UNKNOWN)


def first_seen():
    for posture in ("sitting", "lying", "standing"):
        cases = episodes(posture, lambda rng: synthesis.varied_radar(rng, frame="stated"), before_s=25)
        found = [result for _, result in cases if result.people]
        named = [longest_posture(result.most_active) for result in found]
        report(f"first seen {posture}, floor known, named so once found", [one == posture for one in named])
        print(f"  unknown: {named.count('unknown')}; nobody found: {len(cases) - len(found)}")


def names_pick_up(scene, result):
    """The actor may walk there first, so it is a segment that counts, not the main activity."""
    true = [one for one in scene.people[0].segments if one.activity == "pick_up"][-1]
    said = result.most_active.segments if result.people else ()
    return any(
        one.activity == "pick_up" and one.start_s < true.end_s and true.start_s < one.end_s for one in said
    )


def pick_ups():
    motions = replace(synthesis.load_motions(arguments.data / "motion").only(UNSEEN_ACTORS), share=1.0)
    alone = {"before_s": 1.5, "after_s": 3, "motions": motions}
    picked, squatted = episodes("pick_up", **alone), episodes("squat", **alone)
    report("pick-ups by unseen actors named", [names_pick_up(*case) for case in picked])
    tidy = episodes("pick_up", synthesis.random_radar, **alone)
    report("  on well-behaved radars", [names_pick_up(*case) for case in tidy])
    report("their pick-ups and squats that raise a fall", [bool(fall_times(r)) for _, r in picked + squatted])


def beds():
    report("going to bed raises no fall", [not fall_times(result) for _, result in episodes("go_to_bed")])


PARTS = {part.__name__: part for part in (falls, first_seen, pick_ups, beds)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    parser.add_argument("--model", type=Path, help="by default the shipped one")
    parser.add_argument("--scenes", type=int, default=200, help="for each figure")
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    model = load_model(arguments.model)
    with workers(arguments.jobs):
        for name in arguments.parts or PARTS:
            PARTS[name]()
