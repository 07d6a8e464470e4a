"""Scoring: the baselines' accuracy, its cost beside predicting, and a large synthetic study.

Run `python -m benchmarks.scoring [--data ../shared/data] [--part accuracy|cost|scale]`. Times are
CPU time on one thread.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil

from napari_visattn.api.scoring import score
from napari_visattn.compute.cpu import CpuBackend
from napari_visattn.compute.threads import limit_threads
from napari_visattn.studies.agreement import frames_at_once
from napari_visattn.studies.predictors import Stimulus, predictor_of
from napari_visattn.studies.score_tally import Tally
from napari_visattn.studies.scoring_settings import PAPER_BASELINES, ScoringSettings
from napari_visattn.studies.table import read_study
from tests.synthetic.scored_study import SHAPE, write_study


def timed(action: Callable[[], Any]) -> tuple[float, Any]:
    start = time.process_time()
    result = action()
    return time.process_time() - start, result


def accuracy(data: Path) -> None:
    studies = {"xu2017": ("clips.csv", {"dataset": "xu2017"}), "osie": ("osie/fixations.csv", None)}
    for name, (table, where) in studies.items():
        summary = score(data / table, PAPER_BASELINES, where=where, device="cpu").summary
        means = summary.pivot_table("mean", "model", "metric", sort=False)
        print(f"\n{name}\n{means.round(2).to_string()}")


def cost(data: Path) -> None:
    print("\nms a frame on BQMall; target: NSS and gain cost less than predicting")
    backend = CpuBackend()
    for dataset in ("xu2017", "ved100"):
        [clip] = read_study(data / "clips.csv", {"dataset": dataset, "clip": "BQMall"}).clips
        with closing(clip.open_source()) as source:
            gaze, fitted = clip.gaze(source), predictor_of("fitted")
            list(fitted.densities(Stimulus(source), backend, stop=2))  # loads compiled code
            seconds, batches = timed(
                lambda f=fitted, s=source: list(f.densities(Stimulus(s), backend))
            )
        maps, step = np.concatenate([m for _, m in batches]), frames_at_once(gaze.shape, backend)
        figures = {"predicting": seconds}
        for metrics in ("nss-ig", "all"):
            model, ceiling = (Tally(gaze, ScoringSettings(metrics), backend) for _ in range(2))
            start = time.process_time()
            for first in range(0, len(maps), step):
                model.add(first, maps[first : first + step])
            middle = time.process_time()
            for first in range(0, len(maps), step):
                ceiling.add_ceiling(first, min(step, len(maps) - first))
            figures |= {metrics: middle - start, f"{metrics} ceiling": time.process_time() - middle}
        each = ", ".join(f"{name} {1000 * s / len(maps):.2f}" for name, s in figures.items())
        print(f"{len(gaze.observers)} observers: {each}")


def scale(folder: Path, clips: int = 200, observers: int = 100, frames: int = 100) -> None:
    study = write_study(folder, clips, observers, frames)
    floor, _ = timed(lambda: [len(pd.read_csv(path)) for path in folder.glob("clip*.csv")])
    print(f"\n{clips} synthetic clips of {frames} frames, {observers} observers, the user's maps")
    print(f"reading the gaze with pandas: {floor:.1f} s")
    process, memory = psutil.Process(), []
    for name, metrics in (("NSS and gain", "nss-ig"), ("all metrics", "all"), ("rerun", "all")):
        seconds, _ = timed(
            lambda metrics=metrics: score(
                study,
                maps=folder / "maps",
                output=folder / "out",
                settings=ScoringSettings(metrics, radius_px=30 * SHAPE[1] / 640),  # a small picture
                device="cpu",
                report=lambda _: memory.append(process.memory_info().rss),
            )
        )
        print(f"{name}, with tables and report: {seconds:.1f} s, {max(memory) / 1e6:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--part", choices=["accuracy", "cost", "scale"], action="append")
    arguments = parser.parse_args()
    data, parts = arguments.data / "gaze", arguments.part or ["accuracy", "cost", "scale"]
    with tempfile.TemporaryDirectory() as scratch, limit_threads(1):
        os.environ["VISATTN_CACHE"] = scratch
        if "scale" in parts:
            scale(Path(scratch) / "study")
        if "cost" in parts and data.is_dir():
            cost(data)
        if "accuracy" in parts and data.is_dir():
            accuracy(data)


if __name__ == "__main__":
    main()
