"""A small file of each stored format, made from synthetic inputs, for later versions to open."""

from pathlib import Path

STORED = Path(__file__).parent
