"""Numbers, times and dates as the page says them."""

from datetime import date, datetime

from siwc_desktop.base.i18n import N_, tr
from siwc_desktop.core.usage.credits import RATES_DATE

_WEEKDAYS = (N_("Mon"), N_("Tue"), N_("Wed"), N_("Thu"), N_("Fri"), N_("Sat"), N_("Sun"))
_MONTHS = (
    *(N_("Jan"), N_("Feb"), N_("Mar"), N_("Apr"), N_("May"), N_("Jun")),
    *(N_("Jul"), N_("Aug"), N_("Sep"), N_("Oct"), N_("Nov"), N_("Dec")),
)


def compact(number: int) -> str:
    """To three digits, as in 12.3K."""
    rounded = float(f"{number:.3g}")
    for size, unit in ((1e9, "B"), (1e6, "M"), (1e3, "K")):
        if rounded >= size:
            return f"{rounded / size:g}{unit}"
    return str(number)


def credit_figure(amount: float) -> str:
    """Without the unit, for a column of credits. Never 0 while there is some."""
    if amount >= 9.95:
        return compact(round(amount))
    return "<0.1" if 0 < amount < 0.05 else f"{round(amount, 1):g}"


def credits(amount: float) -> str:  # noqa: A001
    """The words say that it is an estimate."""
    figure = credit_figure(amount)
    if figure.startswith("<"):
        return tr("under 0.1 credits")
    return tr("about 1 credit") if figure == "1" else tr("about {amount} credits", amount=figure)


def stopwatch(seconds: float) -> str:
    minutes, rest = divmod(max(0, int(seconds)), 60)
    return f"{minutes}:{rest:02}" if minutes < 60 else f"{minutes // 60}:{minutes % 60:02}:{rest:02}"


def short_date(day: date) -> str:
    return tr("{day} {month}", day=day.day, month=tr(_MONTHS[day.month - 1]))


def long_date(day: date) -> str:
    return tr("{weekday}, {date}", weekday=tr(_WEEKDAYS[day.weekday()]), date=short_date(day))


def clock_time(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment):%H:%M}"


def date_and_time(moment: float) -> str:
    return f"{short_date(date.fromtimestamp(moment))} {clock_time(moment)}"


def credits_note() -> str:
    """What goes with any figure in credits."""
    return tr(
        "Credits are an estimate, by OpenAI's Codex rate card of {month} {year}.",
        month=tr(_MONTHS[RATES_DATE.month - 1]),
        year=RATES_DATE.year,
    )


def percent(share: float | None) -> str:
    """Never 100% while a part is missing, nor 0% while there is some."""
    if share is None:
        return "–"
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"
