"""Docks for aligning, checking and measuring recorded gaze."""
