"""Taking dropped files directly while the Attention dock is open."""

from pathlib import Path
from typing import Any

from napari.qt import QtViewer
from qtpy.QtCore import QEvent, QObject, Qt, QTimer

from visattn_plugins.readers import is_ours, open_paths
from visattn_plugins.widgets.panel import Panel


class DropCatcher(QObject):
    """Takes any file dropped on the dock, and videos and gaze dropped on the canvas.

    napari would ask which plugin to use, since its own reader also lists videos and tables. With
    Alt held down it still does.
    """

    def __init__(self, viewer: Any, panel: Panel) -> None:
        super().__init__(panel)
        self._viewer, self._panel = viewer, panel
        panel.setAcceptDrops(True)
        panel.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Watch the canvas once the dock is in a window, and open what is dropped."""
        kind = event.type()
        if kind == QEvent.Type.ParentChange and watched is self._panel:
            QTimer.singleShot(0, self._watch_canvas)
        if kind not in (QEvent.Type.DragEnter, QEvent.Type.Drop):
            return False
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        choosing = event.modifiers() & Qt.KeyboardModifier.AltModifier
        on_canvas = not choosing and self._panel.parent() is not None and all(map(is_ours, paths))
        if not paths or not (watched is self._panel or on_canvas):
            return False
        event.acceptProposedAction()
        if kind == QEvent.Type.Drop:
            open_paths(self._viewer, paths)
        return True

    def _watch_canvas(self) -> None:
        for canvas in self._panel.window().findChildren(QtViewer):
            canvas.installEventFilter(self)
