"""Running the same work on many items: here, on local processes, or on a Dask cluster."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any, TypeAlias, TypeVar

from napari_visattn.compute.threads import limit_threads, thread_count
from napari_visattn.errors import VisattnError, require
from napari_visattn.progress import Progress, Work, finish, retold

T = TypeVar("T")
R = TypeVar("R")

Cluster: TypeAlias = Any
"""A Dask client, or None to work in this process."""

LOOPBACK = "127.0.0.1"
CONNECT_TIMEOUT_S = 10
POLL_S = 0.25
THREADS_VARIABLE = "VISATTN_WORKER_THREADS"
"""How many threads one item may use on a worker. One unless set, since Dask fills the cores."""


@contextmanager
def open_cluster(scheduler: str | None = None, workers: int | None = None) -> Iterator[Cluster]:
    """Connect to a `scheduler`, or start `workers` local processes. With neither, yield None."""
    if scheduler is None and workers is None:
        yield None
        return
    if scheduler is not None and workers is not None:
        raise VisattnError("Give either a scheduler or a number of local workers, not both.")
    if workers is not None and workers < 1:
        raise VisattnError(f"The number of workers must be at least 1, not {workers}.")
    distributed = require("distributed", "cluster")
    with ExitStack() as stack:
        address = scheduler
        if workers is not None:
            address = stack.enter_context(_local_cluster(distributed, workers))
        try:
            client = distributed.Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise VisattnError(f"No Dask scheduler answers at {scheduler}.") from error
        yield stack.enter_context(client)


def _local_cluster(distributed: Any, workers: int) -> Any:
    # Each process serves status pages even with no dashboard, so those need an address too.
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host=LOOPBACK,
        dashboard_address=f"{LOOPBACK}:0",
        scheduler_kwargs={"dashboard": False},
        memory_limit=0,
        silence_logs=logging.CRITICAL,
        env={THREADS_VARIABLE: str(max(1, thread_count() // workers))},
    )


def map_work(
    work: Callable[[T], Work[R]], items: Sequence[T], stage: str, cluster: Cluster = None
) -> Work[list[R | VisattnError]]:
    """Return the result of `work` for each item, in order, or the error that the item gave.

    On a cluster, `work` and the items are pickled, and paths must mean the same on every machine.
    If a worker dies, its item starts again on another.
    """
    if cluster is not None:
        return (yield from _on_cluster(work, items, stage, cluster))
    results: list[R | VisattnError] = []

    def overall(step: Progress) -> Progress:
        return Progress(stage, len(results) + step.done / (step.total or 1), len(items))

    for item in items:
        yield Progress(stage, len(results), len(items))
        results.append((yield from retold(_attempt(work, item), overall)))
    return results


def _attempt(work: Callable[[T], Work[R]], item: T) -> Work[R | VisattnError]:
    try:
        return (yield from work(item))
    except VisattnError as error:
        return VisattnError(str(error))  # a subclass with arguments of its own would not unpickle
    except OSError as error:
        return VisattnError(
            f"{error.filename}: {error.strerror}." if error.filename else str(error)
        )


def _task(work: Callable[[T], Work[R]], item: T) -> R | VisattnError:
    with limit_threads(int(os.environ.get(THREADS_VARIABLE, 1))):
        return finish(_attempt(work, item))


def _on_cluster(
    work: Callable[[T], Work[R]], items: Sequence[T], stage: str, client: Any
) -> Work[list[R | VisattnError]]:
    import distributed

    # Binding the arguments keeps Dask from looking inside them for tasks of its own.
    futures = [client.submit(partial(_task, work, item), pure=False) for item in items]
    try:
        while (done := sum(future.done() for future in futures)) < len(futures):
            idle = not done and not client.nthreads()
            yield Progress("Waiting for workers" if idle else stage, done, len(futures))
            with client.as_current(), suppress(TimeoutError):
                distributed.wait(futures, POLL_S)
        results = []
        for future in futures:
            try:
                results.append(future.result())
            except distributed.KilledWorker:
                cause = "Every worker that took it died, perhaps for lack of memory."
                results.append(VisattnError(cause))
        return results
    except (CancelledError, distributed.comm.CommClosedError) as error:
        raise VisattnError("The Dask scheduler stopped before the work was done.") from error
    except ModuleNotFoundError as error:
        raise VisattnError(f"The workers lack {error.name}: install it there.") from error
    finally:
        for future in futures:
            future.release()
