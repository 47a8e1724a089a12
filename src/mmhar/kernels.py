"""How every hot loop is compiled."""

import warnings
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from numba import njit
from numba.extending import register_jitable

_OPTIONS: dict[str, Any] = {"no_cfunc_wrapper": True}  # Nothing calls them from C, and it slows compiling.
_NO_CACHE = "Numba has no folder to write to, so every run compiles anew; name one in NUMBA_CACHE_DIR"


def kernel(function: Callable[..., Any] | None = None, spans_folder: bool = False, **options: Any) -> Any:
    """A decorator: `njit`, with the GIL released, and cached on disk wherever that is possible.

    Numba's cache notices changes only to the kernel's own file. One whose helpers are in other files of its
    folder must say that it `spans_folder`, or it would keep running their old code.
    """
    if function is None:
        return partial(kernel, spans_folder=spans_folder, **options)
    if spans_folder:
        sources = sorted(Path(function.__code__.co_filename).parent.rglob("*.py"))
        # The cache's files are named after this.
        function.__qualname__ += f"_{zlib.crc32(b''.join(map(Path.read_bytes, sources))):08x}"
    try:
        return njit(function, cache=True, nogil=True, **_OPTIONS, **options)
    except RuntimeError:  # The package's folder and the user's home are both read-only.
        warnings.warn(_NO_CACHE, stacklevel=1)
        return njit(function, nogil=True, **_OPTIONS, **options)


def helper(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """A decorator for what only kernels call, and what allocates nothing. It is compiled as part of them."""
    # Without reference counts on its arrays, a call costs next to nothing.
    decorator = register_jitable(_nrt=False, error_model="numpy", **_OPTIONS, **options)
    return decorator(function) if function else decorator
