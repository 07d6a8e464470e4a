"""A list of names to tick."""

from collections.abc import Collection, Sequence

from qtpy.QtCore import QSize, Qt
from qtpy.QtWidgets import QListWidget, QSizePolicy

from visattn_plugins.widgets.text import tooltip

MOST_ROWS = 8
# napari's themes draw an unticked box in the colour of the list.
EMPTY_BOX = """
QListWidget::indicator:unchecked { border: 1px solid #858c96; border-radius: 2px; margin: 1px; }
"""


class Ticks(QListWidget):
    """As tall as its names, up to a few. `itemChanged` is emitted only for the user's ticks."""

    def __init__(self, help: str) -> None:
        super().__init__()
        self.setToolTip(tooltip(help))
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setStyleSheet(EMPTY_BOX)
        self.setIconSize(QSize(10, 10))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    @property
    def names(self) -> list[str]:
        """Every name, in order."""
        return [self.item(row).text() for row in range(self.count())]

    @property
    def ticked(self) -> list[str]:
        """The ticked names, in order."""
        items = map(self.item, range(self.count()))
        return [item.text() for item in items if item.checkState() == Qt.CheckState.Checked]

    def fill(self, names: Sequence[str], ticked: Collection[str]) -> None:
        """Show these names. If they are the same as before, the list keeps its scrolling."""
        self.blockSignals(True)
        if list(names) != self.names:
            self.clear()
            self.addItems(names)
        for row, name in enumerate(names):
            state = Qt.CheckState.Checked if name in ticked else Qt.CheckState.Unchecked
            self.item(row).setCheckState(state)
        self.blockSignals(False)
        self.updateGeometry()

    def sizeHint(self) -> QSize:
        """Ask for whole rows."""
        rows = min(self.count(), MOST_ROWS) * self.sizeHintForRow(0)
        return QSize(0, rows + 2 * self.frameWidth() + 2)

    def minimumSizeHint(self) -> QSize:
        """Be no taller than a single name needs."""
        return self.sizeHint()
