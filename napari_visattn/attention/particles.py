"""The paper's particle filter with Metropolis moves (section 3.4), and scanpaths drawn by it.

Positions are (2, ...) arrays of y and x in cells, with the origin at the picture's top left.
"""

import math
from typing import Any

import numpy as np

from napari_visattn.attention.eye_movement import Steps, departure_weights
from napari_visattn.attention.model import EyeMovement
from napari_visattn.compute.arrays import histogram, like, lookup
from napari_visattn.compute.backend import Array, namespace
from napari_visattn.compute.separable import Shape

SHOWN = 300  # particles handed out for display
CANDIDATES = 256  # moves that a simulated observer chooses among on each frame
LEAST_WEIGHT = 1e-300


def step_lengths(radius: Array, spread: Array, steps: int, random: Any) -> Array:
    """Draw lengths from eq. 8's ring by the Metropolis–Hastings rule.

    A length r has the density r exp(-(r - radius)² / 2 spread²). Proposals are Gaussian about its
    mode and as wide as the ring, so that most are accepted and a few steps suffice.
    """
    xp = namespace(radius)
    mode = (radius + xp.sqrt(radius * radius + 4 * spread * spread)) / 2
    shape = (steps, *radius.shape)
    # In units of the mode, target over proposal is r exp(1 - r), which peaks at 1.
    proposals = 1 + spread / mode * random.standard_normal(shape, dtype=np.float32)
    ratios = proposals * xp.exp(1 - xp.maximum(proposals, 0.0))
    hurdles = ratios / xp.maximum(random.random(shape, dtype=np.float32), 1e-12)
    length = ratio = xp.ones_like(mode)
    for step in range(steps):
        accept = hurdles[step, ...] > ratio
        length = xp.where(accept, proposals[step, ...], length)
        ratio = xp.where(accept, ratios[step, ...], ratio)
    return length * mode


def propagate(
    position: Array, state: Array, steps: Steps, settings: EyeMovement, random: Any
) -> tuple[Array, Array]:
    """Draw the next positions and states (0 passive, 1 active) from eq. 7 and 8."""
    xp = namespace(position)
    chance, turn = xp.unstack(random.random((2, *state.shape), dtype=np.float32))
    to_active, radii, spreads = xp.unstack(
        like([steps.switch[1], steps.radii, steps.spreads], position)
    )
    state = xp.astype(chance < lookup(to_active, state), xp.int64)
    length = step_lengths(
        lookup(radii, state), lookup(spreads, state), settings.metropolis_steps, random
    )
    angle = 2 * math.pi * turn
    return position + length * xp.stack([xp.sin(angle), xp.cos(angle)]), state


def cells_of(position: Array, grid: Shape) -> tuple[Array, Array, Array]:
    """Return positions held inside the picture, their flat cells, and which were inside."""
    xp = namespace(position)
    ends = np.reshape(grid, (2,) + (1,) * (position.ndim - 1)) - 1e-4
    held = xp.minimum(xp.maximum(position, 0.0), like(ends, position))
    row, column = xp.unstack(xp.astype(held, xp.int64))
    return held, row * grid[1] + column, xp.all(held == position, axis=0)


def resample(weights: Array, count: int, random: Any) -> Array:
    """Return `count` indices drawn systematically, in proportion to float64 `weights`."""
    xp = namespace(weights)
    running = xp.cumulative_sum(weights)
    marks = xp.arange(count, dtype=xp.float64, device=weights.device) + random.random((1,))
    return xp.searchsorted(running[:-1], marks * (running[-1] / count), side="right")


