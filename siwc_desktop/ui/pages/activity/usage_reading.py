"""What the usage report shows for one choice of account, period and split. It has no widget."""

from collections.abc import Sequence
from typing import NamedTuple

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.tasks.splits import SplitUsage, TaskSplit, split_usage
from siwc_desktop.core.usage.periods import Period, Span, Step, day_of
from siwc_desktop.core.usage.reports import Group, Limit, Split, Totals, added
from siwc_desktop.core.usage.spending import Spending
from siwc_desktop.ui.pages.activity.chart import Bar
from siwc_desktop.ui.pages.activity.series import MOST_SERIES
from siwc_desktop.ui.pages.activity.words import clock_time, long_date, short_date

_MOST_LINES = 10
_MOST_LIMITS = 4


class Selection(NamedTuple):
    #: None for all of them.
    account: str | None
    period: Period
    split: Split | TaskSplit


class Line(NamedTuple):
    name: str
    series: int
    totals: Totals


class Reading(NamedTuple):
    selection: Selection
    #: Of the chart's series.
    names: list[str]
    bars: list[Bar]
    lines: list[Line]
    total: Totals
    spending: Spending
    #: Newest first.
    limits: tuple[Limit, ...]
    #: Why the tasks' records cannot be read. The figures are then by model.
    problem: SiwcError | None


def read(provider: Provider, selection: Selection) -> Reading:
    """It blocks."""
    account, period, split = selection
    ledger, now, problem = provider.open_ledger(), provider.clock(), None
    spans, tasks_file = period.charted(now), provider.home.tasks_file
    try:
        usage = split_usage(ledger, tasks_file, split, spans, account)
    except SiwcError as error:
        if isinstance(split, Split):
            raise
        usage, problem = split_usage(ledger, tasks_file, Split.MODEL, spans, account), error
    first = sum(span.start < period.start(now) for span in spans)
    groups = _ranked(usage, first)
    # A model keeps its look through the days, whatever the period. A task of weeks ago needs none.
    ranked = _ranked(usage, 0) if first and isinstance(split, Split) else groups
    charted = {key for sums in usage.parts for key in sums}
    named = ranked if len(ranked) == len(charted) <= MOST_SERIES else ranked[: MOST_SERIES - 1]
    names = [each.label for each in named] + [tr("All others")] * (len(named) < len(charted))
    series = {each.key: index for index, each in enumerate(named)}

    bars = []
    for index, (span, sums) in enumerate(zip(spans, usage.parts, strict=True)):
        parts = [0] * len(names)
        for key, totals in sums.items():
            parts[series.get(key, len(named))] += totals.uncached_tokens
        words = _words(period.step, span, len(spans) - 1 - index, now)
        bars.append(Bar(period.step.key(span.start), *words, index < first, parts))
    lines = [Line(each.label, series.get(each.key, len(named)), each.totals) for each in groups[:_MOST_LINES]]
    if rest := groups[_MOST_LINES:]:
        lines.append(Line(tr("All others"), len(named), added(each.totals for each in rest)))
    total, limits = added(each.totals for each in lines), ledger.limits(account, _MOST_LIMITS)
    spending = ledger.spending(period.start(now), account)
    return Reading(selection, names, bars, lines, total, spending, limits, problem)


def _ranked(usage: SplitUsage, first: int) -> Sequence[Group]:
    """The costliest is first: by credits, or by tokens if a rate is unknown."""
    groups = usage.groups(first)
    if any(each.totals.credits is None for each in groups):
        return sorted(groups, key=lambda each: -each.totals.uncached_tokens)
    return sorted(groups, key=lambda each: -(each.totals.credits or 0))


def _words(step: Step, span: Span, back: int, now: float) -> tuple[str, str]:
    """A bar's title and tick. `back` counts from the last bar."""
    if step is Step.HOUR:
        return f"{clock_time(span.start)}–{clock_time(span.end if back else now)}", clock_time(span.start)
    day = day_of(span.start)
    return long_date(day), "" if back % 7 else short_date(day) if back else tr("Today")
