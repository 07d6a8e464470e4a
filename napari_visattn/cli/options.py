"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from napari_visattn.compute.device import Device

DeviceOption = Annotated[Device, typer.Option(help="Where to compute; auto takes a working GPU.")]
ThreadsOption = Annotated[
    int | None,
    typer.Option(min=1, max=1024, metavar="N", help="CPU threads to use.", show_default="all"),
]
SeedOption = Annotated[int, typer.Option(min=0, metavar="N", help="The same seed repeats a run.")]
OutputOption = Annotated[Path, typer.Option("--output", "-o", help="Where to write the result.")]
WhereOption = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN=VALUE", help="Keep only these rows of the study table."),
]
