"""The usage report: a tile for each period, the chart, and the chosen period's figures."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QFontMetrics, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from siwc_desktop.base.i18n import listed, tr, trn
from siwc_desktop.core.usage.periods import Period, day_of
from siwc_desktop.core.usage.reports import Overview, Split, Totals, added
from siwc_desktop.ui.kit.buttons import Choice
from siwc_desktop.ui.kit.groups import PADDING, Card, Row, ValueRow
from siwc_desktop.ui.kit.inputs import Segmented
from siwc_desktop.ui.kit.labels import Label
from siwc_desktop.ui.kit.layout import STRETCH, boxed, hbox, vbox
from siwc_desktop.ui.kit.painting import CONTROL_RADIUS, draw_text, fill_rounded, painting, stroke_rounded
from siwc_desktop.ui.kit.theme import colors, font, mix
from siwc_desktop.ui.pages.activity.chart import Bar, DailyChart
from siwc_desktop.ui.pages.activity.series import MOST_SERIES, SWATCH, draw_swatch
from siwc_desktop.ui.pages.activity.words import compact, percent

_MOST_LINES = 10
_RIGHT = Qt.AlignmentFlag.AlignRight


class _Tile(Choice):
    def __init__(self, period: Period) -> None:
        super().__init__(period.label)
        self.figure = self._requests = ""
        self._small, self._large = font(0.92), font(1.45, bold=True)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def draw(self, totals: Totals) -> None:
        self.figure = compact(totals.tokens)
        self._requests = trn("{count} request", "{count} requests", totals.requests)
        exact = listed((tr("{count:,} tokens", count=totals.tokens), self._requests))
        self.setAccessibleName(tr("{name}: {value}", name=self.text(), value=exact))
        self.update()

    def sizeHint(self) -> QSize:
        return QSize(110, 2 * QFontMetrics(self._small).height() + QFontMetrics(self._large).height() + 18)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def paintEvent(self, event: QPaintEvent) -> None:
        scheme, small, large = colors(), QFontMetrics(self._small), QFontMetrics(self._large)
        first = QRect(10, 9, self.width() - 14, small.height())
        middle = QRect(10, first.bottom() + 1, first.width(), large.height())
        with painting(self) as painter:
            if self.isChecked():
                fill_rounded(painter, self.rect(), CONTROL_RADIUS, scheme.selection)
                stroke_rounded(painter, self.rect(), CONTROL_RADIUS, mix(scheme.selection, scheme.info, 0.35))
            elif self.underMouse():
                fill_rounded(painter, self.rect(), CONTROL_RADIUS, mix(scheme.card, scheme.text, 0.045))
            if self.hasFocus():
                stroke_rounded(painter, self.rect(), CONTROL_RADIUS, scheme.info, 2)
            painter.setFont(self._large)
            draw_text(painter, middle, self.figure, scheme.text)
            painter.setFont(font(0.92, bold=self.isChecked()))
            draw_text(painter, first, self.text(), scheme.info if self.isChecked() else scheme.muted)
            painter.setFont(self._small)
            draw_text(
                painter, first.translated(0, small.height() + large.height()), self._requests, scheme.muted
            )
            # The unit stands on the figure's baseline, in all the tiles or in none.
            left = middle.left() + large.horizontalAdvance(self.figure) + 4
            unit = tr("tokens")
            if large.horizontalAdvance("00.0M") + small.horizontalAdvance(unit) + 4 <= middle.width():
                painter.drawText(left, middle.top() + large.ascent(), unit)


class _Line(NamedTuple):
    name: str
    series: int
    totals: Totals


class SplitTable(QWidget):
    """The chart's legend, with each entry's figures."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: Sequence[_Line] = ()
        self._headings = (tr("Requests"), tr("Input"), tr("Output"), tr("Tokens"))
        self._row_height = self.fontMetrics().height() + 8

    def draw(self, title: str, lines: Sequence[_Line]) -> None:
        self.lines = lines
        self.setAccessibleName(title)
        self.setAccessibleDescription("\n".join(map(self._spoken, lines)) or tr("No requests"))
        self.setFixedHeight((max(1, len(lines)) + 1) * self._row_height + 16)
        self.update()

    def _spoken(self, line: _Line) -> str:
        cells = (
            f"{name} {count:,}" for name, count in zip(self._headings, _counts(line.totals), strict=True)
        )
        return tr("{name}: {value}", name=line.name, value=listed(cells))

    def paintEvent(self, event: QPaintEvent) -> None:
        scheme, measure = colors(), self.fontMetrics().horizontalAdvance
        column = max(map(measure, (*self._headings, "000,000"))) + 14
        name = QRect(PADDING, 8, self.width() - 2 * PADDING - 4 * column, self._row_height)
        cells = [QRect(name.right() + 1 + index * column, 8, column, self._row_height) for index in range(4)]
        with painting(self) as painter:
            painter.setFont(font(0.92))
            draw_text(painter, name, self.accessibleName(), scheme.muted)
            for cell, heading in zip(cells, self._headings, strict=True):
                draw_text(painter, cell, heading, scheme.muted, _RIGHT)
            painter.setFont(self.font())
            if not self.lines:
                draw_text(painter, name.translated(0, self._row_height), tr("No requests"), scheme.muted)
            for line in self.lines:
                for box in (name, *cells):
                    box.translate(0, self._row_height)
                draw_swatch(painter, name.left(), name.center().y() + 1, line.series)
                draw_text(painter, name.adjusted(SWATCH + 8, 0, 0, 0), line.name, scheme.text)
                requests, *tokens = _counts(line.totals)
                for cell, text in zip(cells, (f"{requests:,}", *map(compact, tokens)), strict=True):
                    draw_text(painter, cell, text, scheme.text if cell is cells[-1] else scheme.muted, _RIGHT)


