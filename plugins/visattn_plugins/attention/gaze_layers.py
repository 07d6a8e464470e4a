"""The observers' eyes, with short trails."""

import napari.layers
import numpy as np

from napari_visattn.gaze.aligned import AlignedGaze
from napari_visattn.studies.drawing import OverlayStyle, observer_colours
from visattn_plugins.attention.canvas import Canvas
from visattn_plugins.attention.gaze_marks import marks


class GazeLayers:
    """Two small layers that are rewritten in place on each frame.

    One layer of all samples would take napari a quarter of a second to slice.
    """

    def __init__(self, canvas: Canvas, beside: bool = False) -> None:
        self._canvas, self._beside = canvas, beside
        ending = " (right)" if beside else ""
        self._keys = f"gaze trails{ending}", f"gaze{ending}"
        self._gaze: AlignedGaze | None = None

    def show(self, gaze: AlignedGaze | None, everyone: AlignedGaze | None, frame: int) -> None:
        """Draw `gaze`, in the colours that its observers have among `everyone`."""
        self._gaze = None
        if gaze is None or everyone is None or not len(gaze):
            # Emptied and not removed, which would be slower and lose the user's settings.
            for layer in filter(None, map(self._canvas.get, self._keys)):
                layer.data = layer.data[:0]
            return
        kept = np.isin(everyone.observers, gaze.observers)
        colours = np.column_stack([observer_colours(everyone)[kept] / 255, np.ones(kept.sum())])
        now, size = marks(gaze, frame), OverlayStyle().dot_size * max(gaze.shape)
        affine = self._canvas.place(self._beside)
        fading = colours[now.trail_observers]
        fading[:, 3] = 0.7 * now.trail_strengths
        options = {"affine": affine[1:, 1:], "edge_color": fading if len(fading) else "white"}
        trails = self._canvas.put(
            self._keys[0],
            napari.layers.Vectors,
            now.trails,
            options | {"edge_width": size / 5},
            name=self._keys[0],
            vector_style="line",
            opacity=1,
        )
        options = {
            "affine": affine,
            "features": {"observer": np.array(gaze.observers)[now.observers]},
            "face_color": colours[now.observers],
            "size": size,
            "shown": now.shown,
        }
        points = self._canvas.put(
            self._keys[1],
            napari.layers.Points,
            now.points,
            options,
            name=self._keys[1],
            border_color="black",
            border_width=0.15,
        )
        trails.editable = points.editable = False
        self._gaze = gaze

    def remove(self) -> None:
        """Take the layers away."""
        self._gaze = None
        self._canvas.remove(*self._keys)

    def move(self, frame: int) -> None:
        """Show another frame's gaze."""
        if self._gaze is None or self._gaze.frame_count == 1:
            return
        now = marks(self._gaze, frame)
        trails, points = map(self._canvas.get, self._keys)
        if trails is not None and trails.data.shape == now.trails.shape:
            trails.data[:] = now.trails
            trails.refresh(thumbnail=False, extent=False, highlight=False)
        if points is not None and points.data.shape == now.points.shape:
            points.data[:], points.shown[:] = now.points, now.shown
            points.refresh(thumbnail=False, extent=False, highlight=False)
