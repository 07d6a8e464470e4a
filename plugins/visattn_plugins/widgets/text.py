"""Text on screen. Qt reads markup in labels and tooltips, so file names and labels pass here."""

import html

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QGraphicsOpacityEffect, QLabel, QSizePolicy

# Mid-tones, which read on the dark theme and on the light one.
STYLES = {
    "plain": "",
    "hint": "",
    "warning": "color: #bf7d00;",
    "error": "color: #e0522d;",
    "heading": "font-weight: bold;",
}


def tooltip(text: str) -> str:
    """Return `text` as a tooltip that wraps and shows markup as it was typed."""
    return f"<p style='white-space: pre-wrap'>{html.escape(text)}</p>"


class Note(QLabel):
    """Wrapped plain text that takes no room while empty, and never widens its dock."""

    def __init__(self, text: str = "", style: str = "plain") -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(True)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        policy = self.sizePolicy()
        policy.setHorizontalPolicy(QSizePolicy.Policy.Ignored)
        self.setSizePolicy(policy)
        self._faintness = QGraphicsOpacityEffect(self)
        self._faintness.setOpacity(0.68)
        self.setGraphicsEffect(self._faintness)
        self.say(text, style)

    def say(self, text: str, style: str = "plain") -> None:
        """Show `text` in one of `STYLES`."""
        self.setText(text)
        if self.styleSheet() != STYLES[style]:
            self.setStyleSheet(STYLES[style])
        self._faintness.setEnabled(style == "hint")
        # Showing a label that has no parent yet would open it as a window.
        if self.parent() is not None or not text:
            self.setVisible(bool(text))
