"""MATLAB files: versions 4 to 7 through SciPy, and 7.3, which is HDF5."""

import math
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mmhar.errors import InputError, needs_extra
from mmhar.formats import limits
from mmhar.formats.limits import check_size
from mmhar.formats.nested.clouds import DEEPEST
from mmhar.formats.nested.documents import document_pieces
from mmhar.formats.options import ReadOptions
from mmhar.formats.tables.conversion import Conventions
from mmhar.recording import Recording

_WHAT = "a MATLAB or HDF5 file"
_ITEM_BYTES = 200  # What Python needs for an array or a dictionary, besides its content.
# From version 5 on, a file is a header and then tagged elements. These are the tags' types.
_HEADER_BYTES = 128
_VALUE_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_ARRAY, _COMPRESSED = 14, 15
# By class, the elements of an array of numbers or text: flags, shape, name, two indices if sparse, values.
_ELEMENT_COUNTS = dict.fromkeys(range(4, 16), 4) | {5: 6}
_DENSE = set(range(1, 16)) - {5}  # The classes whose every entry takes a byte or more.
_FLAGS_TAG = [6, 8]  # SciPy skips it unread, so with another size we would check other bytes than it reads.
_MOST_DIMENSIONS = 32
_COMPLEX = 1 << 11  # In the flags; it adds an element.


def read_pieces(path: Path, options: ReadOptions) -> Iterator[Recording]:
    """The frames in the file's variables."""
    yield from document_pieces(load(path), Conventions("matlab", counts_tics=True), options)


def load(path: Path) -> dict[str, Any]:
    """The variables, with a dictionary for each struct and a list for each array of cells or structs."""
    with needs_extra("formats"):
        import h5py
        from scipy.io.matlab import loadmat, matfile_version

    if h5py.is_hdf5(path):
        with h5py.File(path, "r") as file:
            return _Hdf5Loader(file).load(file)
    check_size(path.stat().st_size, _WHAT)
    if matfile_version(path)[0] == 1:
        data = memoryview(path.read_bytes())
        _check_elements(data[_HEADER_BYTES:], "<" if data[_HEADER_BYTES - 2] == ord("I") else ">")
    return {name: value for name, value in loadmat(path, simplify_cells=True).items() if name[:2] != "__"}


class _Hdf5Loader:
    """MATLAB, which leaves a block before the HDF5 data, stores every array's axes in reverse order."""

    def __init__(self, file: Any) -> None:
        self._file = file
        self._size = 0

    def load(self, item: Any, depth: int = 0) -> Any:
        import h5py

        self._size += getattr(item, "nbytes", 0) + _ITEM_BYTES
        check_size(self._size, _WHAT)
        if depth > DEEPEST:
            return None
        if isinstance(item, h5py.Group):
            own = [
                name
                for name in item
                if name[0] != "#" and isinstance(item.get(name, getlink=True), h5py.HardLink)
            ]
            fields = {name: self.load(item[name], depth + 1) for name in own}
            # In an array of structs, each field is a list without a class of its own.
            if fields and all(
                isinstance(fields[name], list) and "MATLAB_class" not in item[name].attrs for name in own
            ):
                return [dict(zip(own, values, strict=True)) for values in zip(*fields.values(), strict=False)]
            return fields
        if (
            not isinstance(item, h5py.Dataset)
            or item.external
            or item.is_virtual
            or item.attrs.get("MATLAB_class") == b"char"
        ):
            return None
        if "MATLAB_empty" in item.attrs:  # It holds its shape.
            return np.zeros(0)
        if h5py.check_dtype(ref=item.dtype):
            return [self.load(self._file[cell], depth + 1) for cell in item[()].ravel()]
        values = np.squeeze(np.transpose(item[()])) if self._file.userblock_size else np.asarray(item[()])
        return values[()]  # A single value comes out of its array.


def _check_elements(data: memoryview, order: str, unpacked: int = 0) -> int:
    """SciPy trusts an array's flags and tags, and a damaged one crashes the whole process.

    Gives the number of bytes that have been unpacked, counting from `unpacked`.
    """
    for kind, body in _elements(data, order):
        if kind == _COMPRESSED:
            content = zlib.decompressobj().decompress(body, limits.MOST_UNPACKED_BYTES + 1)
            check_size(unpacked + len(content), _WHAT)
            unpacked = _check_elements(memoryview(content), order, unpacked + len(content))
        elif kind == _ARRAY and body:
            *flags_tag, flags = struct.unpack_from(f"{order}III", body)
            if flags_tag != _FLAGS_TAG:
                raise InputError("is damaged: one of its arrays has no flags")
            count = _ELEMENT_COUNTS.get(flags & 0xFF)
            kinds, parts = zip(*_elements(body, order), strict=True)
            is_whole = not count or (
                len(parts) == count + bool(flags & _COMPLEX)
                and len(parts[1]) >= 4
                and _VALUE_TYPES.issuperset(kinds)
            )
            if not is_whole or (flags & 0xFF in _DENSE and _stated_size(parts, order) > len(body)):
                raise InputError("is damaged: one of its arrays does not add up")
            if not count:
                unpacked = _check_elements(body, order, unpacked)
    return unpacked


def _stated_size(parts: tuple[memoryview, ...], order: str) -> int:
    """An array's number of entries. SciPy makes room for them all before it reads one."""
    shape = parts[1][: 4 * _MOST_DIMENSIONS] if len(parts) > 1 else b""
    return math.prod(struct.unpack_from(f"{order}{len(shape) // 4}I", shape))


def _elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    at = 0
    while at + 8 <= len(data):
        kind, size = struct.unpack_from(f"{order}II", data, at)
        if kind >> 16:  # Up to four bytes lie in the tag itself.
            yield kind & 0xFFFF, data[at + 4 : at + 4 + (kind >> 16)]
            at += 8
        elif at + 8 + size > len(data):
            raise InputError("is damaged or cut short: one of its arrays does not add up")
        else:
            yield kind, data[at + 8 : at + 8 + size]
            at += 8 + size + (0 if kind == _COMPRESSED else -size % 8)
