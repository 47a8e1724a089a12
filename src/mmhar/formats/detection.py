"""Telling a recording's format from its content."""

import re
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from mmhar.errors import InputError
from mmhar.formats.blocks import MAX_LINE_BYTES
from mmhar.formats.byte_text import HEAD_BYTES, TI_MAGIC, TI_MAGIC_BASE64, spelling_in
from mmhar.formats.numbered_files import chunks_of, frame_files
from mmhar.formats.options import OWN_CODE, ReadOptions
from mmhar.recording import Recording

_LONGEST_PREAMBLE = (1 << 20) + 64  # A capture may start just after the start of the longest packet.
_NODENS = re.compile(rb'"(addr|sensorID)"\s*:|addr\W+(num_occ|full data)', re.IGNORECASE)
_ROSTOPIC = re.compile(rb"^point_id:|^header:\s+(seq|stamp):", re.MULTILINE)
_JSON = re.compile(rb'\{\s*"|\[[\s\[\],]*(\{|-?\d[\d.e+-]*\s*[,\]])')
_JSON_LINE = re.compile(rb'(\{\s*"|\[\s*[{\[\]]).*(?<=[}\]])\s*')
_FIRST_LINES = 8
_VISUALIZER = re.compile(rb'(?=.*"data"\s*:\s*\[).*"(cfg|frameData)"\s*:', re.DOTALL)
_NAMES_POINTS = re.compile(
    rb'(^|[,;\t|"])(pos_?)?x(_pos)?[,;\t|"]|"point_?(cloud|s)"', re.IGNORECASE | re.MULTILINE
)
_PICKLE = f"is a Python pickle, which is never loaded, as it could run code; if you trust it, {OWN_CODE}"
_ARCHIVES = {
    b"\x1f\x8b\x08": "gzip",
    b"7z\xbc\xaf": "7z",
    b"Rar!\x1a": "RAR",
    b"\xfd7zXZ": "xz",
    b"BZh91AY": "bzip2",
    b"\x28\xb5\x2f\xfd": "Zstandard",
}
_TAR_MARK_AT = 257


@dataclass(frozen=True)
class Reader:
    """A function in this package, named rather than imported so that a file loads only its own libraries.

    It gives points in our axes or, if the options state the file's axes, as the file has them.
    """

    module: str
    function: str = "read_pieces"
    takes_names: bool = True  # It heeds the names in `--columns`; false if the format fixes them.
    takes_source: bool = True  # It heeds `--columns source=`.

    def load(self) -> Callable[[Path, ReadOptions], Iterator[Recording]]:
        """Import the function."""
        return getattr(import_module(f"mmhar.formats.{self.module}"), self.function)


def _fixed(module: str, function: str = "read_pieces") -> Reader:
    return Reader(module, function, takes_names=False, takes_source=False)


_BAG = Reader("ros.rosbag")
_SIGNATURES = {
    b"\x93NUMPY": Reader("nested.numpy_files"),
    b"MATLAB 7.3": Reader("nested.matlab"),
    b"\x89HDF": Reader("nested.matlab"),
    b"MATLAB 5": Reader("nested.matlab"),
    b"\xd0\xcf\x11\xe0": Reader("tables.excel"),
    b"#ROSBAG": _BAG,
    b"\x89MCAP": _BAG,
    b"SQLite format 3": _BAG,
}


