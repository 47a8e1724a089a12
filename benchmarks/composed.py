"""Groups and long sequences, composed from `daily`'s real one-person clips.

    python benchmarks/composed.py DATA [PART...] [--model FILE]

For figures about strangers, pass a model that was trained without `daily`: `mmhar benchmark rooms DATA
--leave-out --keep FOLDER` makes one.
"""

import argparse
from contextlib import suppress
from itertools import combinations
from pathlib import Path

import numpy as np

import mmhar
from mmhar.formats.dataset import Row, load_dataset
from mmhar.learning.data.corpus import Corpus, TrackedRecording
from mmhar.learning.evaluation.interval_scoring import Tally, tally
from mmhar.learning.evaluation.prediction import predict
from mmhar.learning.evaluation.scoring import head_count_scores
from mmhar.recognition.model import load_model
from mmhar.synthesis import NoRoomError, compose_sequence, draw_scene
from mmhar.synthesis.composing.pools import load_pools

QUICK_S = 2.0


def draw(pool, labels, rng, spacing_m, closest_m):
    """A scene in which nobody ever comes nearer to another than `closest_m`, if the clips allow one."""
    for _ in range(8):
        with suppress(NoRoomError):
            scene = draw_scene(pool, labels, rng, spacing_m)
            paths = [person.path[:, :2] for person in scene.people]
            if min(np.nanmin(np.linalg.norm(a - b, axis=1)) for a, b in combinations(paths, 2)) >= closest_m:
                return scene
            spacing_m += 0.1 * bool(closest_m)
    return None


def falls(model, pools):
    delays, count, rng = [], 0, np.random.default_rng(0)
    for pool in pools:
        for actor in pool["fall"] * 2:
            labels = list(rng.permutation(["fall", *rng.choice(["sit_down", "stand_up", "walk"], 3)]))
            if scene := draw({**pool, "fall": [actor]}, labels, rng, 1.2, 0.0):
                (impact_s,) = scene.people[labels.index("fall")].impacts_s
                events = mmhar.Recognizer(model).run(scene.recording).events
                delays += [event.time_s - impact_s for event in events if event.type == "fall"][:1]
                count += 1
    quick = sum(-1 < delay <= QUICK_S for delay in delays)
    print(
        f"falls among 3 others: {len(delays) / count:.1%} of {count} raise an event, {quick / count:.1%} "
        f"within {QUICK_S:g} s of impact; median delay {np.median(delays):.1f} s"
    )


def sequences(model, pools):
    total = Tally()
    for seed, pool in enumerate(pools):
        labels = [label for label, actors in pool.items() for _ in actors]
        actors = [actor for actors in pool.values() for actor in actors]
        scene = compose_sequence(actors, labels, np.random.default_rng(seed), 600.0)
        total += tally(scene.people[0].segments, mmhar.Recognizer(model).run(scene.recording))
    print("10-minute sequences:", total.scores())


def group_scores(model, pools, people, spacing_m, closest_m):
    predictions, rng = [], np.random.default_rng(people)
    for pool in pools:
        labels = tuple(map(str, rng.choice(list(pool), people)))
        if scene := draw(pool, labels, rng, spacing_m, closest_m):
            row = Row(Path("scene"), labels)
            corpus = Corpus(Path(), (row,), {row.path: TrackedRecording.of(scene.recording)})
            predictions += predict(model, corpus, None)[0]
    scores = head_count_scores(Corpus(Path(), (), {}), predictions)[str(people)]
    return f"{scores['person_accuracy']:.1%} / {scores['head_count_accuracy']:.1%} ({scores['samples']})"


def groups(model, pools):
    print("groups of 2, 3 and 4: people right / head count right (scenes)")
    apart = (group_scores(model, pools * 12, people, 1.3, 1.2) for people in (2, 3, 4))
    print("  never nearer than 1.2 m:", *apart, sep="  ", flush=True)
    for spacing_m in (1.2, 0.8, 0.6):
        own = (group_scores(model, pools * 6, people, spacing_m, 0.0) for people in (2, 3, 4))
        print(f"  median places {spacing_m} m apart:", *own, sep="  ", flush=True)


PARTS = {part.__name__: part for part in (falls, sequences, groups)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    parser.add_argument("--model", type=Path, help="by default the shipped one, which has seen these clips")
    arguments = parser.parse_args()
    found, _ = load_pools(load_dataset(arguments.data / "daily"), ["subject", "radar"])
    for name in arguments.parts or PARTS:
        PARTS[name](load_model(arguments.model), [pool.actors for pool in found])
