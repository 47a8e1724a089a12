"""Recognising recordings on disk, each in bounded memory."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mmhar.errors import InputError
from mmhar.formats import ReadOptions, read_pieces
from mmhar.recognition.model import Model
from mmhar.recognition.recognizer import Recognizer
from mmhar.recording import DOPPLER, NO_POINT_CLOUD
from mmhar.results import Result
from mmhar.room import Room


@dataclass(frozen=True)
class Outcome:
    """A file's result with what the user should know about it, or else why there is none."""

    result: Result | None
    notes: tuple[str, ...] = ()
    error: str = ""


@dataclass(frozen=True)
class FileRecognizer:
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
        notes: dict[str, None] = {}
        points = skipped = damaged = 0
        slowest, fastest = np.inf, -np.inf
        for piece in read_pieces(path, self.options):
            recognizer.push(piece)
            notes |= dict.fromkeys(piece.origin.notes)
            points += len(piece.points)
            skipped, damaged = skipped + piece.origin.skipped_points, damaged + piece.origin.damaged_frames
            doppler = piece.points[:, DOPPLER]
            slowest, fastest = doppler.min(initial=slowest), doppler.max(initial=fastest)
        if not points and any(note.startswith(NO_POINT_CLOUD) for note in notes):
            raise InputError(" ".join(["no frame holds any points.", *notes]))
        if slowest == fastest:
            self.model.check_channels(("x", "y", "z"))
            if self.model.settings.knows_doppler:
                notes["There is no Doppler, so people and activities are less sure."] = None
        losses = [
            *[f"Skipped {skipped:,} point(s) that hold NaN or no number."] * bool(skipped),
            *[f"Skipped {damaged:,} damaged frame(s)."] * bool(damaged),
        ]
        return Outcome(recognizer.finish(), (*notes, *losses))
