"""Opening the viewer, which the core reaches only through an entry point."""

import os
from collections.abc import Sequence
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from napari_visattn.storage import PathLike


def _launcher(name: str) -> Any:
    return entry_points(group="napari_visattn.viewer")[name].load()


def view(
    path: PathLike,
    gaze: PathLike | Sequence[PathLike] = (),
    *,
    screenshot: PathLike | None = None,
) -> Path | None:
    """Open napari on a video, a still, a study table, a folder of images or a stored result.

    It returns when the window closes. With `screenshot` it saves a picture of the window once all
    is computed, closes it, and returns the picture's path.
    """
    files = [gaze] if isinstance(gaze, str | os.PathLike) else gaze
    return _launcher("view")(path, files, screenshot)


def demo(*, scenes: bool = False, screenshot: PathLike | None = None) -> Path | None:
    """Open napari on synthetic video with gaze, or with `scenes` on a synthetic lifelog.

    With `screenshot`, or with no display, it saves a picture of the window and returns its path.
    """
    return _launcher("demo")(screenshot, scenes)
