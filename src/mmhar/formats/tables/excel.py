"""Point tables in Excel and OpenDocument workbooks."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from mmhar.errors import InputError, needs_extra
from mmhar.formats.options import ReadOptions
from mmhar.formats.tables.columns import Columns
from mmhar.formats.tables.header import SAMPLE_ROWS, find_header
from mmhar.formats.tables.table import blocks_of, table_pieces
from mmhar.recording import Recording


def read_pieces(path: Path, options: ReadOptions) -> Iterator[Recording]:
    with needs_extra("formats"):
        import fastexcel

    workbook = fastexcel.read_excel(path.read_bytes())
    tables: dict[str, tuple[pl.DataFrame, Columns]] = {}
    refusals = []
    for name in [options.source] if options.source else workbook.sheet_names:
        cells = workbook.load_sheet(name, header_row=None, dtypes="string").to_polars()
        rows = [[(cell or "").strip() for cell in row] for row in cells.head(SAMPLE_ROWS).iter_rows()]
        try:
            first_row, columns = find_header(rows, options.column_names)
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
    yield from table_pieces(blocks_of(cells, columns), columns, "excel", options)
