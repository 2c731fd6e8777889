"""The headline figures, and the tables of stages and outcomes."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from typing import NamedTuple

from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QWidget

from siwc_desktop.base.i18n import tr
from siwc_desktop.core.policy.quantities import DURATIONS
from siwc_desktop.core.timing.record import CANCELLED, OK, describe_outcome, outcome_code
from siwc_desktop.core.timing.summary import FIRST_CONTENT, STAGES, Stage, Summary
from siwc_desktop.ui.kit.groups import PADDING, Card, padded
from siwc_desktop.ui.kit.labels import Label, Style
from siwc_desktop.ui.kit.layout import hbox, vbox
from siwc_desktop.ui.kit.painting import draw_text, fill_rounded, painting
from siwc_desktop.ui.kit.theme import Tone, colors, font, mix

# Neighbours differ in lightness as well as hue.
_LIGHT_AND_DARK = (
    ("#8b8b96", "#8b8b96"),
    ("#2467e0", "#4d8bf5"),
    ("#e0a030", "#f3bd5b"),
    ("#8a5cd6", "#a57fe8"),
    ("#6cc7b8", "#5fc9b8"),
)


def stage_color(stage: Stage) -> QColor:
    """The colour of the time that leads up to this stage."""
    return QColor(_LIGHT_AND_DARK[STAGES.index(stage)][colors().dark])


_NOTHING = "–"
_MOST_OUTCOMES = 12
_TOP = 9
_GAP = 18
_SHORTEST_LANE = 50
_NOTE_GAP = 6


def outcome_name(code: str) -> str:
    return tr("Completed") if code == OK else tr("Cancelled") if code == CANCELLED else outcome_code(code)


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
    #: The lengths of the pale bar and of the solid one over it, from 0 to 1.
    shares: tuple[float, float]
    cells: Sequence[str]
    #: A sentence under the row.
    note: str = ""


class _BarTable(QWidget):
    """Rows of a name, a bar and some figures. It is painted, because a label for each cell is slow."""

    def __init__(self, name: str, *headings: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self._headings = headings
        self._entries: Sequence[_Entry] = ()
        self._row_height = self.fontMetrics().height() + 8
        self._fit()

    def _fill(self, entries: Sequence[_Entry]) -> None:
        self._entries = entries
        self._fit()
        self.setAccessibleDescription("\n".join(map(self._accessible_text, entries)))
        self.update()

    def _fit(self) -> None:
        """Work out how far each row lies below the headings, as the notes wrap at this width."""
        metrics, room = QFontMetrics(font(0.92)), QRect(0, 0, self.width() - 2 * PADDING, 0)
        notes = [
            metrics.boundingRect(room, Qt.TextFlag.TextWordWrap, note).height() + _NOTE_GAP if note else 0
            for note in ("", *(each.note for each in self._entries))
        ]
        self._drops = list(accumulate((self._row_height + note for note in notes), initial=0))
        self.setFixedHeight(self._drops[-1] + 2 * _TOP)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def _accessible_text(self, entry: _Entry) -> str:
        cells = (f"{heading} {cell}" for heading, cell in zip(self._headings[1:], entry.cells, strict=True))
        return f"{entry.name}: {', '.join(cells)}. {entry.note}".rstrip()

    def paintEvent(self, event: QPaintEvent) -> None:
        scheme, rows = colors(), [self._headings, *((each.name, *each.cells) for each in self._entries)]
        names, lane, *figures = self._columns(rows)
        with painting(self) as painter:
            for index, (name, *cells) in enumerate(rows):
                drop, ink = self._drops[index], scheme.text if index else scheme.muted
                painter.setFont(font(1 if index else 0.92))
                draw_text(painter, names.translated(0, drop), name, ink)
                for box, cell in zip(figures, cells, strict=True):
                    draw_text(painter, box.translated(0, drop), cell, ink, Qt.AlignmentFlag.AlignRight)
            for index, entry in enumerate(self._entries, 1):
                top, ink = lane.center().y() - 3 + self._drops[index], entry.color()
                for share, color in zip(entry.shares, (mix(scheme.card, ink, 0.28), ink), strict=True):
                    bar = QRectF(lane.left(), top, max(3, share * lane.width()), 8)
                    fill_rounded(painter, bar, min(4, bar.width() / 2), color)
                below = names.bottom() + self._drops[index] - 1
                note = QRect(PADDING, below, self.width() - 2 * PADDING, self.height() - below)
                painter.setFont(font(0.92))
                painter.setPen(scheme.muted)
                painter.drawText(note, Qt.TextFlag.TextWordWrap, entry.note)

    def _columns(self, rows: Sequence[Sequence[str]]) -> list[QRect]:
        """The heading row's boxes: the name, the bar, then each figure."""
        measure = self.fontMetrics().horizontalAdvance
        name, *figures = (max(map(measure, column)) + 2 for column in zip(*rows, strict=True))
        room = self.width() - 2 * PADDING - sum(figures) - _GAP * (len(figures) + 1)
        name = min(name, room - _SHORTEST_LANE)
        boxes, left = [], PADDING
        for width in (name, room - name, *figures):
            boxes.append(QRect(left, _TOP, width, self._row_height))
            left += width + _GAP
        return boxes


class StageTable(_BarTable):
    def __init__(self) -> None:
        super().__init__(tr("Stages"), tr("From the start to"), tr("Median"), tr("p95"), tr("Attempts"))

    def draw(self, summary: Summary) -> None:
        longest = max(spread.p95 for spread in summary.stages.values()) or 1
        entries = [
            _Entry(
                tr(stage.title),
                partial(stage_color, stage),
                (spread.p95 / longest, spread.median / longest),
                (DURATIONS.about(spread.median), DURATIONS.about(spread.p95), f"{spread.attempts:,}"),
            )
            for stage, spread in summary.stages.items()
        ]
        self._fill(entries)


class OutcomeTable(_BarTable):
    def __init__(self) -> None:
        super().__init__(tr("Outcomes"), tr("Code"), tr("Share"), tr("Attempts"))

    def draw(self, summary: Summary) -> None:
        def entry(name: str, tone: Tone, count: int, note: str = "") -> _Entry:
            share = count / summary.attempts
            return _Entry(name, lambda: colors().ink(tone), (0, share), (_percent(share), f"{count:,}"), note)

        counts = list(summary.outcomes.items())
        entries = [
            entry(outcome_name(code), outcome_tone(code), count, "" if code == OK else describe_outcome(code))
            for code, count in counts[:_MOST_OUTCOMES]
        ]
        if rest := sum(count for _, count in counts[_MOST_OUTCOMES:]):
            entries.append(entry(tr("All others"), Tone.NEUTRAL, rest))
        self._fill(entries)
