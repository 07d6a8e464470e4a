"""Fitting a model to a study, with cross-validation by clip."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from napari_visattn.attention.examples import ClipExamples, gather_examples
from napari_visattn.attention.learning import learn, untrained
from napari_visattn.attention.model import AttentionModel
from napari_visattn.attention.pipeline import predict
from napari_visattn.compute.backend import Backend
from napari_visattn.compute.cluster import Cluster, map_work
from napari_visattn.compute.device import Device, choose_backend
from napari_visattn.errors import VisattnError
from napari_visattn.progress import Progress, Work
from napari_visattn.studies.agreement import score_points
from napari_visattn.studies.fitting_settings import FitSettings
from napari_visattn.studies.study import Clip, Study

FRAMES_KEPT = 9000  # of a whole study, which bounds the memory near 400 MB
FEWEST_FRAMES = 30  # of each clip
ALL_CLIPS = "all clips"
SCORES = ["nss_before", "ig_before", "nss_after", "ig_after"]
COLUMNS = ["clip", "fold", *SCORES, "before_fitted_on_clip"]


@dataclass(frozen=True)
class Climb:
    """A partial result: the gain in bits over the centre, on the clips that `fit` learns from."""

    fit: str
    gain_bits: float


@dataclass(frozen=True)
class Fit:
    """A model fitted on all the clips, and how the same recipe did on clips held back from it.

    `held_back` has a row for each clip, with `COLUMNS`. The starting model scores `before`, and
    `before_fitted_on_clip` marks a clip that it had been fitted on. `after` is scored by the model
    in `fold_models` that has never seen the clip. `notes` are sentences for the user.
    """

    model: AttentionModel
    held_back: pd.DataFrame
    fold_models: dict[str, AttentionModel]
    notes: tuple[str, ...]
    device: str


def assign_folds(
    clips: Sequence[Clip], fingerprints: Sequence[str], count: int, seed: int
) -> list[str]:
    """Return each clip's fold. Clips that share a stated fold, or their pictures, stay together."""
    groups = [clip.fold or f"clip {own}" for clip, own in zip(clips, fingerprints, strict=True)]
    for number, own in enumerate(fingerprints):
        joined, into = groups[number], groups[fingerprints.index(own)]
        groups = [into if group == joined else group for group in groups]
    names = sorted(set(groups))
    if len(names) <= count and all(clip.fold for clip in clips):
        return groups
    dealt = np.random.default_rng(seed).permutation(len(names)) % count + 1
    return [str(dealt[names.index(group)]) for group in groups]


def _examples(
    model: AttentionModel, most_frames: int, device: Device, clip: Clip
) -> Work[ClipExamples]:
    with closing(clip.open_source()) as source:
        if not len(gaze := clip.gaze(source)):
            raise VisattnError(f"No gaze falls on {clip.path.name}.")
        return (
            yield from gather_examples(source, gaze, model, choose_backend(device), most_frames)
        )


def _scores(device: Device, seed: int, job: tuple[Clip, AttentionModel]) -> Work[list[float]]:
    (clip, model), backend = job, choose_backend(device)
    with closing(clip.open_source()) as source:
        gaze, totals = clip.gaze(source), np.zeros(2)
        with closing(predict(source, model, backend, seed=seed)) as batches:
            for maps in batches:
                scores = score_points(maps.density, maps.start, gaze, backend)
                totals += scores["nss"].sum(), scores["ig"].sum()
                yield Progress("Scoring", maps.start, len(source))
    return (totals / len(gaze)).tolist()


def _learn(
    name: str,
    clips: Sequence[ClipExamples],
    start: AttentionModel,
    settings: FitSettings,
    backend: Backend,
    seed: int,
) -> Work[AttentionModel]:
    """Learn, saying in each step which fit it belongs to."""
    with closing(learn(clips, start, settings.steps, backend, seed)) as steps:
        while True:
            try:
                step = next(steps)
            except StopIteration as stop:
                return stop.value
            climb = None if step.partial is None else Climb(name, step.partial)
            yield replace(step, stage=f"{step.stage} ({name})", partial=climb)


def fit_study(
    study: Study,
    model: AttentionModel,
    settings: FitSettings | None = None,
    *,
    device: Device = "auto",
    seed: int = 0,
    cluster: Cluster = None,
) -> Work[Fit]:
    """Fit `model` to the study's gaze. Partial results are `Climb`s. Bad clips are left out."""
    settings, backend = settings or FitSettings(), choose_backend(device)
    if model.extractor == "extended" and not model.decision.noise:
        raise VisattnError("A fit cannot start from a decision noise of 0: raise it.")
    gather = partial(_examples, model, max(FEWEST_FRAMES, FRAMES_KEPT // len(study.clips)), device)
    try:
        found = yield from map_work(gather, study.clips, "Reading the clips", cluster)
        pairs = list(zip(study.clips, found, strict=True))
        notes = [
            f"Left out {c.name}: {error}" for c, error in pairs if isinstance(error, Exception)
        ]
        clips = [clip for clip, own in pairs if isinstance(own, ClipExamples)]
        examples = [own for own in found if isinstance(own, ClipExamples)]
        if not clips:
            raise VisattnError(f"No clip of {study.path.name} can be learned from. {notes[0]}")
        if not any(len(own.steps.length) for own in examples):
            notes.append("The gaze holds no raw samples, so the eye movements were not learned.")

        prints, blank = [own.fingerprint for own in examples], untrained(model, seed)
        start = blank if settings.from_scratch else model
        folds = assign_folds(clips, prints, max(settings.folds, 1), seed)
        names = sorted(set(folds)) if len(set(folds)) > 1 else []
        if settings.folds > 1 and not names:
            notes.append("Nothing could be held back: that takes two clips, in different folds.")
        fold_models = {}
        for name in names:
            is_seen = any(
                f == name and p in start.trained_on for f, p in zip(folds, prints, strict=True)
            )
            others = [own for own, fold in zip(examples, folds, strict=True) if fold != name]
            first = blank if is_seen else start
            fold_models[name] = yield from _learn(
                f"fold {name}", others, first, settings, backend, seed
            )
        if names and set(prints) & set(start.trained_on):
            notes.append(
                f"{model.name} was fitted on some of these clips, so their folds were learned "
                "from scratch, without it."
            )
        fitted = yield from _learn(ALL_CLIPS, examples, start, settings, backend, seed)

        tested = list(zip(clips, folds, prints, strict=True)) if names else []
        jobs = [(clip, each) for clip, fold, _ in tested for each in (model, fold_models[fold])]
        scores = yield from map_work(
            partial(_scores, device, seed), jobs, "Scoring held-back clips", cluster
        )
    finally:
        backend.release()
    rows = []
    for (clip, fold, own), before, after in zip(tested, scores[::2], scores[1::2], strict=True):
        if isinstance(before, list) and isinstance(after, list):
            rows.append((clip.name, fold, *before, *after, own in model.trained_on))
        else:
            notes.append(
                f"Could not score {clip.name}: {after if isinstance(before, list) else before}"
            )
    return Fit(fitted, pd.DataFrame(rows, columns=COLUMNS), fold_models, tuple(notes), backend.name)
