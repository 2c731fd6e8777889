"""Durations and sizes as people say them. What `write` gives, `read` takes back exactly."""

import re
import unicodedata
from typing import NamedTuple

_MAX_LENGTH = 64
# A comma only groups thousands: "1,5 s" is refused rather than guessed at.
_PART = re.compile(r"\s*([1-9][0-9]{0,2}(?:[,_][0-9]{3})+|[0-9]+|(?=\.[0-9]))(?:\.([0-9]+))?\s*([^\W\d_]*)")


class Amount(NamedTuple):
    """A number of base units, rounded if it is not whole."""

    value: int
    whole: bool


class Scale:
    def __init__(self, shown: dict[str, int], spellings: dict[str, int]) -> None:
        """`shown` holds the units that `write` uses, largest first; `spellings` the others that are read."""
        self._shown = shown
        self._units = {"": 1} | {
            name.lower(): size for names, size in (shown | spellings).items() for name in names.split()
        }

    def read(self, text: str) -> Amount | None:
        """Read `90s`, `1.5 min` or `1 min 30 s`. A number alone counts base units."""
        if len(text) > _MAX_LENGTH:
            return None
        # NFKC turns the full-width digits of a Chinese keyboard into plain ones.
        text = unicodedata.normalize("NFKC", text).lower().strip()
        sign, position = (-1, 1) if text.startswith("-") else (1, 0)
        precision = 10 ** len(text)
        total = 0
        last_size = None
        while match := _PART.match(text, position):
            digits, decimals, unit = re.sub("[,_]", "", match[1]), match[2] or "", match[3]
            size = self._units.get(unit)
            if size is None or (last_size and (not unit or size >= last_size)):
                return None
            total += int(digits + decimals) * size * precision // 10 ** len(decimals)
            position, last_size = match.end(), size
        if last_size is None or position < len(text):
            return None
        return Amount(sign * ((total + precision // 2) // precision), total % precision == 0)

    def write(self, value: int) -> str:
        """The exact value, in the largest unit that needs no fraction. 60 and 90 seconds stay seconds."""
        name, size = next(
            (name, size)
            for name, size in self._shown.items()
            if size == 1 or (value and value % size == 0 and (value, name) != (60_000, "min"))
        )
        count = value // size
        return (f"{count:,} {name}" if count >= 10_000 else f"{count} {name}").rstrip()

    def about(self, value: float) -> str:
        """A measurement, to about three digits."""
        name, size = next((n, s) for n, s in self._shown.items() if s == 1 or value >= s * _STEP_UP.get(n, 1))
        number = value / size
        decimals = 0 if number >= 100 or (size == 1 and number >= 10) else 1
        return f"{round(number, decimals):g} {name}"


#: Measurements move to these units only from two of them on, because 90 s reads better than 1.5 min.
_STEP_UP = {"min": 2, "h": 2}

DURATIONS = Scale(
    {"h": 3_600_000, "min": 60_000, "s": 1000, "ms": 1},
    {
        "d day days 天": 86_400_000,
        "hr hrs hour hours 小时": 3_600_000,
        "m mins minute minutes 分 分钟": 60_000,
        "sec secs second seconds 秒": 1000,
        "msec millisecond milliseconds 毫秒": 1,
    },
)
SIZES = Scale(
    {"GiB": 1 << 30, "MiB": 1 << 20, "KiB": 1 << 10, "B": 1},
    {"GB": 10**9, "MB": 10**6, "kB": 1000, "byte bytes 字节": 1},
)
NUMBERS = Scale({"": 1}, {})
TOKENS = Scale({"": 1}, {"k": 1000, "万": 10_000, "m": 1_000_000})
