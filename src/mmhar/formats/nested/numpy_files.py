"""NumPy's .npy, which is read a part at a time, and .npz."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mmhar.errors import InputError
from mmhar.formats.limits import check_archive_size
from mmhar.formats.nested.documents import document_pieces
from mmhar.formats.options import ReadOptions
from mmhar.formats.tables.conversion import Conventions
from mmhar.recording import Recording


def read_pieces(path: Path, options: ReadOptions) -> Iterator[Recording]:
    """The frames in the file's arrays."""
    yield from document_pieces(load(path), Conventions("numpy"), options)


def load(path: Path) -> Any:
    """The file's array, or its arrays by name."""
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return np.asarray(loaded)  # Still mapped, but quicker to index.
        with loaded:
            check_archive_size(path, "an .npz file")
            return dict(loaded)
    except ValueError as error:
        if "object" not in str(error).lower():
            raise
        raise InputError("holds pickled objects, which are never loaded; save plain arrays") from error
