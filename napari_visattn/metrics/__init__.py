"""A density against gaze, as pure functions."""
