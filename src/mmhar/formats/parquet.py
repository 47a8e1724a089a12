"""Parquet files: native recordings, and point tables that other programs wrote."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from mmhar.formats.native import METADATA_KEY, native_pieces
from mmhar.formats.options import ReadOptions
from mmhar.formats.tables.columns import needed_columns
from mmhar.formats.tables.table import BLOCK_ROWS, table_pieces
from mmhar.recording import Recording


def read_pieces(path: Path, options: ReadOptions) -> Iterator[Recording]:
    with path.open("rb") as file:
        metadata = pl.read_parquet_metadata(file).get(METADATA_KEY)
    table = pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)
    if metadata:
        pieces = native_pieces(_blocks(table), metadata)
        yield from _retimed(pieces, options.frame_rate) if options.frame_rate else pieces
        return
    names = table.collect_schema().names()
    columns = needed_columns(names, options.column_names)
    wanted = table.select(pl.nth(column.position).alias(role) for role, column in columns.items())
    yield from table_pieces((block.to_dict() for block in _blocks(wanted)), columns, "parquet", options)


def _blocks(table: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    rows = table.select(pl.len()).collect().item()
    for start in range(0, max(rows, 1), BLOCK_ROWS):
        yield table.slice(start, BLOCK_ROWS).collect()


def _retimed(pieces: Iterator[Recording], rate_hz: float) -> Iterator[Recording]:
    """Scale the times, rather than count frames, so that gaps stay gaps."""
    scale = first = None
    for piece in pieces:
        if piece.frame_count and scale is None:
            first, scale = piece.times[0], 1 / (rate_hz * (piece.frame_period_s or 1))
        notes = tuple(note for note in piece.origin.notes if "--frame-rate" not in note)
        times = piece.times if scale is None else (piece.times - first) * scale
        yield replace(piece, times=times, origin=replace(piece.origin, notes=notes))
