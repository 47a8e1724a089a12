"""Point tables as delimited text: CSV, TSV and their kin."""

import csv
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl

from mmhar.errors import InputError
from mmhar.formats.blocks import parsed_ahead, text_blocks
from mmhar.formats.options import ReadOptions
from mmhar.formats.tables.columns import Columns
from mmhar.formats.tables.header import SAMPLE_ROWS, find_header
from mmhar.formats.tables.table import Cells, table_pieces
from mmhar.recording import CHANNELS, Recording

_SAMPLE_BYTES = 1 << 16


@dataclass(frozen=True)
class _Layout:
    separator: str
    columns: Columns
    first_line: int
    decimal_comma: bool
    clock_text: bool


def read_pieces(path: Path, options: ReadOptions) -> Iterator[Recording]:
    with path.open("rb") as file:
        lines = file.read(_SAMPLE_BYTES).splitlines(keepends=True)[:SAMPLE_ROWS]
        layout = _layout([line.decode("utf-8-sig", "replace") for line in lines], options.column_names)
        file.seek(sum(map(len, lines[: layout.first_line])))
        blocks = parsed_ahead(partial(_cells, layout=layout), text_blocks(file))
        yield from table_pieces(blocks, layout.columns, "tsv" if layout.separator == "\t" else "csv", options)


def _layout(lines: list[str], wanted: str | None) -> _Layout:
    separator = _find_separator(lines)
    rows = [_split_line(line, separator) for line in lines]
    first_line, columns = find_header(rows, wanted)
    body = rows[first_line : first_line + 20]

    def sample(*roles: str) -> str:
        positions = [columns[role].position for role in roles if role in columns]
        return " ".join(row[position] for row in body for position in positions if position < len(row))

    return _Layout(separator, columns, first_line, "," in sample("x", "y", "range"), ":" in sample("time"))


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
    return [
        cell.strip()
        for cell in next(csv.reader([line.rstrip("\r\n")], delimiter=separator, skipinitialspace=True), [])
    ]


def _cells(block: bytes, layout: _Layout) -> Cells:
    if layout.separator == " ":
        block = re.sub(rb"(?m)^ ", b"", re.sub(rb"[ \t]+", b" ", block))
    types = {
        role: pl.Float32
        if role in CHANNELS
        else pl.String
        if role == "time" and layout.clock_text
        else pl.Float64
        for role in layout.columns
    }
    try:
        return _parse(block, layout, types)
    except pl.exceptions.ComputeError:
        return _text_cells(block, layout)


def _text_cells(block: bytes, layout: _Layout) -> Cells:
    """The slower way, for a block in which some cell is no plain number."""
    try:
        cells = _parse(block, layout, dict.fromkeys(layout.columns, pl.String))
    except pl.exceptions.ComputeError as error:
        raise InputError("a quotation mark is left open, or stands in the middle of a cell") from error
    return {role: series.str.strip_chars().replace("", None) for role, series in cells.items()}


def _parse(block: bytes, layout: _Layout, types: Mapping[str, type[pl.DataType]]) -> Cells:
    roles = {column.position: role for role, column in layout.columns.items()}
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
