"""The half of crossing.py that runs beside norfair and py-motmetrics. JSON comes in and goes out."""

import json
import sys
import time
from collections import defaultdict
from typing import Any

import motmetrics
import numpy as np
from norfair import Detection, OptimizedKalmanFilterFactory, Tracker

MATCH_M = 0.5  # On the floor, between a track and the true centre of the body.
MEASURES = ["idf1", "idp", "idr", "num_switches"]

# From `crossing.py --tune --seed 100 --scenes 8`: other scenes than those reported.
TUNED = {"least_weight": 2.5, "threshold_m": 0.7, "hit_counter_max": 40, "delay": 7, "process_noise": 0.003}
CANDIDATES = {
    "least_weight": (1.5, 2.5, 4),  # Lighter clusters are not offered as detections.
    "threshold_m": (0.5, 0.7, 1.0),
    "hit_counter_max": (15, 40, 80),
    "delay": (4, 7, 12),
    "process_noise": (0.0005, 0.003, 0.1),
}

Frames = list[list[list[float]]]
Scene = dict[str, Any]


def follow(clusters: Frames, settings: dict[str, Any]) -> tuple[dict[str, Frames], float]:
    """norfair's tracks, and the seconds spent in `update`."""
    tracker = Tracker(
        "euclidean",  # One of the vectorised distances, which its manual advises for speed.
        settings["threshold_m"],
        hit_counter_max=settings["hit_counter_max"],
        initialization_delay=settings["delay"],
        filter_factory=OptimizedKalmanFilterFactory(Q=settings["process_noise"]),
    )
    live, everything, spent_s = [], [], 0.0
    for frame in clusters:
        detections = [
            Detection(np.array([xy])) for weight, *xy in frame if weight >= settings["least_weight"]
        ]
        started = time.process_time()
        active = tracker.update(detections)
        spent_s += time.process_time() - started
        live.append([[one.id, *one.estimate[0]] for one in active])
        everything.append([(one, *one.estimate[0]) for one in tracker.tracked_objects])
    # In a file mmhar dates a person back to before they were confirmed, so norfair's tracks get that too.
    whole = [[[one.id, x, y] for one, x, y in frame if one.id is not None] for frame in everything]
    return {"file": whole, "live": live}, spent_s


def score(scenes: list[Scene], tracks: list[Frames]) -> dict[str, dict[str, float]]:
    """Pooled over the scenes of each head count, and over them all."""
    accumulators = []
    for scene, frames in zip(scenes, tracks, strict=True):
        accumulators.append(motmetrics.MOTAccumulator(auto_id=True))
        for frame in zip(scene["truth"], frames, strict=True):
            true, said = (np.reshape(rows, (-1, 3)) for rows in frame)
            distances = motmetrics.distances.norm2squared_matrix(true[:, 1:], said[:, 1:], MATCH_M**2)
            accumulators[-1].update(true[:, 0], said[:, 0], distances)
    scorer = motmetrics.metrics.create()
    scored = [
        scorer.compute(one, metrics=MEASURES, return_cached=True, return_dataframe=False)
        for one in accumulators
    ]
    groups = defaultdict(list)
    for scene, own in zip(scenes, scored, strict=True):
        groups[str(scene["people"])].append(own)
    return {
        name: scorer.compute_overall(group, metrics=MEASURES, return_dataframe=False)
        for name, group in (groups | {"all": scored}).items()
    }


def tune(scenes: list[Scene]) -> dict[str, Any]:
    """Improve one setting at a time, until no change helps."""
    tried: dict[str, float] = {}

    def idf1(settings: dict[str, Any]) -> float:
        if (key := json.dumps(settings)) not in tried:
            tracks = [follow(scene["clusters"], settings)[0]["file"] for scene in scenes]
            tried[key] = score(scenes, tracks)["all"]["idf1"]
        return tried[key]

    best, before = TUNED, None
    while best != before:
        before = best
        for name, values in CANDIDATES.items():
            best = max([best, *(best | {name: value} for value in values)], key=idf1)
    return best


def answer(request: dict[str, Any]) -> dict[str, Any]:
    scenes = request["scenes"]
    settings = tune(scenes) if request["tune"] else TUNED
    for scene in scenes:
        scene["norfair"] = follow(scene["clusters"], settings)[0]
    scores = {
        f"{tracker}, {mode}": score(scenes, [scene[tracker][mode] for scene in scenes])
        for mode in ("file", "live")
        for tracker in ("mmhar", "norfair")
    }
    fullest = [scene["clusters"] for scene in scenes if scene["people"] == 4]
    spent_s = min(sum(follow(one, settings)[1] for one in fullest) for _ in range(request["repeats"]))
    frame_time_s = {"norfair": spent_s / sum(map(len, fullest))}
    return {"scores": scores, "settings": settings, "frame_time_s": frame_time_s}


if __name__ == "__main__":
    json.dump(answer(json.load(sys.stdin)), sys.stdout, default=float)
