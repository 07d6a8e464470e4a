"""Time and peak memory of a piece of work, beside its natural floor."""

import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import psutil

Size = Literal["small", "usual", "large"]
Route = Literal["viewer", "command", "API"]


@dataclass(frozen=True)
class Cost:
    """Wall-clock seconds, and the most memory that was resident meanwhile."""

    seconds: float
    peak_mb: float

    def each(self, count: int) -> "Cost":
        """Return the cost of one of `count` like steps."""
        return Cost(self.seconds / count, self.peak_mb)


@dataclass(frozen=True)
class Timing:
    """One row of the table: a feature, reached one way, on one input."""

    feature: str
    route: Route
    input: str
    cost: Cost
    floor: str = ""
    floor_s: float | None = None


def measure(work: Callable[[], object]) -> Cost:
    """Run `work` in this process."""
    return _watching(psutil.Process(), work)


def measure_command(*arguments: str | Path | int) -> Cost:
    """Run `visattn` as a user would, start-up included. Its memory counts its workers'."""
    return measure_python("from napari_visattn.cli.app import main; main()", *arguments)


def measure_python(code: str, *arguments: str | Path | int) -> Cost:
    """Run `code` in a new interpreter."""
    line = [sys.executable, "-c", code, *map(str, arguments)]
    with psutil.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as child:
        printed = []
        cost = _watching(child, lambda: printed.append(child.communicate()[0]))
    if child.returncode:
        raise RuntimeError(f"{line[2:]} failed:\n{printed[0]}")
    return cost


def best_of(repeats: int, *works: Callable[[], object]) -> list[Cost]:
    """Return each work's fastest run. They take turns, so that a busy moment favours none."""
    rounds = [[measure(work) for work in works] for _ in range(repeats)]
    return [min(costs, key=lambda cost: cost.seconds) for costs in zip(*rounds, strict=True)]


def _watching(process: psutil.Process, work: Callable[[], object]) -> Cost:
    peak, done = 0, threading.Event()

    def watch() -> None:
        nonlocal peak
        family, looks = [process], 0
        while True:
            with suppress(psutil.Error):  # A process may end between two looks.
                if looks % 50 == 49:  # Listing children is slow enough to disturb short timings.
                    family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            looks += 1
            if done.wait(0.02):
                return

    watcher = threading.Thread(target=watch)
    watcher.start()
    start = time.perf_counter()
    try:
        work()
        seconds = time.perf_counter() - start
    finally:
        done.set()
        watcher.join()
    return Cost(seconds, peak / 1e6)
