"""Keeping matrix products on the thread that asks for them."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread, as a context or a decorator.

    How BLAS shares a product out changes its rounding, and a seed must repeat a run on any number
    of threads. Threads that each take a chunk of images are faster in any case.
    """
    with _libraries().limit(limits=1):
        yield


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
