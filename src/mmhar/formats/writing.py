"""Saving a recording, as the native format or as a plain table."""

import os
from collections.abc import Iterable
from pathlib import Path

from mmhar.errors import InputError
from mmhar.files import replacing
from mmhar.recording import Recording


def write(recording: Recording, path: str | os.PathLike[str]) -> None:
    """Save as native Parquet or, if the name ends in .csv or .tsv, as a plain table without the mount."""
    write_pieces([recording], path)


def write_pieces(pieces: Iterable[Recording], path: str | os.PathLike[str]) -> None:
    """Save consecutive pieces as one recording, holding only one in memory at a time."""
    from mmhar.formats import native

    path = Path(path)
    suffix = path.suffix.lower()
    if suffix not in (".parquet", ".csv", ".tsv"):
        raise InputError(f"{path}: the name must end in .parquet (the native format), .csv or .tsv")
    with replacing(path) as scratch:
        if suffix == ".parquet":
            native.write_parquet(pieces, scratch)
        else:
            native.write_text(pieces, scratch, "," if suffix == ".csv" else "\t")
