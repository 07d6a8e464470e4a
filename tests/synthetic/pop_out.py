"""Synthetic search displays, in each of which one item differs from the rest."""

import cv2
import numpy as np

RED, GREEN, YELLOW, BLUE, WHITE = (220, 0, 0), (0, 200, 0), (220, 220, 0), (0, 0, 220), (230,) * 3
COLOURS = {
    "red among green": (RED, GREEN),
    "green among red": (GREEN, RED),
    "yellow among blue": (YELLOW, BLUE),
}
DISPLAYS = (*COLOURS, "tilted bar", "mover", "flickerer")


def display(kind, seed, frames=20):
    """Return (frames, 480, 640, 3) pictures and the odd item's x and y, away from the centre."""
    random = np.random.default_rng(seed)
    columns, rows = [(8, 6), (6, 5), (7, 5)][seed % 3]
    background = (0, 60, 128)[seed // 3 % 3]
    cells = np.stack(np.meshgrid(np.arange(columns), np.arange(rows)), -1).reshape(-1, 2)
    places = (cells + 0.5) * (640 / columns, 480 / rows) + random.uniform(-5, 5, cells.shape)
    off_centre = np.hypot(*(places - (320, 240)).T)
    odd = random.choice(np.flatnonzero((off_centre > 130) & (off_centre < 260)))
    half = np.array([(5, 20), (14, 14)][kind != "tilted bar" and seed % 2])
    video = np.full((frames, 480, 640, 3), background, np.uint8)
    for frame, picture in enumerate(video):
        for item, place in enumerate(places):
            colour, angle = COLOURS.get(kind, (WHITE, WHITE))[int(item != odd)], 0
            if item == odd and kind == "tilted bar":
                angle = 45
            if item == odd and kind == "mover":
                place = place + np.array([12 * np.sin(frame / 3), 0])
            if item == odd and kind == "flickerer" and frame // 2 % 2:
                continue
            corners = cv2.boxPoints((tuple(place), tuple(2.0 * half), angle))
            cv2.fillConvexPoly(picture, np.rint(16 * corners).astype(int), colour, cv2.LINE_AA, 4)
    return video, places[odd]


def miss_px(density, target):
    """Return how far a map's peak lies from the target."""
    peak = np.unravel_index(density.argmax(), density.shape)[::-1]
    return np.hypot(*((np.array(peak) + 0.5) * 640 / density.shape[1] - target))
