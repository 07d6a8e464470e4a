"""A learned epitome, held as the sums that its M step normalises."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from napari_visattn.compute.backend import Array
from napari_visattn.epitome.parameters import EpitomeParameters
from napari_visattn.shape import Shape


@dataclass(frozen=True)
class Statistics:
    """Sums over images: all that an E step hands to the M step. Those of two shards add."""

    pixels: Array
    """(channels, H, W): q(s) for stels, and (1, x, x²) for colours and features."""
    looks: Array
    """(1 + dimensions, rows, columns): the count and the looks of the images in each grid cell."""
    palettes: Array
    """(7, S): the colour moments of each stel, for the palette prior. Empty without one."""

    @property
    def arrays(self) -> tuple[Array, Array, Array]:
        """The fields, in order."""
        return self.pixels, self.looks, self.palettes

    def apply(self, function: Callable[[Array], Array]) -> "Statistics":
        """Return the statistics with `function` applied to each array."""
        return Statistics(*map(function, self.arrays))

    def __add__(self, other: "Statistics") -> "Statistics":
        return Statistics(*(a + b for a, b in zip(self.arrays, other.arrays, strict=True)))

    def __mul__(self, weight: float) -> "Statistics":
        return self.apply(lambda array: array * weight)


@dataclass(frozen=True)
class Geometry:
    """An epitome's settings and sizes."""

    parameters: EpitomeParameters
    window: Shape
    """The height and width that one image covers."""

    @property
    def shape(self) -> Shape:
        """The epitome's height and width."""
        return self.parameters.shape_for(self.window)

    @property
    def step(self) -> int:
        """Pixels between the shifts of the search grid."""
        return self.parameters.step

    @property
    def shifts(self) -> Shape:
        """How many shifts there are, down and across. The index map has only one."""
        return (1, 1) if self.parameters.kind == "pim" else self.shape

    @property
    def grid(self) -> Shape:
        """The rows and columns of the search grid."""
        return max(self.shifts[0] // self.step, 1), max(self.shifts[1] // self.step, 1)


@dataclass(frozen=True)
class Epitome(Geometry):
    """A map of all that was seen (Jojic, Perina and Murino 2010), in host memory."""

    statistics: Statistics
    history: tuple[float, ...] = ()
    """The free energy of each mini-batch so far, in nats a pixel."""


@dataclass(frozen=True)
class Mappings:
    """Where each image, or each patch, lies in an epitome."""

    shifts: np.ndarray
    """int (n, 2): the row and column of its top left corner; −1 before it is placed."""
    transforms: np.ndarray
    """int (n,): which of `transforms.variants` was applied to it; 0 is none."""
    free_energy: np.ndarray
    """float (n,): a bound on −log p(image), in nats."""
    fit: np.ndarray
    """float (n,): how much better it fits there than elsewhere, in deviations over all places."""

    @property
    def arrays(self) -> tuple[np.ndarray, ...]:
        """The fields, in order."""
        return self.shifts, self.transforms, self.free_energy, self.fit

    @classmethod
    def unplaced(cls, count: int) -> "Mappings":
        """Return the mappings of images that have no place yet."""
        return cls(np.full((count, 2), -1), np.zeros(count, int), *np.full((2, count), np.nan))

    @classmethod
    def joined(cls, parts: Sequence["Mappings"]) -> "Mappings":
        """Return `parts` end to end."""
        return cls(*map(np.concatenate, zip(*(part.arrays for part in parts), strict=True)))

    def __len__(self) -> int:
        return len(self.shifts)

    def __getitem__(self, indices: np.ndarray | slice) -> "Mappings":
        return Mappings(*(array[indices] for array in self.arrays))

    def updated(self, indices: np.ndarray, new: "Mappings") -> "Mappings":
        """Return a copy with `new` at `indices`."""
        copies = [array.copy() for array in self.arrays]
        for copy, values in zip(copies, new.arrays, strict=True):
            copy[indices] = values
        return Mappings(*copies)
