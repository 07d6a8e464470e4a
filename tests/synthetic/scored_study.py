"""A small synthetic study: in each clip, every observer follows one bright spot."""

import numpy as np
import pandas as pd

from tests.synthetic.videos import write_video

SHAPE, RATE = (48, 80), 25


def spot_path(clip, frames):
    """Return the spot's x and y on each frame."""
    angle = 2.4 * clip + np.arange(frames) / 12
    return SHAPE[1] * (0.5 + 0.33 * np.cos(angle)), SHAPE[0] * (0.5 + 0.3 * np.sin(angle))


def spot_maps(clip, frames, width=4.0):
    x, y = (along[:, None, None] for along in spot_path(clip, frames))
    rows, columns = np.mgrid[: SHAPE[0], : SHAPE[1]] + 0.5
    return np.exp(-0.5 * ((columns - x) ** 2 + (rows - y) ** 2) / width**2).astype(np.float32)


def write_study(folder, clips=3, observers=6, frames=20):
    """Write `study.csv` and return its path. `maps/` holds maps that know where the spot is."""
    (folder / "maps").mkdir(parents=True)
    random = np.random.default_rng(0)
    for clip in range(clips):
        grey = (40 + 200 * spot_maps(clip, frames)).astype(np.uint8)
        write_video(folder / f"clip{clip}.mp4", grey[..., None].repeat(3, -1), rate=RATE)
        np.save(folder / "maps" / f"clip{clip}.npy", spot_maps(clip, frames) + 0.002)
        x, y = (
            np.tile(along, observers) + random.normal(0, 2, observers * frames)
            for along in spot_path(clip, frames)
        )
        subjects = np.repeat([f"s{n}" for n in range(observers)], frames)
        time_s = np.tile(np.arange(frames) + 0.5, observers) / RATE
        gaze = pd.DataFrame({"subject": subjects, "time_s": time_s, "x": x, "y": y})
        gaze.to_csv(folder / f"clip{clip}.csv", index=False)
    rows = [f"clip{clip}.mp4,clip{clip}.csv\n" for clip in range(clips)]
    (folder / "study.csv").write_text("".join(["video,gaze\n", *rows]))
    return folder / "study.csv"