def _counts(totals: Totals) -> tuple[int, ...]:
    return totals.requests, totals.input_tokens, totals.output_tokens, totals.tokens


class UsageReport(Card):
    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._overview: Overview | None = None
        self.tiles = {period: _Tile(period) for period in Period}
        self.tiles[Period.THIRTY_DAYS].setChecked(True)
        self.split = Segmented(tr("Split by"), [(each, each.label) for each in Split], lambda _: self._draw())
        self.chart, self.table = DailyChart(), SplitTable()
        self._cached, self._compactions = ValueRow(tr("Cache hit rate")), ValueRow(tr("Compactions"))
        periods = boxed(hbox(*self.tiles.values(), spacing=4, margins=(6, 6, 6, 6)))
        periods.setAccessibleName(tr("Period"))
        title = Label(self.chart.accessibleName(), wrap=False)
        heading = hbox(title, STRETCH, self.split, margins=(PADDING, 12, PADDING, 4))
        plot = boxed(vbox(heading, self.chart, spacing=0))
        super().__init__(periods, plot, self.table, self._cached, self._compactions)
        for tile in self.tiles.values():
            tile.clicked.connect(self._draw)

    def draw(self, overview: Overview) -> None:
        self._overview = overview
        for period, tile in self.tiles.items():
            tile.draw(overview.periods[period].total)
        self._draw()

    def _draw(self) -> None:
        if (overview := self._overview) is None:
            return
        period, split = next(key for key, tile in self.tiles.items() if tile.isChecked()), self.split.value()
        # Series are ranked over all the days, so that each keeps its look whatever the period.
        ranked = overview.periods[Period.THIRTY_DAYS].splits[split]
        named = ranked if len(ranked) <= MOST_SERIES else ranked[: MOST_SERIES - 1]
        series, rest = {group.key: index for index, group in enumerate(named)}, MOST_SERIES - 1
        names = [group.label for group in named] + [tr("All others")] * (len(named) < len(ranked))
        bars = []
        for day in overview.days:
            parts = [0] * len(names)
            for group in day.splits[split]:
                parts[series.get(group.key, rest)] += group.totals.tokens
            bars.append(Bar(day.date, parts))
        self.chart.draw(names, bars, day_of(period.start(self._clock())))

        total, groups = overview.periods[period].total, overview.periods[period].splits[split]
        lines = [_Line(each.label, series.get(each.key, rest), each.totals) for each in groups[:_MOST_LINES]]
        if others := groups[_MOST_LINES:]:
            lines.append(_Line(tr("All others"), rest, added(each.totals for each in others)))
        self.table.draw(period.label, lines)
        self._cached.value.setText(percent(total.cached_share))
        self._compactions.value.setText(f"{total.compactions:,}")


class LimitRow(Row):
    """What was used before the last limit. It is never shown as a quota."""

    def __init__(self, manage: QWidget) -> None:
        super().__init__("", "", manage)

    def draw(self, overview: Overview | None, when: Callable[[float], str]) -> None:
        if not (limit := overview and overview.last_limit):
            self.title.setText(tr("Your plan's limits"))
            self.subtitle.setText(tr("ChatGPT does not tell apps how much of the plan is left."))
            return
        hours, days = compact(limit.five_hours.tokens), compact(limit.seven_days.tokens)
        figures = tr("{hours} tokens in 5 hours, {days} in 7 days", hours=hours, days=days)
        caution = tr("This is not your quota, because other apps use the plan too.")
        self.title.setText(tr("Used before the last limit"))
        self.subtitle.setText(f"{figures}\n{limit.account_label} · {when(limit.at)}\n{caution}")
