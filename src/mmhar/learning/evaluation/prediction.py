"""What a model says about each labelled row, or each window of one."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mmhar.errors import InputError
from mmhar.formats.dataset import Row
from mmhar.learning.data.corpus import Corpus, TrackedRecording, is_timed, person_rank
from mmhar.learning.training.fitting import MAX_WINDOW_S
from mmhar.recognition.features.describer import FRESHNESS, describe, ending
from mmhar.recognition.model import MAX_SCENE_PEOPLE, Model
from mmhar.recognition.recognizer import Recognizer, scene_verdict
from mmhar.recognition.timeline import Timeline
from mmhar.results import Person, Result
from mmhar.tracking.traces import Trace, most_active

Verdict = tuple[str, float]  # A label and the confidence in it.


@dataclass(frozen=True)
class Windows:
    length_s: float
    stride_s: float

    def __post_init__(self) -> None:
        if not (0.1 <= self.length_s <= MAX_WINDOW_S and 0.01 <= self.stride_s <= 3600):
            raise InputError(f"--window must be 0.1 to {MAX_WINDOW_S} seconds, and --stride 0.01 to 3600")

    def cut(self, start_s: float, end_s: float) -> list[tuple[float, float]]:
        """A stretch shorter than one window is kept whole."""
        count = max(int((end_s - start_s - self.length_s) / self.stride_s + 1e-3), 0) + 1
        starts = (start_s + index * self.stride_s for index in range(count))
        return [(start, min(start + self.length_s, end_s)) for start in starts]


@dataclass(frozen=True)
class Prediction:
    row: Row
    start_s: float
    end_s: float
    labels: tuple[str, ...]  # Left to right; none if nobody was found.
    confidence: float
    people_found: int


def predict(
    model: Model, corpus: Corpus, windows: Windows | None
) -> tuple[list[Prediction], dict[Path, Result]]:
    """Predictions for every row, and the whole result of each file that has intervals."""
    predictions, timelines = [], {}
    for path, rows in corpus.rows_by_path().items():
        take = corpus.takes[path]
        try:
            model.check_channels(
                ("x", "y", "z", *take.channels) if take.channels else model.settings.channels
            )
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        if windows:
            predictions += [
                _from_traces(model, take, r, *span) for r in rows for span in windows.cut(*take.span_of(r))
            ]
            continue
        assert take.recording is not None
        result = Recognizer(model).run(take.recording)
        if any(map(is_timed, rows)):
            timelines[path] = result
        predictions += _from_result(model, take, rows, result)
    return predictions, timelines


def _from_result(
    model: Model, take: TrackedRecording, rows: list[Row], result: Result
) -> Iterator[Prediction]:
    names = person_rank(rows)
    for row in rows:
        span = take.span_of(row)
        if not is_timed(row):
            alone = len(row.labels) == 1 or model.settings.scene
            people = [result.most_active] if alone and result.most_active else result.people
            verdicts = [(person.activity, person.confidence) for person in people]
            yield _prediction(row, *span, verdicts, len(result.people))
        elif model.settings.timeline and len(rows) > 1:
            people = _present(take, result, span, row, names)
            found = sum(person.start_s < span[1] and span[0] < person.end_s for person in result.people)
            yield _prediction(row, *span, [_longest_label(person, *span) for person in people], found)
        else:
            yield _from_traces(model, take, row, *span)


def _present(
    take: TrackedRecording, result: Result, span: tuple[float, float], row: Row, names: list[str]
) -> list[Person]:
    """The people whom an interval row speaks of."""
    if len(names) > 1:
        position = names.index(row.groups["person"])
        traces = most_active(take.traces, len(names))[position : position + 1]
    else:
        traces = [trace.between(*span) for trace in take.traces]
        traces = [trace for trace in traces if trace.start_s < trace.end_s]
        traces = most_active(traces, 1 if len(row.labels) == 1 else len(traces))
    by_id = {person.id: person for person in result.people}
    return [by_id[trace.person] for trace in traces if trace.person in by_id]


def _longest_label(person: Person, start_s: float, end_s: float) -> Verdict:
    overlaps: Counter[Verdict] = Counter()
    for segment in person.segments:
        overlap_ms = round(1000 * (min(end_s, segment.end_s) - max(start_s, segment.start_s)))
        overlaps[segment.activity, segment.confidence] = overlap_ms
    return overlaps.most_common(1)[0][0]


def _from_traces(model: Model, take: TrackedRecording, row: Row, start_s: float, end_s: float) -> Prediction:
    """People were followed through the whole recording, but the network sees only this stretch."""
    everyone = take.people_between(start_s, end_s)
    count = MAX_SCENE_PEOPLE if model.settings.scene else 1 if len(row.labels) == 1 else len(everyone)
    timelines = [_read(model, trace) for trace in most_active(everyone, count)]
    if model.settings.scene and timelines:
        verdicts = [scene_verdict(model, [timeline.pooled_scores for timeline in timelines])]
    else:
        verdicts = [timeline.main_activity() for timeline in timelines]
    return _prediction(row, start_s, end_s, verdicts, len(everyone))


def _read(model: Model, trace: Trace) -> Timeline:
    settings = model.settings
    seconds = trace.end_s - trace.start_s
    rows = describe(
        settings.features, trace.points, trace.times - trace.start_s, 0.0, max(seconds - 0.05, 0.0)
    )
    features = np.concatenate([rows, ending(model.width, settings.look_ahead_steps)])
    scores = model.run(features[None], model.initial_state())[0][0, settings.look_ahead_steps :]
    timeline = Timeline(settings, 0)
    for index, probability in timeline.decode(scores, rows[:, FRESHNESS] > 0) + timeline.flush():
        timeline.extend(timeline.label(index), probability)
    return timeline


def _prediction(
    row: Row, start_s: float, end_s: float, verdicts: Sequence[Verdict], found: int
) -> Prediction:
    labels = tuple(part for label, _ in verdicts for part in label.split("+"))
    return Prediction(row, start_s, end_s, labels, min((sure for _, sure in verdicts), default=0.0), found)
