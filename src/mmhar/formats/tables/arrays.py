"""Point tables as arrays: NumPy's files, and the variables of MATLAB's."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from mmhar.errors import InputError
from mmhar.formats.options import ReadOptions
from mmhar.formats.tables.columns import has_position, layout_of_nameless, match_columns, needed_columns
from mmhar.formats.tables.table import BLOCK_ROWS, table_pieces
from mmhar.recording import CHANNELS, Array, Recording


def read_pieces(path: Path, options: ReadOptions) -> Iterator[Recording]:
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            variables = {"array": loaded}
        else:
            with loaded:
                variables = dict(loaded)
    except ValueError as error:
        if "object" not in str(error).lower():
            raise
        raise InputError("holds pickled objects, which are never loaded; save plain arrays") from error
    yield from array_pieces(variables, "numpy", options)


def array_pieces(variables: dict[str, Any], format_name: str, options: ReadOptions) -> Iterator[Recording]:
    """`variables` are by path, as in "cloud/x" for a struct's field. A list holds an array for each frame."""
    headings, vectors, wanted = _table(_chosen(variables, options.source), options.column_names)
    columns = needed_columns(headings, wanted)
    blocks = (
        {
            role: _series(vectors[column.position][start : start + BLOCK_ROWS])
            for role, column in columns.items()
        }
        for start in range(0, len(vectors[0]), BLOCK_ROWS)
    )
    yield from table_pieces(blocks, columns, format_name, options)


def _chosen(variables: dict[str, Any], source: str | None) -> dict[str, Any]:
    """The variables at or within `source`, each by its last name unless another has the same."""
    if source and len(variables) > 1:
        found = _listed(variables)
        variables = {path: value for path, value in variables.items() if f"/{source}/" in f"/{path}/"}
        if not variables:
            raise InputError(f"has no variable {source!r}, only {found}")
    several = {path: each for path, each in variables.items() if isinstance(each, list) or np.size(each) > 1}
    names = {path: path.rpartition("/")[2] for path in several or variables}
    uses = Counter(names.values())
    if has_position(match_columns([name for name in uses if uses[name] > 1])):
        raise InputError(f"holds several tables ({_listed(names)}); pick one with --columns source=NAME")
    return {name if uses[name] == 1 else path: variables[path] for path, name in names.items()}


def _listed(names: Iterable[str]) -> str:
    return ", ".join(islice(names, 20)) or "none"


def _series(values: Array) -> pl.Series:
    if values.dtype.kind in "fiub":
        return pl.Series(np.array(values, np.float64))
    return pl.Series(np.array(values, "datetime64[us]" if values.dtype.kind == "M" else str))


def _table(variables: dict[str, Any], wanted: str | None) -> tuple[list[str], list[Array], str | None]:
    """Headings and columns, and the `--columns` that applies to them."""
    arrays = {name: value for name, value in variables.items() if isinstance(value, np.ndarray)}
    for array in arrays.values():
        if array.dtype.names:
            return list(array.dtype.names), [array[name].ravel() for name in array.dtype.names], wanted
    vectors = {
        name: array.ravel()
        for name, array in arrays.items()
        if array.size and array.size == max(array.shape, default=0)
    }
    longest = max(map(len, vectors.values()), default=0)
    vectors = {name: vector for name, vector in vectors.items() if len(vector) == longest}
    candidates = [value for value in variables.values() if _holds_points(value)]
    if len(vectors) >= 3 and (not candidates or has_position(match_columns(list(vectors)))):
        return list(vectors), list(vectors.values()), wanted
    if len(candidates) != 1:
        raise InputError(
            "must hold one matrix of points, or a vector for each column; "
            f"pick one with --columns source=NAME. Its variables: {_listed(variables)}"
        )
    if isinstance(candidates[0], list) or candidates[0].ndim == 3:
        return _stacked(candidates[0], wanted)
    matrix = candidates[0]
    width = len(wanted.split(",")) if wanted and "=" not in wanted else min(matrix.shape)
    if matrix.shape[1] != width and matrix.shape[0] < matrix.shape[1]:
        matrix = matrix.T
    return [""] * matrix.shape[1], list(matrix.T), wanted or layout_of_nameless(matrix[:5000])


def _holds_points(value: Any) -> bool:
    if isinstance(value, list):
        return bool(value) and all(
            isinstance(frame, np.ndarray) and frame.dtype.kind in "fiu" for frame in value
        )
    return (
        isinstance(value, np.ndarray)
        and value.dtype.kind in "fiu"
        and value.ndim in (2, 3)
        and value.shape[-1] > 1
        and len(value) > 1
    )


def _stacked(frames: Any, wanted: str | None) -> tuple[list[str], list[Array], str | None]:
    """One (points, columns) array for each frame, padded with rows of zeros or NaN."""
    frames = [np.atleast_2d(frame) for frame in frames]
    widths = {frame.shape[1] for frame in frames if frame.size}
    if len(widths) != 1 or any(frame.ndim != 2 for frame in frames):
        raise InputError("its frames must each have a row for each point, and the same columns")
    width = widths.pop()
    kept = [frame[np.nan_to_num(frame).any(axis=1)].reshape(-1, width) for frame in frames]
    numbers = np.repeat(np.arange(len(kept)), [len(frame) for frame in kept])
    names = list(CHANNELS[:width]) if width <= len(CHANNELS) else [""] * width
    if wanted and "=" not in wanted:
        given = wanted.split(",")
        wanted = ",".join([*given, *"_" * (width - len(given)), "frame"])
    return [*names, "frame"], [*np.concatenate(kept).T, numbers], wanted
