"""Opening a recording of any format."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mmhar.errors import InputError, MissingExtraError
from mmhar.formats.channel_changes import ChannelChanges
from mmhar.formats.detection import reader_for
from mmhar.formats.options import ReadOptions, axes_matrix
from mmhar.formats.plausibility import without_impossible_speeds
from mmhar.recording import CHANNELS, Recording

# With more unreadable points than this number and this share, the rest cannot be trusted either.
_FEW_BAD_POINTS, _SMALL_BAD_SHARE = 20, 0.25


def read(path: str | os.PathLike[str], options: ReadOptions | None = None, **settings: Any) -> Recording:
    """A whole recording, from a file or a folder of numbered files. The format is told from the content.

    `settings` are the fields of `ReadOptions`, as in `read("a.csv", frame_rate=20)`.
    """
    return Recording.concatenate(list(read_pieces(path, options, **settings)))


def read_pieces(
    path: str | os.PathLike[str], options: ReadOptions | None = None, **settings: Any
) -> Iterator[Recording]:
    """The same frames as `read`, in one or more consecutive pieces, so that memory stays bounded."""
    options = replace(options or ReadOptions(), **settings)
    path = Path(path)
    try:
        yield from _pieces(path, options)
    except MissingExtraError as error:
        raise MissingExtraError(f"{path}: {error}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except Exception as error:
        # The libraries behind the readers each have their own errors for a damaged file.
        cause = getattr(error, "strerror", None) or str(error).strip().partition("\n")[0][:200]
        raise InputError(f"{path}: cannot be read: {cause or type(error).__name__}") from error
    except BaseException as error:
        if type(error).__name__ != "PanicException":  # Libraries written in Rust raise this instead.
            raise
        raise InputError(f"{path}: cannot be read: it is damaged") from error


def _pieces(path: Path, options: ReadOptions) -> Iterator[Recording]:
    reader = reader_for(path, options)
    changes = ChannelChanges.of(options, reader)
    pieces = reader.load()(path, changes.for_reader)
    kept = skipped = 0
    while True:
        with np.errstate(all="ignore"):  # Wild numbers become NaN or infinity, and are then counted.
            piece = next(pieces, None)
            if piece is None:
                break
            if options.axes:
                piece = _turned(piece, options.axes)
            piece = changes.apply(piece)
            if piece.origin.format != "native":
                piece = without_impossible_speeds(piece)
            if options.mount:
                piece = piece.mounted(options.mount).without_bad_points()
        kept, skipped = kept + len(piece.points), skipped + piece.origin.skipped_points
        yield piece
    if skipped > min(kept, max(_FEW_BAD_POINTS, _SMALL_BAD_SHARE * (kept + skipped))):
        raise InputError(
            f"{skipped:,} of its {kept + skipped:,} points hold NaN or something that is no number"
        )


def _turned(piece: Recording, axes: str) -> Recording:
    matrix = axes_matrix(axes)
    if (matrix == np.eye(3)).all():
        return piece
    if piece.mount:
        raise InputError(
            "states its own mount, so its points are in the room's frame already; leave out --axes"
        )
    turned = {
        CHANNELS[np.abs(row).argmax()]
        for name, row in zip(CHANNELS, matrix, strict=False)
        if name in piece.channels
    }
    channels = tuple(
        name for name in CHANNELS if name in turned or (name in piece.channels and name not in CHANNELS[:3])
    )
    points, tracks = piece.points.copy(), piece.sensor_tracks
    points[:, :3] = points[:, :3] @ matrix
    if tracks is not None:
        tracks = np.hstack([tracks[:, :2], tracks[:, 2:5] @ matrix, tracks[:, 5:] @ matrix])
    return replace(piece, points=points, channels=channels, sensor_tracks=tracks)
