"""Taking dropped files directly while one of our docks is open."""

from pathlib import Path
from typing import Any

from napari.qt import QtViewer
from qtpy.QtCore import QEvent, QObject, Qt, QTimer

from visattn_plugins.docks import show_dock
from visattn_plugins.file_kinds import is_ours
from visattn_plugins.widgets.panel import Panel


class DropCatcher(QObject):
    """Takes any file dropped on the dock, and videos and gaze dropped on the canvas.

    napari would ask which plugin to use, since its own reader also lists videos and tables. With
    Alt held down it still does.
    """

    def __init__(self, panel: Panel, viewer: Any) -> None:
        super().__init__(panel)
        self._panel, self._viewer = panel, viewer
        panel.setAcceptDrops(True)
        panel.installEventFilter(self)
        # Later, when the dock is in its window.
        QTimer.singleShot(0, self._watch_canvas)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Open what is dropped, if it is for us."""
        if event.type() not in (QEvent.Type.DragEnter, QEvent.Type.Drop):
            return False
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        dropped = event.type() == QEvent.Type.Drop
        if not paths or not (watched is self._panel or (dropped and self._claims(event, paths))):
            return False
        event.acceptProposedAction()
        if dropped:
            show_dock(self._viewer, "Attention", raised=False).inputs.open(paths)
        return True

    def _claims(self, event: QEvent, paths: list[Path]) -> bool:
        choosing = event.modifiers() & Qt.KeyboardModifier.AltModifier
        return not choosing and self._panel.parent() is not None and any(map(is_ours, paths))

    def _watch_canvas(self) -> None:
        for canvas in self._panel.window().findChildren(QtViewer):
            canvas.installEventFilter(self)
