"""A spreadsheet's numbers as text: what was typed, as far as the cell's format tells.

Dates are ISO, percentages have their sign, and ids keep their leading zeros. No digit is rounded
away, and separators and currency signs are left out, so that a number is found by its digits.
"""

import datetime
import re
from collections.abc import Callable
from decimal import Decimal
from functools import partial

Format = Callable[[float], str]

#: The numbered formats that files don't spell out, as far as they matter here.
BUILT_IN = {
    **dict.fromkeys((9, 10), "0%"),
    **dict.fromkeys((*range(14, 18), 22, *range(27, 32), 36, *range(50, 59)), "yyyy-mm-dd"),
    **dict.fromkeys((*range(18, 22), *range(32, 36), 45, 47), "h:mm:ss"),
    46: "[h]:mm:ss",
}
_LITERAL = re.compile(r'"[^"]*"|\\.|[_*].|\[(?![hms]+\])[^\]]*\]|general')
_PADDED = re.compile(r"(?:0|\"[^\"0]*\"|\\[^0]|[- ()])+")


def number_format(code: str, *, from_1904: bool) -> Format:
    code = code.partition(";")[0]
    bare = _LITERAL.sub("", code.lower())
    if re.search(r"\[[hms]+\]", bare):
        return _duration
    if re.search("[ymdhs]", bare):
        return partial(_moment, from_1904=from_1904)
    if "%" in bare:
        return lambda value: plain_number(value * 100) + "%"
    if bare.count("0") > 1 and _PADDED.fullmatch(code):
        return partial(_padded, re.sub(r'["\\]', "", code))
    return plain_number


def plain_number(value: float) -> str:
    if value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    # Excel shows 15 digits, which hides the noise of binary fractions.
    text = f"{value:.15g}"
    return format(Decimal(text), "f") if "e" in text and 1e-10 < abs(value) < 1e21 else text


def _padded(picture: str, value: float) -> str:
    digits = plain_number(value).zfill(picture.count("0"))
    if not digits.isdigit() or len(digits) > picture.count("0"):
        return plain_number(value)
    remaining = iter(digits)
    return "".join(next(remaining) if mark == "0" else mark for mark in picture)


def _duration(days: float) -> str:
    minutes, seconds = divmod(round(abs(days) * 86_400), 60)
    return f"{'-' if days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def _moment(days: float, *, from_1904: bool) -> str:
    if not 0 <= days < 2_950_000:
        return plain_number(days)
    # Excel counts a 29 February 1900 that never was.
    start = datetime.date(1904, 1, 1) if from_1904 else datetime.date(1899, 12, 30 + (days < 60))
    whole, seconds = divmod(round(days * 86_400), 86_400)
    clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    if not whole:
        return clock
    date = (start + datetime.timedelta(whole)).isoformat()
    return f"{date} {clock}" if seconds else date
