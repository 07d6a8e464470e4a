"""Which images live where. Each function returns image numbers, the best answer first."""

import numpy as np
from skimage.draw import polygon

from napari_visattn.epitome import torus
from napari_visattn.epitome.atlas import Atlas
from napari_visattn.shape import Shape

# A misfit is this many deviations worse than the collection's mean.
MISFIT_DEVIATIONS = 3.0


def images_at(
    atlas: Atlas, point: tuple[float, float], hidden: np.ndarray | None = None
) -> np.ndarray:
    """Return the images that cover a (row, column): those centred on it and typical, first."""
    rows = atlas.rows(hidden)
    away = torus.offset(np.asarray(point), atlas.positions[rows], atlas.epitome.shape)
    away = np.abs(away) / np.divide(atlas.epitome.window, 2)
    covers = np.all(away <= 1, axis=1)
    rows = rows[covers]
    return _ranked(atlas, rows, 4 * np.square(away[covers]).sum(axis=1) + atlas.misfit[rows])


def images_in(atlas: Atlas, mask: np.ndarray, hidden: np.ndarray | None = None) -> np.ndarray:
    """Return the images whose centre lies in `mask` (H, W), the most typical first."""
    rows = atlas.rows(hidden)
    rows = rows[np.asarray(mask, bool)[*atlas.positions[rows].astype(int).T]]
    return _ranked(atlas, rows, atlas.misfit[rows])


def polygon_mask(vertices: np.ndarray, shape: Shape) -> np.ndarray:
    """Return the pixels (H, W) whose centres lie in a polygon, which wraps where it leaves them."""
    vertices = np.asarray(vertices, float) - 0.5
    vertices -= vertices.min(axis=0) // shape * shape
    rows, columns = polygon(vertices[:, 0], vertices[:, 1], shape=(4 * shape[0], 4 * shape[1]))
    mask = np.zeros(shape, bool)
    mask[rows % shape[0], columns % shape[1]] = True
    return mask


def neighbours(
    atlas: Atlas, image: int, count: int = 20, hidden: np.ndarray | None = None
) -> np.ndarray:
    """Return the other images that map nearest to `image` and look most like it."""
    own, rows = atlas.middle_row(image), atlas.rows(hidden)
    rows = rows[rows // atlas.rows_an_image != image]
    if not len(rows) or np.isnan(atlas.positions[own, 0]):
        return rows[:0]
    away = torus.offset(atlas.positions[own], atlas.positions[rows], atlas.epitome.shape)
    apart = np.linalg.norm(away / atlas.epitome.window, axis=1)
    looks = atlas.measurements.looks
    unlike = (np.vecdot(looks, looks) - 2 * looks @ looks[own])[rows]
    return _ranked(atlas, rows, apart + unlike / (unlike.std() + 1e-9))[:count]


def misfits(atlas: Atlas, hidden: np.ndarray | None = None) -> np.ndarray:
    """Return the images that fit nowhere, the worst first."""
    rows = atlas.rows(hidden)
    rows = rows[atlas.misfit[rows] > MISFIT_DEVIATIONS]
    return _ranked(atlas, rows, -atlas.misfit[rows])


def _ranked(atlas: Atlas, rows: np.ndarray, cost: np.ndarray) -> np.ndarray:
    return atlas.images_of(rows[np.argsort(cost, kind="stable")])
