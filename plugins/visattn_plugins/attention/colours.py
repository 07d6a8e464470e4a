"""Colour maps that are clear where a map is low, so that the picture stays visible."""

from typing import Any

import numpy as np
from napari.utils.colormaps import Colormap, ensure_colormap

LEVELS = np.linspace(0, 1, 256)
CONTOURS = (0.25, 0.45, 0.65, 0.85)


def fading(name: str, start: float = 0.35) -> Colormap:
    """Return the brighter part of one of napari's colour maps, fading in from clear.

    Contour lines keep a map legible over pictures that share its colours.
    """
    colours = ensure_colormap(name).map(start + (1 - start) * LEVELS)
    colours[:, 3] = 0.8 * LEVELS**0.8
    nearness = np.exp(-((np.subtract.outer(LEVELS, CONTOURS) / 0.013) ** 2)).max(axis=1)[:, None]
    return Colormap(colours + nearness * ((1, 1, 1, 0.9) - colours) * 0.75, name=f"clear to {name}")


def diverging() -> Colormap:
    """Return orange below zero, clear at zero and blue above, as the timeline's two curves are."""
    colours = [(0.9, 0.62, 0, 1), (0.9, 0.62, 0, 0), (0.34, 0.7, 0.91, 0), (0.34, 0.7, 0.91, 1)]
    return Colormap(colours, controls=[0, 0.499, 0.501, 1], name="orange, clear, blue")


def density_style() -> dict[str, Any]:
    """Return the look of a density: scaled to each frame's peak, with lesser peaks lifted."""
    return {"colormap": fading("inferno"), "opacity": 0.85, "gamma": 0.5, "auto_contrast": True}
