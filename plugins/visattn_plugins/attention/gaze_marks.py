"""Gaze as the coordinates of points and trails, in napari's (row, column) pixel centres."""

from dataclasses import dataclass

import numpy as np

from napari_visattn.gaze.aligned import AlignedGaze, GazePoints

TRAIL_S = 0.2
TRAIL_SEGMENTS = 6
MOST_ON_A_STILL = 5000


@dataclass(frozen=True, eq=False)
class Marks:
    """`points` is (n, 3) and `trails` is (m, 2, 2): a start and a step. Each has an observer.

    Points lead with their frame, since napari draws every point of a flat layer, shown or not.
    """

    points: np.ndarray
    shown: np.ndarray
    observers: np.ndarray
    trails: np.ndarray
    trail_observers: np.ndarray
    trail_strengths: np.ndarray


def marks(gaze: AlignedGaze, frame: int) -> Marks:
    """Return what to draw on a frame. Only `points`, `shown` and `trails` vary between frames."""
    return _on_still(gaze) if gaze.frame_count == 1 else _on_video(gaze, frame)


def _by_observer(points: GazePoints) -> tuple[GazePoints, np.ndarray]:
    points = points[np.lexsort((points.time_s, points.observer))]
    return points, np.column_stack([points.y, points.x]) - 0.5


def _on_video(gaze: AlignedGaze, frame: int) -> Marks:
    first = int(np.searchsorted(gaze.frame_times_s, gaze.frame_times_s[frame] - TRAIL_S))
    recent, positions = _by_observer(gaze.on_frames(first, frame))
    dots, heads = _by_observer(gaze.dots(frame))
    everyone = np.arange(len(gaze.observers))
    shown = np.isin(everyone, dots.observer)
    # Hidden marks rest on the picture, where they do not widen the layer's extent.
    paths = np.zeros((len(everyone), TRAIL_SEGMENTS + 1, 2))
    paths[shown] = heads[:, None]
    starts, stops = (np.searchsorted(recent.observer, everyone, side) for side in ("left", "right"))
    trailing = shown & (stops > starts)
    along = np.linspace(0, 1, TRAIL_SEGMENTS + 1)
    picks = starts[trailing, None] + (along[:-1] * (stops - starts)[trailing, None]).astype(int)
    paths[trailing, :-1] = positions[picks]
    trails = np.stack([paths[:, :-1], np.diff(paths, axis=1)], axis=2).reshape(-1, 2, 2)
    owners, strengths = np.repeat(everyone, TRAIL_SEGMENTS), np.tile(along[1:], len(everyone))
    return Marks(
        np.insert(paths[:, -1], 0, frame, axis=1), shown, everyone, trails, owners, strengths
    )


def _on_still(gaze: AlignedGaze) -> Marks:
    points, positions = _by_observer(gaze[:: len(gaze) // MOST_ON_A_STILL + 1])
    joined = np.diff(points.observer) == 0
    trails = np.stack([positions[:-1], np.diff(positions, axis=0)], axis=1)[joined]
    shown, owners = np.ones(len(points), bool), points.observer[1:][joined]
    dots = np.insert(positions, 0, 0, axis=1)
    return Marks(dots, shown, points.observer, trails, owners, np.full(len(trails), 0.4))
