"""A folder with a numbered file for each frame."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from mmhar.errors import InputError
from mmhar.formats import limits
from mmhar.formats.nested.clouds import cloud_pieces
from mmhar.formats.nested.documents import holds_frames
from mmhar.formats.nested.records import MANY_FRAMES, Record, record_pieces
from mmhar.formats.numbered_files import NUMBERS, frame_files
from mmhar.formats.options import ReadOptions
from mmhar.formats.tables.columns import split_entries
from mmhar.formats.tables.conversion import Conventions
from mmhar.formats.tables.header import first_data_row, heading_row, with_units
from mmhar.formats.tables.text_table import split_lines
from mmhar.recording import Recording

_TWO_NUMBERS = re.compile(r"\d[^\d\n]*+\n\D*+\d")
_MMFI_COLUMNS = 5
_LONGEST_STRIDE = 10  # Names that usually differ by more are times, not counts.
_FEWEST_FILES_FOR_TIMES = 3


def read_pieces(path: Path, options: ReadOptions) -> Iterator[Recording]:
    """The frames of a folder, in the order of the numbers in their names."""
    files, options = frame_files(path, options)
    suffix = files[0].suffix.lower()
    kind = Conventions(f"a {suffix} file for each frame", axes=None if suffix == ".bin" else "ti")
    loaded = zip(_fields_in_names(files), (_load(file, options) for file in files), strict=True)
    if suffix in (".bin", ".npy", ".npz", ".mat", ".json"):
        yield from cloud_pieces((fields | {"": content} for fields, content in loaded), kind, options)
    elif options.source:
        raise InputError(f"--columns source={options.source}: its files' names do not start like that")
    else:
        yield from record_pieces((Record(points, fields) for fields, points in loaded), kind, options)


def _fields_in_names(files: list[Path]) -> list[dict[str, float]]:
    """Each file's number, as a count or a time. Nothing if several numbers change, as in a date."""
    numbers = np.array([[float(text) for text in NUMBERS.findall(file.stem)] for file in files])
    changing = numbers[:, np.ptp(numbers, axis=0) > 0]
    if changing.shape[1] != 1 or not np.isfinite(changing).all():
        return [{} for _ in files]
    values = changing[:, 0]
    is_time = (values % 1).any() or (
        len(files) >= _FEWEST_FILES_FOR_TIMES and np.median(np.diff(values)) > _LONGEST_STRIDE
    )
    return [{"time" if is_time else "frame": value} for value in values.tolist()]


def _load(file: Path, options: ReadOptions) -> Any:
    try:
        size = file.stat().st_size
        limits.check_size(size, "a frame's file", limits.MOST_FRAME_FILE_BYTES)
        return _content(file, options) if size else {}
    except InputError as error:
        raise type(error)(f"{file.name}: {error}") from error


def _content(file: Path, options: ReadOptions) -> Any:
    """Each library is imported only for its own kind of file."""
    match file.suffix.lower():
        case ".bin":
            return _mmfi_points(file.read_bytes())
        case ".npy" | ".npz":
            from mmhar.formats.nested import numpy_files

            content = numpy_files.load(file)
            if isinstance(content, np.ndarray):  # A copy, or each file would stay open.
                content = {name: content[name].copy() for name in content.dtype.names or ()} or content.copy()
        case ".mat":
            from mmhar.formats.nested import matlab

            content = matlab.load(file)
        case ".json":
            from mmhar.formats.nested import json_files

            content = json_files.load(file)
        case ".xlsx" | ".xls" | ".ods":
            from mmhar.formats.tables.excel import first_sheet_rows

            return _columns(first_sheet_rows(file), options)
        case _:
            return _columns(split_lines(file.read_text("utf-8-sig", "replace").splitlines())[1], options)
    if holds_frames(content):
        raise InputError(MANY_FRAMES)
    return content


def _mmfi_points(data: bytes) -> Any:
    """The MM-Fi data set's frameNNN.bin: five float64 for each point."""
    if not len(data) % (8 * _MMFI_COLUMNS):
        points = np.frombuffer(data, "<f8").reshape(-1, _MMFI_COLUMNS)
        sizes = np.abs(points[:, :3]).max(axis=1)
        if np.mean((sizes == 0) | ((sizes > 1e-3) & (sizes < 1e3))) > 0.9:  # Other bytes give wild numbers.
            return points
    raise InputError("holds neither TI frames nor five float64 for each point, as in the MM-Fi data set")


def _columns(rows: list[list[str]], options: ReadOptions) -> dict[Any, Any]:
    """One small table's cells, by heading or else by position."""
    rows = [row for row in rows if any(row)]
    first = first_data_row(rows)
    number = heading_row(rows, options.column_names)
    if number is None and first and not split_entries(options.column_names)[0] and len(rows[first - 1]) > 2:
        number = first - 1
    body = rows[first if number is None else number + 1 :]
    body = [row for row in body if _TWO_NUMBERS.search("\n".join(row))]  # Unlike a footer.
    if not body:
        return {}
    width = max(len(row) - (not row[-1]) for row in body)
    headings = range(width) if number is None else with_units(rows[number], rows[number + 1 : first])
    padded = (chain(row, [""] * (len(headings) - len(row))) for row in body)
    columns: dict[Any, Any] = {}
    for position, (heading, cells) in enumerate(zip(headings, zip(*padded, strict=False), strict=False)):
        columns[f"column {position + 1}" if heading in columns else heading] = cells
    return columns
