"""The Attention dock: open pictures and gaze, run the model, and tune it while watching."""

from functools import partial
from typing import Any

from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QDoubleSpinBox, QMenu, QPushButton

from napari_visattn.attention.live_model import ModelStages, stored_stage
from napari_visattn.compute.device import choose_backend
from napari_visattn.media.timing import frame_rate
from visattn_plugins.attention.comparison import Comparison
from visattn_plugins.attention.drops import DropCatcher
from visattn_plugins.attention.inputs import Inputs
from visattn_plugins.attention.keys import NEXT_CLIP, PREVIOUS_CLIP, bind_key
from visattn_plugins.attention.maps_runner import MapsRunner, Plan
from visattn_plugins.attention.model_box import ModelBox
from visattn_plugins.attention.model_layers import PARTICLES, ModelLayers
from visattn_plugins.attention.observers import Observers
from visattn_plugins.attention.session import session_of
from visattn_plugins.attention.tracks import NSS
from visattn_plugins.docks import show_dock
from visattn_plugins.widgets.panel import Panel, button, row
from visattn_plugins.widgets.text import tooltip

NEXT_STEPS = {
    "Analyse…": ("Gaze analysis", "Align gaze, check its quality, draw regions and export."),
    "Learn…": ("Learn", "Fit the model to these observers."),
    "Score…": ("Scores", "Score models on every clip of the study."),
}


class AttentionDock(Panel):
    """Maps are computed while this dock is open."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__()
        self.session = session = session_of(napari_viewer)
        self._stages: ModelStages | None = None
        self.inputs = Inputs(session, self)
        self.model_box = ModelBox(session, self)
        self.run_button = button("Run", "Compute the maps, and bring back their layers.", self.run)
        self.maps = MapsRunner(session, self, NSS, idle=self.run_button)
        self.layers = ModelLayers(session, self.maps)
        self.add_button = QPushButton("Add a layer")
        self.add_button.setToolTip(tooltip("Feature channels, particles and the heat map."))
        self.add_button.setMenu(menu := QMenu(self))
        menu.aboutToShow.connect(lambda: self.layers.fill_menu(menu))
        self.observers = Observers(session, self)
        self.next_steps = row(
            *(
                button(text, help, partial(show_dock, session.viewer, name))
                for text, (name, help) in NEXT_STEPS.items()
            )
        )
        self.add(self.inputs)
        self.column.insertSpacing(1, 8)
        self.add(self.model_box.choices, self.maps, self.add_button)
        self.drops = DropCatcher(self, self.inputs.open)
        self.maps.redrawn.connect(self.layers.redraw)
        self.listen(session.source_changed, self._start_over)
        self.listen(session.model_changed, self._compute)
        self.listen(session.gaze_changed, self._rescore)
        self.listen(session.frame_changed, self.layers.move_particles)
        # Made last, so that it hears of new pictures after the model's layers are in place.
        self.comparison = Comparison(session, self, self.maps)
        self.add(self.model_box.tuning, self.comparison, self.observers, self.next_steps)
        bind_key(session.viewer, self, PREVIOUS_CLIP, partial(session.step_clip, -1))
        bind_key(session.viewer, self, NEXT_CLIP, partial(session.step_clip, 1))
        self._enable()
        if session.source is not None:
            # Later, since napari does not know this dock until it has been made.
            QTimer.singleShot(0, self._resume)

    def run(self) -> None:
        """Compute what is missing."""
        self._compute()
        self.layers.show(restore=True)

    def _enable(self) -> None:
        for widget in (self.run_button, self.add_button, self.next_steps):
            widget.setEnabled(self.session.source is not None)

    def _resume(self) -> None:
        self._start_over()
        self.comparison.compare(None)

    def _start_over(self) -> None:
        session, source = self.session, self.session.source
        self.maps.clear()
        self._stages = None
        self._enable()
        if source is None:
            return
        self.run()
        session.viewer.layers.selection.active = session.canvas.get("density")
        if len(source) > 1:
            show_dock(session.viewer, "Timeline")
            self._set_napari_rate(frame_rate(source))

    def _set_napari_rate(self, rate: float) -> None:
        """Make napari's own play button keep time too. Its setting would outlast this video."""
        for box in self.window().findChildren(QDoubleSpinBox, "fpsSpinBox"):
            box.setValue(max(round(rate), 1))
            box.editingFinished.emit()

    def _rescore(self) -> None:
        self.layers.show_heat(only_if_shown=True)
        if not self.maps.stopped:
            self._compute()

    def _compute(self) -> None:
        opened, model, device = self.session.opened, self.session.model, self.session.device
        if opened is None:
            return
        source, stored = opened.source, opened.stored
        # A store has no channels or particles, and no maps for other parameters.
        extras = self.maps.wants_first_stage or self.session.canvas.get(PARTICLES) is not None
        if stored is not None and (extras or model != stored.model):
            stored = None

        def build() -> Plan:
            if stored is not None:
                return Plan([stored_stage(stored)], choose_backend("cpu"), model.trained_on)
            stages = ModelStages.build(source, model, choose_backend(device), self._stages)
            self._stages = stages
            return Plan.of_model(stages)

        self.maps.compute(self.session.model_label, build)
