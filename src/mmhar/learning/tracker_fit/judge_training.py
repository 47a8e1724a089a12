"""Training the tracker's judge on the tracks of scenes whose people are known."""

from collections.abc import Iterable

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from mmhar.learning.tracker_fit.truth import UNCOUNTED, KnownScene
from mmhar.learning.training.optimisers import adam_schedule
from mmhar.recording import Array
from mmhar.tracking.cues import CASE, OWN_CUES, SOURCE_CUES, SOURCES
from mmhar.tracking.judge import HIDDEN
from mmhar.tracking.settings import Settings
from mmhar.tracking.tracker import Tracker

_MOMENT_S = 0.5  # Every track that is being seen is judged within this time.
_ON_BODY_M, _NEAR_BODY_M = 0.7, 1.0
_MOST_CASES = 60_000
_EASY_SHARE = 0.25  # Of cases that are faint and nobody, this share is kept, and weighs that much more.
_BATCH = 512
_MACHINE_WEIGHT, _MACHINE_AGES_S = 0.01, (15.0, 30.0)
_CUE_NOISE = 0.15  # No other room matches these in any cue exactly.

LESSON = np.dtype(
    [
        ("own", "f2", OWN_CUES),
        ("sources", "f2", (SOURCES, SOURCE_CUES)),
        ("source_count", "i2"),
        ("is_person", "f2"),
        ("weight", "f4"),
    ]
)


def lessons(scenes: Iterable[KnownScene], settings: Settings, weights: Array, rng: Generator) -> Array:
    """What the judge is shown while tracking the scenes, with the right answers."""
    found, cases = [], np.zeros(_MOST_CASES, CASE)
    for scene in scenes:
        tracker = Tracker(settings, weights)
        tracker.follow(scene.screened, cases)
        own = cases[: tracker.cases_kept]
        answers = _answers(own, scene)
        easy = (answers == 0) & (own["seen_s"] < 0.35) & (own["relative_strength"] < 0.1)
        kept = np.flatnonzero(np.isfinite(answers) & (~easy | (rng.random(len(own)) < _EASY_SHARE)))
        kept = rng.permutation(kept)[: round(20 * scene.recording.duration_s**0.8)]
        taught = np.zeros(len(kept), LESSON)
        for name in ("own", "sources", "source_count"):
            taught[name] = own[name][kept]
        taught["is_person"], taught["weight"] = answers[kept], np.where(easy[kept], _EASY_SHARE**-0.5, 1)
        taught["weight"] *= _MACHINE_WEIGHT ** (_is_young_and_alone(own[kept]) * (answers[kept] == 0))
        found.append(taught)
    return np.concatenate(found)


def _is_young_and_alone(cases: Array) -> Array:
    """From 0 to 1. The judge is hardly taught that such a track is a machine.

    It would learn to tell fans by their look, and in a new room take someone who stays on one spot for one.
    """
    alone = np.interp(cases["dominance"], (0.4, 0.7), (0, 1)) * (cases["relative_strength"] > 0.35)
    solid = np.interp(cases["strength"], (0.4, 0.9), (0, 1)) * (cases["foreground"] > 0.4)
    return alone * solid * np.interp(cases["seen_s"], _MACHINE_AGES_S, (1, 0))


def _answers(cases: Array, scene: KnownScene) -> Array:
    """1 for the track that best covers each person at each moment, 0 for the rest, NaN where unclear."""
    frames = scene.recording.times.searchsorted(cases["time"])
    moments = (cases["time"] / _MOMENT_S).astype(int)
    point_moments = (scene.recording.times / _MOMENT_S).astype(int)[scene.recording.frame_indices]
    answers, unclear = np.zeros(len(cases)), scene.counts[frames] == UNCOUNTED
    xy, strength = np.column_stack([cases["x"], cases["y"]]), cases["strength"] + 0.02
    for person in range(scene.places.shape[1]):
        off = np.linalg.norm(xy - scene.places[frames, person], axis=1)
        near = np.flatnonzero(off < _NEAR_BODY_M)
        near = near[np.lexsort(((off[near] + 0.2) / strength[near] ** 0.25, moments[near]))]
        _, firsts, moment_of = np.unique(moments[near], return_index=True, return_inverse=True)
        best = near[cases["serial"][near] == cases["serial"][near[firsts]][moment_of]]
        sure = (off[best] < _ON_BODY_M) & np.isin(moments[best], point_moments[scene.owners == person])
        answers[best[sure]], unclear[best[~sure]] = 1, True
    return np.where(unclear & (answers == 0) | (scene.counts[frames] == UNCOUNTED), np.nan, answers)


def train_judge(taught: Array, updates: int, seed: int = 0) -> Array:
    """The weights of one network, in the layout of `tracking.judge`."""
    own, sources, counts, answers, weights = (
        torch.from_numpy(taught[name].copy()) for name in LESSON.names or ()
    )
    scales = [_scale(own), _scale(sources[counts > 0, 0])]
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        layers = [nn.Linear(width, HIDDEN) for width in (OWN_CUES, SOURCE_CUES, 2 * HIDDEN)]
        output = nn.Linear(HIDDEN, 1, bias=False)
        schedule = adam_schedule(nn.ModuleList([*layers, output]).parameters(), 0.012, updates)
        noise = _CUE_NOISE * torch.randn(16 * _BATCH, OWN_CUES + SOURCE_CUES)
        for drawn in torch.multinomial(weights, updates * _BATCH, replacement=True).view(updates, _BATCH):
            start = int(torch.randint(15 * _BATCH, ()))
            own_noise, source_noise = noise[start : start + _BATCH].split([OWN_CUES, SOURCE_CUES], 1)
            mine = layers[0]((own[drawn] - scales[0][0]) / scales[0][1] + own_noise).relu()
            theirs = layers[1]((sources[drawn] - scales[1][0]) / scales[1][1] + source_noise[:, None])
            present = torch.arange(SOURCES) < counts[drawn, None]
            pooled = (theirs * present[..., None]).max(1).values.relu()
            log_odds = output(layers[2](torch.cat([mine, pooled], 1)).relu())[:, 0]
            schedule.optimizer.zero_grad()
            nn.functional.binary_cross_entropy_with_logits(log_odds, answers[drawn].float()).backward()
            schedule.optimizer.step()
            schedule.step()
    rows = []
    for layer, (mean, spread) in zip(
        layers, [*scales, (torch.zeros(2 * HIDDEN), torch.ones(()))], strict=True
    ):
        scaled = (layer.weight / spread).T
        rows += [scaled, layer.bias - mean @ scaled]
    return np.ascontiguousarray(torch.vstack([*rows, output.weight]).detach().numpy()[None])


def _scale(cues: Tensor) -> tuple[Tensor, Tensor]:
    sample = cues[:: len(cues) // 20_000 + 1].float()
    return sample.mean(0), sample.std(0) + 0.02
