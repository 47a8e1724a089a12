"""How mmhar does in each real room: with a given model, or with one that was trained without that room."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

from mmhar.learning.data.real_rooms import RoomRecording, load_room
from mmhar.learning.studies.room_scores import RoomScores, Share, score_recording
from mmhar.parallel import each
from mmhar.recognition.model import Model
from mmhar.recognition.recognizer import Recognizer


def rooms_study(
    root: Path, models: Mapping[str, Model], done: Callable[[str], None] = lambda room: None
) -> dict[str, Any]:
    """Score each room by its model in `models`. `seen` says whether that model was trained on the room."""
    rooms = []
    for room, model in models.items():
        recordings = load_room(root, room)
        scores = list(each(partial(_score, model=model), recordings, "threads"))
        own = [{"name": one.name, **_plain(score)} for one, score in zip(recordings, scores, strict=True)]
        seen = room in model.settings.provenance.get("sets", ())
        rooms.append({"room": room, "seen": seen, **_plain(sum(scores, RoomScores())), "recordings": own})
        done(room)
    return {"data": "real", "rooms": rooms}


def models_without(
    rooms: Sequence[str],
    sets: Sequence[str],
    train: Callable[[tuple[str, ...]], Model],
    folds: int | None = None,
) -> dict[str, Model]:
    """For each room, a model that `train` made from `sets` without that room.

    With `folds`, the rooms among `sets` are dealt into that many groups, and a group is left out together.
    """
    dealt = [room for room in rooms if room in sets]
    count = folds or len(dealt)
    left_out = {room: dealt[place % count :: count] for place, room in enumerate(dealt)}
    kept = {room: tuple(name for name in sets if name not in left_out.get(room, ())) for room in rooms}
    distinct = list(dict.fromkeys(kept.values()))
    trained = dict(zip(distinct, each(train, distinct), strict=True))
    return {room: trained[kept[room]] for room in rooms}


def _score(truth: RoomRecording, model: Model) -> RoomScores:
    recording = truth.read()
    return score_recording(truth, recording, Recognizer(model).run(recording))


def _plain(scores: RoomScores) -> dict[str, Any]:
    values = {one.name: getattr(scores, one.name) for one in fields(scores)}
    return {
        name: {"right": value.right, "of": value.of, "share": value.value}
        if isinstance(value, Share)
        else value
        for name, value in values.items()
    }
