"""Past a stated limit on pictures or particles, the refusal needs little memory and time."""

import struct
import zlib

import pytest

from tests.capped import VISATTN, run_capped
from tests.synthetic.videos import write_video

SIDE = 30_000


def black_png(path):
    """Write 900 million pixels in under a megabyte."""

    def chunk(kind, content):
        checked = kind + content
        return struct.pack(">I", len(content)) + checked + struct.pack(">I", zlib.crc32(checked))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", SIDE, SIDE, 1, 0, 0, 0, 0))
    rows = chunk(b"IDAT", zlib.compress(bytes(SIDE * (1 + SIDE // 8))))
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + header + rows + chunk(b"IEND", b""))
    return path


def test_a_still(tmp_path):
    said = run_capped(VISATTN, "predict", black_png(tmp_path / "a.png"), "-o", tmp_path / "a.npy")
    assert said.endswith("more than 179 million pixels.\n")


def test_a_video(tmp_path):
    video = write_video(tmp_path / "a.avi", 2, "mjpeg", pix_fmt="yuvj420p")
    claimed = video.read_bytes()
    for layout, size in (("<II", (64, 48)), (">HH", (48, 64))):  # the container's and each frame's
        claimed = claimed.replace(struct.pack(layout, *size), struct.pack(layout, 12_000, 12_000))
    video.write_bytes(claimed)
    said = run_capped(VISATTN, "predict", video, "-o", tmp_path / "a.npy")
    assert said.endswith("more than the limit of 67,108,864 pixels a frame.\n")


@pytest.mark.parametrize(
    ("count", "ending"), [(2_000_000, "on CPU"), (10**12, "at most 2,000,000")]
)
def test_particles_at_the_limit_run_and_more_are_refused(tmp_path, count, ending):
    video = write_video(tmp_path / "a.mp4", 2)
    settings = "--set", "eye_movement.method=particles", "--set", f"eye_movement.particles={count}"
    how = "--device", "cpu", "--threads", 1, "-o", tmp_path / "a.npy"
    assert ending in run_capped(VISATTN, "predict", video, *settings, *how)
