"""Point tables as delimited text: CSV, TSV and their kin."""

import csv
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl

from mmhar.errors import InputError
from mmhar.formats.blocks import MAX_LINE_BYTES, parsed_ahead, text_blocks
from mmhar.formats.options import ReadOptions
from mmhar.formats.tables.cells import Cells, is_clock_text
from mmhar.formats.tables.columns import Columns, cell_positions
from mmhar.formats.tables.conversion import Conventions
from mmhar.formats.tables.header import SAMPLE_ROWS, find_header
from mmhar.formats.tables.table import table_pieces
from mmhar.recording import CHANNELS, Recording

_SAMPLE_BYTES = 1 << 16
_FEWEST_LINES = 30  # With fewer in the sample, each holds a whole frame, and more is read.


@dataclass(frozen=True)
class _Layout:
    separator: str
    columns: Columns
    first_line: int
    decimal_comma: bool
    clock_text: bool


def read_pieces(path: Path, options: ReadOptions) -> Iterator[Recording]:
    """The frames in a text table, a block at a time."""
    with path.open("rb") as file:
        head = file.read(_SAMPLE_BYTES)
        if len(head.splitlines()) < _FEWEST_LINES:
            head += file.read(MAX_LINE_BYTES // 4)
        lines = head.splitlines(keepends=True)[:SAMPLE_ROWS]
        layout = _layout([line.decode("utf-8-sig", "replace") for line in lines], options)
        file.seek(sum(map(len, lines[: layout.first_line])))
        blocks = parsed_ahead(partial(_cells, layout=layout), text_blocks(file))
        is_rostopic = b"field.x" in head[:4096]  # As `rostopic echo -p` prints it.
        kind = Conventions("tsv" if layout.separator == "\t" else "csv", "ros" if is_rostopic else "ti")
        yield from table_pieces(blocks, layout.columns, kind, options)


def split_lines(lines: list[str]) -> tuple[str, list[list[str]]]:
    """The separator that these lines use, and their cells."""
    separator = _find_separator(lines)
    return separator, [_split_line(line, separator) for line in lines]


def _layout(lines: list[str], options: ReadOptions) -> _Layout:
    separator, rows = split_lines(lines)
    first_line, columns = find_header(rows, options.column_names, options.source)
    body = rows[first_line : first_line + 20]

    def sample(*roles: str) -> list[str]:
        positions = [columns[role].position for role in roles if role in columns]
        return [row[position] for row in body for position in positions if position < len(row)]

    decimal_comma = "," in "".join(sample("x", "y", "range"))
    return _Layout(separator, columns, first_line, decimal_comma, is_clock_text(sample("time")))


def _find_separator(lines: list[str]) -> str:
    """The mark that splits the last lines best. A comma yields to others, as it may be a decimal mark."""
    filled = [re.sub(r'"[^"]*"', "", line) for line in lines if line.strip()][-20:]
    for separator in "\t;|,":
        if 2 * sum(line.count(separator) >= 2 for line in filled) > len(filled):
            return separator
    return " " if any(len(line.split()) > 2 and "," not in line for line in filled[-1:]) else ","


def _split_line(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.lstrip("#% ").split()
    if '"' not in line:
        return list(map(str.strip, line.split(separator)))
    try:
        cells = next(csv.reader([line.rstrip("\r\n")], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:  # A cell of over 128 KiB, which is no heading or number.
        return []
    return [cell.strip() for cell in cells]


def _cells(block: bytes, layout: _Layout) -> Cells:
    if layout.separator == " ":
        block = re.sub(rb"(?m)^ ", b"", re.sub(rb"[ \t]+", b" ", block))
    types = {
        role: pl.Float32
        if role.split()[0] in CHANNELS
        else pl.String
        if role == "kind" or (role == "time" and layout.clock_text)
        else pl.Float64
        for role in cell_positions(layout.columns)
    }
    try:
        return _parse(block, layout, types)
    except pl.exceptions.ComputeError:
        return _text_cells(block, layout)


def _text_cells(block: bytes, layout: _Layout) -> Cells:
    """The slower way, for a block in which some cell is no plain number."""
    try:
        cells = _parse(block, layout, dict.fromkeys(cell_positions(layout.columns), pl.String))
    except pl.exceptions.ComputeError as error:
        raise InputError("a quotation mark is left open, or stands in the middle of a cell") from error
    return {role: series.str.strip_chars().replace("", None) for role, series in cells.items()}


def _parse(block: bytes, layout: _Layout, types: Mapping[str, type[pl.DataType]]) -> Cells:
    roles = {position: role for role, position in cell_positions(layout.columns).items()}
    names = [roles.get(position, f"_{position}") for position in range(max(roles) + 1)]
    # A header of our own fixes the width, whatever the block's first row is like.
    table = pl.read_csv(
        layout.separator.join(names).encode() + b"\n" + block,
        separator=layout.separator,
        columns=list(types),
        schema_overrides=types,
        infer_schema=False,
        decimal_comma=layout.decimal_comma and layout.separator != ",",
        truncate_ragged_lines=True,
        encoding="utf8-lossy",
    )
    return {role: table[role].rechunk() for role in types}
