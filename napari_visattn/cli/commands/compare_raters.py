"""`visattn compare-raters`: kappa and disagreements."""

from pathlib import Path
from typing import Annotated

import typer

from napari_visattn.cli.scene_options import FolderArgument
from napari_visattn.errors import VisattnError


def command(
    folder: FolderArgument,
    first: Annotated[str, typer.Argument(help="One rater.")],
    second: Annotated[str, typer.Argument(help="Another.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A table of the disagreements.")
    ] = None,
) -> None:
    """Say how well two raters' labels agree, with Cohen's kappa."""
    from napari_visattn.api.scenes import open_labelling
    from napari_visattn.cli.progress_bar import progress_bar
    from napari_visattn.scenes.exports import export_disagreements

    with progress_bar() as report, open_labelling(folder, report=report) as labelling:
        raters = labelling.store.raters
        for rater in {first, second} - set(raters):
            known = ", ".join(raters) or "none"
            raise VisattnError(f"{rater} has no labels on {folder} (raters with labels: {known}).")
        if output:
            export_disagreements(labelling, output, first, second)
        summary = labelling.agreement(first, second).summary
    print(summary)
