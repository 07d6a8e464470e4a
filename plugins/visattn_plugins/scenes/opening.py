"""The ways in: a dropped folder, `visattn view`, `visattn demo` and the sample menu."""

from typing import Any

import napari

from napari_visattn.storage import PathLike
from visattn_plugins.docks import show_dock
from visattn_plugins.scenes.dock import ScenesDock

DOCK = "Scenes"


def open_scenes(viewer: Any, path: PathLike) -> ScenesDock:
    """Start to open a folder, a video or a stored epitome in the Scenes dock."""
    dock = show_dock(viewer, DOCK)
    dock.open(path)
    return dock


def open_sample(viewer: Any) -> ScenesDock:
    """Start to open the synthetic lifelog in the Scenes dock."""
    dock = show_dock(viewer, DOCK)
    dock.open_sample()
    return dock


def sample_layers() -> list[Any]:
    """Open the sample from napari's menu. Its layers come later, as the map is learned."""
    open_sample(napari.current_viewer())
    return []
