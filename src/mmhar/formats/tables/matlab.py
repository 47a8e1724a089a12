"""MATLAB files: versions 4 to 7 through SciPy, and 7.3, which is HDF5."""

import struct
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mmhar.errors import InputError, needs_extra
from mmhar.formats.options import ReadOptions
from mmhar.formats.tables.arrays import array_pieces
from mmhar.recording import Array, Recording

# From version 5 on, a file is a header and then tagged elements. These are the tags' types.
_HEADER_BYTES = 128
_VALUE_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_ARRAY, _COMPRESSED = 14, 15
# By class, the elements of an array of numbers or text: flags, shape, name, two indices if sparse, values.
_ELEMENT_COUNTS = dict.fromkeys(range(4, 16), 4) | {5: 6}
_COMPLEX = 1 << 11  # In the flags; it adds an element.


def read_pieces(path: Path, options: ReadOptions) -> Iterator[Recording]:
    with needs_extra("formats"):
        from scipy.io.matlab import loadmat, matfile_version

    if matfile_version(path)[0] == 1:
        data = memoryview(path.read_bytes())
        _check_elements(data[_HEADER_BYTES:], "<" if data[_HEADER_BYTES - 2] == ord("I") else ">")
    yield from array_pieces(_flattened(loadmat(path, simplify_cells=True)), "matlab", options)


def read_hdf5(path: Path, options: ReadOptions) -> Iterator[Recording]:
    """MATLAB, which leaves a block before the HDF5 data, stores every array's axes in reverse order."""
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
    yield from array_pieces(variables, "matlab", options)


def _stored(dataset: Any) -> Array:
    """MATLAB stores an empty array as its shape."""
    is_empty = "MATLAB_empty" in dataset.attrs or not hasattr(dataset, "dtype")
    return np.zeros((0, 0)) if is_empty else dataset[()]


def _flattened(variables: Mapping[str, Any], within: str = "") -> dict[str, Any]:
    """A struct's fields count as variables."""
    flat: dict[str, Any] = {}
    for name, value in variables.items():
        if isinstance(value, Mapping):
            flat |= _flattened(value, f"{within}{name}/")
        elif not name.startswith("__"):
            is_cells = getattr(value, "dtype", None) == np.dtype(object)
            flat[within + name] = list(value.ravel()) if is_cells else value
    return flat


def _check_elements(data: memoryview, order: str) -> None:
    """SciPy trusts an array's flags and tags, and a damaged one crashes the whole process."""
    for kind, body in _elements(data, order):
        if kind == _COMPRESSED:
            _check_elements(memoryview(zlib.decompressobj().decompress(body)), order)
        elif kind == _ARRAY and body:
            (flags,) = struct.unpack_from(f"{order}I", body, 8)
            if count := _ELEMENT_COUNTS.get(flags & 0xFF):
                kinds, parts = zip(*_elements(body, order), strict=True)
                is_whole = len(parts) == count + bool(flags & _COMPLEX) and len(parts[1]) >= 4
                if not (is_whole and _VALUE_TYPES.issuperset(kinds)):
                    raise InputError("is damaged: one of its arrays does not add up")
            else:
                _check_elements(body, order)


def _elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    at = 0
    while at + 8 <= len(data):
        kind, size = struct.unpack_from(f"{order}II", data, at)
        if kind >> 16:  # Up to four bytes lie in the tag itself.
            yield kind & 0xFFFF, data[at + 4 : at + 4 + (kind >> 16)]
            at += 8
        else:
            yield kind, data[at + 8 : at + 8 + size]
            at += 8 + size + (0 if kind == _COMPRESSED else -size % 8)
