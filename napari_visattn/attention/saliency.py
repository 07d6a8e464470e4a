"""The second layer: feature channels become one saliency map (Kimura et al., section 3.2)."""

import numpy as np

from napari_visattn.attention import itti
from napari_visattn.attention.grid import cell_centres
from napari_visattn.attention.model import AttentionModel, Saliency
from napari_visattn.compute.arrays import like, map_peaks
from napari_visattn.compute.backend import Array, namespace
from napari_visattn.compute.separable import Shape

RETINA_WIDTH = 0.35  # the deviation of the retinal filter at strength 1, as a share of each side


def log_retina(settings: Saliency, grid: Shape) -> np.ndarray:
    """Return the logarithm of the centrally weighted filter, which is 0 at its peak."""
    y, x = cell_centres(grid)
    distance = (y - settings.centre_y) ** 2 + (x - 0.5) ** 2
    return -0.5 * settings.centre_strength * distance / RETINA_WIDTH**2


def itti_map(channels: Array, model: AttentionModel) -> Array:
    """Let the channels of each group compete, and add the groups: CIOFM, before any retina."""
    xp = namespace(channels)
    ends = np.cumsum([len(names) for names in itti.GROUPS.values()]).tolist()
    groups = [
        xp.sum(channels[:, start:end, ...], axis=1)
        for start, end in zip([0, *ends], ends, strict=False)
    ]
    winners = xp.unstack(itti.compete(xp.stack(groups), model.features))
    weights = (getattr(model.saliency, group) for group in itti.GROUPS)
    return sum(weight * winner for weight, winner in zip(weights, winners, strict=True))


def saliency_map(channels: Array, model: AttentionModel) -> Array:
    """Return (n, height, width) saliency, which is about 0 for the dull and 1 at the top."""
    xp = namespace(channels)
    retina = like(log_retina(model.saliency, channels.shape[-2:]), channels)
    maps = itti_map(channels, model) * xp.exp(retina)
    return maps / xp.maximum(map_peaks(maps), itti.FAINTEST)
