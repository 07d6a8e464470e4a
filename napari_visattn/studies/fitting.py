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
from napari_visattn.progress import Progress, Work, retold
from napari_visattn.studies.agreement import score_points
from napari_visattn.studies.fitting_settings import FitSettings
from napari_visattn.studies.study import Clip, Study

FRAMES_KEPT = 9000  # of a whole study, which bounds the memory near 400 MB
FEWEST_FRAMES = 30  # of each clip
ALL_CLIPS = "all clips"
SCORES = ["nss_before", "ig_before", "nss_after", "ig_after"]
SEEN = "before_fitted_on_clip"
COLUMNS = ["clip", "fold", *SCORES, SEEN]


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

    def retell(step: Progress) -> Progress:
        climb = None if step.partial is None else Climb(name, step.partial)
        return replace(step, stage=f"{step.stage} ({name})", partial=climb)

    return retold(learn(clips, start, settings.steps, backend, seed), retell)


def _read(
    study: Study, model: AttentionModel, device: Device, cluster: Cluster
) -> Work[tuple[dict[str, ClipExamples], list[str]]]:
    """Return the examples of each clip that has any, by its name, and notes on the rest."""
    gather = partial(_examples, model, max(FEWEST_FRAMES, FRAMES_KEPT // len(study.clips)), device)
    found = yield from map_work(gather, study.clips, "Reading the clips", cluster)
    named = {clip.name: own for clip, own in zip(study.clips, found, strict=True)}
    examples = {name: own for name, own in named.items() if isinstance(own, ClipExamples)}
    notes = [f"Left out {name}: {error}" for name, error in named.items() if name not in examples]
    if not examples:
        raise VisattnError(f"No clip of {study.path.name} can be learned from. {notes[0]}")
    if not any(len(own.steps.length) for own in examples.values()):
        notes.append("The gaze holds no raw samples, so the eye movements were not learned.")
    return examples, notes


def learn_folds(
    study: Study,
    model: AttentionModel,
    settings: FitSettings,
    *,
    device: Device = "auto",
    seed: int = 0,
    cluster: Cluster = None,
) -> Work[Fit]:
    """Fit a model without each fold, and one on all the clips. `held_back` has no scores yet."""
    if model.extractor == "extended" and not (model.decision.noise or settings.from_scratch):
        raise VisattnError("A fit cannot start from a decision noise of 0: raise it.")
    backend, blank = choose_backend(device), untrained(model, seed)
    start = blank if settings.from_scratch else model
    examples, notes = yield from _read(study, model, device, cluster)
    prints = [own.fingerprint for own in examples.values()]
    folds = assign_folds([*map(study.clip, examples)], prints, max(settings.folds, 1), seed)
    table = pd.DataFrame({"clip": list(examples), "fold": folds})
    table[SEEN] = [own in model.trained_on for own in prints]
    if len(set(folds)) < 2:
        table = table.iloc[:0]
        notes += ["Nothing was held back: that takes clips in two folds."] * (settings.folds > 1)
    if table[SEEN].any() and not settings.from_scratch:
        notes.append(
            f"{model.name} was fitted on some of these clips: their folds start without it."
        )
    fit_one, fold_models = partial(_learn, settings=settings, backend=backend, seed=seed), {}
    for fold, held_back in table.groupby("fold"):
        others = [own for own, its in zip(examples.values(), folds, strict=True) if its != fold]
        first = blank if held_back[SEEN].any() else start
        fold_models[fold] = yield from fit_one(f"fold {fold}", others, first)
    fitted = yield from fit_one(ALL_CLIPS, list(examples.values()), start)
    return Fit(fitted, table.reindex(columns=COLUMNS), fold_models, tuple(notes), backend.name)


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
    try:
        fit = yield from learn_folds(
            study, model, settings or FitSettings(), device=device, seed=seed, cluster=cluster
        )
        table, score = fit.held_back.copy(), partial(_scores, device, seed)
        jobs = [
            (study.clip(name), each)
            for name, fold in zip(table["clip"], table["fold"], strict=True)
            for each in (model, fit.fold_models[fold])
        ]
        results = yield from map_work(score, jobs, "Scoring held-back clips", cluster)
    finally:
        choose_backend(device).release()
    errors = dict.fromkeys(f"Not scored: {own}" for own in results if isinstance(own, VisattnError))
    pairs = [[np.nan] * 2 if isinstance(own, VisattnError) else own for own in results]
    table[SCORES] = np.reshape(pairs, (-1, len(SCORES)))
    return replace(fit, held_back=table.dropna(), notes=(*fit.notes, *errors))
