"""Reading and writing recordings. Each format's module loads only when a file needs it."""

from mmhar.formats.options import ReadOptions
from mmhar.formats.reading import read, read_pieces
from mmhar.formats.writing import write, write_pieces

__all__ = ["ReadOptions", "read", "read_pieces", "write", "write_pieces"]
