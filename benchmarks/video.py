"""Times the video reader beside plain PyAV, on a real clip and on long and large synthetic ones.

Run `python -m benchmarks.video [--data ../shared/data]`. Times are CPU time on one thread.
"""

import argparse
import os
import tempfile
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from skimage.data import astronaut

from napari_visattn.compute.threads import limit_threads
from napari_visattn.media.resampling import resample
from napari_visattn.media.video import Video
from tests.synthetic.videos import write_video

TWO_HOURS = 2 * 3600 * 30


def ms(action: Callable[[], object]) -> float:
    start = time.process_time()
    action()
    return 1000 * (time.process_time() - start)


def panning(path: Path, shape: tuple[int, int], count: int, preset: str) -> Path:
    picture = resample(astronaut(), (shape[0], shape[1] + 4 * count))
    frames = [picture[:, 4 * n : 4 * n + shape[1]] for n in range(count)]
    return write_video(path, frames, rate=30, options={"preset": preset, "bf": "2"})


def looped(short: Path, path: Path, frames: int) -> Path:
    """Repeat a clip's packets, which makes hours of video in seconds."""
    with av.open(str(short)) as old, av.open(str(path), "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        packets = [packet for packet in old.demux(video=0) if packet.size]
        per_frame = packets[0].duration
        for number in range(frames):
            lap, place = divmod(number, len(packets))
            original = packets[place]
            packet = av.Packet(bytes(original))
            packet.pts = original.pts // per_frame + lap * len(packets)
            packet.dts = original.dts // per_frame + lap * len(packets)
            packet.time_base, packet.duration = Fraction(1, 30), 1
            packet.is_keyframe, packet.stream = original.is_keyframe, stream
            new.mux(packet)
    return path


def plain_decoding_ms(path: Path, count: int) -> float:
    with av.open(str(path)) as container:
        container.streams.video[0].thread_count = 1
        frames = zip(range(count), container.decode(video=0), strict=False)
        return ms(lambda: deque((f.to_ndarray(format="rgb24", threads=1) for _, f in frames), 1))


def measure(name: str, path: Path) -> None:
    opening, reopening = (ms(lambda: Video(path).close()) for _ in range(2))
    with closing(Video(path)) as video:
        count, middle = min(len(video), 200), len(video) // 2 + 20
        plain = plain_decoding_ms(path, count) / count
        full, small = (
            ms(lambda shape=shape: deque(video.frames(0, count, shape), 1)) / count
            for shape in (None, (240, 320))
        )
        jump = ms(lambda: video.frame(middle))
        back = np.mean([ms(lambda n=n: video.frame(middle - n)) for n in range(1, 9)])
    figures = (opening, reopening, plain, full, small, jump, back)
    print(f"{name:24}{path.stat().st_size / 1e6:6.0f}" + "".join(f"{n:10.2f}" for n in figures))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    real = parser.parse_args().data / "gaze/xu2017/videos"
    columns = "open", "reopen", "PyAV RGB", "our RGB", "240x320", "jump", "step back"
    print(f"{'ms (a frame in order)':24}{'MB':>6}" + "".join(f"{name:>10}" for name in columns))
    with tempfile.TemporaryDirectory() as scratch, limit_threads(1):
        os.environ["VISATTN_CACHE"], folder = scratch, Path(scratch)
        for clip in ("BQMall", "ParkScene") if real.is_dir() else ():
            measure(clip, real / f"{clip}.avi")
        short = panning(folder / "short.mp4", (480, 640), 60, "veryfast")
        measure("synthetic 640x480", short)
        for suffix in ("mp4", "mkv"):
            measure(f"two hours, {suffix}", looped(short, folder / f"long.{suffix}", TWO_HOURS))
        measure("synthetic 4K", panning(folder / "4k.mp4", (2160, 3840), 48, "ultrafast"))
    print("Target: frames in order cost no more than with PyAV, and every file opens in seconds.")


if __name__ == "__main__":
    main()
