"""Recognising recordings on disk, each in bounded memory, and only if they can be judged."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from mmhar.diagnosis.checks import diagnose
from mmhar.errors import InputError
from mmhar.formats import ReadOptions, read_pieces
from mmhar.recognition.model import Model, load_model
from mmhar.recognition.recognizer import Recognizer
from mmhar.recording import NO_POINT_CLOUD, Recording
from mmhar.results import Result
from mmhar.room import Room


@dataclass(frozen=True)
class Outcome:
    """A file's result with what the user should know about it, or else why there is none."""

    result: Result | None
    warnings: tuple[str, ...] = ()
    error: str = ""
    started: datetime | None = None  # As `Recording.started`.


@dataclass(frozen=True)
class FileRecognizer:
    """Called with a path, it gives that recording's `Outcome`. It can be sent to other processes."""

    model: Model
    options: ReadOptions
    room: Room | None = None
    confirm_fall_s: float = 10.0

    def __call__(self, path: Path) -> Outcome:
        try:
            return self._recognize(path)
        except InputError as error:
            named = str(error).startswith(str(path))
            return Outcome(None, error=str(error) if named else f"{path}: {error}")

    def _recognize(self, path: Path) -> Outcome:
        recognizer = Recognizer(self.model, self.room, self.confirm_fall_s)
        starts: list[datetime | None] = []

        def pushed() -> Iterator[Recording]:
            for piece in read_pieces(path, self.options):
                recognizer.push(piece)
                if piece.frame_count and not starts:
                    starts.append(piece.started)
                yield piece

        diagnosis = diagnose(pushed())
        facts = diagnosis.facts
        if not facts.points and any(note.startswith(NO_POINT_CLOUD) for note in facts.notes):
            raise InputError(" ".join(["no frame holds any points.", *facts.notes]))
        # A model of the user's own may have been trained on just such recordings.
        if diagnosis.refusals and self.model.content == load_model().content:
            raise InputError(" ".join(["cannot be judged.", *diagnosis.refusals]))
        if facts.points and "doppler" not in facts.channels:
            self.model.check_channels(("x", "y", "z"))
        return Outcome(recognizer.finish(), diagnosis.warnings, started=next(iter(starts), None))