def reader_for(path: Path, options: ReadOptions) -> Reader:
    """The reader for a file or folder. What none can read is refused by name."""
    if path.is_dir():
        return _folder_reader(path, options)
    if not path.is_file():
        raise InputError("is not a regular file" if path.exists() else "no such file or folder")
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
        for signature, reader in _SIGNATURES.items():
            if head.startswith(signature):
                return reader
        if head.startswith(b"PAR1"):
            from mmhar.formats.parquet import is_native

            return _fixed("parquet", "read_native") if is_native(path) else Reader("parquet")
        if head.startswith(b"PK\x03\x04"):
            return _zip_reader(path)
        _refuse_packed(head, path)
        if TI_MAGIC in head or (b"\0" in head and TI_MAGIC in head + file.read(_LONGEST_PREAMBLE)):
            return _fixed("ti_uart.capture")
    if b"\0" not in head:
        return _text_reader(head.removeprefix(b"\xef\xbb\xbf").lstrip(), path)
    if path.suffix.lower() == ".mat":  # Version 4 has no signature.
        return Reader("nested.matlab")
    raise InputError(
        "is no recording that mmhar knows: it is not UTF-8 text and holds no TI frames (save a table as CSV "
        "UTF-8; if each file is one frame, give their folder; "
        "raw ADC samples and firmware images hold no points)"
    )


def _folder_reader(folder: Path, options: ReadOptions) -> Reader:
    if (folder / "metadata.yaml").is_file():
        return _BAG
    if chunks := chunks_of(folder):
        return _fixed("ti_uart.visualizer" if chunks[0].suffix.lower() == ".json" else "ti_uart.capture")
    with frame_files(folder, options)[0][0].open("rb") as file:
        is_uart = TI_MAGIC in file.read(HEAD_BYTES)
    return Reader("ti_uart.capture", takes_names=False) if is_uart else Reader("nested.frame_files")


def _refuse_packed(head: bytes, path: Path) -> None:
    packers = [name for signature, name in _ARCHIVES.items() if head.startswith(signature)]
    if packers or head.startswith(b"ustar", _TAR_MARK_AT):
        raise InputError(f"is a {packers[0] if packers else 'tar'} archive; unpack it first")
    # A capture that starts within a frame may begin with any two bytes.
    if path.suffix.lower() in (".pkl", ".pickle") or (
        re.match(rb"\x80[\x02-\x05]", head) and TI_MAGIC not in head
    ):
        raise InputError(_PICKLE)


def _zip_reader(path: Path) -> Reader:
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
    if any(name.endswith(".npy") and "/" not in name for name in names):
        return Reader("nested.numpy_files")
    if any(name.startswith("xl/") or name == "content.xml" for name in names):
        return Reader("tables.excel")
    if any(name.endswith("/data.pkl") for name in names):  # As torch.save writes.
        raise InputError(_PICKLE)
    raise InputError("is a zip archive; unpack it first")


def _is_json_lines(path: Path) -> bool:
    """Whether two of the first lines each hold a whole record."""
    with path.open("rb") as file:
        lines = file.read(MAX_LINE_BYTES).splitlines()[:_FIRST_LINES]
    return sum(bool(_JSON_LINE.fullmatch(line.removeprefix(b"\xef\xbb\xbf"))) for line in lines) > 1


def _text_reader(head: bytes, path: Path) -> Reader:
    if not head:
        raise InputError("is empty")
    if head.startswith(b"version https://git-lfs"):
        raise InputError("is a Git LFS pointer, not the recording itself; run git lfs pull")
    names_points = _NAMES_POINTS.search(head)
    if TI_MAGIC_BASE64 in head or (
        _NODENS.search(head[:4096]) and not re.search(rb'(?i)"point_?(cloud|s)"', head)
    ):
        return Reader("nodens.gateway_log", takes_names=False)
    if not names_points and spelling_in(head):
        return _fixed("ti_uart.capture", "read_text")
    if re.search(rb"(?m)^[{\[]", head[:4096]) and _is_json_lines(path):
        return Reader("nested.json_files", "read_lines")
    if _JSON.match(head) or (path.suffix.lower() == ".json" and re.search(rb"(?m)^[{\[]", head)):
        return _fixed("ti_uart.visualizer") if _VISUALIZER.match(head) else Reader("nested.json_files")
    if _ROSTOPIC.search(head[:4096]):
        return _fixed("ros.rostopic")
    return Reader("tables.text_table")
