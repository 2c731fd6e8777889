"""Spans of time as the user's calendar has them. A day runs between local midnights, whatever its length."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from enum import StrEnum

from siwc_desktop.base.i18n import N_, tr

HOUR = 3600
DAY = 24 * HOUR
CHART_DAYS = 30

_UNITS = {"m": 60, "h": HOUR, "d": DAY, "w": 7 * DAY}
#: Windows cannot convert local times near 1970, and no record is this old.
_FIRST_DAY = date(2000, 1, 1)


class Period(StrEnum):
    FIVE_HOURS = "five-hours"
    TODAY = "today"
    #: From Monday.
    WEEK = "week"
    #: Today and the 29 days before it.
    THIRTY_DAYS = "thirty-days"

    @property
    def label(self) -> str:
        return tr(_PERIODS[self])

    def start(self, now: float) -> float:
        if self is Period.FIVE_HOURS:
            return now - 5 * HOUR
        today = day_of(now)
        days_back = {Period.TODAY: 0, Period.WEEK: today.weekday(), Period.THIRTY_DAYS: CHART_DAYS - 1}
        return midnight(today - timedelta(days_back[self]))


_PERIODS = {
    Period.FIVE_HOURS: N_("Last 5 hours"),
    Period.TODAY: N_("Today"),
    Period.WEEK: N_("This week"),
    Period.THIRTY_DAYS: N_("Last 30 days"),
}


def midnight(day: date) -> float:
    return datetime.combine(day, time.min).timestamp()


def day_of(moment: float) -> date:
    return date.fromtimestamp(max(moment, midnight(_FIRST_DAY)))


def end_of_today(now: float) -> float:
    return midnight(day_of(now) + timedelta(1))


def parse_since(text: str, now: float) -> float | None:
    """The moment that `5h`, `7d`, `today`, `week`, `all` or a date names. None if it is none, or to come."""
    text, earliest = text.strip().lower(), midnight(_FIRST_DAY)
    if text == "all":
        return earliest
    if text in (Period.TODAY, Period.WEEK):
        return Period(text).start(now)
    if span := re.fullmatch(r"([0-9]{1,9}) ?([mhdw])", text):
        return max(now - int(span[1]) * _UNITS[span[2]], earliest)
    with suppress(ValueError):
        if re.fullmatch(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", text) and (day := date.fromisoformat(text)) <= day_of(
            now
        ):
            return midnight(max(day, _FIRST_DAY))
    return None
