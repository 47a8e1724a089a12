"""From a table's cells to frames of points, whichever kind of file held the table."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from mmhar.errors import InputError
from mmhar.formats.framing import frames_from_rows
from mmhar.formats.options import ReadOptions
from mmhar.formats.tables.cells import Cells, to_numbers, uses_decimal_comma
from mmhar.formats.tables.columns import Columns, cell_positions, position_roles
from mmhar.formats.tables.conversion import Conventions, Converter
from mmhar.formats.tables.headings import POINT_ROLES
from mmhar.recording import Recording

BLOCK_ROWS = 500_000
_USUAL_WIDTH = 10


def table_pieces(
    blocks: Iterable[Cells], columns: Columns, kind: Conventions, options: ReadOptions
) -> Iterator[Recording]:
    """Frames from consecutive blocks of a table's rows, each with the cells that `cell_positions` names."""
    filled = (block for block in blocks if any(len(cells) > cells.null_count() for cells in block.values()))
    if "kind" in columns:
        filled = (_with_points_only(block, columns["kind"].only) for block in filled)
    if any(column.slots for column in columns.values()):
        filled = (block for block in _unfolded(filled, columns) if len(block["record"]))
    elif not columns.keys() & {"frame", "time", "index", "second", "record"}:
        raise InputError(
            "no column says which frame a point is in; name one with --columns frame=... or time=..., "
            "or if each file is one frame, give their folder"
        )
    converter = Converter(columns, kind, options)
    for piece in frames_from_rows(map(converter.rows, filled), kind.format_name, converter.clock):
        yield replace(piece, origin=replace(piece.origin, notes=(*converter.notes, *piece.origin.notes)))


def block_rows(columns: Columns) -> int:
    """How many rows to take at a time: fewer if each holds a whole frame."""
    return max(1, BLOCK_ROWS * _USUAL_WIDTH // max(_USUAL_WIDTH, len(cell_positions(columns))))


def blocks_of(table: pl.DataFrame, columns: Columns) -> Iterator[Cells]:
    """The blocks of a table that is held whole."""
    for block in table.iter_slices(block_rows(columns)):
        yield {name: block.to_series(position) for name, position in cell_positions(columns).items()}


def _with_points_only(block: Cells, kind: str) -> Cells:
    """Other rows lose their values, but still show that their frame was taken."""
    is_point = block["kind"].str.strip_chars().str.to_lowercase() == kind
    return {
        name: pl.select(pl.when(is_point).then(cells)).to_series()
        if name.split()[0] in POINT_ROLES
        else cells
        for name, cells in block.items()
        if name != "kind"
    }


def _unfolded(blocks: Iterable[Cells], columns: Columns) -> Iterator[Cells]:
    """A row for each point, from rows that hold a frame's points side by side, padded with blanks or 0."""
    position = position_roles(columns)
    first = 0
    for block in blocks:
        comma = uses_decimal_comma(block[f"{role} 0"] for role in position)
        grids = {
            role: np.column_stack([to_numbers(block[f"{role} {n}"], comma) for n in range(len(column.slots))])
            for role, column in columns.items()
            if column.slots
        }
        shared = {name: cells for name, cells in block.items() if name in columns}
        is_point = np.logical_or.reduce([np.nan_to_num(grids[role]) != 0 for role in position])
        is_frame = np.isfinite(grids[position[0]]).any(axis=1)  # Unlike a blank row or a repeated header.
        for cells in shared.values():
            is_frame |= cells.cast(pl.String).str.contains(r"^\s*[-+]?\d").fill_null(False).to_numpy()
        kept = is_point.copy()
        kept[:, 0] |= is_frame & ~is_point.any(axis=1)
        rows = np.nonzero(kept)[0]
        empty = np.flatnonzero(~is_point[kept])
        yield (
            {role: pl.Series(grid[kept]).scatter(empty, None) for role, grid in grids.items()}
            | {role: cells.gather(rows) for role, cells in shared.items()}
            | {"record": pl.Series(first + rows)}
        )
        first += len(kept)
