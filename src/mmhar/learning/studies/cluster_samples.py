"""Frames whose right clustering is known, wholly or by head count, and how well labels fit them."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from mmhar.errors import InputError
from mmhar.formats import read
from mmhar.formats.dataset import Dataset, Row
from mmhar.learning.data.corpus import Corpus, person_rank
from mmhar.parallel import each
from mmhar.recording import Array, Recording
from mmhar.synthesis import PAPER_CLASSES, simulate_clip
from mmhar.synthesis.scenes.showcase import PAPER_RADAR, PAPER_SPACING_M

_FRAMES = 8
_PERSON_SHARE, _PERSON_POINTS = 0.1, 3  # A smaller cluster is not counted as a person.


@dataclass(frozen=True, eq=False)
class SceneFrames:
    """A few frames of one scene."""

    frames: list[Array]  # Each (points, 3).
    head_count: int
    owners: list[Array] | None  # Each point's person, or below 0 for clutter and ghosts; if known.

    @classmethod
    def of(cls, recording: Recording, head_count: int, owners: Array | None = None) -> "SceneFrames":
        """Frames spread over the busier half, since radars lose people who keep still."""
        counts = recording.counts
        busy = np.flatnonzero(counts >= np.median(counts[counts > 0])) if counts.any() else counts[:0]
        chosen = busy[np.linspace(0, len(busy) - 1, min(_FRAMES, len(busy))).astype(int)]
        spans = [slice(*recording.offsets[frame : frame + 2]) for frame in chosen]
        frames = [recording.points[span, :3].astype(np.float64) for span in spans]
        return cls(frames, head_count, None if owners is None else [owners[span] for span in spans])

    def head_count_share(self, labels: list[Array]) -> float:
        """The share of frames with as many sizeable clusters as there are people."""
        counted = [
            (np.bincount(own[own >= 0]) >= max(_PERSON_SHARE * len(own), _PERSON_POINTS)).sum()
            for own in labels
        ]
        return float(np.mean(np.equal(counted, self.head_count)))

    def agreement(self, labels: list[Array]) -> float:
        """F1 over pairs of points in a frame: of one person, against in one cluster."""
        assert self.owners is not None
        shared = possible = 0
        for owners, clusters in zip(self.owners, labels, strict=True):
            both = np.where((owners >= 0) & (clusters >= 0), owners * len(clusters) + clusters, -1)
            shared += 2 * _pairs(both)
            possible += _pairs(owners) + _pairs(clusters)
        return shared / possible if possible else 1.0


def _pairs(groups: Array) -> int:
    sizes = np.bincount(groups[groups >= 0])
    return int(sizes @ (sizes - 1)) // 2


def simulated_samples(count: int, seed: int) -> list[SceneFrames]:
    """The paper's classes on its radar, in turn for each head count."""
    return list(each(partial(_simulate, seed=seed), range(count), "threads"))


def _simulate(index: int, seed: int) -> SceneFrames:
    rng = np.random.default_rng([seed, index])
    classes = [labels for labels in PAPER_CLASSES if len(labels) == index % 4 + 1]
    scene = simulate_clip(classes[index // 4 % len(classes)], rng, PAPER_RADAR, spacing_m=PAPER_SPACING_M)
    return SceneFrames.of(scene.recording, len(scene.people), scene.owners)


def labelled_samples(dataset: Dataset, count: int, seed: int) -> list[SceneFrames]:
    """One random row from each of up to `count` random recordings."""
    rng = np.random.default_rng(seed)
    files = list(Corpus(dataset.root, dataset.rows, {}).rows_by_path().values())
    chosen = [files[index] for index in rng.permutation(len(files))[:count]]
    jobs = [(rows[rng.integers(len(rows))], len(person_rank(rows))) for rows in chosen]
    samples = [one for one in each(partial(_read, dataset=dataset), jobs, "threads") if one.frames]
    if len(samples) < 2:
        raise InputError(f"{dataset.root}: it takes two recordings with points: to search on, and to score")
    return samples


def _read(job: tuple[Row, int], dataset: Dataset) -> SceneFrames:
    row, named_people = job
    recording = read(row.path, dataset.options_of(row)).between(row.start_s or 0.0, row.end_s or np.inf)
    return SceneFrames.of(recording, max(len(row.labels), named_people))
