"""A frame-exact video reader: frame n by seeking is frame n by decoding in order."""

import threading
from collections import OrderedDict, deque
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from napari_visattn import cache
from napari_visattn.compute.threads import thread_count
from napari_visattn.errors import VisattnError
from napari_visattn.media.colour import Converter, Orientation
from napari_visattn.media.decoding import Decoder
from napari_visattn.media.packets import list_packets, open_stream
from napari_visattn.media.source import Shape
from napari_visattn.storage import PathLike

RECENT_BYTES = 160 << 20
MAX_IDLE_DECODERS = 2
MAX_DECODER_THREADS = 4  # each holds frames of its own, and more add little
PIXELS_A_THREAD = 350_000  # smaller frames decode faster than threads can hand them on


class Video:
    """A video file as a `FrameSource`.

    Frames are upright and in stored pixels, whose width over height is `pixel_aspect`. If the
    picture changes size midway, every frame is scaled to the size of the first.
    """

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self.name, self.files = self.path.stem, [self.path]
        self._lock = threading.Lock()
        self._idle: list[Decoder] = []
        self._recent: OrderedDict[int, av.VideoFrame] = OrderedDict()
        self._closings = 0
        with self._plain_errors():
            self.identity = cache.identity(self.path)
            container, stream = open_stream(self.path)
            with container:
                tick_s, aspect = stream.time_base, stream.sample_aspect_ratio or Fraction(1)
                self._packets = list_packets(self.path, container, stream)
        self._most_threads = MAX_DECODER_THREADS
        with self._decoder(0) as decoder:
            first = decoder.first_slot()
            _, picture = next(decoder.advance(first))
        self._slots = first + np.flatnonzero(self._packets.is_shown[first:])

        # Whole ticks are subtracted first: in floats, a frame's own time can land on its neighbour.
        ticks = self._packets.ticks[np.append(self._slots, self._slots[-1] + 1)]
        assert tick_s is not None
        edges_s = (ticks - ticks[0]) * float(tick_s.numerator) / tick_s.denominator
        self.times_s, self.duration_s = edges_s[:-1], float(edges_s[-1])
        self.start_s = float(int(ticks[0]) * tick_s)
        """The first frame's time on the file's own clock, which its sound shares."""

        self._orientation = Orientation.of(picture)
        self.shape = self._orientation.turn((picture.height, picture.width))
        worthwhile = 1 + picture.height * picture.width // PIXELS_A_THREAD
        self._most_threads = min(MAX_DECODER_THREADS, worthwhile)
        self.pixel_aspect = 1 / aspect if self._orientation.transposed else aspect
        self._convert = Converter(self._orientation, self.shape)
        self._room = max(2, RECENT_BYTES // sum(plane.buffer_size for plane in picture.planes))

    def __len__(self) -> int:
        return len(self._slots)

    def frame(self, index: int) -> np.ndarray:
        """Return one (height, width, 3) uint8 frame. The frames just before it are then quick."""
        slot = int(self._slots[index])
        with self._lock:
            picture = self._recent.get(slot)
        if picture is None:
            with self._decoder(slot) as decoder:
                for passed, picture in decoder.advance(slot):
                    self._remember(passed, picture)
        assert picture is not None
        with self._lock, self._plain_errors():
            return self._convert(picture)

    def frames(
        self, start: int = 0, stop: int | None = None, shape: Shape | None = None
    ) -> Generator[np.ndarray, None, None]:
        """Yield frames in order, each covering the whole picture, area-resampled to `shape`."""
        slots = self._slots[start:stop]
        if not len(slots):
            return
        convert = Converter(self._orientation, shape or self.shape)
        with self._decoder(int(slots[0])) as decoder:
            for slot in map(int, slots):
                [(_, picture)] = deque(decoder.advance(slot), maxlen=1)
                yield convert(picture)

    def close(self) -> None:
        """Let go of the file and cached frames. A read in progress lets go when it ends."""
        with self._lock:
            idle, self._idle = self._idle, []
            self._recent.clear()
            self._closings += 1
        for decoder in idle:
            decoder.close()

    def _remember(self, slot: int, picture: av.VideoFrame) -> None:
        with self._lock:
            self._recent[slot] = picture
            self._recent.move_to_end(slot)
            if len(self._recent) > self._room:
                self._recent.popitem(last=False)

    @contextmanager
    def _decoder(self, slot: int) -> Iterator[Decoder]:
        """Lend the idle decoder that is best placed for `slot`, or a new one."""
        threads = min(thread_count(), self._most_threads)
        with self._lock:
            closings = self._closings
            suitable = (decoder for decoder in self._idle if decoder.threads == threads)
            decoder = min(suitable, key=lambda decoder: decoder.distance(slot), default=None)
            # Readers that take turns in different places should not drag one decoder to and fro.
            is_far = decoder is not None and decoder.distance(slot) == np.inf
            if is_far and len(self._idle) < MAX_IDLE_DECODERS:
                decoder = None
            if decoder is not None:
                self._idle.remove(decoder)
        with self._plain_errors():
            if decoder is None:
                if cache.identity(self.path) != self.identity:
                    raise VisattnError(f"{self.path} has changed since it was opened.")
                decoder = Decoder(self.path, self._packets, threads)
            spare: Decoder | None = decoder
            try:
                with suppress(GeneratorExit):  # stopping early leaves the decoder sound
                    yield decoder
                with self._lock:
                    if closings == self._closings:
                        self._idle.append(decoder)
                        spare = self._idle.pop(0) if len(self._idle) > MAX_IDLE_DECODERS else None
            finally:
                if spare is not None:
                    spare.close()

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except (av.FFmpegError, OSError) as error:
            raise VisattnError(f"Cannot read {self.path}: {error.strerror}.") from error
