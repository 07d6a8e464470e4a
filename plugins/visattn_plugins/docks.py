"""Bringing up our docks by their names in the manifest."""

from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QDockWidget, QMainWindow

PLUGIN = "napari-visattn"


def show_dock(viewer: Any, name: str, *, raised: bool = True) -> Any:
    """Return the dock's widget, opening the dock if it is closed."""
    dock, widget = viewer.window.add_plugin_dock_widget(PLUGIN, name)
    # Tabs have no room for the plugin's name.
    dock.setWindowTitle(name)
    if raised:
        dock.show()
        dock.raise_()
    if name == "Timeline":
        keep_under_canvas(dock)
    return widget


def keep_under_canvas(dock: QDockWidget) -> None:
    """Keep a bottom dock as wide as the canvas, since the side docks need the full height."""
    if isinstance(window := dock.parent(), QMainWindow):
        window.setCorner(Qt.Corner.BottomLeftCorner, Qt.DockWidgetArea.LeftDockWidgetArea)
        window.setCorner(Qt.Corner.BottomRightCorner, Qt.DockWidgetArea.RightDockWidgetArea)
