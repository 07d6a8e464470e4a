"""Variational EM on mini-batches.

The statistics are those of the pass under way, plus the share of the last pass that it has not
yet replaced. So the epitome moves after every mini-batch, and at the end of a pass it is exactly
the paper's M step on that pass's posteriors.
"""

import math
from functools import partial, reduce
from operator import add

import numpy as np

from napari_visattn.compute.backend import Backend
from napari_visattn.epitome.e_step import Search, e_step
from napari_visattn.epitome.measurements import Measurements
from napari_visattn.epitome.model import Epitome, Geometry, Mappings
from napari_visattn.epitome.parameters import EpitomeParameters
from napari_visattn.epitome.shards import over_shards
from napari_visattn.epitome.start import first_shifts, first_statistics
from napari_visattn.progress import Progress, Work

BATCHES = 8
LEAST_BATCH = 16
# More images than this over each place barely change it, so a pass takes a sample of larger sets.
IMAGES_A_PLACE = 100
LEAST_SHARE = 0.1


def learn(
    measurements: Measurements,
    parameters: EpitomeParameters,
    backend: Backend,
    seed: int = 0,
    start: Epitome | None = None,
) -> Work[Epitome]:
    """Learn an epitome."""
    geometry = Geometry(parameters, measurements.window)
    count = len(measurements)
    visited = min(count, math.ceil(max(IMAGES_A_PLACE * parameters.area, LEAST_SHARE * count)))
    random = np.random.default_rng(seed)
    sample = measurements[random.permutation(count)[:visited]]
    shifts = first_shifts(geometry, sample.looks, backend, random)
    last = first_statistics(geometry, sample, shifts, backend)
    history = []
    for number in range(parameters.passes):
        order = np.random.default_rng([seed, number]).permutation(count)[:visited]
        batches = np.array_split(order, min(max(visited // LEAST_BATCH, 1), BATCHES))
        current = last * 0.0
        for done, batch in enumerate(batches):
            search = Search(geometry, current + last * (1 - done / len(batches)), backend)
            results = over_shards(partial(e_step, search), measurements[batch], geometry, backend)
            current = reduce(add, (statistics for statistics, _ in results), current)
            mappings = Mappings.joined([mappings for _, mappings in results])
            history.append(mappings.free_energy.mean() / math.prod(geometry.window))
            yield Progress("Learning", number + (done + 1) / len(batches), parameters.passes)
        last = current
    return Epitome(parameters, geometry.window, last.apply(backend.download), tuple(history))
