"""The grid that maps live on: level 4 of a pyramid whose base is 640 pixels long."""

import numpy as np

from napari_visattn.shape import Shape

CELLS = 40  # along the picture's longer side
CELL_PX = 16
MAP_LEVEL = 4
FEWEST_CELLS = 4


def grid_shape(picture: Shape) -> Shape:
    """Return the shape of the maps for a picture of this height and width."""
    height, width = (max(FEWEST_CELLS, round(CELLS * side / max(picture))) for side in picture)
    return height, width


def layer_shape(layer: str, picture: Shape) -> Shape:
    """Return the shape of one layer's maps. The density's are twice as fine as the grid."""
    height, width = (side * (2 if layer == "density" else 1) for side in grid_shape(picture))
    return height, width


def level_shape(grid: Shape, level: int) -> Shape:
    """Return the shape of a pyramid level. Frames are resampled to level 0."""
    height, width = (-(-side * CELL_PX // 2**level) for side in grid)
    return height, width


def cell_centres(grid: Shape) -> tuple[np.ndarray, np.ndarray]:
    """Return each cell's y as a column and x as a row, in fractions of the height and width."""
    y, x = ((np.arange(side) + 0.5) / side for side in grid)
    return y[:, None], x[None, :]
