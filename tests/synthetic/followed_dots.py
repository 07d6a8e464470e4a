"""A synthetic study whose observers follow one of two drifting discs, chosen by its colour."""

import cv2
import numpy as np
import pandas as pd

from tests.synthetic.videos import write_video

COLOURS = {"blue": (40, 60, 230), "orange": (235, 150, 110)}
SIZE, RATE = (320, 192), 30


def clip(seed, frames=45):
    """Return the pictures, and each colour's (frames, 2) path."""
    random = np.random.default_rng(seed)
    ground = cv2.resize(random.integers(90, 150, (6, 10, 3), np.uint8), SIZE)
    phase = np.arange(frames)[:, None] / 25 + random.uniform(0, 6, 2)
    paths = {
        "blue": (0.5 + 0.3 * np.sin(phase)) * SIZE,
        "orange": (0.5 - 0.3 * np.sin(phase)) * SIZE,
    }
    pictures = np.repeat(ground[None], frames, axis=0)
    for name, path in paths.items():
        for picture, (x, y) in zip(pictures, np.rint(path).astype(int).tolist(), strict=True):
            cv2.circle(picture, (x, y), 12, COLOURS[name], cv2.FILLED)
    return pictures, paths


def write_study(folder, followed="blue", clips=3, observers=6):
    rows = []
    for number in range(clips):
        pictures, paths = clip(number)
        write_video(folder / f"clip{number}.mp4", list(pictures), rate=RATE)
        noise = np.random.default_rng(number).normal(0, 4, (observers, len(pictures), 2))
        x, y = (paths[followed] + noise).reshape(-1, 2).T
        subjects = np.repeat([f"s{each}" for each in range(observers)], len(pictures))
        time_s = np.tile(np.arange(len(pictures)) / RATE, observers)
        gaze = pd.DataFrame({"subject": subjects, "time_s": time_s, "x": x, "y": y})
        gaze.to_csv(folder / f"clip{number}.csv", index=False)
        rows.append({"video": f"clip{number}.mp4", "gaze": f"clip{number}.csv"})
    pd.DataFrame(rows).to_csv(folder / "study.csv", index=False)
    return folder / "study.csv"
