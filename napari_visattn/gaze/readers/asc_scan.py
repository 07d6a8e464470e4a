"""Splits an ASC file into sample lines, parsed in one compiled pass, and all other lines."""

import numba
import numpy as np

_LINE_FEED, _RETURN, _SPACE = 10, 13, 32
_ZERO, _MINUS, _PLUS, _POINT, _COMMA, _E, _N = b"0-+.,en"
_LOWER_CASE = 32
_MISSING_FROM = 1e7  # The tracker's own mark for lost gaze is 1e8.


@numba.njit(cache=True, nogil=True, inline="always")
def _whole(text: np.ndarray, at: int) -> tuple[float, float, int]:
    """Return the value of the digits at `at`, ten to the power of their count, and their end."""
    value, power = 0.0, 1.0
    while at < len(text) and _ZERO <= text[at] <= _ZERO + 9:
        value, power, at = value * 10 + (text[at] - _ZERO), power * 10, at + 1
    return value, power, at


@numba.njit(cache=True, nogil=True, inline="always")
def _number(text: np.ndarray, at: int) -> tuple[float, int]:
    """Return the number at `at`, NaN for `.` or `nan`, and its end: -1 if it is no number."""
    start = at
    if text[at] | _LOWER_CASE == _N:
        value, at = np.nan, min(at + 3, len(text))
    else:
        sign = -1.0 if text[at] == _MINUS else 1.0
        value, digits, at = _whole(text, at + (sign < 0))
        if at < len(text) and (text[at] == _POINT or text[at] == _COMMA):
            fraction, power, at = _whole(text, at + 1)
            value, digits = (value * power + fraction) / power, digits * power
        if at + 1 < len(text) and text[at] | _LOWER_CASE == _E:
            exponent, _, at = _whole(text, at + 1 + (text[at + 1] == _PLUS))
            value *= 10.0**exponent
        value = sign * value if digits > 1 else np.nan
    return value, at if at > start and (at == len(text) or text[at] <= _SPACE) else -1


@numba.njit(cache=True, nogil=True, inline="always")
def _tracked(x: float, y: float, pupil: float) -> bool:
    # edf2asc's -miss option writes any one value for both coordinates, beside a pupil of 0.
    return abs(x) < _MISSING_FROM and abs(y) < _MISSING_FROM and not (pupil == 0 and x == y)


@numba.njit(cache=True, nogil=True)
def scan(
    text: np.ndarray, start: int, eyes: int, samples: np.ndarray, count: int
) -> tuple[int, int, int]:
    """Append the sample lines from `start` to `samples` (time, x, y), as the mean of their eyes.

    Stops at the first line that is not a whole sample, and returns that line's start and end
    and the new count. With no `eyes`, outside a recording, no line is a sample.
    """
    fields, stop = np.empty(7), len(text)
    while start < stop:
        at, found = start, 0
        if eyes and _ZERO <= text[at] <= _ZERO + 9:
            while found < 1 + 3 * eyes and at < stop and not _LINE_FEED <= text[at] <= _RETURN:
                if text[at] <= _SPACE:
                    at += 1
                    continue
                fields[found], end = _number(text, at)
                if end < 0:
                    break
                at, found = end, found + 1
        while at < stop and text[at] != _LINE_FEED and text[at] != _RETURN:
            at += 1
        if found < 1 + 3 * eyes:
            return start, at, count
        x = y = seen = 0.0
        for first in range(1, found, 3):
            if _tracked(fields[first], fields[first + 1], fields[first + 2]):
                x, y, seen = x + fields[first], y + fields[first + 1], seen + 1
        samples[0, count] = fields[0]
        samples[1, count] = x / seen if seen else np.nan
        samples[2, count] = y / seen if seen else np.nan
        count += 1
        while at < stop and (text[at] == _LINE_FEED or text[at] == _RETURN):
            at += 1
        start = at
    return stop, stop, count
