"""The headline figures, and the tables of stages and outcomes."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPaintEvent
from PySide6.QtWidgets import QGridLayout, QWidget

from siwc_desktop.core.i18n import tr
from siwc_desktop.core.policy.quantities import DURATIONS
from siwc_desktop.core.timing.record import CANCELLED, OK
from siwc_desktop.core.timing.summary import FIRST_CONTENT, Summary
from siwc_desktop.ui.theme import Tone, colors, mix
from siwc_desktop.ui.widgets.groups import PADDING, Card, padded
from siwc_desktop.ui.widgets.layout import hbox, vbox
from siwc_desktop.ui.widgets.painting import fill_rounded, painting
from siwc_desktop.ui.widgets.text import Label, Style
from siwc_desktop.ui.widgets.timing.stages import stage_color

_NOTHING = "–"
_MOST_OUTCOMES = 12


def outcome_name(code: str) -> str:
    return tr("Completed") if code == OK else tr("Cancelled") if code == CANCELLED else code


def outcome_tone(code: str) -> Tone:
    return Tone.SUCCESS if code == OK else Tone.NEUTRAL if code == CANCELLED else Tone.DANGER


def _percent(share: float) -> str:
    """Never 100% while something failed, nor 0% while something happened."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


class Headlines(Card):
    def __init__(self) -> None:
        names = (tr("Attempts"), tr("Completed"), tr("Median first content"), tr("Cache hit rate"))
        self._values = [Label("", Style.TITLE, wrap=False) for _ in names]
        line = hbox()
        for name, value in zip(names, self._values, strict=True):
            line.addLayout(vbox(value, Label(name, Style.CAPTION, wrap=False), spacing=0))
            line.addStretch(1)
        super().__init__(padded(line))

    def draw(self, summary: Summary) -> None:
        content, cached = summary.stages.get(FIRST_CONTENT), summary.cache_hit_rate
        texts = (
            f"{summary.attempts:,}",
            _percent(summary.completed / summary.attempts),
            DURATIONS.about(content.median) if content else _NOTHING,
            _NOTHING if cached is None else _percent(cached),
        )
        for value, text in zip(self._values, texts, strict=True):
            value.setText(text)


class _Entry(NamedTuple):
    name: str
    color: Callable[[], QColor]
    #: The lengths of the solid bar and of the pale one behind it, from 0 to 1.
    shares: tuple[float, float]
    cells: Sequence[str]


class _Bar(QWidget):
    entry: _Entry

    def paintEvent(self, event: QPaintEvent) -> None:
        ink, (solid, pale) = self.entry.color(), self.entry.shares
        with painting(self) as painter:
            for share, color in ((pale, mix(colors().card, ink, 0.28)), (solid, ink)):
                box = QRectF(0, self.height() / 2 - 4, max(3, share * self.width()), 8)
                fill_rounded(painter, box, min(4, box.width() / 2), color)


class _BarTable(QWidget):
    """Rows of a name, a bar and some figures. The rows are reused, because they are redrawn live."""

    def __init__(self, first: str, *headings: str) -> None:
        super().__init__()
        self._rows: list[tuple[_Bar, list[Label]]] = []
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(PADDING, 12, PADDING, 14)
        self._grid.setHorizontalSpacing(18)
        self._grid.setVerticalSpacing(8)
        self._grid.setColumnStretch(1, 1)
        self._place(0, [Label(text, Style.CAPTION, wrap=False) for text in (first, *headings)])

    def _fill(self, entries: Sequence[_Entry]) -> None:
        for entry in entries[len(self._rows) :]:
            bar, labels = _Bar(), [Label(wrap=False) for _ in (entry.name, *entry.cells)]
            self._rows.append((bar, labels))
            self._grid.addWidget(bar, len(self._rows), 1)
            self._place(len(self._rows), labels)
        for (bar, labels), entry in zip(self._rows, entries, strict=False):
            bar.entry = entry
            bar.update()
            name = self.fontMetrics().elidedText(entry.name, Qt.TextElideMode.ElideMiddle, 290)
            for label, text in zip(labels, (name, *entry.cells), strict=True):
                label.setText(text)
        for index, (bar, labels) in enumerate(self._rows):
            for widget in (bar, *labels):
                widget.setVisible(index < len(entries))

    def _place(self, row: int, labels: list[Label]) -> None:
        self._grid.addWidget(labels[0], row, 0)
        for column, label in enumerate(labels[1:], 2):
            self._grid.addWidget(label, row, column, Qt.AlignmentFlag.AlignRight)


class StageTable(_BarTable):
    def __init__(self) -> None:
        super().__init__(tr("From the start to"), tr("Median"), tr("p95"), tr("Attempts"))

    def draw(self, summary: Summary) -> None:
        longest = max(spread.p95 for spread in summary.stages.values()) or 1
        entries = [
            _Entry(
                tr(stage.title),
                partial(stage_color, stage),
                (spread.median / longest, spread.p95 / longest),
                (DURATIONS.about(spread.median), DURATIONS.about(spread.p95), f"{spread.attempts:,}"),
            )
            for stage, spread in summary.stages.items()
        ]
        self._fill(entries)


class OutcomeTable(_BarTable):
    def __init__(self) -> None:
        super().__init__(tr("Code"), tr("Share"), tr("Attempts"))

    def draw(self, summary: Summary) -> None:
        def entry(name: str, tone: Tone, count: int) -> _Entry:
            share = count / summary.attempts
            return _Entry(name, lambda: colors().ink(tone), (share, 0), (_percent(share), f"{count:,}"))

        counts = list(summary.outcomes.items())
        entries = [
            entry(outcome_name(code), outcome_tone(code), count) for code, count in counts[:_MOST_OUTCOMES]
        ]
        if rest := sum(count for _, count in counts[_MOST_OUTCOMES:]):
            entries.append(entry(tr("All others"), Tone.NEUTRAL, rest))
        self._fill(entries)
