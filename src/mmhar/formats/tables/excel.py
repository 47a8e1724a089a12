"""Point tables in Excel and OpenDocument workbooks."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from mmhar.errors import InputError, needs_extra
from mmhar.formats.limits import check_archive_size
from mmhar.formats.options import ReadOptions
from mmhar.formats.tables.columns import Columns
from mmhar.formats.tables.conversion import Conventions
from mmhar.formats.tables.header import SAMPLE_ROWS, find_header
from mmhar.formats.tables.table import blocks_of, table_pieces
from mmhar.recording import Recording


def read_pieces(path: Path, options: ReadOptions) -> Iterator[Recording]:
    """The frames in the one sheet that holds points."""
    workbook = _open(path)
    if options.source and options.source not in workbook.sheet_names:
        raise InputError(f"has no sheet {options.source!r}, only {', '.join(workbook.sheet_names)}")
    tables: dict[str, tuple[pl.DataFrame, Columns]] = {}
    refusals = []
    for name in [options.source] if options.source else workbook.sheet_names:
        cells = _cells(workbook, name)
        try:
            first_row, columns = find_header(_rows(cells.head(SAMPLE_ROWS)), options.column_names)
            tables[name] = cells[first_row:], columns
        except InputError as refusal:
            refusals.append(refusal)
    if len(tables) > 1:
        raise InputError(
            f"several sheets hold points ({', '.join(tables)}); pick one with --columns source=SHEET"
        )
    if not tables:
        raise refusals[0]
    ((cells, columns),) = tables.values()
    yield from table_pieces(blocks_of(cells, columns), columns, Conventions("excel"), options)


def first_sheet_rows(path: Path) -> list[list[str]]:
    """The cells of a small workbook, as text."""
    return _rows(_cells(_open(path), 0))


def _open(path: Path) -> Any:
    with needs_extra("formats"):
        import fastexcel

    check_archive_size(path, "a workbook")
    return fastexcel.read_excel(path.read_bytes())


def _cells(workbook: Any, sheet: str | int) -> pl.DataFrame:
    return workbook.load_sheet(sheet, header_row=None, dtypes="string").to_polars()


def _rows(cells: pl.DataFrame) -> list[list[str]]:
    return [[(cell or "").strip() for cell in row] for row in cells.iter_rows()]
