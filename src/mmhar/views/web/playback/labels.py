"""The labels that people give to stretches of a recording, kept as clips in a data set."""

import re
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from mmhar.errors import InputError
from mmhar.formats import write
from mmhar.formats.dataset import Row, write_manifest
from mmhar.live.names import printable, safe_name
from mmhar.live.recording.takes import existing_rows, new_take_path, split_label, unlist_take
from mmhar.results import ACTIONS, OTHER, POSTURES, canonical_label
from mmhar.views.web.playback.review import Review

MOST_CHARACTERS = 100
_LEAD_IN_S = 3.0  # Saved ahead of the stretch, so that the tracker has found the person by then.
_SHORTEST_S = 0.1
_SEGMENT = re.compile(r"person (\d+) at (\d+(?:\.\d+)?) s")


@dataclass(frozen=True)
class Label:
    """What one person did between two times of the recording. `path` is its clip, once it is stored."""

    person: int
    start_s: float
    end_s: float
    activity: str
    subject: str
    path: Path | None = field(default=None, compare=False)


class LabelStore:
    """One recording's rows in the data set at `folder`. The manifest is the only record of them."""

    def __init__(self, review: Review, source: Path, folder: Path, model_labels: Iterable[str] = ()) -> None:
        self.folder, self._review, self._source = folder, review, source
        self._own_labels = (*ACTIONS, *POSTURES, OTHER, *(each for each in model_labels if "+" not in each))
        self._lock = threading.Lock()
        self.stored: tuple[Label, ...] = ()
        self.activities: list[str] = list(dict.fromkeys(self._own_labels))
        self.subjects: list[str] = []

    def load(self) -> None:
        """Read what the data set holds now, as others may have changed it."""
        with self._lock:
            self._load()

    def save(self, label: Label) -> Label:
        """Store a label in place of the one at its `path`, if any. Gives it as it was stored."""
        with self._lock:
            rows = self._load()
            label = self._checked(label)
            old = next((row for row in rows if row.path == label.path and self._label_in(row)), None)
            new = self._write_clip(label, old.groups if old else {})
            try:
                write_manifest(self.folder, [*(row for row in rows if row is not old), new])
            except BaseException:
                new.path.unlink()
                raise
            self._forget_clip(old)
            return next(each for each in self.stored if each.path == new.path)

    def remove(self, label: Label) -> None:
        """Take a stored label out of the manifest, and delete its clip."""
        with self._lock:
            rows = self._load()
            if old := next((row for row in rows if row.path == label.path and self._label_in(row)), None):
                unlist_take(self.folder, old.path)
                self._forget_clip(old)

    def _load(self) -> list[Row]:
        rows = existing_rows(self.folder)
        self.stored = tuple(sorted(filter(None, map(self._label_in, rows)), key=lambda label: label.start_s))
        others = sorted({label for row in rows for label in row.labels})
        self.activities = list(dict.fromkeys([*self._own_labels, *others]))
        self.subjects = sorted({row.groups.get("subject", "") for row in rows} - {""})
        return rows

    def _label_in(self, row: Row) -> Label | None:
        found = _SEGMENT.fullmatch(row.groups.get("segment", ""))
        if not found or row.groups.get("event") != printable(str(self._source)) or row.end_s is None:
            return None
        start_s = float(found[2])
        end_s = round(start_s + row.end_s - (row.start_s or 0), 2)
        subject = row.groups.get("subject", "")
        return Label(int(found[1]), start_s, end_s, "+".join(row.labels), subject, row.path)

    def _checked(self, label: Label) -> Label:
        start_s, end_s = round(label.start_s, 2), round(label.end_s, 2)
        if not 0 <= start_s <= end_s - _SHORTEST_S + 1e-6 or end_s > self._review.duration_s + 0.01:
            raise InputError(
                f"the start must be before the end, and both within 0 to {self._review.duration_s:.2f} s"
            )
        activity, *more = split_label(label.activity)
        if more:
            raise InputError("a stretch belongs to one person, so its label cannot hold a +")
        subject = label.subject.strip()
        if not subject or not subject.isprintable():
            raise InputError("say who this is, so that a test can leave each subject out in turn")
        if max(len(subject), len(activity)) > MOST_CHARACTERS:
            raise InputError(f"a label or subject may have at most {MOST_CHARACTERS} characters")
        for other in self.stored:
            overlap_s = min(other.end_s, end_s) - max(other.start_s, start_s)
            if other.person == label.person and other.path != label.path and overlap_s > _SHORTEST_S:
                span = f"{other.start_s:g} to {other.end_s:g} s"
                raise InputError(f"it overlaps the stored {other.activity} from {span}; edit or remove that")
        activity = _known_spelling(canonical_label(activity), self.activities)
        return Label(
            label.person, start_s, end_s, activity, _known_spelling(subject, self.subjects), label.path
        )

    def _write_clip(self, label: Label, groups: dict[str, str]) -> Row:
        review = self._review
        start, first, stop = np.searchsorted(
            review.times, [label.start_s - _LEAD_IN_S, label.start_s, label.end_s]
        )
        people = (each for each in review.people if each.id == label.person)
        is_there = any(each.start_s < label.end_s and label.start_s < each.end_s for each in people)
        clip = review.alone(label.person, start, stop)
        if not is_there or first == stop or not len(clip.points):
            raise InputError(f"the radar has no points of person {label.person} between these times")
        path = new_take_path(self.folder, [self._source.stem])
        write(clip, path)
        start_s = max(label.start_s, round(float(review.times[start]), 2))
        # Clips that share `event` overlap, so a split by that column keeps them together.
        groups = groups | {
            "event": printable(str(self._source)),
            "segment": f"person {label.person} at {start_s:.2f} s",
            "subject": label.subject,
        }
        span = (max(0.0, round(each - float(review.times[start]), 3)) for each in (start_s, label.end_s))
        return Row(path, (label.activity,), next(span), next(span), groups)

    def _forget_clip(self, old: Row | None) -> None:
        rows = self._load()
        if old is None or any(row.path == old.path for row in rows):
            return
        # A row that was edited by hand may name a recording that is not ours to delete.
        clip_name = re.escape(safe_name(self._source.stem)) + r"_\d{3,}\.parquet"
        if re.fullmatch(clip_name, old.path.name) and old.path.parent.resolve() == self.folder.resolve():
            old.path.unlink(missing_ok=True)


def _known_spelling(text: str, known: Iterable[str]) -> str:
    def plain(name: str) -> str:
        return re.sub(r"[\s_-]+", "", name).casefold()

    return next((each for each in known if plain(each) == plain(text)), text)
