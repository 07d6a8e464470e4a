"""Event detection against a coder, faults planted in real gaze, and the time that measures take.

python -m benchmarks.analysis [--data ../shared/data]
"""

import argparse
import operator
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import cohen_kappa_score

from napari_visattn.gaze.aligned import AlignedGaze, Trace
from napari_visattn.gaze.checks import Checker
from napari_visattn.gaze.detection import Kind, runs
from napari_visattn.gaze.dwell import DwellParameters, dwell_table
from napari_visattn.gaze.events import EventParameters, detect, find_events
from napari_visattn.gaze.heat import HeatParameters, heat_maps
from napari_visattn.gaze.regions import KeyFrame, Region
from napari_visattn.media.arrays import ArraySource
from napari_visattn.media.writing import video_writer
from napari_visattn.progress import finish
from napari_visattn.studies.overlay import write_overlay
from napari_visattn.studies.table import read_study

TUNED_ON = ("TH34", "TL30", "TL44", "UH47", "UL27")
HELD_OUT = ("TH46", "TL32", "UH21", "UL23", "UL31")
LUND_PIXELS_PER_DEGREE = 31.5
CORRECTIONS = {
    "none": "",
    "offset": "offset_s",
    "flip x": "flip_x",
    "flip y": "flip_y",
    "shift": "shift_x shift_y",
}


def event_agreement(data: Path, observers: Sequence[str]) -> dict[str, float]:
    """Return Cohen's kappa by sample against coder RA, whose codes are those of `Kind`."""
    coded, detected, plain = [], [], []
    for path in sorted((data / "gaze/lund2013/gaze").iterdir()):
        table = pd.read_csv(path).assign(
            label=pd.read_csv(path.parents[1] / "labels" / path.name).label
        )
        for name, own in table[table.subject.isin(observers)].groupby("subject"):
            time_s, x, y = own[["time_s", "x", "y"]].to_numpy().T
            trace = Trace(name, time_s, x, y, time_s, pixels_per_degree=LUND_PIXELS_PER_DEGREE)
            coded.append(own.label.to_numpy())
            detected.append(detect(trace, 720, EventParameters()))
            plain.append(
                np.hypot(np.gradient(x), np.gradient(y)) * 500 / LUND_PIXELS_PER_DEGREE > 30
            )
    truth, found, fast = map(np.concatenate, (coded, detected, plain))
    kappas = {k.name.lower(): cohen_kappa_score(truth == k, found == k) for k in Kind if k}
    return kappas | {
        "all kinds": cohen_kappa_score(truth, found),
        "pursuit taken for saccades": np.mean(found[truth == Kind.PURSUIT] == Kind.SACCADE),
        "saccades coded": np.sum(truth[runs(truth)[0]] == Kind.SACCADE),
        "saccades detected": np.sum(found[runs(found)[0]] == Kind.SACCADE),
        "30°/s threshold: saccade": cohen_kappa_score(truth == Kind.SACCADE, fast),
        "30°/s threshold: pursuit taken": np.mean(fast[truth == Kind.PURSUIT]),
    }


def _planted(
    trace: Trace, shape: tuple[int, int], offset_s: float, angle: float
) -> dict[str, Trace]:
    shift = 0.15 * shape[1] * np.array([np.cos(angle), np.sin(angle)])
    changes = {
        "none": {},
        "offset": {"time_s": trace.time_s - offset_s},
        "flip x": {"x": shape[1] - trace.x},
        "flip y": {"y": shape[0] - trace.y},
        "shift": {"x": trace.x - shift[0], "y": trace.y - shift[1]},
    }
    return {fault: replace(trace, observer=fault, **change) for fault, change in changes.items()}


def planted_faults(data: Path, clips: Sequence[str] = (), every: int = 1) -> pd.DataFrame:
    """Plant each fault in each observer of xu2017, and check them against the other observers.

    The thresholds were set on ved100. A row is one recording, or an observer's `clips` together.
    """
    study = read_study(data / "gaze/clips.csv", ["dataset=xu2017", *(f"clip={c}" for c in clips)])
    rng = np.random.default_rng(0)
    offsets_s, angles = rng.choice([-1, 1], 32) * rng.uniform(0.3, 1.5, 32), rng.uniform(0, 7, 32)
    evidence = defaultdict(list)
    for clip in study.clips:
        with closing(clip.open_source()) as source:
            traces = clip.gaze(source).traces
            for n in range(0, len(traces), every):
                others, odd = (
                    traces[:n] + traces[n + 1 :],
                    _planted(traces[n], source.shape, offsets_s[n], angles[n]),
                )
                checker = Checker(
                    AlignedGaze([*others, *odd.values()], source),
                    [t.observer for t in others],
                    None,
                )
                for fault in odd:
                    evidence[n, fault] += filter(None, [checker.check(fault)[1]])
    rows = []
    for (n, planted), each in evidence.items():
        for count, found in [*((1, one) for one in each), (len(each), reduce(operator.add, each))]:
            change = " ".join(fault.change(1)) if (fault := found.fault()) else ""
            error_s = (
                abs(found.best("offset").amount[0] - offsets_s[n])
                if planted == "offset"
                else np.nan
            )
            rows.append((count, planted, change == CORRECTIONS[planted], error_s))
    return pd.DataFrame(rows, columns=["clips", "planted", "right", "offset_error_s"])


