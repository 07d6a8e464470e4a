"""`visattn demo`."""

from pathlib import Path
from typing import Annotated

import typer

from napari_visattn.api.viewer import demo


def command(
    screenshot: Annotated[
        Path | None,
        typer.Option(metavar="OUT.png", help="Save a picture of the window, and close it."),
    ] = None,
    scenes: Annotated[bool, typer.Option("--scenes", help="Show a lifelog, not a video.")] = False,
) -> None:
    """Open the viewer on built-in synthetic data. With no display, save a screenshot."""
    if saved := demo(scenes=scenes, screenshot=screenshot):
        print(f"Saved a screenshot of the viewer as {saved}")
