"""Loading and launching the kernels in `cuda/`."""

from functools import cache
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import cupy
import numpy as np

SOURCES = Path(__file__).with_name("cuda")
BLOCK = 256

_uploaded: WeakKeyDictionary[object, tuple[cupy.ndarray, ...]] = WeakKeyDictionary()


@cache
def kernel(file: str, name: str) -> cupy.RawKernel:
    """Return a kernel from `cuda/<file>.cu`. CuPy keeps the compiled code on disk."""
    return cupy.RawKernel((SOURCES / f"{file}.cu").read_text(encoding="utf-8"), name)


def launch(file: str, name: str, threads: int, *arguments: Any) -> None:
    """Run a kernel on `threads` threads, whose number is its first argument.

    Python's integers arrive as `long long`. Arrays must be contiguous.
    """
    if threads:
        kernel(file, name)((-(-threads // BLOCK),), (BLOCK,), (threads, *arguments))


def resident(owner: object, *tables: np.ndarray) -> tuple[cupy.ndarray, ...]:
    """Return an object's constant `tables` on the device, uploading them only once."""
    if owner not in _uploaded:
        _uploaded[owner] = tuple(cupy.asarray(np.ascontiguousarray(table)) for table in tables)
    return _uploaded[owner]
