"""`visattn compare-classifiers`: table 1 of Jojic et al. on any labelled folder."""

from pathlib import Path
from typing import Annotated, cast

import typer

from napari_visattn.cli.options import DeviceOption, OutputOption, SeedOption, ThreadsOption
from napari_visattn.cli.scene_options import FeaturesOption, FolderArgument
from napari_visattn.scenes.methods import METHODS, Method


def command(
    folder: FolderArgument,
    output: OutputOption,
    labels: Annotated[
        Path | None,
        typer.Option(help="A table of file,label.", show_default="the viewer's, else sub-folders"),
    ] = None,
    method: Annotated[
        list[str] | None, typer.Option(help=f"Any of {', '.join(METHODS)}.", show_default="all")
    ] = None,
    splits: Annotated[int, typer.Option(min=1, max=100, help="Random halvings.")] = 4,
    per_class: Annotated[int, typer.Option(min=4, help="Images drawn from each class.")] = 32,
    features: FeaturesOption = "auto",
    device: DeviceOption = "auto",
    threads: ThreadsOption = None,
    seed: SeedOption = 0,
) -> None:
    """Rerun the epitome paper's table 1: each classifier's accuracy and confusion matrix."""
    from napari_visattn.api.scenes import compare_classifiers
    from napari_visattn.cli.progress_bar import progress_bar

    with progress_bar() as report:
        result = compare_classifiers(
            folder,
            labels,
            cast(list[Method], method or METHODS),
            splits=splits,
            per_class=per_class,
            output=output,
            features=features,
            device=device,
            threads=threads,
            seed=seed,
            report=report,
        )
    print(result.accuracy.round(1).to_string(index=False))
    if result.left_out:
        print(f"Left out for having too few images: {', '.join(result.left_out)}")
    print(f"Confusion matrices are in {output / 'report.html'}")
