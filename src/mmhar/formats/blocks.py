"""Reading long text files a block at a time."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from typing import BinaryIO, TypeVar

from mmhar.errors import InputError

BLOCK_BYTES = 1 << 23
MAX_LINE_BYTES = 1 << 22
_TAIL_BYTES = 1 << 12

Parsed = TypeVar("Parsed")


def text_blocks(file: BinaryIO, ending: bytes = b"\n") -> Iterator[bytes]:
    """Blocks that stop just after an `ending`, or at the end of the file."""
    # The end is found first, so that the block is read in one go and never copied.
    while block := file.read(_block_size(file, ending)):
        yield block if b"\n" in block else block.replace(b"\r", b"\n")


def _block_size(file: BinaryIO, ending: bytes) -> int:
    start = file.tell()
    for window in (_TAIL_BYTES, MAX_LINE_BYTES):
        file.seek(start + BLOCK_BYTES)
        tail = file.read(window)
        file.seek(start)
        cut = (tail if b"\n" in tail else tail.replace(b"\r", b"\n")).find(ending)
        if cut >= 0 or len(tail) < window:
            return BLOCK_BYTES + (cut + len(ending) if cut >= 0 else len(tail))
    raise InputError(f"a row is longer than {MAX_LINE_BYTES >> 20} MiB, which is the limit")


def parsed_ahead(parse: Callable[[bytes], Parsed], blocks: Iterator[bytes]) -> Iterator[Parsed]:
    """Parse each block in a thread while the caller works on the one before."""
    first = list(islice(blocks, 2))
    if len(first) < 2:
        yield from map(parse, first)
        return
    with ThreadPoolExecutor(2) as pool:
        waiting = pool.submit(parse, first.pop(0))
        for block in chain(first, blocks):
            ready, waiting = waiting, pool.submit(parse, block)
            yield ready.result()
        yield waiting.result()
