"""Scoring a study and fitting a model to it, beside decoding its videos and reading its gaze."""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

import napari_visattn as va
from benchmarks.floors import decode
from benchmarks.measuring import Cost, Size, Timing, measure, measure_command
from napari_visattn import cache
from tests.synthetic.footage import write_footage_study

# Clips, observers and frames a clip.
STUDIES = {"small": (2, 10, 60), "usual": (20, 30, 90), "large": (200, 100, 90)}


def read_everything(folder: Path) -> None:
    for video in folder.glob("*.mp4"):
        decode(video)
        pd.read_csv(video.with_suffix(".csv"))


def timings(size: Size, folder: Path) -> Iterator[Timing]:
    clips, observers, frames = STUDIES[size]
    study = write_footage_study(folder / "study", clips, observers, frames)
    floor_s = measure(partial(read_everything, study.parent)).seconds
    described = f"{clips} clips, {observers} observers"
    row = partial(Timing, input=described, floor="decoding and reading", floor_s=floor_s)
    maps, scores = folder / "maps", folder / "scores"

    def afresh(*arguments: str | Path) -> Cost:
        shutil.rmtree(cache.folder(), ignore_errors=True)
        return measure_command(*arguments)

    yield row("predict, each clip", "command", cost=afresh("predict", study, "-o", maps))
    yield row("score, four models, report", "command", cost=afresh("score", study, "-o", scores))
    yield row("score again", "command", cost=measure_command("score", study, "-o", scores))
    yield row("fit, five folds", "command", cost=afresh("fit", study, "-o", folder / "model.json"))
    for metrics, told in (("all", "every metric"), ("nss-ig", "NSS and gain")):
        score = partial(va.score, study, maps=maps, settings=va.ScoringSettings(metrics))
        yield row(f"score one's own maps, {told}", "API", cost=measure(score))
