"""A whole fit: the judge, on the tracks that the last one gave, and then the settings that suit it."""

from collections.abc import Sequence

import numpy as np

from mmhar.learning.tracker_fit.judge_training import lessons, train_judge
from mmhar.learning.tracker_fit.material import Rooms, for_scoring, for_training
from mmhar.learning.tracker_fit.search import search_settings
from mmhar.learning.tracker_fit.truth import KnownScene
from mmhar.recording import Array
from mmhar.tracking.judge import NO_OPINION
from mmhar.tracking.settings import Settings

_SCORED_SHARE = 0.1  # Of the simulations, these are for the search and not for the judge.
_FIRST_SHARE = 0.15
_NETWORKS = 3


def fit_tracker(
    rooms: Rooms,
    simulations: Sequence[KnownScene],
    start: tuple[Settings, Array] | None = None,
    trials: int = 130,
    updates: int = 12_000,
    seed: int = 0,
) -> tuple[Settings, Array]:
    """Settings and the judge's weights, from `start` or from nothing."""
    rng, scored = np.random.default_rng(seed), round(_SCORED_SHARE * len(simulations))

    def taught(share: float) -> Array:
        return lessons(for_training(rooms, simulations[scored:], share, rng), settings, weights, rng)

    settings, weights = start or (Settings(), NO_OPINION)
    if start is None:
        weights = train_judge(taught(_FIRST_SHARE), updates // 10, seed)
    # Each judge makes mistakes of its own, so the last learns from the tracks of the two before it.
    earlier = taught(1.0)
    weights = train_judge(earlier, updates // 2, seed)
    both = np.concatenate([earlier, taught(1.0)])
    weights = np.concatenate([train_judge(both, updates, seed + index) for index in range(_NETWORKS)])
    if trials:
        scenes = [*for_scoring(rooms, rng), *simulations[:scored]]
        settings = search_settings(scenes, settings, weights, trials, seed)
    return settings, weights
