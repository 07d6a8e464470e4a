"""Layers and docks for video, gaze and attention."""
