"""Boxes round frontal faces, for blurring: too many rather than too few."""

import cv2
import numpy as np

from napari_visattn.compute.cascade import stages_passed
from napari_visattn.compute.pixels import integral_image
from napari_visattn.features.faces import EVIDENCE_PER_STAGE, SCALES, WINDOW_PX, _search

# One search covers faces of 34 to 245 pixels. Several give each face several chances.
SEARCH_SIDES_PX = (1280, 1000, 780, 600, 300, 220)
MOST_ENLARGEMENT = 2.0
STAGES_FORGIVEN = 6
MOST_WINDOWS = 1500
EVIDENCE_NEEDED = 3.0
MARGIN = 0.3


def face_boxes(image: np.ndarray) -> list[tuple[float, float, float, float]]:
    """Return the left, top, right and bottom of each likely face in an RGB image, with a margin.

    A face stirs many overlapping windows, in the mirror image too. Clutter stirs one or two.
    """
    longest = max(*image.shape[:2], SEARCH_SIDES_PX[0] / MOST_ENLARGEMENT)
    windows = np.concatenate([_windows(image, side / longest) for side in SEARCH_SIDES_PX])
    x, y, side, evidence = windows[np.argsort(-windows[:, 3])[:MOST_WINDOWS]].T
    apart = np.hypot(x[:, None] - x, y[:, None] - y) / side
    together = (apart < 0.3) & (np.abs(np.log(side[:, None] / side)) < 0.45)
    support, boxes = evidence @ together, []
    while len(support) and support[best := support.argmax()] >= EVIDENCE_NEEDED:
        group = together[:, best]
        across, down, size = np.average([x[group], y[group], side[group]], 1, evidence[group])
        reach = (0.5 + MARGIN) * size
        boxes.append((across - reach, down - reach, across + reach, down + reach))
        support[group] = 0
    return boxes


def _windows(image: np.ndarray, scale: float) -> np.ndarray:
    """Return the centre's x and y, the side and the evidence of each promising window."""
    height, width = (round(scale * side) for side in image.shape[:2])
    if min(height, width) < 2 * WINDOW_PX:
        return np.empty((0, 4))
    smoothing = cv2.INTER_AREA if scale < 0.5 else cv2.INTER_LINEAR
    picture = cv2.resize(image, (width, height), interpolation=smoothing)
    cascade, _ = _search((height, width), (1, 1))
    tables = integral_image(np.stack([picture, cv2.flip(picture, 1)]))
    missed = len(cascade.ends) - stages_passed(tables, cascade)
    mirrored, found = np.nonzero(missed <= STAGES_FORGIVEN)
    side = WINDOW_PX * np.take(SCALES, cascade.sizes[found])
    y, x = np.divmod(cascade.origins[found], width + 1) + side / 2
    places = np.c_[np.where(mirrored, width - x, x), y, side] / scale
    return np.c_[places, np.exp(-EVIDENCE_PER_STAGE * missed[mirrored, found])]
