"""Choosing the device, and saying which one ran."""

import typing

from magicgui.widgets import ComboBox
from qtpy.QtCore import Signal

from napari_visattn.compute.backend import Backend
from napari_visattn.compute.device import Device
from visattn_plugins.widgets.form import Fields
from visattn_plugins.widgets.text import Note


class DeviceBox(Fields):
    """A choice of device. Pass `value` to `choose_backend` inside the work: a GPU opens slowly."""

    changed = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.choice = ComboBox(choices=list(typing.get_args(Device)))
        self.choice.changed.connect(lambda device: self.changed.emit(device))
        self.note = Note()
        self.add("Device", self.choice, "Where to compute; auto takes a working GPU.")
        self.rows.addRow(self.note)

    @property
    def value(self) -> Device:
        """The device asked for."""
        return self.choice.value

    def ran_on(self, backend: Backend) -> None:
        """Say which device did the work."""
        self.note.say(f"Computed on the {backend.name}", "hint")
