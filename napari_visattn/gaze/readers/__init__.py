"""A reader for each eye tracker's format."""
