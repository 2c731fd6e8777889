"""What an account had used before its limits. It is never shown as a quota, so nothing here is a meter."""

from collections.abc import Callable, Sequence

from PySide6.QtWidgets import QWidget

from siwc_desktop.base.i18n import tr
from siwc_desktop.core.usage.reports import Limit, Totals
from siwc_desktop.ui.kit.groups import PADDING, Row
from siwc_desktop.ui.kit.labels import Label, Style
from siwc_desktop.ui.kit.layout import STRETCH, vbox
from siwc_desktop.ui.pages.activity.usage_table import FigureTable, TableRow, count_cell, credits_cell
from siwc_desktop.ui.pages.activity.words import compact, date_and_time


class EarlierLimits(QWidget):
    """The last five hours, above the five hours before each limit."""

    def __init__(self) -> None:
        super().__init__()
        self.table = FigureTable()
        self.has_credits = False
        title = Label(tr("5 hours before each limit"), wrap=False)
        caution = Label(tr("A guide, not a quota."), Style.CAPTION)
        self.setLayout(vbox(title, self.table, caution, STRETCH, spacing=6, margins=(8, 0, PADDING, 8)))

    def draw(self, now: Totals, limits: Sequence[Limit]) -> None:
        lines = [(tr("Now"), now), *((date_and_time(each.at), each.five_hours) for each in limits)]
        self.has_credits = any(totals.credits for _, totals in lines)
        headings = [tr("Tokens"), tr("Credits")][: 1 + self.has_credits]
        rows = [
            TableRow(
                name,
                [count_cell(totals.uncached_tokens), credits_cell(totals.credits)][: len(headings)],
                strong=not index,
            )
            for index, (name, totals) in enumerate(lines)
        ]
        self.table.draw(tr("Until"), headings, rows)
        self.table.setMinimumWidth(self.table.whole_width())


class LimitRow(Row):
    def __init__(self, manage: QWidget) -> None:
        super().__init__("", "", manage)

    def draw(self, limits: Sequence[Limit], when: Callable[[float], str]) -> None:
        if not limits:
            self.title.setText(tr("Your plan's limits"))
            self.subtitle.setText(tr("ChatGPT does not tell apps how much of the plan is left."))
            return
        limit = limits[0]
        hours, days = compact(limit.five_hours.uncached_tokens), compact(limit.seven_days.uncached_tokens)
        figures = tr("{hours} tokens in 5 hours, {days} in 7 days", hours=hours, days=days)
        caution = tr("This is not your quota, because other apps use the plan too.")
        self.title.setText(tr("Used before the last limit"))
        self.subtitle.setText(f"{figures}\n{limit.account_label} · {when(limit.at)}\n{caution}")
