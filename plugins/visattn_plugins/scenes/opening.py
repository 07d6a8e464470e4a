"""The ways in: a dropped folder, `visattn view`, `visattn demo` and the sample menu."""

from typing import Any

import napari

from napari_visattn.storage import PathLike
from visattn_plugins.docks import show_dock
from visattn_plugins.scenes.dock import STAND_IN, ScenesDock
from visattn_plugins.scenes.sample import synthetic_lifelog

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
    """Open the sample from napari's menu. One of its images stands in until there is a map."""
    open_sample(napari.current_viewer())
    _, _, first = next(synthetic_lifelog(days=1, per_day=1))
    return [(first, dict(STAND_IN), "image")]
