"""`visattn import-labels`: add labels to those that the viewer keeps."""

from pathlib import Path
from typing import Annotated

import typer

from napari_visattn.cli.scene_options import FolderArgument, IntervalOption, RaterOption


def command(
    folder: FolderArgument,
    table: Annotated[
        Path | None,
        typer.Argument(help="file,label and optionally rater.", show_default="sub-folders' names"),
    ] = None,
    rater: RaterOption = None,
    interval: IntervalOption = None,
) -> None:
    """Add labels from a table or from folder names. The viewer's undo takes them back."""
    from napari_visattn.api.labels import open_labelling
    from napari_visattn.cli.progress_bar import progress_bar

    with (
        progress_bar() as report,
        open_labelling(folder, rater, interval_s=interval, report=report) as labelling,
    ):
        count = labelling.import_table(table) if table else labelling.import_folder_names()
        store = labelling.store
        counts = ", ".join(f"{name} {len(store.labels(name)):,}" for name in store.raters)
    print(f"Saved {count:,} labels in {store.path}. Each rater now has: {counts}.")
