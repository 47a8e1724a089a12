"""Point tables as NumPy and MATLAB arrays."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from mmhar.errors import InputError, needs_extra
from mmhar.formats.columns import has_position, layout_of_nameless, match_columns, needed_columns
from mmhar.formats.options import ReadOptions
from mmhar.formats.table import BLOCK_ROWS, table_pieces
from mmhar.recording import CHANNELS, Array, Recording


def read_numpy(path: Path, options: ReadOptions) -> Iterator[Recording]:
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
    yield from _pieces(variables, "numpy", options)


def read_matlab(path: Path, options: ReadOptions) -> Iterator[Recording]:
    with needs_extra("formats"):
        from scipy.io import loadmat

    yield from _pieces(_flattened(loadmat(path, simplify_cells=True)), "matlab", options)


def read_hdf5(path: Path, options: ReadOptions) -> Iterator[Recording]:
    """MATLAB 7.3 files are HDF5, with every array's axes in reverse order."""
    with needs_extra("formats"):
        import h5py

    variables: dict[str, Any] = {}

    def collect(name: str, item: Any) -> None:
        if name.startswith("#") or not isinstance(item, h5py.Dataset) or item.external or item.is_virtual:
            return
        if h5py.check_dtype(ref=item.dtype):
            variables[name] = [np.transpose(_stored(file[cell])) for cell in item[()].ravel()]
        elif item.attrs.get("MATLAB_class") != b"char":
            variables[name] = np.transpose(_stored(item)) if file.userblock_size else _stored(item)

    with h5py.File(path, "r") as file:
        file.visititems(collect)
    yield from _pieces(
        {name.rpartition("/")[2]: value for name, value in variables.items()}, "matlab", options
    )


def _stored(dataset: Any) -> Array:
    """MATLAB stores an empty array as its shape."""
    is_empty = "MATLAB_empty" in dataset.attrs or not hasattr(dataset, "dtype")
    return np.zeros((0, 0)) if is_empty else dataset[()]


def _flattened(variables: Mapping[str, Any]) -> dict[str, Any]:
    """A struct's fields count as variables."""
    flat: dict[str, Any] = {}
    for name, value in variables.items():
        if isinstance(value, Mapping):
            flat |= _flattened(value)
        elif not name.startswith("__"):
            flat[name] = list(value.ravel()) if getattr(value, "dtype", None) == np.dtype(object) else value
    return flat


def _pieces(variables: dict[str, Any], format_name: str, options: ReadOptions) -> Iterator[Recording]:
    if options.source in variables:
        variables = {options.source: variables[options.source]}
    headings, vectors, wanted = _table(variables, options.column_names)
    columns = needed_columns(headings, wanted)
    blocks = (
        {
            role: _series(vectors[column.position][start : start + BLOCK_ROWS])
            for role, column in columns.items()
        }
        for start in range(0, len(vectors[0]), BLOCK_ROWS)
    )
    yield from table_pieces(blocks, columns, format_name, options)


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
    candidates = [value for name, value in variables.items() if _holds_points(value)]
    if len(vectors) >= 3 and (not candidates or has_position(match_columns(list(vectors)))):
        return list(vectors), list(vectors.values()), wanted
    if len(candidates) != 1:
        found = ", ".join(list(variables)[:20]) or "none"
        raise InputError(
            f"must hold one matrix of points, or a vector for each column; "
            f"pick one with --columns source=NAME. Its variables: {found}"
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
        and min(value.shape[-1:]) > 1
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
