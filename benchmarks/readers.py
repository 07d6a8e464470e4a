"""Times every gaze reader on synthetic files, beside pandas on the same samples as a clean table.

Run `python -m benchmarks.readers [--samples 200000]`. Times are the least
CPU time of three reads.
"""

import argparse
import importlib.util
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

import pandas as pd

from napari_visattn.gaze.readers.detect import read_gaze
from napari_visattn.tables.writing import write_table
from tests.synthetic import tracker_files

HOUR_AT_1000_HZ = 3_600_000


def cpu_seconds(action, repeats=3):
    def now():
        return time.process_time() + sum(os.times()[2:4])  # EDF is read by a child process.

    times = []
    for _ in range(repeats):
        start = now()
        action()
        times.append(now() - start)
    return min(times)


def peak_megabytes(action):
    tracemalloc.start()
    action()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def report(name, path, floor_s, target=""):
    read = partial(read_gaze, path, tracker_files.SIZE)
    seconds, megabytes = cpu_seconds(read), path.stat().st_size / 1e6
    print(
        f"{name:24}{megabytes:9.1f}{seconds:9.3f}{floor_s:9.3f}{seconds / floor_s:7.1f}"
        f"{peak_megabytes(read):9.0f}  {target}"
    )


def time_formats(folder, count, names, target=""):
    gaze = tracker_files.synthetic_gaze(count, step_ms=1)
    floor_s = cpu_seconds(partial(pd.read_csv, tracker_files.plain(folder, gaze)))
    print(f"\n{f'{count:,} samples':24}  file MB   read s pandas s  ratio  peak MB")
    for name in names:
        (own := folder / f"{name}-{count}").mkdir()
        report(name, tracker_files.WRITERS[name](own, gaze), floor_s, target)


def time_first_read(path):
    """A new process also imports Numba and loads the compiled scanner from its cache."""
    program = (
        "import sys, time; from napari_visattn.gaze.readers.detect import read_gaze;"
        "start = time.process_time(); read_gaze(sys.argv[1]); print(time.process_time() - start)"
    )
    seconds = float(subprocess.check_output([sys.executable, "-c", program, path]))
    print(f"The first read in a new process: {seconds:.3f} s")


def time_edf():
    import eyelinkio

    path = Path(eyelinkio.__path__[0]) / "tests" / "data" / "test_raw_binocular.edf"
    ours, theirs = (cpu_seconds(partial(read, path)) for read in (read_gaze, eyelinkio.read_edf))
    print(f"\nEDF, eyelinkio's own {path.name}: {ours:.2f} s; eyelinkio {theirs:.2f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="not needed: accepted as by the other benchmarks")
    parser.add_argument("--samples", type=int, default=200_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        time_formats(folder, options.samples, tracker_files.WRITERS)
        samples = read_gaze(folder / "plain.csv").samples
        ours = cpu_seconds(partial(write_table, samples, folder / "out.csv"))
        theirs = cpu_seconds(partial(samples.to_csv, folder / "out.csv", index=False))
        print(f"\nwrite_table {ours:.2f} s; pandas {theirs:.2f} s")
        time_formats(folder, HOUR_AT_1000_HZ, ["eyelink_asc"], "target: a ratio of at most 2")
        time_first_read(folder / f"eyelink_asc-{HOUR_AT_1000_HZ}" / "s01.asc")
    if importlib.util.find_spec("eyelinkio"):
        time_edf()


if __name__ == "__main__":
    main()
