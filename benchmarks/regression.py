"""Quick scores of the shipped model and the tracker, which the tests hold against scores.json.

    python benchmarks/regression.py DATA > benchmarks/scores.json

The model was trained on these real sets, so their scores guard against breakage and say nothing of accuracy.
"""

import json
import sys
from pathlib import Path

import numpy as np

import mmhar
from mmhar.formats.dataset import load_dataset
from mmhar.learning.evaluation.interval_scoring import Tally, tally
from mmhar.results import ACTIONS
from mmhar.synthesis import random_radar, simulate_clip, simulate_routine


def then_silence(recording, seconds):
    times = recording.times[-1] + np.arange(1, 4 * seconds) / 4
    return mmhar.Recording.concatenate([recording, mmhar.Recording.from_frames([[]] * len(times), times)])


def events_of_actor(result):
    return [event.type for event in result.events if event.person == result.most_active.id]


def simulated_scores():
    rng, run = np.random.default_rng(20_000), mmhar.Recognizer().run
    alone = [simulate_clip([action], rng, random_radar(rng)) for action in ACTIONS * 20]
    trios = [simulate_clip(list(rng.choice(["sit_down", "stand_up", "pick_up"], 3)), rng) for _ in range(30)]
    routines = [simulate_routine(60, rng) for _ in range(10)]
    intervals = sum((tally(scene.people[0].segments, run(scene.recording)) for scene in routines), Tally())
    return {
        "one person, any radar": np.mean([run(scene.recording).activity == scene.label for scene in alone]),
        "three people": np.mean(
            ["+".join(person.activity for person in run(s.recording).people) == s.label for s in trios]
        ),
        "segment F1": intervals.scores()["segment_f1"],
    }


def real_scores(data):
    run = mmhar.Recognizer().run
    clips = [(row.labels[0], mmhar.read(row.path)) for row in load_dataset(data / "daily").rows[::2]]
    after = [
        (label, events_of_actor(run(then_silence(clip, 60)))) for label, clip in clips if label != "walk"
    ]
    cut_short = [
        events_of_actor(run(then_silence(clip.frames(0, clip.frame_indices[len(clip.points) // 2]), 30)))
        for label, clip in clips
        if label == "walk"
    ]
    walks = [run(mmhar.read(row.path)) for row in load_dataset(data / "gait").rows]
    return {
        "daily": np.mean([run(clip).activity == label for label, clip in clips]),
        "falls confirmed": np.mean(
            ["fall_confirmed" in events for label, events in after if label == "fall"]
        ),
        "still people kept": np.mean(["left" not in events for _, events in after]),
        "walkers let go": np.mean(["left" in events for events in cut_short]),
        "gait": np.mean([walk.activity == "walk" for walk in walks]),
    }


if __name__ == "__main__":
    scores = {"simulated": simulated_scores(), "real": real_scores(Path(sys.argv[1]))}
    rounded = {kind: {name: round(score, 3) for name, score in own.items()} for kind, own in scores.items()}
    print(json.dumps(rounded, indent=2))
