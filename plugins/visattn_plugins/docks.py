"""Bringing up our docks by their names in the manifest."""

from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QMainWindow

PLUGIN = "napari-visattn"


def show_dock(viewer: Any, name: str, *, raised: bool = True) -> Any:
    """Return the dock's widget, opening the dock if it is closed."""
    dock, widget = viewer.window.add_plugin_dock_widget(PLUGIN, name)
    if raised:
        dock.show()
        dock.raise_()
    if name == "Timeline" and isinstance(window := dock.parent(), QMainWindow):
        # The timeline belongs under the canvas, and the side docks need the full height.
        window.setCorner(Qt.Corner.BottomLeftCorner, Qt.DockWidgetArea.LeftDockWidgetArea)
        window.setCorner(Qt.Corner.BottomRightCorner, Qt.DockWidgetArea.RightDockWidgetArea)
    return widget
