"""Telling a recording's format from its content."""

import re
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from mmhar.errors import InputError
from mmhar.formats.options import ReadOptions
from mmhar.recording import Recording

TI_MAGIC = bytes([2, 1, 4, 3, 6, 5, 8, 7])
TI_MAGIC_BASE64 = b"AgEEAwYFCA"
_HEAD_BYTES = 1 << 16
_LONGEST_PREAMBLE = (1 << 20) + 64  # A capture may start just after the start of the longest packet.
_NODENS = re.compile(rb'"(addr|sensorID)"\s*:|addr\W+(num_occ|full data)', re.IGNORECASE)
_ROSTOPIC = re.compile(rb"^point_id:|^header:\s+(seq|stamp):", re.MULTILINE)
_CHUNK = re.compile(r"(phistbytes|replay)_(\d+)\.(bin|json)", re.IGNORECASE)


@dataclass(frozen=True)
class Reader:
    """A function in this package, named rather than imported so that a file loads only its own libraries."""

    module: str
    function: str = "read_pieces"
    axes: str | None = None  # Where the format's x, y and z point, if not as ours do.

    def load(self) -> Callable[[Path, ReadOptions], Iterator[Recording]]:
        return getattr(import_module(f"mmhar.formats.{self.module}"), self.function)


_BAG = Reader("ros.rosbag", axes="ros")
_SIGNATURES = {
    b"PAR1": Reader("parquet"),
    b"\x93NUMPY": Reader("tables.arrays"),
    b"MATLAB 7.3": Reader("tables.matlab", "read_hdf5"),
    b"\x89HDF": Reader("tables.matlab", "read_hdf5"),
    b"MATLAB 5": Reader("tables.matlab"),
    b"\xd0\xcf\x11\xe0": Reader("tables.excel"),
    b"#ROSBAG": _BAG,
    b"\x89MCAP": _BAG,
    b"SQLite format 3": _BAG,
}


def reader_for(path: Path) -> Reader:
    if path.is_dir():
        if (path / "metadata.yaml").is_file():
            return _BAG
        chunks = chunks_of(path)
        if not chunks:
            raise InputError(
                "is a folder, but neither a ROS 2 bag nor pHistBytes_N.bin or replay_N.json chunks"
            )
        return Reader("ti_uart.visualizer" if chunks[0].suffix.lower() == ".json" else "ti_uart.capture")
    if not path.is_file():
        raise InputError("is not a regular file" if path.exists() else "no such file or folder")
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
        for signature, reader in _SIGNATURES.items():
            if head.startswith(signature):
                return reader
        if head.startswith(b"PK\x03\x04"):
            return _zip_reader(path)
        if TI_MAGIC in head or (b"\0" in head and TI_MAGIC in head + file.read(_LONGEST_PREAMBLE)):
            return Reader("ti_uart.capture")
    if b"\0" not in head:
        return _text_reader(head.removeprefix(b"\xef\xbb\xbf").lstrip())
    if path.suffix.lower() == ".mat":  # Version 4 has no signature.
        return Reader("tables.matlab")
    raise InputError(
        "is no recording that mmhar knows: it is not UTF-8 text and holds no TI frames "
        "(save a table as CSV UTF-8; raw ADC samples and firmware images hold no points)"
    )


def chunks_of(path: Path) -> list[Path]:
    """The files of one recording in order: a folder's numbered chunks, or the file itself."""
    if not path.is_dir():
        return [path]
    found = [(match, child) for child in path.iterdir() if (match := _CHUNK.fullmatch(child.name))]
    kind = min((match[3].lower() for match, _ in found), default="", key=["json", "bin"].index)
    numbered = [(int(match[2]), child) for match, child in found if match[3].lower() == kind]
    return [child for _, child in sorted(numbered)]


def _zip_reader(path: Path) -> Reader:
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
    if any(name.endswith(".npy") and "/" not in name for name in names):
        return Reader("tables.arrays")
    if any(name.startswith("xl/") or name == "content.xml" for name in names):
        return Reader("tables.excel")
    raise InputError("is a zip archive; unpack it first")


def _text_reader(head: bytes) -> Reader:
    if not head:
        raise InputError("is empty")
    if head.startswith(b"version https://git-lfs"):
        raise InputError("is a Git LFS pointer, not the recording itself; run git lfs pull")
    if TI_MAGIC_BASE64 in head or _NODENS.search(head[:4096]):
        return Reader("nodens.gateway_log")
    if re.match(rb'\{\s*"|\[\s*\{', head):
        return Reader("ti_uart.visualizer")
    if _ROSTOPIC.search(head[:4096]):
        return Reader("ros.rostopic", axes="ros")
    return Reader("tables.text_table", axes="ros" if b"field.x" in head[:4096] else None)
