"""Times every feature through the viewer, the command and the API, beside its natural floor.

A topic is a file in benchmarks/speed with a generator `timings(size, folder)`. Each topic and size
runs in a process of its own, with an empty cache, on synthetic inputs that it makes in `folder`.
"""

import argparse
import csv
import importlib
import multiprocessing
import os
import pkgutil
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import get_args

from benchmarks import speed
from benchmarks.measuring import Size, Timing

TOPICS = [module.name for module in pkgutil.iter_modules(speed.__path__)]
COLUMNS = ("topic", "size", "feature", "route", "input", "seconds", "peak_mb", "floor", "floor_s")


def duration(seconds: float) -> str:
    return f"{1e3 * seconds:.3g} ms" if seconds < 0.9995 else f"{seconds:.1f} s"


def line(timing: Timing) -> str:
    cost = timing.cost
    text = (
        f"  {timing.feature:<44}{timing.route:<9}{timing.input:<34}"
        f"{duration(cost.seconds):>10}{cost.peak_mb:>7.0f} MB"
    )
    if timing.floor_s is None:
        return text
    return (
        f"{text}{cost.seconds / timing.floor_s:>7.1f} × {timing.floor} ({duration(timing.floor_s)})"
    )


def run(topic: str, size: Size) -> list[tuple[object, ...]]:
    rows = []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        os.environ["VISATTN_CACHE"] = str(Path(scratch, "cache"))
        os.environ["VISATTN_DATA"] = str(Path(scratch, "labels"))
        folder = Path(scratch, "inputs")
        folder.mkdir()
        for t in importlib.import_module(f"{speed.__name__}.{topic}").timings(size, folder):
            print(line(t), flush=True)
            cost = (t.cost.seconds, round(t.cost.peak_mb))
            rows.append((topic, size, t.feature, t.route, t.input, *cost, t.floor, t.floor_s))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--topic", nargs="+", choices=TOPICS, default=TOPICS)
    parser.add_argument("--size", nargs="+", choices=get_args(Size), default=get_args(Size))
    parser.add_argument("--csv", type=Path, help="also write the table here")
    options = parser.parse_args()
    rows = []
    for size in options.size:
        for topic in options.topic:
            print(f"{topic}, {size}", flush=True)
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                rows += pool.submit(run, topic, size).result()
    if options.csv:
        with options.csv.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([COLUMNS, *rows])
