import textwrap

import pytest


@pytest.fixture
def save(tmp_path):
    """Write an indented text, with `|` for a tab, and return its path."""

    def write(text, name="s01.txt"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n").replace("|", "\t"), encoding="utf-8")
        return path

    return write
