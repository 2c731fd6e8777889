"""The usage report: a tile for each period, the chart, and the chosen period's figures."""

from collections.abc import Callable

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QFontMetrics, QPaintEvent
from PySide6.QtWidgets import QSizePolicy

from siwc_desktop.base.i18n import listed, tr
from siwc_desktop.core.tasks.splits import TaskSplit
from siwc_desktop.core.usage.periods import Period, Step
from siwc_desktop.core.usage.reports import Overview, Split, Totals
from siwc_desktop.ui.kit.buttons import Choice
from siwc_desktop.ui.kit.groups import PADDING, Card, ProblemLabel, ValueRow
from siwc_desktop.ui.kit.inputs import Segmented
from siwc_desktop.ui.kit.labels import Label, Style
from siwc_desktop.ui.kit.layout import STRETCH, boxed, hbox, vbox
from siwc_desktop.ui.kit.painting import CONTROL_RADIUS, draw_text, fill_rounded, painting, stroke_rounded
from siwc_desktop.ui.kit.theme import Tone, colors, font, mix
from siwc_desktop.ui.pages.activity.chart import UsageChart
from siwc_desktop.ui.pages.activity.spending import CreditParts, MissCosts
from siwc_desktop.ui.pages.activity.usage_limits import EarlierLimits
from siwc_desktop.ui.pages.activity.usage_reading import Reading, Selection
from siwc_desktop.ui.pages.activity.usage_table import Cell, FigureTable, TableRow, count_cell, credits_cell
from siwc_desktop.ui.pages.activity.words import compact, credits_note, percent

_SPLITS: tuple[Split | TaskSplit, ...] = (
    Split.MODEL,
    *TaskSplit,
    Split.PROFILE,
    Split.PURPOSE,
    Split.ACCOUNT,
)


class _Tile(Choice):
    def __init__(self, period: Period) -> None:
        super().__init__(period.label)
        self.figure = self._cached = ""
        self._small, self._large = font(0.92), font(1.45, bold=True)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def draw(self, totals: Totals) -> None:
        self.figure = compact(totals.uncached_tokens)
        self._cached = tr("+ {count} cached", count=compact(totals.cached_tokens))
        tokens = tr("{count:,} tokens", count=totals.uncached_tokens)
        exact = listed((tokens, tr("{count:,} more from the cache", count=totals.cached_tokens)))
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
                painter, first.translated(0, small.height() + large.height()), self._cached, scheme.muted
            )
            # The unit stands on the figure's baseline, in all the tiles or in none.
            left = middle.left() + large.horizontalAdvance(self.figure) + 4
            unit = tr("tokens")
            if large.horizontalAdvance("00.0M") + small.horizontalAdvance(unit) + 4 <= middle.width():
                painter.drawText(left, middle.top() + large.ascent(), unit)


class UsageReport(Card):
    """`on_choice` is called when the user chooses a period or a split."""

    def __init__(self, on_choice: Callable[[], object]) -> None:
        self.tiles = {period: _Tile(period) for period in Period}
        self.tiles[Period.FIVE_HOURS].setChecked(True)
        self.split = Segmented(
            tr("Split by"), [(each, each.label) for each in _SPLITS], lambda _: on_choice()
        )
        self.chart, self.limits, self.table = UsageChart(), EarlierLimits(), FigureTable()
        self.parts, self.misses = CreditParts(), MissCosts()
        self._title, self._problem = Label(wrap=False), ProblemLabel()
        self._note = Label("", Style.CAPTION)
        self._cached, self._compactions = ValueRow(tr("Cache hit rate")), ValueRow(tr("Compactions"))
        periods = boxed(hbox(*self.tiles.values(), spacing=4, margins=(6, 6, 6, 6)))
        periods.setAccessibleName(tr("Period"))
        title = hbox(self._title, margins=(PADDING, 0, 0, 0))
        beside = hbox(vbox(title, self.chart, STRETCH, spacing=0), self.limits, spacing=0)
        beside.setStretch(0, 1)
        choices = vbox(hbox(self.split, STRETCH), self._problem, margins=(PADDING, 12, PADDING, 12))
        figures = boxed(vbox(self.table, self._note, spacing=4, margins=(PADDING, 8, PADDING, 8)))
        plot = boxed(vbox(choices, beside, spacing=0))
        super().__init__(periods, plot, figures, self.parts, self.misses, self._cached, self._compactions)
        for tile in self.tiles.values():
            tile.clicked.connect(on_choice)

    def selection(self, account: str | None) -> Selection:
        """One account is not split by account."""
        if account is not None and self.split.value() is Split.ACCOUNT:
            self.split.set_value(Split.MODEL)
        period = next(key for key, tile in self.tiles.items() if tile.isChecked())
        return Selection(account, period, self.split.value())

    def show_waiting(self) -> None:
        self._title.setText(tr("Reading the records…"))

    def draw(self, overview: Overview, reading: Reading) -> None:
        account, period, _ = reading.selection
        for each, tile in self.tiles.items():
            tile.draw(overview.periods[each].of(account))
        self.split.segments[Split.ACCOUNT].setVisible(account is None)
        self._problem.set(reading.problem.in_full if reading.problem else None, tone=Tone.WARNING)
        self._title.setText(tr("Tokens by hour") if period.step is Step.HOUR else tr("Tokens by day"))
        self.chart.draw(self._title.text(), reading.names, reading.bars)
        compares = period is Period.FIVE_HOURS and account is not None and bool(reading.limits)
        self.limits.draw(reading.total, reading.limits if compares else ())
        self.limits.setVisible(compares)
        self._draw_table(reading)
        self.parts.draw(reading.spending)
        self.misses.draw(reading.spending)
        self._cached.value.setText(percent(reading.total.cached_share))
        self._compactions.value.setText(f"{reading.total.compactions:,}")

    def _draw_table(self, reading: Reading) -> None:
        has_credits = any(line.totals.credits for line in reading.lines)
        headings = [tr("Requests"), tr("New input"), tr("Cached"), tr("Output"), tr("Credits")]
        headings = headings[: 4 + has_credits]
        rows = [
            TableRow(name, _cells(totals)[: len(headings)], series) for name, series, totals in reading.lines
        ]
        if len(rows) > 1:
            rows.append(TableRow(tr("Total"), _cells(reading.total)[: len(headings)], strong=True))
        self.table.draw(reading.selection.period.label, headings, rows)
        notes = [tr("Tokens are new input and output. Cached input costs much less.")]
        if has_credits or self.limits.has_credits or reading.spending.parts:
            notes.append(credits_note())
        if has_credits and reading.total.credits is None:
            notes.append(tr("A dash means that a model's rate is unknown."))
        if reading.spending.unrated and not reading.spending.parts:
            notes.append(reading.spending.left_out)
        self._note.setText("\n".join(notes))


def _cells(totals: Totals) -> list[Cell]:
    requests, new_input = f"{totals.requests:,}", totals.uncached_tokens - totals.output_tokens
    tokens = map(count_cell, (new_input, totals.cached_tokens, totals.output_tokens))
    return [Cell(requests, requests), *tokens, credits_cell(totals.credits)]
