"""`visattn adjust`: change a study's saved alignment and exclusions."""

from pathlib import Path
from typing import Annotated

import typer

from napari_visattn.errors import VisattnError


def command(
    study: Annotated[Path, typer.Argument(help="A study table.")],
    settings: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME=VALUE]...", help="Such as placement=centred offset_s=0.12."),
    ] = None,
    clip: Annotated[str | None, typer.Option(help="Only in this clip.")] = None,
    observer: Annotated[str | None, typer.Option(help="Only for this observer.")] = None,
    exclude: Annotated[
        str | None, typer.Option(metavar="REASON", help="Leave the observer out of every result.")
    ] = None,
    include: Annotated[bool, typer.Option("--include", help="Take the observer back in.")] = False,
) -> None:
    """Set how a study's gaze lines up with its videos, or exclude an observer, and save it."""
    from napari_visattn.api.analysis import adjust
    from napari_visattn.studies.setup import setup_path

    if unclear := [each for each in settings or () if "=" not in each]:
        raise VisattnError(f"Give a setting as NAME=VALUE, not as {unclear[0]}.")
    if include and exclude is not None:
        raise VisattnError("Give either --exclude or --include, not both.")
    values = dict(each.split("=", 1) for each in settings or ())
    changed = adjust(
        study, values, clip=clip, observer=observer, exclude=False if include else exclude
    )
    print(f"Saved in {setup_path(changed.path)}")
