"""Searching the tracker's settings with Optuna."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import optuna

from mmhar.learning.tracker_fit.scoring import score_groups
from mmhar.learning.tracker_fit.truth import KnownScene
from mmhar.recording import Array
from mmhar.tracking.settings import RANGES, Settings

_REACH = 0.45  # A search goes at most this share of each range from its start.
_BEST_SHARE = 0.1
_SHARE_OF_SEVERAL = 2  # Most rooms hold one person, which alone would reward never finding a second.


def search_settings(
    scenes: Sequence[KnownScene], start: Settings, weights: Array, trials: int, seed: int = 0
) -> Settings:
    """The mean of the best trials, since the very best is partly lucky."""

    several = {scene.group for scene in scenes if scene.counts.max() > 1}

    def objective(trial: optuna.Trial) -> float:
        settings = _moved(start, {name: trial.suggest_float(name, -_REACH, _REACH) for name in RANGES})
        scores = score_groups(scenes, settings, weights)
        shares = [_SHARE_OF_SEVERAL if group in several else 1 for group in scores]
        return float(np.average(np.mean(list(scores.values()), axis=1), weights=shares))

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.CmaEsSampler(seed=seed))
    study.enqueue_trial(dict.fromkeys(RANGES, 0.0))
    study.optimize(objective, trials)
    best = sorted(study.trials, key=lambda trial: -(trial.value or 0))[: max(round(_BEST_SHARE * trials), 1)]
    return _moved(start, {name: float(np.mean([trial.params[name] for trial in best])) for name in RANGES})


def _moved(start: Settings, steps: dict[str, float]) -> Settings:
    """Each step is a share of its setting's range, which is a ratio where the range is positive."""
    values = {}
    for name, (low, high) in RANGES.items():
        value, step = getattr(start, name), steps[name]
        value = value * (high / low) ** step if low > 0 else value + (high - low) * step
        values[name] = float(f"{min(max(value, low), high):.3g}")
    return replace(start, **values)