def first_particles(evidence: Array, count: int, steps: Steps, random: Any) -> tuple[Array, Array]:
    """Draw positions from one frame's evidence, and states from their long-run shares."""
    xp = namespace(evidence)
    cells = resample(xp.astype(xp.reshape(evidence, (-1,)), xp.float64), count, random)
    width = evidence.shape[1]
    corners = xp.astype(xp.stack([cells // width, cells % width]), xp.float32)
    active = random.random((count,)) < float(steps.stationary[1])
    within = 0.999 * random.random((2, count), dtype=np.float32)
    return corners + within, xp.astype(active, xp.int64)


class ParticleFilter:
    """Eq. 6: propagate, weight by the probability of the maximum, resample at intervals."""

    def __init__(self, settings: EyeMovement, interval_s: float, random: Any) -> None:
        self._settings, self._random = settings, random
        self._steps = Steps.between_frames(settings, interval_s)
        self._frame = 0
        self._position: Array = None
        self._state: Array = None
        self._cells: Array = None
        self._weights: Array = None

    def update(self, evidence: Array) -> tuple[Array, Array]:
        """Return the densities, and (n, shown, 3) equally likely particles.

        A particle is x and y as fractions of the picture, and 1 if it is active.
        """
        xp = namespace(evidence)
        _, height, width = evidence.shape
        evidence = xp.astype(evidence, xp.float64)
        departures = departure_weights(evidence, self._steps, self._settings)
        densities, shown = [], []
        for seen, departure in zip(xp.unstack(evidence), xp.unstack(departures), strict=True):
            self._advance(seen, departure)
            densities.append(histogram(self._cells, self._weights, height * width))
            picks = resample(self._weights, min(SHOWN, self._settings.particles), self._random)
            state = xp.astype(xp.take(self._state, picks), xp.float32)
            shown.append(xp.concat([xp.take(self._position, picks, axis=1), state[None, :]]))
        y, x, active = xp.unstack(xp.stack(shown), axis=1)
        density = xp.astype(xp.reshape(xp.stack(densities), evidence.shape), xp.float32)
        return density, xp.stack([x / width, y / height, active], axis=-1)

    def _advance(self, evidence: Array, departure: Array) -> None:
        xp, settings, grid = namespace(evidence), self._settings, evidence.shape
        if self._frame == 0:
            position, state = first_particles(
                evidence, settings.particles, self._steps, self._random
            )
            position, cells, _ = cells_of(position, grid)
            weights = xp.ones(state.shape, dtype=xp.float64, device=evidence.device)
        else:
            position, state, cells, weights = self._survivors()
            if settings.normalisation == "state":
                weights = weights * lookup(departure, state * (grid[0] * grid[1]) + cells)
            position, state = propagate(position, state, self._steps, settings, self._random)
            position, cells, inside = cells_of(position, grid)
            weights = xp.where(inside, weights * lookup(evidence, cells), 0.0) + LEAST_WEIGHT
        self._position, self._state, self._cells = position, state, cells
        self._weights = weights / xp.sum(weights)
        self._frame += 1

    def _survivors(self) -> tuple[Array, Array, Array, Array]:
        if self._frame % self._settings.resample_every:
            return self._position, self._state, self._cells, self._weights
        xp = namespace(self._weights)
        picks = resample(self._weights, self._settings.particles, self._random)
        position = xp.take(self._position, picks, axis=1)
        return position, xp.take(self._state, picks), xp.take(self._cells, picks), 1.0


class SimulatedObservers:
    """Scanpaths: on each frame an observer draws many moves, and resampling keeps one."""

    def __init__(self, settings: EyeMovement, interval_s: float, count: int, random: Any) -> None:
        self._settings, self._count, self._random = settings, count, random
        self._steps = Steps.between_frames(settings, interval_s)
        self._eyes: tuple[Array, Array] | None = None

    def update(self, evidence: Array) -> Array:
        """Return (n, observers, 3): x and y as fractions of the picture, and 1 where active."""
        xp = namespace(evidence)
        _, height, width = evidence.shape
        rows = []
        for seen in xp.unstack(evidence):
            if self._eyes is None:
                self._eyes = first_particles(seen, self._count, self._steps, self._random)
            else:
                self._eyes = self._move(*self._eyes, seen)
            (y, x), state = xp.unstack(self._eyes[0]), xp.astype(self._eyes[1], xp.float32)
            rows.append(xp.stack([x / width, y / height, state], axis=-1))
        return xp.stack(rows)

    def _move(self, position: Array, state: Array, evidence: Array) -> tuple[Array, Array]:
        xp = namespace(evidence)
        state = xp.broadcast_to(state[:, None], (self._count, CANDIDATES))
        position, state = propagate(
            position[..., None], state, self._steps, self._settings, self._random
        )
        position, cells, inside = cells_of(position, evidence.shape)
        running = xp.cumulative_sum(xp.where(inside, lookup(evidence, cells), 0.0), axis=1)
        marks = running[:, -1:] * self._random.random((self._count, 1), dtype=np.float32)
        picks = xp.count_nonzero(running[:, :-1] < marks, axis=1)
        picks = picks + CANDIDATES * xp.arange(self._count, device=evidence.device)
        return xp.take(xp.reshape(position, (2, -1)), picks, axis=1), lookup(state, picks)
