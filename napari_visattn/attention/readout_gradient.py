"""The likelihood of gaze under the readout, and its gradient."""

from typing import NamedTuple

import numpy as np

from napari_visattn.attention import deep, extended
from napari_visattn.attention.grid import cell_centres
from napari_visattn.attention.maximum import softmax
from napari_visattn.attention.model import AttentionModel
from napari_visattn.attention.readout import VIEWS, Weights, gather_views, inputs_of, respond
from napari_visattn.attention.saliency import (
    LOGIT_SCALE,
    RETINA_WIDTH,
    centre_blob,
    channel_weights,
)
from napari_visattn.compute.arrays import like
from napari_visattn.compute.backend import Array, namespace
from napari_visattn.compute.separable import resampling, separable
from napari_visattn.metrics.densities import centre_density


class Unknowns(NamedTuple):
    """What is learned. `centre` is the retina's strength, and that times its offset downwards."""

    hidden: Array
    bias: Array
    output: Array
    direct: Array
    centre: Array
    projection: Array


def likelihood_and_gradient(
    unknowns: Unknowns,
    channels: Array,
    tokens: tuple[Array, Array] | None,
    looks: Array,
    model: AttentionModel,
) -> tuple[Array, Unknowns]:
    """Return the bits gained over the centre on (n, h, w) `looks`, and the gradient in nats."""
    xp = namespace(channels)
    count, *grid = looks.shape
    scales = like(channel_weights(model), channels)
    if tokens is not None:
        channels = xp.concat(
            [
                channels,
                deep.blend(
                    deep.project(tokens[0], unknowns.projection, looks.shape[1:]), tokens[1]
                ),
            ]
        )
    inputs = inputs_of(channels * scales)
    logits, activity = respond(inputs, Weights(*unknowns[:4]))
    y, x = np.broadcast_arrays(*(part - 0.5 for part in cell_centres(looks.shape[1:])))
    retina = like(np.reshape([-0.5 * (y**2 + x**2), y], (2, -1)) / RETINA_WIDTH**2, channels)
    sharpness = 1 / (LOGIT_SCALE * model.decision.noise)
    logits = xp.reshape(logits, looks.shape) + xp.reshape(unknowns.centre @ retina, tuple(grid))
    chances, lapse = softmax(sharpness * logits), model.decision.lapse
    density = (1 - lapse) * chances + like(
        lapse * centre_blob(model.saliency, looks.shape[1:]), looks
    )
    bits = xp.sum(looks * xp.log2(density / like(centre_density(looks.shape[1:]), looks)))

    explained = looks * (1 - lapse) * chances / density
    pull = sharpness * (explained - chances * xp.sum(explained, axis=(1, 2), keepdims=True))
    pull = xp.reshape(pull, (-1,))
    unit_pull = xp.astype(activity > 0, xp.float32) * pull * unknowns.output[:, None]
    projection = xp.zeros_like(unknowns.projection)
    if tokens is not None:
        projection = _projection_gradient(unknowns, pull, unit_pull, tokens, looks.shape)
        projection = projection * model.saliency.dinov2
    return bits, Unknowns(
        unit_pull @ inputs.T,
        xp.sum(unit_pull, axis=1),
        activity @ pull,
        inputs @ pull,
        retina @ xp.sum(xp.reshape(pull, (count, -1)), axis=0),
        projection,
    )


def _projection_gradient(
    unknowns: Unknowns, pull: Array, unit_pull: Array, tokens: tuple[Array, Array], shape: tuple
) -> Array:
    """Carry the gradient back through the views, the blend of key frames and the resize."""
    xp = namespace(pull)
    (patches, shares), first, grid = tokens, len(extended.CHANNELS), shape[1:]
    hidden = xp.reshape(unknowns.hidden.T, (len(VIEWS), -1, unknowns.bias.shape[0]))[:, first:, :]
    direct = xp.reshape(unknowns.direct, (len(VIEWS), -1, 1))[:, first:, :]
    views = xp.unstack(xp.reshape(hidden @ unit_pull + direct * pull, (len(VIEWS), -1, *shape)))
    maps = gather_views(views)
    down, across = map(resampling, patches.shape[1:3], grid)
    at_patches = separable(deep.blend(maps, shares.T), down.transposed, across.transposed)
    flat = xp.reshape(at_patches, (at_patches.shape[0], -1))
    return flat @ xp.reshape(patches, (-1, patches.shape[-1]))
