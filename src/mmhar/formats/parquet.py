"""Parquet files: native recordings, and point tables that other programs wrote."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from mmhar.errors import InputError
from mmhar.formats.native import METADATA_KEY, native_pieces
from mmhar.formats.nested.clouds import cloud_pieces
from mmhar.formats.options import ReadOptions
from mmhar.formats.tables.columns import cell_positions, match_columns, needed_columns, position_roles
from mmhar.formats.tables.conversion import Conventions
from mmhar.formats.tables.table import BLOCK_ROWS, block_rows, table_pieces
from mmhar.recording import Recording

_BLOCK_FRAMES = 5000


def is_native(path: Path) -> bool:
    """Whether mmhar wrote the file."""
    return bool(_metadata(path))


def read_native(path: Path, options: ReadOptions) -> Iterator[Recording]:
    """A recording that mmhar wrote."""
    pieces = native_pieces(_blocks(_scan(path), BLOCK_ROWS), _metadata(path))
    yield from _retimed(pieces, options.frame_rate) if options.frame_rate else pieces


def read_pieces(path: Path, options: ReadOptions) -> Iterator[Recording]:
    """A table with a row for each point, or with a row of lists for each frame."""
    table, kind = _scan(path), Conventions("parquet")
    schema = table.collect_schema()
    plain = [name for name, dtype in schema.items() if not dtype.is_nested()]
    if len(plain) < len(schema) and not position_roles(match_columns(plain)):
        frames = (row for block in _blocks(table, _BLOCK_FRAMES) for row in block.iter_rows(named=True))
        yield from cloud_pieces(frames, kind, options)
        return
    if options.source:
        raise InputError(f"--columns source={options.source}: it holds one table")
    columns = needed_columns(schema.names(), options.column_names)
    wanted = table.select(pl.nth(position).alias(name) for name, position in cell_positions(columns).items())
    yield from table_pieces(
        (block.to_dict() for block in _blocks(wanted, block_rows(columns))), columns, kind, options
    )


def _metadata(path: Path) -> str:
    with path.open("rb") as file:
        return pl.read_parquet_metadata(file).get(METADATA_KEY, "")


def _scan(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)


def _blocks(table: pl.LazyFrame, size: int) -> Iterator[pl.DataFrame]:
    rows = table.select(pl.len()).collect().item()
    for start in range(0, max(rows, 1), size):
        yield table.slice(start, size).collect()


def _retimed(pieces: Iterator[Recording], rate_hz: float) -> Iterator[Recording]:
    """Scale the times, rather than count frames, so that gaps stay gaps."""
    scale = first = None
    for piece in pieces:
        if piece.frame_count and scale is None:
            first, scale = piece.times[0], 1 / (rate_hz * (piece.frame_period_s or 1))
        notes = tuple(note for note in piece.origin.notes if "--frame-rate" not in note)
        times = piece.times if scale is None else (piece.times - first) * scale
        yield replace(piece, times=times, origin=replace(piece.origin, notes=notes))
