"""Making every table, figure and movie that a study's setup asks for."""

import hashlib
import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from napari_visattn.compute.backend import Backend
from napari_visattn.compute.cluster import map_work
from napari_visattn.compute.device import Device, choose_backend
from napari_visattn.errors import VisattnError
from napari_visattn.gaze.aligned import AlignedGaze
from napari_visattn.gaze.events import find_events, scanpath
from napari_visattn.gaze.heat import heat_maps
from napari_visattn.media.resampling import resample
from napari_visattn.media.source import FrameSource
from napari_visattn.progress import Progress, Work
from napari_visattn.storage import write_json
from napari_visattn.studies import figures
from napari_visattn.studies.clip_results import measure_regions, score_intervals, write_clip_overlay
from napari_visattn.studies.editing import analyse_command
from napari_visattn.studies.expected import Expectation
from napari_visattn.studies.predictors import Predictor, predictor_of
from napari_visattn.studies.private_frames import private_frames
from napari_visattn.studies.scene_gaze import gaze_by_scene
from napari_visattn.studies.score_files import check_output, write_scores
from napari_visattn.studies.scoring import score_study
from napari_visattn.studies.scoring_settings import ScoringSettings
from napari_visattn.studies.screening import ClipScreening, Screening, screen_gaze
from napari_visattn.studies.setup import Results, Scope
from napari_visattn.studies.study import Clip, Study
from napari_visattn.studies.user_maps import UserMaps
from napari_visattn.tables.writing import write_table

RECORD, KIND, VERSION = "analysis.json", "analysis", 1
TABLES = ("quality", "events", "regions", "intervals", "scenes")
FIGURE_WIDTH = 900


@dataclass(frozen=True, eq=False)
class Analysis:
    """The tidy tables that were written to `folder`. One that nothing was set up for is empty."""

    folder: Path
    quality: pd.DataFrame
    events: pd.DataFrame
    regions: pd.DataFrame
    intervals: pd.DataFrame
    scenes: pd.DataFrame
    summary: str


def predictors_of(study: Study) -> list[Predictor]:
    """Return the setup's models and maps. Regions, checks and overlays use the first."""
    folder, results = study.path.parent, study.setup.results
    models = [predictor_of(folder / m if (folder / m).is_file() else m) for m in results.models]
    return [*models, *(UserMaps(folder / path) for path in results.maps)]


def analyse(study: Study, folder: Path, device: Device = "auto", seed: int = 0) -> Work[Analysis]:
    """Write everything to `folder`, which is new or holds an earlier analysis."""
    predictors, backend = predictors_of(study), choose_backend(device)
    _refuse_to_overwrite(folder, study)
    record = {
        "study": str(study.path),
        "where": study.where,
        "seed": seed,
        "setup": study.setup.to_dict(),
    }
    write_json(folder / RECORD, KIND, VERSION, record | {"complete": False})
    work = partial(
        _analyse_clip,
        results=study.setup.results,
        folder=folder,
        predictors=predictors,
        backend=backend,
        seed=seed,
    )
    outcomes = yield from map_work(work, study.clips, "Analysing clips")
    done = [each for each in outcomes if not isinstance(each, VisattnError)]
    problems = [each for each in outcomes if isinstance(each, VisattnError)]
    if not done:
        raise problems[0]
    screening = Screening([screened for screened, _ in done])
    tables = {name: _joined([own[name] for _, own in done if name in own]) for name in TABLES}
    tables["quality"] = screening.table(study.setup)
    for name, table in tables.items():
        write_table(table.round(6), folder / f"{name}.csv")
    if problems:
        raise VisattnError(
            f"{len(problems)} of {len(outcomes)} clips are missing from {folder}. {problems[0]}"
        )
    summary = [screening.summary(study.setup)]
    if predictors and study.setup.results.scores:
        scores = yield from score_study(
            study, predictors, ScoringSettings(), device=device, seed=seed
        )
        yield from write_scores(scores, folder, analyse_command(study, folder))
        summary += [f"Not scored: {each}" for each in scores.problems.problem[:3]]
    write_json(folder / RECORD, KIND, VERSION, record | {"complete": True})
    return Analysis(folder, **tables, summary="\n".join(summary))


