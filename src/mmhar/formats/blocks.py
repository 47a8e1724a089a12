"""Reading long text files a block at a time."""

from collections.abc import Iterator
from typing import BinaryIO

from mmhar.errors import InputError

BLOCK_BYTES = 1 << 24
MAX_LINE_BYTES = 1 << 22


def text_blocks(file: BinaryIO, ending: bytes = b"\n") -> Iterator[bytes]:
    """Blocks that stop just after an `ending`, and then whatever is left."""
    rest = b""
    while block := file.read(BLOCK_BYTES):
        block = rest + (block if b"\n" in block else block.replace(b"\r", b"\n"))
        cut = block.rfind(ending) + len(ending) if ending in block else 0
        if len(block) < BLOCK_BYTES:
            cut = len(block)
        block, rest = block[:cut], block[cut:]
        if len(rest) > MAX_LINE_BYTES:
            raise InputError(f"a row is longer than {MAX_LINE_BYTES >> 20} MiB, which is the limit")
        if block:
            yield block
    if rest:
        yield rest
