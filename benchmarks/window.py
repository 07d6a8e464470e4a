"""Timing an action in a real window, until its work is done and painted."""

import time
from collections.abc import Callable, Sequence
from statistics import median_low
from typing import Any

from qtpy.QtCore import QEvent
from qtpy.QtWidgets import QApplication

from benchmarks.measuring import Cost, measure


def wait(until: Callable[[], object]) -> None:
    """Let the window run, as its own event loop would."""
    while True:
        QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        if until():
            return
        time.sleep(0.004)


def painted(action: Callable[..., object], *arguments: Any, until: Any = lambda: True) -> Cost:
    return measure(lambda: (action(*arguments), wait(until)))


def middle(costs: Sequence[Cost]) -> Cost:
    """Return the median time, with the highest memory."""
    return Cost(median_low(c.seconds for c in costs), max(c.peak_mb for c in costs))
