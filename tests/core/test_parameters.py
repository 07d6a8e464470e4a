from dataclasses import dataclass, field
from typing import Literal

import pytest

from napari_visattn.errors import VisattnError
from napari_visattn.parameters import Parameters, parameter


@dataclass(frozen=True)
class Inner(Parameters):
    gain: float = parameter(0.5, "A gain.", minimum=0, maximum=1)
    shift: float = parameter(0.0, "A shift.", unit="s")


@dataclass(frozen=True)
class Outer(Parameters):
    kind: Literal["a", "b"] = parameter("a", "A kind.")
    on: bool = parameter(False, "A switch.")
    inner: Inner = field(default_factory=Inner)


def test_typed_text_changes_nested_values_and_they_read_back():
    changed = Outer().changed({"inner.gain": "1", "on": "yes"})
    assert changed == Outer("a", True, Inner(1.0)) == Outer.from_dict(changed.to_dict())
    assert [name for name, _, _ in Outer.described()] == ["kind", "on"]


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("inner.gain", 1.5, "gain must be at most 1"),
        ("inner.gain", -1, "gain must be at least 0"),
        ("inner.shift", "nan", "inner.shift is wrong"),
        ("inner.shift", "much", "inner.shift is wrong"),
        ("kind", "c", "kind is wrong"),
        ("inner", 1, "no setting named inner"),
        ("kind.gain", 1, "no setting named kind.gain"),
    ],
)
def test_a_wrong_setting_is_named(name, value, cause):
    with pytest.raises(VisattnError, match=cause):
        Outer().changed({name: value})


def test_values_are_checked_however_they_arrive():
    with pytest.raises(VisattnError, match="at least 0"):
        Inner(float("nan"))
    with pytest.raises(VisattnError, match="one of a, b"):
        Outer("c")
    with pytest.raises(VisattnError, match="unknown"):
        Outer.from_dict({"unknown": 1})
