"""Building a study table, checking its recordings, and analysing its gaze."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Literal

from napari_visattn.compute.device import Device, choose_backend
from napari_visattn.compute.threads import limit_threads
from napari_visattn.errors import VisattnError
from napari_visattn.progress import Report, finish
from napari_visattn.storage import PathLike
from napari_visattn.studies import analysis
from napari_visattn.studies.editing import Editor
from napari_visattn.studies.expected import Expectation
from napari_visattn.studies.matching import Matches, match_folders
from napari_visattn.studies.screening import Screening, screen
from napari_visattn.studies.setup import Scope
from napari_visattn.studies.study import Clip, Study
from napari_visattn.studies.table import Where, alignment_of, as_study, read_study


def build_study(
    videos: PathLike,
    recordings: PathLike,
    output: PathLike,
    *,
    groups_from_folders: bool = False,
    report: Report | None = None,
) -> Matches:
    """Pair a folder of videos with a folder of recordings, and write the study table.

    The result's `rows` say how each pair matched, and its `left_out` why other files did not.
    """
    if Path(output).exists():
        raise VisattnError(f"{output} exists, and may hold your edits: choose another output.")
    folders = Path(videos).absolute(), Path(recordings).absolute()
    matches = finish(match_folders(*folders, groups_from_folders), report)
    matches.write(Path(output).absolute())
    return matches


def adjust(
    study: PathLike,
    settings: Mapping[str, object] | None = None,
    *,
    clip: str | None = None,
    observer: str | None = None,
    exclude: str | Literal[False] | None = None,
) -> Study:
    """Save `Alignment` settings for a study, or for one clip or observer of it, and return it.

    `exclude` is a reason to leave the observer out, or False to take them back in.
    """
    editor, scope = Editor(read_study(study)), Scope(clip, observer)
    clips = editor.study.clips if clip is None else [editor.study.clip(clip)]
    if exclude is not None and observer is None:
        raise VisattnError("Name the observer to exclude or include.")
    if observer is not None and not any(_has(each, observer) for each in clips):
        raise VisattnError(f"{study} has no observer {observer} in {clip or 'any clip'}.")
    stated = alignment_of(tuple((settings or {}).items()))
    setup = editor.study.setup.adjusted(
        scope, {name: getattr(stated, name) for name in settings or {}}
    )
    if exclude is False:
        setup = setup.including(scope, [each.name for each in editor.study.clips])
    elif exclude is not None:
        setup = setup.excluding(scope, exclude)
    editor.change("adjust", setup)
    editor.save()
    return editor.study


def _has(clip: Clip, observer: str) -> bool:
    if all(row.subject for row in clip.rows):
        return any(row.subject == observer for row in clip.rows)
    with closing(clip.open_source()) as source:
        return observer in clip.observers(source)


def check(
    study: Study | PathLike,
    *,
    where: Where = None,
    device: Device = "auto",
    threads: int | None = None,
    seed: int = 0,
    report: Report | None = None,
) -> Screening:
    """Measure every recording, and flag those that would fit far better moved in time or space.

    The result has a `table`, a `summary`, and the `corrections` that the flags stand for.
    """
    study = as_study(study, where)
    with limit_threads(threads):
        lead = analysis.predictors_of(study)[:1]
        expectation = Expectation(lead[0], choose_backend(device), seed) if lead else None
        return finish(screen(study.clips, study.setup.results.events, expectation), report)


def analyse(
    study: Study | PathLike,
    output: PathLike,
    *,
    where: Where = None,
    device: Device = "auto",
    threads: int | None = None,
    seed: int = 0,
    report: Report | None = None,
) -> analysis.Analysis:
    """Write the tables, figures and overlays that the setup asks for, and return the tables."""
    with limit_threads(threads):
        return finish(analysis.analyse(as_study(study, where), Path(output), device, seed), report)
