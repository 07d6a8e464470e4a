"""Splits ASC text into samples, parsed in one compiled pass, and all other lines."""

from typing import Any

import numba
import numpy as np

# Unsigned throughout: Numba checks every signed index for being negative.
_ONE, _TEN = np.uint64(1), np.uint64(10)
_LINE_FEED, _RETURN, _SPACE = 10, 13, 32
_ZERO, _NINE, _MINUS, _POINT, _COMMA, _S, _E, _N, _T, _A = b"09-.,SENTA"
_MAX_DIGITS = 18
_POWERS = 10.0 ** np.arange(_MAX_DIGITS + 1)
_MISSING_FROM = 1e7  # The tracker's own mark for lost gaze is 1e8.
_LOST_LETTERS = np.isin(np.arange(256), list(b"nNaAeE+0123456789"))


@numba.njit(cache=True, nogil=True, error_model="numpy", inline="always")
def _fields(text: np.ndarray, at: Any, fields: np.ndarray) -> tuple[int, Any]:
    """Fill `fields` from a line. Return how many numbers were there, and where they end.

    `.`, `nan` and anything with an exponent, which only 1e8 has, are NaN.
    """
    for found in range(len(fields)):
        while text[at] <= _SPACE:
            if text[at] == _LINE_FEED or text[at] == _RETURN:
                return found, at
            at += _ONE
        negative = text[at] == _MINUS
        at += np.uint64(negative)
        start, digits, decimals = at, np.uint64(0), np.uint64(0)
        while _ZERO <= text[at] <= _NINE:
            digits, at = digits * _TEN + np.uint64(text[at] - _ZERO), at + _ONE
        count = at - start
        if text[at] == _POINT or text[at] == _COMMA:
            at += _ONE
            while _ZERO <= text[at] <= _NINE:
                digits, at = digits * _TEN + np.uint64(text[at] - _ZERO), at + _ONE
                decimals += _ONE
        if text[at] <= _SPACE and 0 < count + decimals <= _MAX_DIGITS:
            value = np.int64(digits) / _POWERS[decimals]
            fields[found] = -value if negative else value
            continue
        while _LOST_LETTERS[text[at]]:
            at += _ONE
        if text[at] > _SPACE:
            return found, at
        fields[found] = np.nan
    return len(fields), at


@numba.njit(cache=True, nogil=True, inline="always")
def _tracked(x: float, y: float, pupil: float) -> bool:
    # edf2asc's -miss option writes any one value for both coordinates, beside a pupil of 0.
    return abs(x) < _MISSING_FROM and abs(y) < _MISSING_FROM and not (pupil == 0 and x == y)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def scan(
    text: np.ndarray, start: int, eyes: int, samples: np.ndarray, others: np.ndarray
) -> tuple[Any, Any, int, int]:
    """Read from `start` up to a line that may change the layout, or that is a broken sample.

    `text` ends with a line feed. Rows of `samples` get time, x and y, as the mean of the `eyes`;
    with no eyes, outside a recording, no line is a sample. `others` gets the text of other lines.
    Returns the start and end of the line that stopped it, and the samples and bytes written.
    """
    fields = np.empty(1 + 3 * eyes)
    line: Any = np.uint64(start)
    count = copied = 0
    while line < len(text):
        first, at, found = text[line], line, 0
        numbered = eyes > 0 and _ZERO <= first <= _NINE
        if numbered:
            found, at = _fields(text, at, fields)
        while text[at] != _LINE_FEED and text[at] != _RETURN:
            at += _ONE
        if found == len(fields):
            x = y = seen = 0.0
            for eye in range(1, found, 3):
                if _tracked(fields[eye], fields[eye + 1], fields[eye + 2]):
                    x, y, seen = x + fields[eye], y + fields[eye + 1], seen + 1
            samples[count, 0], samples[count, 1], samples[count, 2] = fields[0], x / seen, y / seen
            count += 1
        elif at > line:
            second = text[line + _ONE]
            start_or_samples = first == _S and second in (_T, _A)
            if numbered or start_or_samples or (first == _E and second == _N):
                return np.int64(line), np.int64(at), count, copied
            others[copied] = _LINE_FEED
            for source in range(line, at):
                copied += 1
                others[copied] = text[source]
            copied += 1
        line = at + _ONE
    return len(text), len(text), count, copied
