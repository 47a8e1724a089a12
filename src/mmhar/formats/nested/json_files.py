"""JSON documents, which are loaded whole, and JSON Lines, which stream."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from mmhar.errors import InputError
from mmhar.formats import limits
from mmhar.formats.blocks import text_blocks
from mmhar.formats.nested.clouds import cloud_pieces
from mmhar.formats.nested.documents import document_pieces
from mmhar.formats.options import ReadOptions
from mmhar.formats.tables.conversion import Conventions
from mmhar.recording import Recording

_FEW_BAD_LINES, _SMALL_BAD_SHARE = 2, 0.25  # With more than both, the rest cannot be trusted either.


def read_pieces(path: Path, options: ReadOptions) -> Iterator[Recording]:
    """The frames in one JSON document."""
    yield from document_pieces(load(path), Conventions("JSON"), options)


def load(path: Path) -> Any:
    """The document in a file."""
    limits.check_size(path.stat().st_size, "a JSON file", limits.MOST_JSON_BYTES)
    try:
        return json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"is not valid JSON: {error}") from error


def read_lines(path: Path, options: ReadOptions) -> Iterator[Recording]:
    """The frames in JSON Lines. A line that is cut or garbled counts as a damaged frame."""
    good = bad = 0

    def records() -> Iterator[Any]:
        nonlocal good, bad
        with path.open("rb") as file:
            for block in text_blocks(file):
                for line in filter(bytes.strip, block.splitlines()):
                    try:
                        record = json.loads(line)
                    except (ValueError, RecursionError):
                        bad += b"{" in line or b"]" in line  # Other lines are remarks.
                        continue
                    good += 1
                    yield record

    told = 0
    for piece in cloud_pieces(records(), Conventions("JSON Lines"), options):
        yield replace(piece, origin=replace(piece.origin, damaged_frames=bad - told))
        told = bad
    if bad > max(_FEW_BAD_LINES, _SMALL_BAD_SHARE * (good + bad)):
        raise InputError(f"{bad:,} of its {good + bad:,} lines are not valid JSON")
