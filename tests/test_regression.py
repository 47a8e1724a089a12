import json
from pathlib import Path

from benchmarks import regression

STORED = json.loads(Path(regression.__file__).with_name("scores.json").read_text())
TOLERANCE = 0.035  # One sample in the smallest group: processors round differently.


def worse_than(stored, scores):
    return {name: (scores[name], score) for name, score in stored.items() if scores[name] < score - TOLERANCE}


def test_simulated_scores_hold():
    assert not worse_than(STORED["simulated"], regression.simulated_scores())


def test_real_scores_hold(real_data):
    real_data("gait")
    assert not worse_than(STORED["real"], regression.real_scores(real_data("daily").parent))
