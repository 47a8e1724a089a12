"""What is scored: labelled rows or windows of them, and each person's points in those."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, overload

import numpy as np

from mmhar.errors import InputError, needs_extra
from mmhar.formats.dataset import Row
from mmhar.learning.data.corpus import Corpus, TrackedRecording, person_rank
from mmhar.recording import CHANNELS, Array
from mmhar.tracking.traces import Trace, most_active

if TYPE_CHECKING:
    from torch import Tensor

MAX_WINDOW_S = 600


@dataclass(frozen=True)
class Windows:
    """How rows are cut into overlapping or adjoining pieces, in seconds."""

    length_s: float
    stride_s: float

    def __post_init__(self) -> None:
        if not (0.1 <= self.length_s <= MAX_WINDOW_S and 0.01 <= self.stride_s <= 3600):
            raise InputError(f"--window must be 0.1 to {MAX_WINDOW_S} seconds, and --stride 0.01 to 3600")

    @classmethod
    def of(cls, window_s: float | None, stride_s: float | None) -> "Windows | None":
        """None without a window. The stride is the window's length unless it is given."""
        if window_s is None and stride_s is not None:
            raise InputError("--stride needs --window")
        return None if window_s is None else cls(window_s, window_s if stride_s is None else stride_s)

    def cut(self, start_s: float, end_s: float) -> list[tuple[float, float]]:
        """A stretch shorter than one window is kept whole."""
        count = max(int((end_s - start_s - self.length_s) / self.stride_s + 1e-3), 0) + 1
        starts = (start_s + index * self.stride_s for index in range(count))
        return [(start, min(start + self.length_s, end_s)) for start in starts]


@dataclass(frozen=True)
class Stretch:
    """A row, or one window of it, and the people whom the tracker found there."""

    row: Row
    start_s: float
    end_s: float
    everyone: list[Trace]
    labelled: list[Trace]  # Those whom the row's labels speak of, left to right; fewer if some were missed.


def stretches_of(take: TrackedRecording, rows: Sequence[Row], windows: Windows | None) -> Iterator[Stretch]:
    """The stretches of one recording's rows, in their order."""
    names = person_rank(rows)
    named = take.named_people(rows)
    for row in rows:
        span = take.span_of(row)
        for start_s, end_s in windows.cut(*span) if windows else [span]:
            everyone = take.people_between(start_s, end_s)
            if len(names) > 1:
                person = named.get(row.groups["person"])
                labelled = [one for one in everyone if person and one.person == person.person]
            else:
                labelled = most_active(everyone, len(row.labels))
            yield Stretch(row, start_s, end_s, everyone, labelled)


class Sample(NamedTuple):
    """One person's points in a labelled row, or in one window of it."""

    points: Array  # (n, 5) float32: x, y, z, Doppler and SNR. Empty only if the radar gave no point at all.
    times: Array  # (n,) each point's time, in seconds from `start_s`
    label: str
    tracked: bool  # False if the tracker did not find the person; `points` then holds every point.
    path: str
    start_s: float  # From the recording's first frame.
    end_s: float
    groups: dict[str, str]  # The manifest's other columns, such as subject.


class _Source(NamedTuple):
    take: TrackedRecording
    stretch: Stretch
    position: int  # Among the row's labels.


class Samples(Sequence[Sample]):
    """A sample for each label of each row or window. It serves as a PyTorch dataset.

    Each is copied out when it is asked for, so overlapping windows cost no memory, and may be changed freely.
    """

    def __init__(self, corpus: Corpus, windows: Windows | None, classes: Sequence[str] = ()) -> None:
        for row in corpus.rows:
            if len(row.labels) in corpus.unordered_counts and len(set(row.labels)) > 1:
                raise InputError(
                    f"{row.path}: the labels {'+'.join(row.labels)} have no order, but a sample is one "
                    "person with their own label; name people from left to right, or leave such rows out"
                )
        self.stretches: list[Stretch] = []
        self._sources: list[_Source] = []
        for path, rows in corpus.rows_by_path().items():
            take = corpus.takes[path]
            for stretch in stretches_of(take, rows, windows):
                self.stretches.append(stretch)
                self._sources += [_Source(take, stretch, at) for at in range(len(stretch.row.labels))]
        self.classes = sorted(classes or set(self.labels))  # What `collate` numbers; the same in every fold.

    @property
    def labels(self) -> list[str]:
        """Each sample's label."""
        return [source.stretch.row.labels[source.position] for source in self._sources]

    def __len__(self) -> int:
        return len(self._sources)

    @overload
    def __getitem__(self, index: int) -> Sample: ...
    @overload
    def __getitem__(self, index: slice) -> list[Sample]: ...
    def __getitem__(self, index: int | slice) -> Sample | list[Sample]:
        if isinstance(index, slice):
            return [_copied_out(*source) for source in self._sources[index]]
        return _copied_out(*self._sources[index])

    def __repr__(self) -> str:
        return f"<{len(self):,} samples of {', '.join(sorted(set(self.labels)))}>"

    @property
    def collate(self) -> "_Collate":
        """A DataLoader's `collate_fn`. It gives points, times, a mask of real points, and class numbers.

        Their shapes are (batch, n, 5), (batch, n), (batch, n) and (batch,), padded with 0 to the longest.
        """
        return _Collate(self.classes)


@dataclass(frozen=True)
class _Collate:
    classes: list[str]

    def __call__(self, batch: Sequence[Sample]) -> "tuple[Tensor, ...]":
        with needs_extra("train"):
            import torch

        counts = np.array([len(sample.points) for sample in batch])
        mask = np.arange(max(counts.max(), 1)) < counts[:, None]
        points, times = np.zeros((*mask.shape, len(CHANNELS)), np.float32), np.zeros(mask.shape, np.float32)
        points[mask] = np.concatenate([sample.points for sample in batch])
        times[mask] = np.concatenate([sample.times for sample in batch])
        numbers = np.array([self.classes.index(sample.label) for sample in batch], np.int64)
        return tuple(map(torch.from_numpy, (points, times, mask, numbers)))


def _copied_out(take: TrackedRecording, stretch: Stretch, position: int) -> Sample:
    recording, row = take.recording, stretch.row
    assert recording is not None
    tracked = len(stretch.labelled) == len(row.labels)
    if tracked:
        trace = stretch.labelled[position]
        points, times = recording.points[trace.rows], trace.times
    else:
        part = recording.between(stretch.start_s, stretch.end_s)
        points, times = part.points.copy(), np.repeat(part.times - recording.times[:1], part.counts)
    span = stretch.start_s, stretch.end_s
    since_start = np.maximum(times - stretch.start_s, 0.0)
    return Sample(points, since_start, row.labels[position], tracked, str(row.path), *span, dict(row.groups))
