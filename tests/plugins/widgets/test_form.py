from dataclasses import dataclass, field
from typing import Literal

import pytest

from napari_visattn.errors import VisattnError
from napari_visattn.parameters import Parameters, parameter
from visattn_plugins.widgets.form import ParameterForm


@dataclass(frozen=True)
class Inner(Parameters):
    """A nested set."""

    noise: float = parameter(1e-4, "Noise <b>.", minimum=1e-6, maximum=1)
    count: int = parameter(100_000, "Count.", minimum=1, advanced=True)


@dataclass(frozen=True)
class Outer(Parameters):
    delay_s: float = parameter(0.123456789, "Delay.", unit="s")
    kind: Literal["a", "b"] = parameter("a", "Kind.")
    on: bool = parameter(True, "On.")
    inner: Inner = field(default_factory=Inner)

    def __post_init__(self):
        if self.kind == "b" and not self.on:
            raise VisattnError("Kind b must be on.")


@pytest.fixture
def form(qtbot):
    made = ParameterForm(Outer())
    qtbot.addWidget(made)
    return made


def test_small_and_large_numbers_survive(form):
    assert form.controls["inner.noise"].value == pytest.approx(1e-4)
    assert form.controls["inner.noise"].min == pytest.approx(1e-6)
    assert form.controls["inner.count"].value == 100_000


def test_an_edit_changes_only_its_field_and_reset_undoes_it(form):
    seen = []
    form.changed.connect(seen.append)
    form.controls["inner.count"].value = 7
    form.reset()
    assert seen == [Outer(inner=Inner(count=7)), Outer()]
    assert form.controls["inner.count"].value == 100_000


def test_units_and_help_are_shown_as_text(form):
    assert form.controls["delay_s"].native.suffix() == " s"
    assert "Noise &lt;b&gt;." in form.controls["inner.noise"].native.toolTip()


def test_a_refused_combination_is_explained_and_undone(form):
    form.controls["kind"].value = "b"
    form.controls["on"].value = False
    assert form.value == Outer(kind="b")
    assert form.controls["on"].value
    assert form.problem.text() == "Kind b must be on."
