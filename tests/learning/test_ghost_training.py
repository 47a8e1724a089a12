import numpy as np

from mmhar.learning.ghost_training import train_ghost_weights
from mmhar.synthesis import Radar, simulate_clip
from mmhar.tracking.tracker import Tracker


def test_a_short_training_counts_heads_better_than_none():
    weights = train_ghost_weights(scene_count=60, rounds=1, updates=300)
    rng = np.random.default_rng(1)
    scenes = [simulate_clip(["sit_down", "walk", "stand_up"], rng, Radar(ghosts=2.0)) for _ in range(15)]

    def right(weights):
        changes = (Tracker(weights).push(one.recording, one.recording.times).changes for one in scenes)
        return sum(len(set(own["person"])) == 3 for own in changes)

    assert right(weights) >= max(10, right(np.zeros_like(weights)) + 3)
