"""Sharp pictures of an epitome, made of real images."""

from dataclasses import dataclass

import numpy as np

from napari_visattn.epitome import torus
from napari_visattn.epitome.atlas import Atlas
from napari_visattn.epitome.views import feather, weighted_mean
from napari_visattn.errors import VisattnError

TILES_AN_IMAGE_SIDE = 2.5
MOST_TILES_A_SIDE = 24
MOST_CONTENDERS = 5000
PANORAMA_IMAGES = 30
PANORAMA_SIDE_PX = 192
PANORAMA_MOST_PX = 3000


@dataclass(frozen=True)
class Mosaic:
    """A grid of images that covers the epitome exactly."""

    picture: np.ndarray
    """RGB uint8."""
    images: np.ndarray
    """(rows, columns): the number of each tile's image, or −1 where the tile is empty."""


def mosaic(atlas: Atlas, hidden: np.ndarray | None = None, width_px: int = 1600) -> Mosaic:
    """Show in each tile an image that maps there and is typical of the place, each at most once."""
    epitome, contenders = atlas.epitome, atlas.rows(hidden, MOST_CONTENDERS)
    side = TILES_AN_IMAGE_SIDE * epitome.shape[0] / epitome.window[0]
    # Tiles that outnumber a third of the images would leave no choice among them.
    side = int(np.clip(min(side + 0.5, np.sqrt(len(contenders) / 3)), 1, MOST_TILES_A_SIDE))
    chosen = _representatives(atlas, contenders, side)
    width = max(width_px // side, 1)
    height = max(round(width * epitome.shape[0] / epitome.shape[1]), 1)
    tiles = np.zeros((side * side, 3, height, width), np.uint8)
    # A video is read fastest in order.
    filled = np.argsort(chosen)[np.count_nonzero(chosen < 0) :]
    if len(filled):
        tiles[filled] = atlas.pictures(chosen[filled], (height, width))
    picture = tiles.reshape(side, side, 3, height, width).transpose(0, 3, 1, 4, 2)
    images = chosen.reshape(side, side) // atlas.rows_an_image
    return Mosaic(picture.reshape(side * height, side * width, 3), images)


def _representatives(atlas: Atlas, rows: np.ndarray, side: int) -> np.ndarray:
    """Return the row for each tile of a square grid, or −1 where no image covers its centre."""
    epitome = atlas.epitome
    tile = np.divide(epitome.shape, side)
    centres = (torus.lattice((side, side)) + 0.5) * tile
    away = np.abs(torus.offset(centres[:, None], atlas.positions[rows], epitome.shape))
    reaches = np.all(away <= np.maximum(tile, epitome.window) / 2, axis=-1)
    cost = 4 * np.square(away / tile).sum(axis=-1) + atlas.misfit[rows]
    cost[~reaches] = np.inf
    chosen = np.full(side * side, -1)
    # Tiles with the best candidates choose first, so a tile never loses its own image to another.
    for each in np.argsort(cost.min(axis=1, initial=np.inf)):
        if np.isfinite(cost[each]).any():
            pick = cost[each].argmin()
            chosen[each], cost[:, pick] = rows[pick], np.inf
    return chosen


def panorama(atlas: Atlas, images: np.ndarray, hidden: np.ndarray | None = None) -> np.ndarray:
    """Return the first of `images` aligned and overlapped, as RGB uint8: figure 1F of the paper.

    Earlier images weigh more, so pass the best first.
    """
    epitome = atlas.epitome
    rows = atlas.middle_row(0) + atlas.rows_an_image * np.asarray(images, int)
    rows = rows[np.isin(rows, atlas.rows(hidden))][:PANORAMA_IMAGES]
    if not len(rows):
        raise VisattnError("There are no images here to make a panorama of.")
    shifts = atlas.mappings.shifts[rows]
    corners = torus.offset(torus.mean(shifts, epitome.shape).round(), shifts, epitome.shape)
    corners -= corners.min(axis=0)
    extent = corners.max(axis=0) + epitome.window
    scale = max(
        int(min(PANORAMA_SIDE_PX / min(epitome.window), PANORAMA_MOST_PX / extent.max())), 1
    )
    height, width = epitome.window[0] * scale, epitome.window[1] * scale
    sums = np.zeros((4, *(extent * scale).astype(int)), np.float32)
    pictures = atlas.pictures(rows, (height, width))
    # Steep weights let one image lead at each point, where a plain mean would be a blur.
    steep = np.maximum(feather((height, width)), 1e-3) ** 4
    for rank, (top, left) in enumerate((corners * scale).astype(int)):
        under, weights = sums[:, top : top + height, left : left + width], steep / (1 + rank) ** 2
        under[:3] += pictures[rank] * weights
        under[3] += weights
    return weighted_mean(sums)
