"""Keeps a spreadsheet from running text as a formula, with the apostrophe that it knows."""

import re

_FORMULA = re.compile(r"['\s]*[=+\-@]")
_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?")


def protect(text: str) -> str:
    """Return `text` as it is stored in a cell."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unprotect(cell: str) -> str:
    """Return the text that `protect` stored."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
