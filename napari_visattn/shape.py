"""The one way in which sizes are written."""

from typing import TypeAlias

Shape: TypeAlias = tuple[int, int]
"""A height and a width, in that order, as NumPy gives them."""
