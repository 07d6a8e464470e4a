"""`visattn export-labels`: tables, a summary and images from the viewer's labels."""

from typing import Annotated

import typer

from napari_visattn.cli.options import DeviceOption, OutputOption, SeedOption, ThreadsOption
from napari_visattn.cli.scene_options import (
    BlurFacesOption,
    FeaturesOption,
    FolderArgument,
    IntervalOption,
    RaterOption,
)


def command(
    folder: FolderArgument,
    output: OutputOption,
    rater: RaterOption = None,
    predict: Annotated[bool, typer.Option(help="Predict the unlabelled images' classes.")] = True,
    images: Annotated[bool, typer.Option("--images", help="Also copy the images.")] = False,
    blur_faces: BlurFacesOption = True,
    features: FeaturesOption = "auto",
    interval: IntervalOption = None,
    device: DeviceOption = "auto",
    threads: ThreadsOption = None,
    seed: SeedOption = 0,
) -> None:
    """Write labels, intervals, time by scene and day, and a summary, without private images."""
    from napari_visattn.api.labels import export_labels
    from napari_visattn.cli.progress_bar import progress_bar

    with progress_bar() as report:
        export_labels(
            folder,
            output,
            rater,
            predict=predict,
            copy_images=images,
            blur_faces=blur_faces,
            features=features,
            interval_s=interval,
            device=device,
            threads=threads,
            seed=seed,
            report=report,
        )
    print(f"Start with {output / 'summary.html'}")
