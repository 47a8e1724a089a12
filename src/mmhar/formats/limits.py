"""Size limits for the kinds of file that must be loaded whole."""

import zipfile
from pathlib import Path

from mmhar.errors import InputError

MOST_JSON_BYTES = 128 << 20  # As Python's objects, it takes about nine times as much.
MOST_UNPACKED_BYTES = 1 << 30
MOST_FRAME_FILE_BYTES = 16 << 20


def check_size(size: int, what: str, limit: int | None = None) -> None:
    """Refuse `what` if its content is over the limit, which by default is that for unpacked data."""
    limit = limit or MOST_UNPACKED_BYTES
    if size > limit:
        raise InputError(
            f"is too large: {what} is loaded whole, and may hold {limit >> 20:,} MiB; "
            "split it, or save it as CSV, Parquet or JSON Lines, which have no limit"
        )


def check_archive_size(path: Path, what: str) -> None:
    """The same for a file that may be a zip archive, by what it unpacks to."""
    size = path.stat().st_size
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
    check_size(size, what)
