"""The fitted models' readout: a small network that weighs the channels at each location.

Its inputs are each channel at the location, in its wider surroundings, and above and below it,
which lets it prefer the top of a moving figure. Its output is the logarithm of a gaze density.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from napari_visattn.attention import deep, extended
from napari_visattn.attention.model import AttentionModel, Readout
from napari_visattn.compute.backend import Array, namespace
from napari_visattn.compute.separable import Filter, Shape, gaussian, separable

# The first view is the location itself. Each other is a Gaussian, with a deviation and a centre
# this far below the location, in cells.
VIEWS = ((0.0, 0.0), (3.0, 0.0), (2.0, 3.0), (1.5, -2.5))


class Weights(NamedTuple):
    """`Readout` as arrays. `hidden` is (units, inputs), and `direct` bypasses the units."""

    hidden: Array
    bias: Array
    output: Array
    direct: Array

    @classmethod
    def of(cls, readout: Readout) -> "Weights":
        """Return a model's weights, on the host."""
        return cls(*(np.array(getattr(readout, name), np.float32) for name in cls._fields))


def fits(model: AttentionModel) -> bool:
    """Return whether a model's weights have the shapes that its channels call for."""
    readout = model.readout
    if model.extractor == "itti":
        return readout == Readout()
    inputs = len(VIEWS) * (len(extended.CHANNELS) + len(readout.projection))
    return (
        0 < len(readout.hidden) == len(readout.bias) == len(readout.output)
        and all(len(row) == inputs for row in (*readout.hidden, readout.direct))
        and all(len(row) == deep.DIMENSIONS for row in readout.projection)
    )


def views_of(maps: Array) -> list[Array]:
    """Return each view of (..., height, width) maps."""
    return [maps, *(separable(maps, *filters) for filters in _filters(maps.shape[-2:]))]


def gather_views(views: Sequence[Array]) -> Array:
    """Return the adjoint of `views_of`, which carries a gradient back to the maps."""
    own, *others = views
    pairs = zip(others, _filters(own.shape[-2:]), strict=True)
    return sum(
        (separable(v, down.transposed, across.transposed) for v, (down, across) in pairs), own
    )


def _filters(grid: Shape) -> list[tuple[Filter, Filter]]:
    height, width = grid
    return [(gaussian(height, sigma, below), gaussian(width, sigma)) for sigma, below in VIEWS[1:]]


def inputs_of(channels: Array) -> Array:
    """Turn (channels, n, height, width) maps into (views × channels, n × cells) inputs."""
    xp = namespace(channels)
    return xp.reshape(xp.stack(views_of(channels)), (len(VIEWS) * channels.shape[0], -1))


def respond(inputs: Array, weights: Weights) -> tuple[Array, Array]:
    """Return the logit for each column of `inputs`, and the hidden units' activity."""
    activity = namespace(inputs).maximum(weights.hidden @ inputs + weights.bias[:, None], 0.0)
    return weights.output @ activity + weights.direct @ inputs, activity
