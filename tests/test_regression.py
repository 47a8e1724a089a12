import json
import runpy
from pathlib import Path

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"
TOLERANCE = 0.035  # One sample in the smallest group: processors round differently.


def worse_than_stored(kind, *arguments):
    stored = json.loads((BENCHMARKS / "scores.json").read_text())[kind]
    scores = runpy.run_path(str(BENCHMARKS / "regression.py"))[f"{kind}_scores"](*arguments)
    return {name: (scores[name], score) for name, score in stored.items() if scores[name] < score - TOLERANCE}


def test_simulated_scores_hold():
    assert not worse_than_stored("simulated")


def test_real_scores_hold(real_data):
    real_data("gait")
    assert not worse_than_stored("real", real_data("daily").parent)
