"""Working ahead on a stream, on several threads, in bounded memory."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Event
from typing import TypeVar

from napari_visattn.compute.threads import single_threaded_blas

T = TypeVar("T")
R = TypeVar("R")


def map_ahead(
    function: Callable[[T], R], items: Iterator[T], threads: int
) -> Generator[R, None, None]:
    """Yield `function(item)` in order. The threads also take turns at drawing the items.

    Drawing is often half the work (decoding, say), so it must not be left to the consumer.
    Neither items nor results may be None.
    """
    if threads == 1:
        yield from map(function, items)
        return

    def work(my_turn: Event, next_turn: Event) -> R | None:
        my_turn.wait()
        try:
            item = next(items, None)
        finally:
            next_turn.set()
        return None if item is None else function(item)

    pending: deque[Future[R | None]] = deque()
    turn = Event()
    turn.set()
    with single_threaded_blas(), ThreadPoolExecutor(threads, "visattn-ahead") as pool:
        try:
            while True:
                while len(pending) < threads + 2:
                    pending.append(pool.submit(work, turn, turn := Event()))
                if (result := pending.popleft().result()) is None:
                    return
                yield result
        finally:
            for future in reversed(pending):  # last first: each waits on the one before it
                future.cancel()
