"""Parameters, declared once: widgets, options and stored files all derive from them."""

import dataclasses
import typing
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, reduce
from operator import getitem
from typing import Any, Literal, Self, TypeVar

from napari_visattn.errors import VisattnError

T = TypeVar("T")


@dataclass(frozen=True)
class Description:
    """What a person needs to know to set one parameter."""

    help: str
    unit: str = ""
    minimum: float | None = None
    maximum: float | None = None
    advanced: bool = False


def parameter(
    default: T,
    help: str,
    *,
    unit: str = "",
    minimum: float | None = None,
    maximum: float | None = None,
    advanced: bool = False,
) -> T:
    """Declare a field of `Parameters`. Its type is bool, int, float, str or a Literal."""
    description = Description(help, unit, minimum, maximum, advanced)
    return dataclasses.field(default=default, metadata={"description": description})


@cache
def _adapter(kind: type) -> Any:
    import pydantic

    return pydantic.TypeAdapter(kind)


@dataclass(frozen=True)
class Parameters:
    """Base of every parameter set. It refuses values outside their declared range."""

    __pydantic_config__: typing.ClassVar = {"extra": "forbid", "allow_inf_nan": False}

    def __post_init__(self) -> None:
        for name, kind, description in self.described():
            value = getattr(self, name)
            low, high = description.minimum, description.maximum
            if typing.get_origin(kind) is Literal and value not in typing.get_args(kind):
                choices = ", ".join(map(str, typing.get_args(kind)))
                raise VisattnError(f"{name} must be one of {choices}, not {value}.")
            if low is not None and not value >= low:
                raise VisattnError(f"{name} must be at least {low:,.10g}, not {value}.")
            if high is not None and not value <= high:
                raise VisattnError(f"{name} must be at most {high:,.10g}, not {value}.")

    @classmethod
    def described(cls) -> Iterator[tuple[str, Any, Description]]:
        """Yield the name, type and description of each field declared with `parameter`."""
        for field in dataclasses.fields(cls):
            if "description" in field.metadata:
                yield field.name, field.type, field.metadata["description"]

    def to_dict(self) -> dict[str, Any]:
        """Return the values, ready for JSON."""
        return dataclasses.asdict(self)

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """Return a copy with new values. A nested parameter is named like `kalman.adaptive`."""
        values = self.to_dict()
        for path, value in changes.items():
            *groups, name = path.split(".")
            owner: Any = self
            for group in groups:
                owner = getattr(owner, group, None)
            if not isinstance(owner, Parameters) or name not in [n for n, *_ in owner.described()]:
                raise VisattnError(f"There is no setting named {path}.")
            reduce(getitem, groups, values)[name] = value
        return self.from_dict(values)

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        """Build from `to_dict`'s result or from typed text, checking names, types and ranges."""
        import pydantic

        kind: type = cls
        try:
            return _adapter(kind).validate_python(values)
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            name = ".".join(map(str, first["loc"]))
            raise VisattnError(f"The setting {name} is wrong: {first['msg'].lower()}.") from error