def _cpu_s(action: Callable[[], object]) -> float:
    start = time.process_time()
    action()
    return time.process_time() - start


def timings(observers: int, seconds: float) -> dict[str, float]:
    """Time each measure on synthetic gaze at 1,000 Hz, beside pandas reading as many samples."""
    rng, time_s = np.random.default_rng(0), np.arange(0, seconds, 0.001)
    source = ArraySource(np.broadcast_to(np.uint8(0), (int(30 * seconds), 720, 1280, 3)), 30)
    paths = rng.uniform(0, 720, (observers, 2, len(time_s) // 250)).repeat(250, 2)
    paths += rng.normal(0, 0.3, paths.shape)
    traces = [Trace(str(n), time_s, x, y, time_s) for n, (x, y) in enumerate(paths)]
    gaze, corners = AlignedGaze(traces, source), np.array([(0, 0), (200, 0), (200, 200), (0, 200)])
    region = Region(
        "r", "rectangle", (KeyFrame.of(0, corners), KeyFrame.of(len(source), corners + 500))
    )
    with tempfile.TemporaryDirectory() as folder:
        sample = pd.DataFrame({"time_s": time_s, "x": paths[0, 0], "y": paths[0, 1]})[:200_000]
        sample.round(3).to_csv(Path(folder, "g.csv"), index=False)
        floor = _cpu_s(lambda: pd.read_csv(Path(folder, "g.csv"))) * len(gaze) / len(sample)
    return {
        "floor: read_csv": floor,
        "index": _cpu_s(lambda: AlignedGaze(traces, source)),
        "events": _cpu_s(lambda: find_events(gaze, EventParameters())),
        "check": _cpu_s(
            lambda: list(map(Checker(gaze, gaze.observers, None).check, gaze.observers))
        ),
        "moving region": _cpu_s(lambda: dwell_table(gaze, source, [region], [], DwellParameters())),
        "heat map": _cpu_s(lambda: heat_maps(gaze, HeatParameters())),
    }


def overlay_timings(data: Path) -> dict[str, float]:
    clip = read_study(data / "gaze/clips.csv", ["dataset=xu2017", "clip=RaceHorsesC"]).clips[0]
    with closing(clip.open_source()) as source, tempfile.TemporaryDirectory() as folder:
        path, gaze = Path(folder, "o.mp4"), clip.gaze(source)
        densities = heat_maps(gaze, HeatParameters())["everyone"][None, ::6, ::6].repeat(
            len(source), 0
        )

        def copy() -> None:
            with video_writer(path, source) as write:
                for frame in source.frames():
                    write(frame)

        drawn = _cpu_s(lambda: finish(write_overlay(source, path, densities, gaze)))
        return {"floor: decode and encode": _cpu_s(copy), "overlay": drawn}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    data = parser.parse_args().data
    halves = {"held out": HELD_OUT, "tuned on": TUNED_ON}
    print("Events on lund2013: kappa by sample")
    print(pd.DataFrame({k: event_agreement(data, v) for k, v in halves.items()}).round(3))
    print("\nFaults planted in xu2017: share named rightly, and the offset's median error")
    faults = planted_faults(data).assign(clips=lambda t: np.where(t.clips > 1, "all", "one"))
    print(
        faults.groupby(["clips", "planted"])
        .agg({"right": "mean", "offset_error_s": "median"})
        .round(3)
    )
    sizes = {"30 × 10 s": (30, 10), "100 × 30 s": (100, 30), "1 × 1 h": (1, 3600)}
    print("\nCPU seconds, by observers × length at 1,000 Hz")
    print(pd.DataFrame({name: timings(*size) for name, size in sizes.items()}).round(2))
    print("\nCPU seconds for 300 frames of 832×480")
    print(pd.Series(overlay_timings(data)).round(2).to_string())


if __name__ == "__main__":
    main()
