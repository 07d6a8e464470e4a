"""Seeing what a command changed in the working folder."""

from pathlib import Path


def everything():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}
