"""Having glibc give back the memory that is no longer used. With another C library, these do nothing."""

import ctypes
from contextlib import suppress

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
"""The numbers of its settings, from malloc.h."""


def keep_small() -> None:
    """Make all threads share one heap, and keep large pictures out of it. Call it before any thread starts.

    By default each thread has a heap of its own, which stays as large as its largest work ever was.
    """
    with suppress(AttributeError):
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_ARENA_MAX, 1)
        mallopt(_M_MMAP_THRESHOLD, 4 << 20)  # from this size NumPy asks for huge pages, which are cheap
        mallopt(_M_TRIM_THRESHOLD, 16 << 20)


def trim() -> None:
    """Give back the free gaps in the heap too, after work that leaves many."""
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)
