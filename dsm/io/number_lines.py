"""The numbers in a text mesh file. Importing this loads Numba, so parsers import it on use."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dsm.arrays import Floats, Ints
from dsm.compiled import compiled
from dsm.io.files import Malformed

_LF, _CR, _SPACE, _HASH, _PLUS, _COMMA, _MINUS, _POINT, _SLASH, _BACKSLASH = b"\n\r #+,-./\\"
_ZERO, _NINE, _A, _E, _F, _I, _N = b"09aefin"
_LOWER = 0x20  # The bit that makes a letter lower case.
_POWERS = np.array([float(f"1e{power}") for power in range(310)])
_ONE = np.uint64(1)  # Numba does not test an unsigned index for wrapping around.


@dataclass(frozen=True, eq=False)
class NumberLines:
    """Lines of `text`: all their `values` in turn, how many each has, and where each starts."""

    text: bytes
    values: Floats
    counts: Ints
    starts: Ints

    def require(self, count: int, what: str) -> None:
        """Refuse a line with fewer than `count` numbers."""
        short = self.starts[self.counts < count]
        if len(short):
            raise _fault(self.text, int(short[0]), f"has fewer than {count} {what}")

    def points(self) -> Floats:
        """(n, 3): the first three numbers of each line."""
        self.require(3, "coordinates")
        return self.values[(np.cumsum(self.counts) - self.counts)[:, None] + np.arange(3)]


def number_lines(text: bytes, keyword: bytes = b"", start: int = 0) -> NumberLines:
    """The lines from byte `start` on that begin with a lower-case `keyword`, in any case.

    `#` starts a comment, a backslash continues a line, and of `1/2/3` only the 1 counts.
    Numbers of up to 15 digits are rounded correctly, and longer ones to within 1e-15.
    """
    padded = np.frombuffer(text + b"\n\n\n", np.uint8)
    # White space follows every word, and a line break every line.
    values = np.empty(np.count_nonzero(padded <= _SPACE))
    counts, starts = np.empty((2, np.count_nonzero(padded <= _CR)), np.int64)
    word = np.frombuffer(keyword, np.uint8)
    found, lines, fault = _scan(padded, np.uint64(start), word, values, counts, starts)
    if fault >= 0:
        raise _fault(text, fault, "has something that is not a number")
    return NumberLines(text, values[:found], counts[:lines], starts[:lines])


def _fault(text: bytes, start: int, problem: str) -> Malformed:
    number = len(text[: start + 1].splitlines())
    line = text[start : start + 60].splitlines()[0].decode(errors="replace")
    cut = "" if text[start:].strip().count(b"\n") else "it is cut off or damaged: "
    return Malformed(f"{cut}line {number} {problem}: {line!r}")


@compiled
def _scan(
    text: NDArray[np.uint8],
    at: np.uint64,
    keyword: NDArray[np.uint8],
    values: Floats,
    counts: Ints,
    starts: Ints,
) -> tuple[int, int, int]:
    """Fill the last three arrays. Return how many values and lines, and a bad line's start."""
    found = lines = 0
    while at < len(text) - 3:
        if text[at] <= _SPACE:
            at += _ONE
            continue
        start, before, matched = int(np.int64(at)), found, 0
        while matched < len(keyword) and text[at] | _LOWER == keyword[matched]:
            at += _ONE
            matched += 1
        if matched == len(keyword) and (matched == 0 or text[at] <= _SPACE):
            while text[at] != _LF and text[at] != _CR and text[at] != _HASH:
                if text[at] <= _SPACE:
                    at += _ONE
                elif text[at] == _BACKSLASH and text[at + _ONE] <= _SPACE:
                    at += _ONE
                    at += np.uint64(text[at] == _CR)
                    at += np.uint64(text[at] == _LF)
                else:
                    values[found], at, valid = _number(text, at)
                    if not valid:
                        return found, lines, start
                    found += 1
            counts[lines], starts[lines] = found - before, start
            lines += 1
        while text[at] != _LF and text[at] != _CR:
            at += _ONE
    return found, lines, -1


@compiled
def _number(text: NDArray[np.uint8], at: np.uint64) -> tuple[float, np.uint64, bool]:
    """The value of the word at `at`, where the word ends, and whether it is a number."""
    sign = -1.0 if text[at] == _MINUS else 1.0
    at += np.uint64(text[at] == _MINUS or text[at] == _PLUS)
    mantissa = digits = power = fraction = 0
    while True:
        if _ZERO <= text[at] <= _NINE:
            digits += 1
            if mantissa < 10**17:
                mantissa = 10 * mantissa + (text[at] - _ZERO)
                power -= fraction
            else:
                power += 1 - fraction
        elif (text[at] == _POINT or text[at] == _COMMA) and not fraction:
            fraction = 1
        else:
            break
        at += _ONE
    if text[at] | _LOWER == _E:
        at += _ONE
        direction, exponent = -1 if text[at] == _MINUS else 1, 0
        at += np.uint64(text[at] == _MINUS or text[at] == _PLUS)
        digits *= _ZERO <= text[at] <= _NINE
        while _ZERO <= text[at] <= _NINE:
            exponent = min(10 * exponent + (text[at] - _ZERO), 9999)
            at += _ONE
        power += direction * exponent
    scale = _POWERS[min(abs(power), len(_POWERS) - 1)]
    value = mantissa / scale if power < 0 else mantissa * scale
    valid = text[at] <= _SPACE or text[at] == _SLASH or text[at] == _HASH
    if digits == 0:
        a, b, c = text[at] | _LOWER, text[at + _ONE] | _LOWER, text[at + _ONE + _ONE] | _LOWER
        value = np.inf if a == _I else np.nan
        valid = (a == _N and b == _A and c == _N) or (a == _I and b == _N and c == _F)
    elif text[at] == _HASH and text[at - _ONE] == _POINT:  # Windows prints 1.#QNAN and 1.#IND.
        value = np.nan
    elif text[at] == _HASH:
        return sign * value, at, valid
    while text[at] > _SPACE:
        at += _ONE
    return sign * value, at, valid
