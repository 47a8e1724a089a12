import pytest

from mmhar.kernels import kernel


def test_a_kernel_that_cannot_be_cached_still_runs():
    names = {}
    exec("def double(number): return 2 * number", names)  # Without a file, Numba finds no place for a cache.
    with pytest.warns(UserWarning, match="NUMBA_CACHE_DIR"):
        double = kernel(fastmath=True)(names["double"])
    assert double(21) == 42
    assert double.targetoptions["nogil"] and double.targetoptions["fastmath"]
