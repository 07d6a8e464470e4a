"""Handing freed memory back to the system."""

import ctypes
import sys

_libc = ctypes.CDLL(None) if sys.platform == "linux" else None


def release_freed_memory() -> None:
    """Make glibc let go of what it keeps for each thread, which with 4K frames passes 1 GB."""
    if trim := getattr(_libc, "malloc_trim", None):
        trim(0)
