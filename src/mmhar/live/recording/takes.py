"""A labelled data set that grows by one recording at a time."""

import os
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from mmhar.errors import InputError
from mmhar.formats import ReadOptions
from mmhar.formats.dataset import MANIFEST, Row, load_dataset, write_manifest
from mmhar.live.names import safe_name


def split_label(text: str) -> tuple[str, ...]:
    """One label for each person, left to right, from their form in a manifest: `walk+fall`."""
    labels = tuple(label.strip() for label in text.split("+"))
    if not all(label and label.isprintable() for label in labels):
        raise InputError(f"the label {text!r} is empty, has an empty part or holds a control character")
    return labels


def existing_rows(folder: Path) -> list[Row]:
    """What the data set holds already. Refuses a folder where a new manifest would hide recordings."""
    if not folder.exists():
        if not folder.absolute().parent.is_dir():
            raise InputError(f"{folder}: the folder {folder.parent} does not exist")
        return []
    if folder.is_dir() and not (folder / MANIFEST).exists():
        if any(child.is_dir() for child in folder.iterdir()):
            raise InputError(f"{folder}: holds folders but no {MANIFEST}; name a new folder")
        return []
    dataset = load_dataset(folder)
    if dataset.options != ReadOptions():
        raise InputError(f"{folder}: its settings for reading would not suit new takes; name a new folder")
    return list(dataset.rows)


def new_take_path(folder: Path, words: Iterable[str]) -> Path:
    """A name in `folder` that no file has."""
    folder.mkdir(exist_ok=True)
    stem = "_".join(map(safe_name, words))
    paths = (Path(os.path.normpath(folder.absolute())) / f"{stem}_{n:03}.parquet" for n in count(1))
    return next(path for path in paths if not os.path.lexists(path))


def list_take(folder: Path, row: Row) -> None:
    """Add a row to the manifest, in place of any for the same file."""
    rows = [each for each in existing_rows(folder) if each.path != row.path]
    write_manifest(folder, [*rows, row])


def unlist_take(folder: Path, path: Path) -> None:
    """Take a file's rows out of the manifest, and with the last of them the manifest itself."""
    if rows := [each for each in existing_rows(folder) if each.path != path]:
        write_manifest(folder, rows)
    else:
        (folder / MANIFEST).unlink(missing_ok=True)
