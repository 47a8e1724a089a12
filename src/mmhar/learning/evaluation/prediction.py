"""What a model says about each labelled row, or each window of one. Only `Recognizer` runs the model."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mmhar.errors import InputError
from mmhar.formats.dataset import Row
from mmhar.learning.data.corpus import Corpus, TrackedRecording, is_timed, person_rank
from mmhar.learning.data.samples import Stretch, Windows, stretches_of
from mmhar.recognition.model import MAX_SCENE_PEOPLE, Model
from mmhar.recognition.recognizer import Recognizer
from mmhar.results import Person, Result
from mmhar.tracking.traces import Trace, most_active

Verdict = tuple[str, float]  # A label and the confidence in it.


@dataclass(frozen=True)
class Prediction:
    """What was said about a row, or about one window of it."""

    row: Row
    start_s: float
    end_s: float
    labels: tuple[str, ...]  # Left to right; none if nobody was found.
    confidence: float | None  # A learner gives none.
    people_found: int


def predict(
    model: Model, corpus: Corpus, windows: Windows | None
) -> tuple[list[Prediction], dict[Path, Result]]:
    """Predictions for every row or window; and, without windows, the result of each file with intervals."""
    recognizer, timelines = Recognizer(model), {}
    predictions: list[Prediction] = []
    for path, rows in corpus.rows_by_path().items():
        take = corpus.takes[path]
        assert take.recording is not None
        try:
            model.check_channels(
                ("x", "y", "z", *take.channels) if take.channels else model.settings.channels
            )
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        if "doppler" in take.channels and not model.settings.knows_doppler:
            take = TrackedRecording.of(take.recording.without_doppler())
        assert take.recording is not None
        in_windows = windows is not None and take.duration_s > windows.length_s
        result = None if in_windows else recognizer.run(take.recording)
        if result and not windows and any(map(is_timed, rows)):
            timelines[path] = result
        predictions += _predictions(recognizer, take, rows, windows, result)
    return predictions, timelines


def _predictions(
    recognizer: Recognizer,
    take: TrackedRecording,
    rows: list[Row],
    windows: Windows | None,
    result: Result | None,
) -> Iterator[Prediction]:
    settings = recognizer.model.settings
    named, people_named = len(person_rank(rows)) > 1, take.named_people(rows)
    for stretch in stretches_of(take, rows, windows):
        row, span = stretch.row, (stretch.start_s, stretch.end_s)
        if result and not is_timed(row) and not named:
            alone = len(row.labels) == 1 or settings.scene
            people = [result.most_active] if alone and result.most_active else result.people
            yield _prediction(stretch, [(one.activity, one.confidence) for one in people], len(result.people))
        elif result and not windows and settings.timeline and len(rows) > 1:
            present = [one for one in result.people if one.start_s < span[1] and span[0] < one.end_s]
            people = _spoken_of(stretch, present, people_named if named else None)
            yield _prediction(stretch, [_longest_label(one, *span) for one in people], len(present))
        else:
            # People were followed through the whole recording, but the network sees only this stretch.
            if settings.scene:
                traces = most_active(stretch.everyone, MAX_SCENE_PEOPLE)
            else:
                traces = stretch.labelled if len(row.labels) == 1 else sorted(stretch.everyone, key=_across)
            yield _prediction(stretch, recognizer.name_activities(traces), len(stretch.everyone))


def _across(trace: Trace) -> float:
    return trace.x


def _spoken_of(stretch: Stretch, present: list[Person], named: dict[str, Trace] | None) -> list[Person]:
    """Those of the people present whom an interval's labels are about. They may be giving no points."""
    if len(stretch.row.labels) > 1 or not present:
        return present
    if stretch.labelled:
        trace = stretch.labelled[0]
    elif named is None:
        return [max(present, key=lambda person: person.movement)]
    elif stretch.row.groups["person"] in named:
        trace = named[stretch.row.groups["person"]]
    else:
        return []
    return [min(present, key=lambda person: _distance(person, trace))]


def _distance(person: Person, trace: Trace) -> float:
    """How far across the floor a trace's points usually lie from where a person was at the time."""
    if not len(person.path):
        return np.inf
    first, last = (bisect_left(person.path[:, 0], at) for at in trace.times[[0, -1]])
    path = person.path[max(first - 1, 0) : last + 1]
    x, y = (np.interp(trace.times, path[:, 0], path[:, axis]) for axis in (1, 2))
    return float(np.median(np.hypot(trace.points[:, 0] - x, trace.points[:, 1] - y)))


def _longest_label(person: Person, start_s: float, end_s: float) -> Verdict:
    first = bisect_right(person.segments, start_s, key=lambda one: one.start_s) - 1
    stop = bisect_left(person.segments, end_s, key=lambda one: one.start_s)
    near = person.segments[max(first, 0) : max(stop, 1)]
    longest = max(near, key=lambda one: min(end_s, one.end_s) - max(start_s, one.start_s))
    return longest.activity, longest.confidence


def _prediction(stretch: Stretch, verdicts: Sequence[Verdict], found: int) -> Prediction:
    labels = tuple(part for label, _ in verdicts for part in label.split("+"))
    confidence = min((sure for _, sure in verdicts), default=0.0)
    return Prediction(stretch.row, stretch.start_s, stretch.end_s, labels, confidence, found)
