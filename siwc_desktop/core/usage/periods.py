"""Spans of time as the user's calendar has them. A day runs between local midnights, whatever its length."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from enum import StrEnum
from typing import NamedTuple

from siwc_desktop.base.i18n import N_, tr

HOUR = 3600
DAY = 24 * HOUR
CHART_DAYS = 30

_UNITS = {"m": 60, "h": HOUR, "d": DAY, "w": 7 * DAY}
#: Windows cannot convert local times near 1970, and no record is this old.
_FIRST_DAY = date(2000, 1, 1)


class Span(NamedTuple):
    start: float
    #: The first moment that is not in it.
    end: float


class Step(StrEnum):
    DAY = "day"
    HOUR = "hour"

    def rest(self, moment: float) -> Span:
        """From `moment` to the end of its day or hour, on the user's clock."""
        if self is Step.DAY:
            return Span(moment, max(end_of_today(moment), moment + 1))
        local = _local(moment)
        return Span(moment, moment // 1 - local.minute * 60 - local.second + HOUR)

    def key(self, moment: float) -> str:
        """In ISO 8601. An hour has its offset, as it may come twice when the clocks change."""
        if self is Step.DAY:
            return day_of(moment).isoformat()
        return _local(moment).replace(minute=0).isoformat(timespec="minutes")

    def label(self, moment: float) -> str:
        return self.key(moment) if self is Step.DAY else f"{_local(moment):%Y-%m-%d %H}:00"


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

    @property
    def step(self) -> Step:
        return Step.HOUR if self is Period.FIVE_HOURS else Step.DAY

    def charted(self, now: float) -> list[Span]:
        """The hours of the five hours, of which the first is a part. For any other period, the 30 days."""
        spans = [self.step.rest((self if self.step is Step.HOUR else Period.THIRTY_DAYS).start(now))]
        while spans[-1].end <= now:
            spans.append(self.step.rest(spans[-1].end))
        # Like the period, it takes in what was saved before the clock was set back.
        return [*spans[:-1], Span(spans[-1].start, end_of_today(now))]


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


def _local(moment: float) -> datetime:
    return datetime.fromtimestamp(max(moment // 1, midnight(_FIRST_DAY))).astimezone()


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
