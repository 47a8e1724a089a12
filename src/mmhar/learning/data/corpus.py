"""A labelled data set, read and tracked, and the examples that its rows give."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from mmhar.errors import InputError
from mmhar.formats import ReadOptions, read
from mmhar.formats.dataset import Dataset, Row
from mmhar.learning.data.examples import Example
from mmhar.parallel import each
from mmhar.recognition.model import MAX_SCENE_PEOPLE
from mmhar.recording import Recording
from mmhar.results import Segment
from mmhar.tracking.traces import Trace, most_active, trace_people

_MAX_UNORDERED = 6  # Every order of their labels is tried.


@dataclass(frozen=True)
class TrackedRecording:
    """One recording and the people in it."""

    duration_s: float
    channels: tuple[str, ...]
    traces: list[Trace]
    recording: Recording | None  # Kept only for scoring.

    @classmethod
    def of(cls, recording: Recording, keep_recording: bool = True) -> "TrackedRecording":
        """Track a recording."""
        kept = replace(recording, sensor_tracks=None) if keep_recording else None
        return cls(recording.duration_s, recording.varying_channels, trace_people(recording), kept)

    def people_between(self, start_s: float, end_s: float) -> list[Trace]:
        """Those who gave points in that time, with only those points."""
        near = (trace for trace in self.traces if trace.start_s <= end_s and start_s <= trace.end_s + 1e-6)
        present = (trace.between(start_s, end_s) for trace in near)
        return [trace for trace in present if len(trace.points)]

    def named_people(self, rows: Sequence[Row]) -> dict[str, Trace]:
        """Whom each value of the `person` column stands for. Empty unless it names several, all found."""
        names = person_rank(rows)
        if len(names) < 2:
            return {}
        everyone = self.people_between(*self.span_of_all(rows))
        return (
            dict(zip(names, most_active(everyone, len(names)), strict=True))
            if len(everyone) >= len(names)
            else {}
        )

    def span_of_all(self, rows: Sequence[Row]) -> tuple[float, float]:
        """From the first row's start to the last one's end."""
        starts, ends = zip(*map(self.span_of, rows), strict=True)
        return min(starts), max(ends)

    def span_of(self, row: Row) -> tuple[float, float]:
        """A row's start and end, within the recording."""
        return row.start_s or 0.0, min(row.end_s or self.duration_s, self.duration_s)


@dataclass(frozen=True)
class Corpus:
    """Rows with their tracked recordings: what training and scoring work on."""

    root: Path
    rows: tuple[Row, ...]
    takes: dict[Path, TrackedRecording]
    unordered_counts: frozenset[int] = frozenset()  # The head counts whose labels stand in any order.
    notes: tuple[str, ...] = ()

    def subset(self, rows: Sequence[Row]) -> "Corpus":
        """Only these rows and their recordings."""
        return replace(self, rows=tuple(rows), takes={row.path: self.takes[row.path] for row in rows})

    def class_of(self, labels: Sequence[str]) -> str:
        """Several people's labels as one name, sorted where their order does not count."""
        return "+".join(sorted(labels) if len(labels) in self.unordered_counts else labels)

    def rows_by_path(self) -> dict[Path, list[Row]]:
        """Each recording's rows."""
        grouped = defaultdict(list)
        for row in self.rows:
            grouped[row.path].append(row)
        return grouped

    def rows_lacking_people(self, scene: bool) -> int:
        """How many rows teach nothing, because too few people were found in them."""
        takes = ((row, self.takes[row.path]) for row in self.rows)
        return sum(
            len(take.people_between(*take.span_of(row))) < (1 if scene else len(row.labels))
            for row, take in takes
        )

    def examples(self, scene: bool = False) -> list[Example]:
        """What can be learned from the rows. A row gives nothing where too few people were found."""
        found: list[Example] = []
        for path, rows in self.rows_by_path().items():
            take = self.takes[path]
            if len(rows) > 1 and not scene and all(len(row.labels) == 1 and is_timed(row) for row in rows):
                found += _timeline_examples(take, rows)
                continue
            for row in rows:
                everyone = take.people_between(*take.span_of(row))
                people = most_active(everyone, MAX_SCENE_PEOPLE if scene else len(row.labels))
                if scene and people:
                    found.append(Example(tuple(people), (self.class_of(row.labels),)))
                elif len(people) == len(row.labels) and len(people) in self.unordered_counts:
                    found.append(Example(tuple(people), row.labels))
                elif len(people) == len(row.labels):
                    found += [
                        Example((one,), (label,)) for one, label in zip(people, row.labels, strict=True)
                    ]
        return found


