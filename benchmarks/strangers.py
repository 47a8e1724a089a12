"""The shipped recipe on people, radars and rooms that it has never seen.

    python benchmarks/strangers.py DATA FOLDER [PART...]

Two models are trained into FOLDER, unless they are there already. Each leaves out half of `daily`'s
subjects and half of the other sets, and is scored only on what it left out.
"""

import argparse
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np

import mmhar
from mmhar.formats.dataset import Row
from mmhar.learning.data.corpus import Corpus, TrackedRecording
from mmhar.learning.evaluation.interval_scoring import Tally, tally
from mmhar.learning.evaluation.prediction import predict
from mmhar.learning.evaluation.scoring import calibration_error, class_scores, head_count_scores
from mmhar.learning.training import custom, shipped
from mmhar.learning.training.fitting import Recipe
from mmhar.recognition.model import load_model
from mmhar.recording import PAUSE_S
from mmhar.synthesis import NoRoomError, compose_sequence, cut_actor, draw_scene, impact_time

# What each model trains on.
HALVES = {
    "a": (("S1", "S2"), ("radhar", "still", "sparse")),
    "b": (("S3", "S4"), ("rehab", "gait")),
}
SEEDS = range(3)
FALL_DEADLINE_S = 2.0


@cache
def corpus(name):
    return shipped.load_sets(arguments.data, [name])[name]


def daily(subjects, held_out):
    whole = corpus("daily")
    return whole.subset([row for row in whole.rows if (row.groups["subject"] in subjects) != held_out])


@cache
def model(half):
    path = arguments.folder / f"{half}.onnx"
    if not path.exists():
        subjects, names = HALVES[half]
        corpora = {"daily": daily(subjects, held_out=False)} | {name: corpus(name) for name in names}
        shipped.train(corpora, shipped.recipe(arguments.updates)).save(path)
    return load_model(path)


def stranger_to(name):
    return model(next(half for half, (_, names) in HALVES.items() if name not in names))


def unseen_daily():
    return [(model(half), daily(subjects, held_out=True)) for half, (subjects, _) in HALVES.items()]


@cache
def unseen_pools():
    return [(one, pool) for one, clips in unseen_daily() for pool in shipped.actor_pools(clips)]


def results(one, clips):
    recognizer = mmhar.Recognizer(one)
    return [(row, recognizer.run(clips.takes[row.path].recording)) for row in clips.rows]


def fall_times(result):
    return [event.time_s for event in result.events if event.type == "fall"]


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


def train():
    for half in arguments.halves:
        print(half, model(half).settings.provenance)


def clips():
    predictions = [p for one, own in unseen_daily() for p in predict(one, own, None)[0]]
    scores = class_scores(corpus("daily"), predictions)
    print(f"daily, unseen subjects (real): accuracy {scores['accuracy']:.1%}", end=", ")
    print(f"calibration error {calibration_error(corpus('daily'), predictions):.1%}")
    print("  mistakes:", Counter((p.row.labels, p.labels) for p in predictions if p.row.labels != p.labels))


def report_falls(title, cases):
    """Each case is a true impact and the fall events raised in its recording."""
    delays = [times[0] - impact for impact, times in cases if times]
    timely = sum(len(times) == 1 and -1 < times[0] - impact <= FALL_DEADLINE_S for impact, times in cases)
    print(
        f"{title}: {len(delays) / len(cases):.1%} of {len(cases)} raise an event, {timely / len(cases):.1%} "
        f"exactly one within {FALL_DEADLINE_S:g} s; median delay {np.median(delays):.1f} s"
    )


def falls():
    alone = []
    for one, own in unseen_daily():
        for row, result in results(one, own.subset([row for row in own.rows if row.labels == ("fall",)])):
            alone.append((impact_time(cut_actor(own.takes[row.path].recording)), fall_times(result)))
    report_falls("falls alone (real)", alone)
    among, rng = [], np.random.default_rng(0)
    for one, pool in unseen_pools():
        for actor in pool["fall"] * 2:
            labels = list(rng.permutation(["fall", *rng.choice(["sit_down", "stand_up", "walk"], 3)]))
            if scene := draw({**pool, "fall": [actor]}, labels, rng, 1.2, 0.0):
                (impact_s,) = scene.people[labels.index("fall")].impacts_s
                among.append((impact_s, fall_times(mmhar.Recognizer(one).run(scene.recording))))
    report_falls("falls among 3 others (composed)", among)


def false_falls():
    sets = [(name, stranger_to(name), corpus(name)) for name in ("radhar", "rehab", "gait", "still")]
    for one, own in unseen_daily():
        sets.append(("daily", one, own.subset([row for row in own.rows if row.labels != ("fall",)])))
    for name, one, own in sets:
        found = results(one, own)
        alarms = [
            (str(row.path.relative_to(own.root)), round(at, 1)) for row, r in found for at in fall_times(r)
        ]
        minutes = sum(result.duration_s for _, result in found) / 60
        called = Counter(result.activity for _, result in found).most_common()
        print(f"false falls in {name} (real, {minutes:.0f} min): {len(alarms)} {alarms[:8]}; called {called}")


