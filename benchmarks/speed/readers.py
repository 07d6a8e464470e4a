"""Each tracker's format, beside pandas reading the same samples from a clean table."""

import importlib.util
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

import napari_visattn as va
from benchmarks.measuring import Cost, Size, Timing, best_of, measure_command, measure_python
from napari_visattn.tables.writing import write_table
from tests.synthetic.tracker_files import SIZE, WRITERS, synthetic_gaze

SAMPLES = {"small": 5_000, "usual": 60_000, "large": 600_000}
ASC_SAMPLES = {"small": 36_000, "usual": 360_000, "large": 3_600_000}
"""Both eyes at 1,000 Hz: the large file is an hour."""
READ = "import sys, napari_visattn; napari_visattn.read_gaze(sys.argv[1])"
CONVERT = "import sys, pandas; pandas.read_csv(sys.argv[1]).to_csv(sys.argv[2])"


def row(feature: str, count: int, cost: Cost, floor: Cost) -> Timing:
    return Timing(feature, "API", f"{count:,} samples", cost, "pandas", floor.seconds)


def timings(size: Size, folder: Path) -> Iterator[Timing]:
    gaze = synthetic_gaze(count := SAMPLES[size], step_ms=1)
    floor = partial(pd.read_csv, WRITERS["plain"](folder, gaze))
    for name, write in WRITERS.items():
        if name != "eyelink_asc":
            (own := folder / name).mkdir()
            read = partial(va.read_gaze, write(own, gaze), SIZE)
            yield row(f"Read {name}", count, *best_of(2, read, floor))
    table, out = floor(), folder / "out.csv"
    writers = partial(write_table, table, out), partial(table.to_csv, out, index=False)
    yield row("Write a table", count, *best_of(2, *writers))
    yield from asc(ASC_SAMPLES[size], folder)
    if size == "usual" and importlib.util.find_spec("eyelinkio"):
        yield edf()


def asc(count: int, folder: Path) -> Iterator[Timing]:
    gaze, out = synthetic_gaze(count, step_ms=1), folder / "out.csv"
    path, plain = (WRITERS[name](folder, gaze) for name in ("eyelink_asc", "plain"))
    del gaze
    read, floor = best_of(3, partial(va.read_gaze, path), partial(pd.read_csv, plain))
    yield row("Read eyelink_asc", count, read, floor)
    first = measure_python(READ, path)
    started = measure_python("import sys, pandas; pandas.read_csv(sys.argv[1])", plain)
    yield row("  in a new process, with imports", count, first, started)
    converted = measure_command("gaze", path, "-o", out)
    floor_s = measure_python(CONVERT, plain, out).seconds
    yield Timing("gaze, from ASC", "command", f"{count:,} samples", converted, "pandas", floor_s)


def edf() -> Timing:
    import eyelinkio

    path = Path(eyelinkio.__path__[0]) / "tests" / "data" / "test_raw_binocular.edf"
    ours, theirs = best_of(1, partial(va.read_gaze, path), partial(eyelinkio.read_edf, path))
    return Timing("Read an EDF", "API", "eyelinkio's own sample", ours, "eyelinkio", theirs.seconds)
