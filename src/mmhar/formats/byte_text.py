"""UART bytes that were saved as text: in hex, in decimal, or as Python prints them."""

import codecs
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

TI_MAGIC = bytes([2, 1, 4, 3, 6, 5, 8, 7])  # The word that starts each of TI's packets.
TI_MAGIC_BASE64 = b"AgEEAwYFCA"
HEAD_BYTES = 1 << 16  # The first magic word must be among these.

_BLOCK_BYTES = 1 << 20
_FEWEST_BYTES = 3  # Fewer, among other text, may be a count or part of a date.
_MARK = rb"[\s,;:'\"|-]{1,6}"  # Between two bytes.
_PREFIX = rb"(?:0x|\\x)"
_PREFIXED_MAGIC = re.compile(
    (rb"(?:%b)?" % _MARK).join(b"%b0?%d" % (_PREFIX, n) for n in TI_MAGIC), re.IGNORECASE
)
_HEX_MAGIC = re.compile((rb"(?:%b)?" % _MARK).join(b"0%d" % n for n in TI_MAGIC))
_DECIMAL_MAGIC = re.compile(rb"(?<![\d.])%b(?!\d)" % _MARK.join(b"0{0,2}%d" % n for n in TI_MAGIC))
_HEX_AFTER = re.compile(rb"(?:%b\d{1,2}){0,40}%b\d?[a-f][\da-f]?\b" % (_MARK, _MARK), re.IGNORECASE)
_HEX_BYTE, _HEX_BYTES = rb"[\da-f]{2}", rb"(?:[\da-f]{2})++"
_PRINTED_MAGIC = repr(TI_MAGIC)[2:-1].encode()
_PRINTED = re.compile(rb"""\bb'((?:[^'\\]|\\.)*+)'|\bb"((?:[^"\\]|\\.)*+)\"""")
_CLOCK = re.compile(rb"(?<![\d:])(\d\d?):(\d\d):(\d\d(?:\.\d+)?)(?![\d:])")
_SINCE_1970 = re.compile(rb"(?<![\w.])(1\d{9})\.?(\d{0,9})(?!\w)")


@dataclass(frozen=True)
class Spelling:
    """How a file writes its bytes, as the first magic word in it shows."""

    name: str  # "hex", "decimal" or "printed"
    byte: bytes = b""  # The pattern of one byte, or of several that stand together.
    marks: bytes = b""  # The characters between those.

    @cached_property
    def _run(self) -> re.Pattern[bytes]:
        """Bytes in a row that touch nothing else, such as the colon of a time or an address."""
        touching = rb"[\w%b]" % re.escape(bytes(set(b".:/-") - set(self.marks)))
        whole = rb"%b(?!%b)" % (self.byte, touching)
        more = rb"(?:[%b]+%b)*+" % (re.escape(self.marks), whole) if self.marks else b""
        return re.compile(rb"(?<!%b)%b%b" % (touching, whole, more), re.IGNORECASE)

    def split(self, line: bytes) -> tuple[bytes, bytes]:
        """A line's bytes, which are its longest run of them, and the text before those."""
        found = (_PRINTED if self.name == "printed" else self._run).finditer(line)
        run = max(found, key=lambda match: match.end() - match.start(), default=None)
        if not run:
            return b"", line
        data = self._decode(run)
        before, after = line[: run.start()], line[run.end() :]
        is_set_apart = before.rstrip().endswith((b'"', b"'", b"[")) or not re.search(rb"\w", before + after)
        is_data = len(data) >= _FEWEST_BYTES or is_set_apart or self.name == "printed"
        return (data, before) if is_data else (b"", line)

    def _decode(self, run: re.Match[bytes]) -> bytes:
        if self.name == "printed":
            with warnings.catch_warnings(action="ignore"):
                return codecs.escape_decode(run[1] or run[2] or b"", "ignore")[0]
        text = run[0].translate(bytes.maketrans(self.marks, b" " * len(self.marks)))
        if self.name == "decimal":
            return np.fromstring(text, np.uint8, sep=" ").tobytes()
        if self.byte in (_HEX_BYTE, _HEX_BYTES):
            return bytes.fromhex(text.decode())
        return bytes(int(digits, 16) for digits in re.sub(rb"(?i)" + _PREFIX, b" ", text).split())

    def cut(self, text: bytes) -> int:
        """Where a line that is too long to hold can be cut between two bytes."""
        last = max(map(text.rfind, self.marks or b"\\"))
        if last > 0:
            return last + bool(self.marks)
        return len(text) - (len(text) - len(text.rstrip(b"0123456789abcdefABCDEF"))) % 2 or len(text)


def spelling_in(text: bytes) -> Spelling | None:
    """None if the text spells no magic word."""
    if _PRINTED_MAGIC in text and _PRINTED.search(text):
        return Spelling("printed")
    if found := _PREFIXED_MAGIC.search(text):
        name, byte = "hex", rb"(?:%b[\da-f]{1,2})++" % _PREFIX
    elif found := _HEX_MAGIC.search(text):
        name, byte = "hex", _HEX_BYTES if found[0].startswith(b"0201") else _HEX_BYTE
    elif found := _DECIMAL_MAGIC.search(text):
        is_hex = _HEX_AFTER.match(text, found.end())  # Without leading zeros, as Arduino prints it.
        name, byte = ("hex", rb"[\da-f]{1,2}") if is_hex else ("decimal", rb"(?:25[0-5]|2[0-4]\d|[01]?\d?\d)")
    else:
        return None
    marks = set(re.sub(rb"[\w\\\r\n]", b"", found[0]))
    return Spelling(name, byte, bytes(sorted(marks | set(b" ") if marks & set(b" \t,;") else marks)))


class ByteText:
    """Iterating gives a text file's bytes in blocks. Any times in the first block are kept as well."""

    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            self._path, self._spelling = path, spelling_in(file.read(HEAD_BYTES)) or Spelling("printed")
        self.stamps: list[tuple[int, float]] = []  # How many bytes came before each, and its seconds.

    def __iter__(self) -> Iterator[bytes]:
        held, is_first = b"", True
        with self._path.open("rb") as file:
            while text := held + (more := file.read(_BLOCK_BYTES)):
                cut = (
                    (max(text.rfind(b"\n"), text.rfind(b"\r")) + 1 or self._spelling.cut(text))
                    if more
                    else len(text)
                )
                data, held = bytearray(), text[cut:]
                for line in text[:cut].splitlines():
                    own, before = self._spelling.split(line)
                    if is_first and (seconds := _seconds(before[:200])) is not None:
                        self.stamps.append((len(data), seconds))
                    data += own
                is_first = is_first and not data
                if data:
                    yield bytes(data)
        # Some loggers lose each packet's last byte. Only the last packet has no next one to make up for it.
        yield b"\0"


def _seconds(text: bytes) -> float | None:
    if clock := _CLOCK.search(text):
        return int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3])
    stamp = _SINCE_1970.search(text)
    return float(stamp[1] + b"." + stamp[2]) if stamp else None