def _refuse_to_overwrite(folder: Path, study: Study) -> None:
    """Trackers write files named events.csv too, and no study table lists those."""
    check_output(folder, study)
    study.refuse_as_outputs(folder / f"{name}.csv" for name in TABLES)
    ours = [*(f"{name}.csv" for name in TABLES), "figures", "overlays", "samples"]
    taken = [name for name in ours if (folder / name).exists()]
    if taken and not (folder / RECORD).exists():
        raise VisattnError(f"{folder} has a {taken[0]} that is not ours: choose another folder.")


def _joined(tables: list[pd.DataFrame]) -> pd.DataFrame:
    filled = [table for table in tables if len(table)] or tables[:1]
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame(columns=["clip"])


def file_name(clip: str) -> str:
    """Return a clip's name as a file name on any system. Two clips never get the same."""
    safe = re.sub(r"[^\w+-]", "_", clip)[:100]
    return safe if safe == clip else f"{safe}-{hashlib.sha256(clip.encode()).hexdigest()[:6]}"


def _analyse_clip(
    clip: Clip,
    results: Results,
    folder: Path,
    predictors: Sequence[Predictor],
    backend: Backend,
    seed: int,
) -> Work[tuple[ClipScreening, dict[str, pd.DataFrame]]]:
    expectations = [Expectation(predictor, backend, seed) for predictor in predictors]
    lead, name = next(iter(expectations), None), file_name(clip.name)
    with closing(clip.open_source()) as source:
        everyone = clip.gaze(source, with_excluded=True)
        screening = yield from screen_gaze(clip, source, everyone, results.events, lead)
        gaze = everyone.only(
            {o for o in everyone.observers if not clip.setup.exclusion(Scope(clip.name, o))}
        )
        tables = {"events": find_events(gaze, results.events)}
        tables["regions"] = yield from measure_regions(clip, source, gaze, results.dwell, lead)
        by_model = []
        for expectation in expectations:
            scores = yield from score_intervals(clip, source, gaze, expectation)
            by_model.append(scores.assign(model=expectation.predictor.name))
        if by_model:
            tables["intervals"] = _joined(by_model)
        drawn = {}
        if lead is not None and clip.name in results.scenes:
            scenes = yield from gaze_by_scene(clip, source, gaze, lead)
            tables["scenes"] = scenes.scores.assign(model=lead.predictor.name)
            drawn["scenes"] = figures.scene_figure(scenes)
        if results.figures:
            for kind, figure in (drawn | _figures(source, gaze, results, tables)).items():
                yield Progress(f"Drawing {clip.name}", 0, 0)
                figures.save(figure, folder / "figures" / f"{name}-{kind}.{results.figure_format}")
        if results.samples:
            write_table(_samples(gaze), folder / "samples" / f"{name}.csv")
        if clip.name in results.overlays:
            yield from write_clip_overlay(
                clip, source, gaze, lead, results.style, folder / "overlays" / f"{name}.mp4"
            )
    named = {kind: table.assign(clip=clip.name)[["clip", *table]] for kind, table in tables.items()}
    return screening.clips[0], named


def _figures(
    source: FrameSource, gaze: AlignedGaze, results: Results, tables: dict[str, pd.DataFrame]
) -> dict[str, Figure]:
    zoom = min(FIGURE_WIDTH / max(source.shape), 1)
    shape = max(round(source.shape[0] * zoom), 1), max(round(source.shape[1] * zoom), 1)
    picture, drawn = np.zeros((*shape, 3), np.uint8), {}
    if len(public := np.flatnonzero(~private_frames(source))):
        picture = resample(source.frame(int(public[len(public) // 2])), shape)
    if len(gaze):
        drawn["heat"] = figures.heat_figure(picture, heat_maps(gaze, results.heat))
    if len(stops := scanpath(tables["events"])):
        drawn["scanpaths"] = figures.scanpath_figure(picture, source.shape, stops)
    if len(tables["regions"]):
        drawn["regions"] = figures.dwell_figure(tables["regions"])
    return drawn


def _samples(gaze: AlignedGaze) -> pd.DataFrame:
    who = {"subject": gaze.observers, "group": gaze.groups}
    columns = {name: np.array(values, object)[gaze.observer] for name, values in who.items()}
    places = {
        "frame": gaze.frame,
        "time_s": gaze.time_s.round(6),
        "x": gaze.x.round(2),
        "y": gaze.y.round(2),
    }
    return pd.DataFrame(columns | places).iloc[np.argsort(gaze.observer, kind="stable")]
