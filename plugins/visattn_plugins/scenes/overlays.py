"""What is drawn over a map, as RGBA pictures that wrap around as the epitome does."""

import itertools
import math

import cv2
import numpy as np
from scipy import ndimage

from napari_visattn.epitome.atlas import Atlas
from napari_visattn.media.resampling import resample
from visattn_plugins.scenes.painting import MARK

WIDTH_PX = 800
BADGES_ACROSS = 26
SHADE_ALPHA = 150
HATCH_ALPHA = 170
HATCH_PERIOD_PX = 10
GLOW = (255, 214, 64)
WHITE, BLACK = (255, 255, 255, 255), (0, 0, 0, 255)


class Sheet:
    """A clear sheet the size of one epitome, with `zoom` pixels to each of the epitome's."""

    def __init__(self, atlas: Atlas) -> None:
        self.atlas, self.shape = atlas, np.array(atlas.epitome.shape)
        self.zoom = math.ceil(WIDTH_PX / self.shape.max())
        self.pixels = np.zeros((*(self.shape * self.zoom), 4), np.uint8)

    def spotlight(self, mask: np.ndarray) -> np.ndarray:
        """Shade all but `mask`, and outline it."""
        inside = self._enlarged(self._blurred(mask.astype(np.float32), 0.6)) > 0.4
        padded = np.pad(inside, 2, "wrap").view(np.uint8)
        edge = cv2.morphologyEx(padded, cv2.MORPH_GRADIENT, np.ones((4, 4), np.uint8))[2:-2, 2:-2]
        self.pixels[..., 3] = ~inside * np.uint8(SHADE_ALPHA)
        self.pixels[edge > 0] = MARK.getRgb()
        return self.pixels

    def around(self, images: np.ndarray) -> np.ndarray:
        """Return a mask of the neighbourhoods where these images lie."""
        radius = max(min(self.atlas.epitome.window) // 7, 1)
        disc = np.hypot(*np.ogrid[-radius : radius + 1, -radius : radius + 1]) <= radius + 0.3
        return ndimage.maximum_filter(self._counts(images) > 0, footprint=disc, mode="wrap")

    def classes(self, labels: np.ndarray, predicted: np.ndarray, colours: np.ndarray) -> np.ndarray:
        """Hatch each place in its predicted class, and put a solid badge on people's labels."""
        guesses = np.where(labels < 0, predicted, -1)
        if present := np.unique(guesses[guesses >= 0]).tolist():
            self._hatch(guesses, present, colours)
        images = np.flatnonzero((labels >= 0) & np.isfinite(self.atlas.centres[:, 0]))
        cells = np.maximum(np.rint(self.shape * BADGES_ACROSS / self.shape.max()), 1).astype(int)
        places = (self.atlas.centres[images] % self.shape * cells / self.shape).astype(int)
        votes = np.zeros((*cells, len(colours)), int)
        np.add.at(votes, (*places.T, labels[images]), 1)
        for cell in np.argwhere(votes.any(-1)):
            centre = (
                np.rint((cell + 0.5) / cells * self.shape * self.zoom).astype(int)[::-1].tolist()
            )
            colour = colours[votes[tuple(cell)].argmax()].tolist()
            for radius, ink in ((9, BLACK), (8, WHITE), (6, colour)):
                cv2.circle(self.pixels, centre, radius, ink, cv2.FILLED, cv2.LINE_AA)
        return self.pixels

    def glow(self, posterior: np.ndarray) -> None:
        """Light up the places where an image may lie."""
        spread = self._blurred(posterior.astype(np.float32), self.shape.max() / 100)
        self.pixels[..., :3] = GLOW
        self.pixels[..., 3] = 220 * np.sqrt(self._enlarged(spread / (spread.max() or 1)).clip(0, 1))

    def frame(self, image: int, picture: np.ndarray | None = None) -> None:
        """Outline the window that an image covers, with its `picture` inside if one is given."""
        centre, window = self.atlas.centres[image], np.array(self.atlas.epitome.window)
        if np.isnan(centre).any():
            return
        corner = centre - window / 2
        if picture is not None:
            rows, columns = (
                (round(start * self.zoom) + np.arange(side * self.zoom)) % whole
                for start, side, whole in zip(corner, window, self.pixels.shape, strict=False)
            )
            picture = resample(picture, (len(rows), len(columns)))
            self.pixels[np.ix_(rows, columns)] = cv2.cvtColor(picture, cv2.COLOR_RGB2RGBA)
        self.line(corner + window * np.array([(0, 0), (0, 1), (1, 1), (1, 0), (0, 0)]), WHITE)

    def trail(self, images: np.ndarray) -> None:
        """Join the places of images in turn, each step by the shortest way round the torus."""
        places = self.atlas.centres[images]
        places = places[np.isfinite(places[:, 0])]
        steps = (np.diff(places, axis=0) + self.shape / 2) % self.shape - self.shape / 2
        for age, (start, step) in enumerate(zip(places, steps, strict=False), 1):
            self.line(np.array([start, start + step]), (*GLOW, 255), age / len(steps))

    def line(self, points: np.ndarray, colour: tuple[int, ...], opacity: float = 1) -> None:
        """Draw through (row, column) points, which may lie beyond the edge."""
        points = points - points[0] // self.shape * self.shape
        turns = np.array(list(itertools.product((-1, 0, 1), repeat=2)))[:, None] * self.shape
        copies = list(np.rint((points + turns) * self.zoom)[..., ::-1].astype(np.int32))
        for ink, thickness in ((BLACK, 4), (colour, 2)):
            faded = (*ink[:3], round(ink[3] * opacity))
            cv2.polylines(self.pixels, copies, False, faded, thickness, cv2.LINE_AA)

    def _hatch(self, guesses: np.ndarray, present: list[int], colours: np.ndarray) -> None:
        reach = min(self.atlas.epitome.window) / 8
        best = np.zeros(self.pixels.shape[:2], np.float32)
        winner = np.full(best.shape, -1, np.int16)
        for position in present:
            votes = self._blurred(self._counts(np.flatnonzero(guesses == position)), reach)
            # One image alone colours its surroundings out to about 1.5 times the reach.
            votes = self._enlarged(votes - 0.05 / reach**2)
            winner[votes > best] = position
            np.maximum(best, votes, out=best)
        rows, columns = np.ogrid[: best.shape[0], : best.shape[1]]
        self.pixels[:] = colours[winner]
        self.pixels[..., 3] = (
            (winner >= 0) & ((rows + columns) % HATCH_PERIOD_PX < 4)
        ) * HATCH_ALPHA

    def _counts(self, images: np.ndarray) -> np.ndarray:
        places = self.atlas.centres[images]
        places = places[np.isfinite(places[:, 0])].astype(int)
        cells = np.ravel_multi_index(tuple(places.T), tuple(self.shape), mode="wrap")
        return (
            np.bincount(cells, minlength=self.shape.prod()).reshape(self.shape).astype(np.float32)
        )

    def _blurred(self, values: np.ndarray, sigma: float) -> np.ndarray:
        return ndimage.gaussian_filter(values, sigma, mode="wrap")

    def _enlarged(self, values: np.ndarray) -> np.ndarray:
        zoom = self.zoom
        return cv2.resize(np.pad(values, 1, "wrap"), None, fx=zoom, fy=zoom)[zoom:-zoom, zoom:-zoom]
