"""Options that the commands on scenes share."""

from pathlib import Path
from typing import Annotated

import typer

from napari_visattn.scenes.methods import Features

FolderArgument = Annotated[Path, typer.Argument(help="A folder of images, or a video.")]
LabelsOption = Annotated[
    Path | None,
    typer.Option(
        help="A table of file,label, with paths relative to the folder.",
        show_default="your labels from the viewer",
    ),
]
FeaturesOption = Annotated[
    Features,
    typer.Option(help="For the method auto: plain needs no download, and deep adds DINOv2."),
]
RaterOption = Annotated[str | None, typer.Option(help="Whose labels.", show_default="login name")]
