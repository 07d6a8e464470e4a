"""Comparing names that people and file systems spell differently."""

import unicodedata


def folded(text: str) -> str:
    """Return `text` without letter case, and with accents joined to their letters."""
    return unicodedata.normalize("NFC", text).casefold()
