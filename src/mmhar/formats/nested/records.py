"""Sources that keep their frames apart themselves, laid out as one table of points."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from mmhar.errors import InputError
from mmhar.formats.options import ReadOptions
from mmhar.formats.tables.cells import Cells, to_numbers, uses_decimal_comma
from mmhar.formats.tables.columns import Column, Columns, needed_columns, split_entries
from mmhar.formats.tables.conversion import Conventions
from mmhar.formats.tables.headings import CARTESIAN, FRAME_ROLES, role_of
from mmhar.formats.tables.nameless import cloud_layout
from mmhar.formats.tables.table import table_pieces
from mmhar.recording import CHANNELS, Array, Recording, check_frame_size

MANY_FRAMES = "its parts each hold many frames, so they are recordings of their own; read them one at a time"
_BATCH_POINTS = 100_000
_BATCH_FRAMES = 20_000


@dataclass(frozen=True, slots=True)
class Record:
    """One frame, as its source holds it."""

    # Equally long lists or arrays by heading. Columns without names are headed by their position, from 0.
    points: Mapping[Any, Any] = field(default_factory=dict)
    fields: Mapping[str, Any] = field(default_factory=dict)  # Single values, such as its number and time.
    is_transposed: bool = False  # The source held a column for each point.

    def __len__(self) -> int:
        return len(next(iter(self.points.values()), ()))


def record_pieces(records: Iterable[Record], kind: Conventions, options: ReadOptions) -> Iterator[Recording]:
    """Frames from consecutive records. The first with points says which columns there are."""
    batches = _batches(records)
    first: list[Record] = []
    for batch in batches:
        first += batch
        if any(map(len, batch)):
            break
    model = next(filter(len, first), Record(dict.fromkeys(CARTESIAN, ())))
    keys = list(model.points)
    names, notes = _names(first, model, options.column_names)
    _, by_name = split_entries(options.column_names)
    asked = {source.casefold() for _, source in by_name}
    fields = [
        name
        for name in dict.fromkeys(chain.from_iterable(record.fields for record in (model, *first[:100])))
        if role_of(name) in FRAME_ROLES or name.strip().casefold() in asked
    ]
    # A frame's own time is better than its points', which may count from the frame's start.
    superseded = {role_of(name) for name in fields} & {"time"}
    headings = [*("" if role_of(name) in superseded else name for name in names), *fields]
    columns = needed_columns(headings, ",".join(map("=".join, by_name)))
    columns.pop("index", None)
    if any(column.slots for column in columns.values()):
        raise InputError("each of its frames holds points in numbered columns; save them as one table")
    blocks = _blocks(chain([first], batches), keys, fields, columns)
    kind = replace(kind, notes=(*kind.notes, *notes))
    yield from table_pieces(blocks, columns | {"record": Column(len(headings), "")}, kind, options)


def _batches(records: Iterable[Record]) -> Iterator[list[Record]]:
    batch: list[Record] = []
    points = 0
    for record in records:
        check_frame_size(len(record))
        batch.append(record)
        points += len(record)
        if points >= _BATCH_POINTS or len(batch) >= _BATCH_FRAMES:
            yield batch
            batch, points = [], 0
    if batch:
        yield batch


def _names(records: list[Record], model: Record, wanted: str | None) -> tuple[list[str], tuple[str, ...]]:
    """A heading for each column of points, and a note if they are assumed."""
    keys = list(model.points)
    in_order, by_name = split_entries(wanted)
    if in_order:
        if any(map(role_of, in_order[len(keys) :])):
            raise InputError(f"--columns names {len(in_order)} columns, but its points have {len(keys)}")
        needed_columns([""] * len(keys), ",".join(in_order))
        return [*in_order, *[""] * len(keys)][: len(keys)], ()
    if all(isinstance(key, str) for key in keys):
        return keys, ()
    if any(role_of(name) in ("y", "range") and source.isdecimal() for name, source in by_name):
        return [""] * len(keys), ()
    if not 2 <= len(keys) <= len(CHANNELS):
        raise InputError(
            f"its points' {len(keys)} columns have no names; name them in order with --columns, "
            "such as x,y,z,_,doppler,snr (_ skips one)"
        )
    cells = [_joined([record for record in records if len(record)], key) for key in keys]
    comma = uses_decimal_comma(cells)
    layout = cloud_layout(np.column_stack([to_numbers(own, comma) for own in cells]), model.is_transposed)
    note = f"Its columns have no names, and are read as {','.join(layout)}; --columns can name others."
    return [*layout, *[""] * (len(keys) - len(layout))], (note,)


def _blocks(
    batches: Iterable[list[Record]], keys: list[Any], fields: list[str], columns: Columns
) -> Iterator[Cells]:
    """An empty frame becomes one row of nulls."""
    first = 0
    for batch in batches:
        counts = np.array([len(record) for record in batch])
        frames = np.repeat(np.arange(len(batch)), np.maximum(counts, 1))
        is_point = counts[frames] > 0
        points = pl.Series(np.where(is_point, np.cumsum(is_point) - 1, np.nan), nan_to_null=True).cast(
            pl.UInt32
        )
        filled = [record for record in batch if len(record)]
        block = {"record": pl.Series(first + frames)}
        for role, column in columns.items():
            if column.position < len(keys):
                block[role] = _joined(filled, keys[column.position]).gather(points)
            else:
                name = fields[column.position - len(keys)]
                block[role] = series_of([record.fields.get(name) for record in batch]).gather(frames)
            if role in ("frame", "time") and column.position < len(keys):
                _refuse_whole_recordings(role, block[role], frames)
        yield block
        first += len(batch)


def _refuse_whole_recordings(role: str, cells: pl.Series, parts: Array) -> None:
    """A frame's points share one number and time, or each have their own. A recording's come in runs."""
    spread = pl.DataFrame({"part": parts, "value": cells}).group_by("part")
    _, distinct, points = spread.agg(pl.col("value").n_unique(), pl.len())
    in_runs = (distinct > 1) & (
        distinct < (points if role == "frame" else points / 2)
    )  # Stamps may coincide.
    if 2 * in_runs.sum() > len(in_runs):
        raise InputError(MANY_FRAMES)


def _joined(records: list[Record], key: Any) -> pl.Series:
    """One column of all these records' points."""
    parts: list[Any] = [
        record.points[key] if key in record.points else [None] * len(record) for record in records
    ]
    if not parts:
        return pl.Series([None], dtype=pl.Float64)
    if all(isinstance(part, np.ndarray) and part.dtype.kind in "fiu" for part in parts):
        return pl.Series(np.concatenate(parts, dtype=np.float64))
    return series_of(list(chain.from_iterable(parts)))


def series_of(values: list[Any]) -> pl.Series:
    """Numbers if all the values are; or else text, which is then read as in any table."""
    if not any(isinstance(value, str) for value in values):
        try:
            return pl.Series(np.array(values, np.float64).reshape(len(values)))
        except (TypeError, ValueError, OverflowError):
            pass
    texts = (
        None if value is None else str(value)[:100].encode(errors="replace").decode() for value in values
    )
    return pl.Series([text or None for text in texts], dtype=pl.String)