def is_timed(row: Row) -> bool:
    """Whether a row is an interval, and not a whole recording."""
    return row.start_s is not None or row.end_s is not None


def person_rank(rows: Sequence[Row]) -> list[str]:
    """The values of a file's `person` column, which count its people from left to right."""
    return sorted({row.groups.get("person", "") for row in rows}, key=lambda name: (len(name), name))


def _timeline_examples(take: TrackedRecording, rows: list[Row]) -> list[Example]:
    names = person_rank(rows)
    spans = [take.span_of(row) for row in rows]
    if len(names) > 1:
        candidates = {name: [person] for name, person in take.named_people(rows).items()}
    else:
        candidates = {names[0]: take.people_between(*take.span_of_all(rows))}
    found = []
    for name, people in candidates.items():
        segments = defaultdict(list)
        for row, span in zip(rows, spans, strict=True):
            if row.groups.get("person", "") != name:
                continue
            there = [one for one in people if one.start_s < span[1] and span[0] < one.end_s]
            if there:
                whole = max(there, key=lambda one: one.between(*span).movement)
                segments[whole].append(Segment(row.labels[0], *span, 1.0))
                if len((part := whole.between(*span)).points):
                    found.append(Example((part,), row.labels))
        found += [Example((one,), (), tuple(own)) for one, own in segments.items()]
    return found


class CorpusLoader:
    """Reads and tracks a data set's recordings as their rows are asked for, each only once."""

    def __init__(self, dataset: Dataset, keep_recordings: bool = False) -> None:
        self.dataset, self._keep_recordings = dataset, keep_recordings
        self._loaded: dict[Path, tuple[TrackedRecording, tuple[str, ...]]] = {}

    def corpus(self, rows: Sequence[Row]) -> Corpus:
        """Some of the data set's rows, with their recordings."""
        counts, layout_notes = _unordered_counts(self.dataset)
        files = replace(self.dataset, rows=tuple(rows)).files()
        new = [file for file in files.items() if file[0] not in self._loaded]
        loaded = each(partial(_load, keep=self._keep_recordings), new, "threads")
        self._loaded.update(zip((path for path, _ in new), loaded, strict=True))
        takes = {path: self._loaded[path][0] for path in files}
        for row in rows:
            if (row.start_s or 0) >= takes[row.path].duration_s > 0:
                raise InputError(
                    f"{row.path}: a row starts at {row.start_s:g} s, after the recording's "
                    f"{takes[row.path].duration_s:.1f} s"
                )
        notes = _summarise([(path.name, self._loaded[path][1]) for path in files])
        return Corpus(self.dataset.root, tuple(rows), takes, counts, (*notes, *layout_notes))


def _unordered_counts(dataset: Dataset) -> tuple[frozenset[int], list[str]]:
    """The head counts whose labels stand in any order, with a note if that was inferred."""
    classes = {row.labels for row in dataset.rows}
    if dataset.unordered:
        counts = frozenset(len(labels) for labels in classes if len(labels) > 1)
        if max(counts, default=0) > _MAX_UNORDERED:
            raise InputError(f"{dataset.root}: unordered labels may name at most {_MAX_UNORDERED} people")
        return counts, []
    if _has_unordered_pairs(classes):
        return frozenset({2}), ["As in the paper's layout, two-person classes are taken as unordered."]
    return frozenset(), []


def _load(file: tuple[Path, ReadOptions], keep: bool) -> tuple[TrackedRecording, tuple[str, ...]]:
    recording = read(*file)
    skipped = ("Points that hold NaN or infinity were skipped.",) if recording.origin.skipped_points else ()
    return TrackedRecording.of(recording, keep), (*recording.origin.notes, *skipped)


def _summarise(notes_by_file: list[tuple[str, tuple[str, ...]]]) -> list[str]:
    """The readers' commonest notes, each once."""
    files = defaultdict(list)
    for name, notes in notes_by_file:
        for note in notes:
            files[note].append(name)
    commonest = sorted(files.items(), key=lambda pair: -len(pair[1]))[:3]
    return [
        f"{names[0]}{f' and {len(names) - 1} more' * (len(names) > 1)}: {note}" for note, names in commonest
    ]


def _has_unordered_pairs(classes: set[tuple[str, ...]]) -> bool:
    """The paper's layout: larger classes differ only in order, but no pair has its reverse."""
    pairs = {labels for labels in classes if len(set(labels)) == len(labels) == 2}
    larger = [tuple(sorted(labels)) for labels in classes if len(labels) > 2]
    return bool(pairs) and not any(pair[::-1] in pairs for pair in pairs) and len(set(larger)) < len(larger)
