"""The benchmark of Yu et al. (2022) on simulated scenes: their method, and ours on the same samples."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from mmhar.formats.dataset import Row
from mmhar.learning.data.corpus import Corpus, TrackedRecording
from mmhar.learning.data.splits import make_folds
from mmhar.learning.evaluation.cross_validation import one_thread
from mmhar.learning.evaluation.prediction import Prediction
from mmhar.learning.evaluation.scoring import head_count_scores, is_right, predicted_class
from mmhar.learning.training.custom import train
from mmhar.learning.training.fitting import Recipe
from mmhar.parallel import each
from mmhar.recognition.model import Model, load_model
from mmhar.recognition.recognizer import Recognizer
from mmhar.recording import Recording
from mmhar.synthesis import PAPER_CLASSES, Scene, paper_scenes

PUBLISHED = {"1": 0.9575, "2": 0.9759, "3": 0.9801, "4": 0.9690}  # Accuracy on real data, by head count.
DEFAULT_UPDATES = 1000
_LAYOUT = Corpus(Path("simulated"), (), {}, unordered_counts=frozenset({2}))

Classes = dict[tuple[str, ...], int]  # The number of samples in each.
Scenes = Callable[[int], Iterable[tuple[tuple[str, ...], Scene]]]  # From a seed, class after class.


def paper_study(
    seeds: Sequence[int],
    updates: int | None = None,
    on_generation: Callable[[int], None] | None = None,
    classes: Classes = PAPER_CLASSES,
    scenes: Scenes = paper_scenes,
) -> dict[str, Any]:
    """Simulate, split, train and test once for each seed, and pool the test samples."""
    updates = DEFAULT_UPDATES if updates is None else updates
    Recipe(updates=updates)  # Refuses a bad number before the long work.
    pooled: dict[str, list[Prediction]] = {}
    work = partial(_generation, updates=updates, classes=classes, scenes=scenes)
    for seed, outcome in zip(seeds, each(work, seeds), strict=True):
        for method, predictions in outcome.items():
            pooled.setdefault(method, []).extend(predictions)
        if on_generation:
            on_generation(seed)
    return {
        "data": "simulated",
        "seeds": list(seeds),
        "updates": updates,
        "published": PUBLISHED,
        "methods": {method: _scores(predictions) for method, predictions in pooled.items()},
    }


def _generation(seed: int, updates: int, classes: Classes, scenes: Scenes) -> dict[str, list[Prediction]]:
    rows = [
        Row(Path(str(seed), "+".join(labels), str(sample)), labels)
        for labels, count in classes.items()
        for sample in range(count)
    ]
    (fold,) = make_folds(rows, "random", seed)
    tested, takes, recordings = set(fold.test), {}, {}
    for row, (labels, scene) in zip(rows, scenes(seed), strict=True):
        assert labels == row.labels
        if row in tested:
            recordings[row] = scene.recording
        else:
            takes[row.path] = TrackedRecording.of(scene.recording, keep_recording=False)
    training = Corpus(_LAYOUT.root, fold.train, takes, _LAYOUT.unordered_counts)
    with one_thread():
        models = {
            "lstm": train(training, Recipe("lstm", scene=True, updates=updates, seed=seed)),
            "default": train(training, Recipe(updates=updates, seed=seed)),
            "shipped": load_model(),
        }
    return {
        method: [blind_prediction(model, row, recording) for row, recording in recordings.items()]
        for method, model in models.items()
    }


def blind_prediction(model: Model, row: Row, recording: Recording) -> Prediction:
    """Everyone found counts, even in a one-person class, where `evaluate` takes the most active alone."""
    result = Recognizer(model).run(recording)
    people = result.people[:1] if model.settings.scene else result.people
    labels = tuple(label for person in people for label in person.activity.split("+"))
    confidence = min((person.confidence for person in people), default=0.0)
    return Prediction(row, 0.0, result.duration_s, labels, confidence, len(result.people))


def _scores(predictions: list[Prediction]) -> dict[str, Any]:
    wrong = [one for one in predictions if not is_right(_LAYOUT, one)]
    by_head_count = head_count_scores(_LAYOUT, predictions)
    for count, own in by_head_count.items():
        found = [one.people_found for one in wrong if len(one.row.labels) == int(count)]
        own["errors"], own["errors_of_head_count"] = len(found), len(found) - found.count(int(count))
        own["errors_at_published_rate"] = round((1 - PUBLISHED[count]) * own["samples"], 1)
    return {
        "accuracy": 1 - len(wrong) / len(predictions),
        "by_head_count": by_head_count,
        "mistakes": [
            {
                "sample": one.row.path.as_posix(),
                "predicted": predicted_class(_LAYOUT, one),
                "people": one.people_found,
            }
            for one in wrong
        ],
    }
