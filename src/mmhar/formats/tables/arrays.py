"""A point table as arrays: a vector for each column, a record array, or one matrix."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import polars as pl

from mmhar.errors import InputError
from mmhar.formats.options import ReadOptions
from mmhar.formats.tables.columns import (
    cell_positions,
    match_columns,
    needed_columns,
    position_roles,
    split_entries,
)
from mmhar.formats.tables.conversion import Conventions
from mmhar.formats.tables.nameless import table_layout
from mmhar.formats.tables.table import block_rows, table_pieces
from mmhar.recording import Array, Recording

_SAMPLE_ROWS = 5000


def array_pieces(arrays: dict[str, Array], kind: Conventions, options: ReadOptions) -> Iterator[Recording]:
    """`arrays` are vectors and matrices by path, as in "cloud/x" for a struct's field."""
    headings, vectors, wanted = _table(_by_last_name(arrays), options.column_names)
    columns = needed_columns(headings, wanted)
    rows = block_rows(columns)
    blocks = (
        {name: _series(vectors[at][start : start + rows]) for name, at in cell_positions(columns).items()}
        for start in range(0, len(vectors[0]), rows)
    )
    yield from table_pieces(blocks, columns, kind, options)


def names_a_table(arrays: dict[str, Array]) -> bool:
    """Whether the names of the vectors, or of a record array's fields, say where points are."""
    names = [name for array in arrays.values() for name in array.dtype.names or ()]
    return bool(
        position_roles(match_columns([*names, *(path.rpartition("/")[2] for path in _vectors(arrays))]))
    )


def _by_last_name(arrays: dict[str, Array]) -> dict[str, Array]:
    """Each array by its last name, unless another has the same."""
    several = {path: array for path, array in arrays.items() if array.size > 1}
    names = {path: path.rpartition("/")[2] for path in several or arrays}
    uses = Counter(names.values())
    if position_roles(match_columns([name for name in uses if uses[name] > 1])):
        raise InputError(
            f"holds several tables ({', '.join(list(names)[:20])}); pick one with --columns source=NAME"
        )
    return {name if uses[name] == 1 else path: arrays[path] for path, name in names.items()}


def _vectors(arrays: dict[str, Array]) -> dict[str, Array]:
    """The longest of the vectors."""
    vectors = {name: array for name, array in arrays.items() if 0 < array.size == max(array.shape)}
    longest = max((vector.size for vector in vectors.values()), default=0)
    return {name: vector.ravel() for name, vector in vectors.items() if vector.size == longest}


def _series(values: Array) -> pl.Series:
    if values.dtype.kind in "fiub":
        return pl.Series(np.array(values, np.float64))
    return pl.Series(np.array(values, "datetime64[us]" if values.dtype.kind == "M" else str))


def _table(arrays: dict[str, Array], wanted: str | None) -> tuple[list[str], list[Array], str | None]:
    """Headings and columns, and the `--columns` that applies to them."""
    for array in arrays.values():
        if array.dtype.names:
            return list(array.dtype.names), [array[name].ravel() for name in array.dtype.names], wanted
    vectors = _vectors(arrays)
    matrices = {
        name: own
        for name, own in arrays.items()
        if own.dtype.kind in "fiu" and own.ndim == 2 and min(own.shape) > 1
    }
    if len(vectors) >= 3 and (not matrices or names_a_table(vectors)):
        return list(vectors), list(vectors.values()), wanted
    if len(matrices) > 1:
        raise InputError(
            f"holds several tables ({', '.join(list(matrices)[:20])}); pick one with --columns source=NAME"
        )
    if not matrices:
        raise InputError(
            "holds no matrix of points, no vector for each column, and no points for each frame, "
            f"only {', '.join(list(arrays)[:20])}"
        )
    (matrix,) = matrices.values()
    in_order, _ = split_entries(wanted)
    if matrix.shape[1] != (len(in_order) or min(matrix.shape)) and matrix.shape[0] < matrix.shape[1]:
        matrix = matrix.T
    if not in_order and (known := table_layout(matrix[:_SAMPLE_ROWS])):
        wanted = f"{known},{wanted or ''}".rstrip(",")
    return [""] * matrix.shape[1], list(matrix.T), wanted
