"""The paper's clustering study: DBSCAN's best radius and minimum, and DBSCAN beside K-means and BIRCH."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import Any

from sklearn.cluster import Birch, KMeans

from mmhar.learning.studies.cluster_samples import SceneFrames
from mmhar.parallel import each
from mmhar.recording import Array
from mmhar.tracking.dbscan.clustering import PAPER_EPS_M, PAPER_MIN_POINTS, dbscan

RADII_M = (0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.6, 0.8, 1.0)
MINIMUM_POINTS = (1, 3, 5, 8, 12, 20, 30)
BIRCH_THRESHOLDS_M = (0.3, 0.4, 0.5, 0.6, 0.8)


@dataclass(frozen=True)
class Dbscan:
    radius_m: float
    min_points: int

    def __call__(self, points: Array, head_count: int) -> Array:
        return dbscan(points, self.radius_m, self.min_points)

    def __str__(self) -> str:
        return f"radius {self.radius_m:g} m, minimum {self.min_points}"


@dataclass(frozen=True)
class BirchTree:
    threshold_m: float

    def __call__(self, points: Array, head_count: int) -> Array:
        return Birch(threshold=self.threshold_m, n_clusters=None).fit_predict(points)

    def __str__(self) -> str:
        return f"threshold {self.threshold_m:g} m"


class ToldKMeans:
    def __call__(self, points: Array, head_count: int) -> Array:
        distinct = len(set(map(tuple, points.tolist())))
        return KMeans(min(head_count, distinct), random_state=0).fit_predict(points)

    def __str__(self) -> str:
        return "told the head count"


Method = Dbscan | BirchTree | ToldKMeans


def clustering_study(samples: Sequence[SceneFrames], data: str) -> dict[str, Any]:
    """Settings are chosen on half of the samples; methods are compared on the other half."""
    ordered = sorted(samples, key=lambda sample: sample.head_count)
    search, held_out = ordered[::2], ordered[1::2]
    criterion = "head_count" if samples[0].owners is None else "agreement"
    grid = [Dbscan(radius, minimum) for radius in RADII_M for minimum in MINIMUM_POINTS]
    trees = [BirchTree(threshold) for threshold in BIRCH_THRESHOLDS_M]
    candidates: list[Method] = [*trees, *grid]  # The slow ones first, to keep every worker busy.
    tried = dict(zip(candidates, each(partial(_measure, samples=search), candidates), strict=True))

    def merit(method: Method) -> float:
        return tried[method][criterion]

    best = max(grid, key=merit)
    compared: dict[str, Method] = {
        "DBSCAN, best": best,
        "DBSCAN, the paper's": Dbscan(PAPER_EPS_M, PAPER_MIN_POINTS),
        "K-means": ToldKMeans(),
        "BIRCH, best": max(trees, key=merit),
    }
    measured = each(partial(_measure, samples=held_out), compared.values())
    return {
        "data": data,
        "criterion": criterion,
        "search_samples": len(search),
        "scored_samples": len(held_out),
        "radii_m": RADII_M,
        "min_points": MINIMUM_POINTS,
        "grid": [[merit(Dbscan(radius, minimum)) for radius in RADII_M] for minimum in MINIMUM_POINTS],
        "best": {"radius_m": best.radius_m, "min_points": best.min_points},
        "methods": [
            {"method": name, "settings": str(method)} | scores
            for (name, method), scores in zip(compared.items(), measured, strict=True)
        ],
        "example": _example(held_out[-1], compared),
        "warnings": [_ONE_PERSON] if ordered[-1].head_count == 1 else [],
    }


_ONE_PERSON = (
    "Every recording holds one person, so nothing counts against merging neighbours: "
    "the best radius may be too large for several people."
)


def _measure(method: Method, samples: Sequence[SceneFrames]) -> dict[str, Any]:
    method(samples[0].frames[0], 1)  # Loading and compiling are not timed.
    started = time.thread_time()
    labelled = [(one, [method(points, one.head_count) for points in one.frames]) for one in samples]
    spent_s = time.thread_time() - started
    known = samples[0].owners is not None
    return {
        "agreement": fmean(one.agreement(labels) for one, labels in labelled) if known else None,
        "head_count": fmean(one.head_count_share(labels) for one, labels in labelled),
        "frame_ms": 1000 * spent_s / sum(len(one.frames) for one in samples),
    }


def _example(sample: SceneFrames, methods: dict[str, Method]) -> dict[str, Any]:
    """The middle frame of a sample, as each method divides it."""
    frame = len(sample.frames) // 2
    points = sample.frames[frame]
    truth = {"True people": sample.owners[frame].tolist()} if sample.owners else {}
    labels = {name: method(points, sample.head_count).tolist() for name, method in methods.items()}
    return {"points": points.round(3).tolist(), "labels": truth | labels}
