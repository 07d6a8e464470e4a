"""The gaze table, its alignment to a stimulus, events and regions."""