def head_counts(recording):
    """As reported live, frame by frame."""
    recognizer = mmhar.Recognizer(keep_history=False)
    frames = (recording.frames(index, index + 1) for index in range(recording.frame_count))
    return np.array([len(recognizer.push(frame).people) for frame in frames])


def presence():
    for name in ("gait", "still"):
        right = total = 0.0
        for take in corpus(name).takes.values():
            gaps = np.diff(take.recording.times)
            gaps[gaps > PAUSE_S] = 0
            right, total = right + gaps[head_counts(take.recording)[:-1] == 1].sum(), total + gaps.sum()
        print(f"{name} (real): exactly one person {right / total:.1%} of the time")


def sequences():
    total = Tally()
    for seed, (one, pool) in enumerate(unseen_pools()):
        labels = [label for label, actors in pool.items() for _ in actors]
        actors = [actor for actors in pool.values() for actor in actors]
        scene = compose_sequence(actors, labels, np.random.default_rng(seed), 600.0)
        total += tally(scene.people[0].segments, mmhar.Recognizer(one).run(scene.recording))
    print("10-minute sequences (composed):", total.scores())


def scene_scores(people, spacing_m, closest_m, repeats):
    predictions, rng = [], np.random.default_rng(people)
    for one, pool in unseen_pools() * repeats:
        labels = tuple(map(str, rng.choice(list(pool), people)))
        if scene := draw(pool, labels, rng, spacing_m, closest_m):
            row = Row(Path("scene"), labels)
            predictions += predict(
                one, Corpus(Path(), (row,), {row.path: TrackedRecording.of(scene.recording)}), None
            )[0]
    scores = head_count_scores(Corpus(Path(), (), {}), predictions)[str(people)]
    return f"{scores['person_accuracy']:.1%} / {scores['head_count_accuracy']:.1%} ({scores['samples']})"


def scenes():
    print("scenes of 2, 3 and 4 (composed): people right / head count right (scenes)")
    print(
        "  never nearer than 1.2 m:", *(scene_scores(people, 1.3, 1.2, 12) for people in (2, 3, 4)), sep="  "
    )
    for spacing_m in (1.2, 1.0, 0.8, 0.6, 0.4):
        own = (scene_scores(people, spacing_m, 0.0, 6) for people in (2, 3, 4))
        print(f"  median places {spacing_m} m apart:", *own, sep="  ", flush=True)


def sparse():
    whole, parent, figures = corpus("sparse"), stranger_to("sparse"), []
    for seed in SEEDS:
        # Five clips a class from the other subjects; the test is every clip of one subject.
        subject = sorted({row.groups["subject"] for row in whole.rows})[seed]
        rows = [whole.rows[index] for index in np.random.default_rng(seed).permutation(len(whole.rows))]
        others = [row for row in rows if row.groups["subject"] != subject]
        few = [
            r
            for labels in sorted({r.labels for r in rows})
            for r in [r for r in others if r.labels == labels][:5]
        ]
        test = whole.subset([row for row in rows if row.groups["subject"] == subject])
        # Before, it can only be asked for the nearest label that it has.
        nearest = {("bow",): ("pick_up",), ("squat",): ("other",)}
        renamed = replace(
            test, rows=tuple(replace(r, labels=nearest.get(r.labels, r.labels)) for r in test.rows)
        )
        tuned = custom.train(whole.subset(few), Recipe(parent=parent, seed=seed))
        pairs = ((parent, renamed), (tuned, test))
        figures.append([class_scores(own, predict(one, own, None)[0])["accuracy"] for one, own in pairs])
    before, after = np.mean(figures, axis=0)
    print(
        f"sparse, unseen subject (real): {before:.1%} before fine-tuning, {after:.1%} after",
        np.round(figures, 2),
    )


def long():
    recording = mmhar.read(arguments.data / "long")
    ours = head_counts(recording)
    theirs = np.bincount(recording.sensor_tracks[:, 0].astype(int), minlength=recording.frame_count)
    for name, counts in (("ours", ours), ("TI's", theirs)):
        print(
            f"long (real), {name}: share of frames with 0, 1, 2... people",
            (np.bincount(counts) / len(counts)).round(3),
        )
    print(f"  the same count in {np.mean(ours == theirs):.1%} of frames")
    print("  the shipped model's falls, at:", np.round(fall_times(mmhar.Recognizer().run(recording)), 1))


PARTS = {
    part.__name__: part
    for part in (train, clips, falls, false_falls, presence, sequences, scenes, sparse, long)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    parser.add_argument("--updates", type=int)
    parser.add_argument("--halves", nargs="+", default=list(HALVES), help="which models `train` makes")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name in arguments.parts or PARTS:
        PARTS[name]()
