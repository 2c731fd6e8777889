"""The latest attempts as waterfalls, a few at a time, so that no list scrolls inside the scrolling page."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRect, QRectF, QSignalBlocker, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QListWidget, QStyledItemDelegate, QStyleOptionViewItem, QWidget

from siwc_desktop.base.i18n import tr
from siwc_desktop.core.policy.quantities import DURATIONS, SIZES
from siwc_desktop.core.timing.record import OK, Record, describe_outcome
from siwc_desktop.core.timing.summary import STAGES, Stage
from siwc_desktop.ui.kit.buttons import IconButton
from siwc_desktop.ui.kit.groups import Group, padded
from siwc_desktop.ui.kit.labels import Label, Style
from siwc_desktop.ui.kit.layout import STRETCH, boxed, hbox, vbox
from siwc_desktop.ui.kit.painting import draw_icon, draw_text, fill_rounded, painting, stroke_rounded
from siwc_desktop.ui.kit.theme import colors, font
from siwc_desktop.ui.pages.timing.figures import outcome_name, outcome_tone, stage_color

ROWS = 8
_RIGHT = Qt.AlignmentFlag.AlignRight


class Attempts(Group):
    def __init__(self) -> None:
        self._range = Label("", Style.CAPTION, wrap=False)
        self._newer = IconButton("chevron-left", tr("Newer attempts"), lambda: self._turn(-ROWS))
        self._older = IconButton("chevron-right", tr("Older attempts"), lambda: self._turn(ROWS))
        super().__init__(
            tr("Latest attempts"), "", boxed(hbox(self._range, self._newer, self._older, spacing=4))
        )
        self._records: Sequence[Record] = ()
        self._first = 0
        self._chosen: Record | None = None
        self.list = _Waterfalls()
        self.list.currentRowChanged.connect(self._choose)
        self.add(boxed(vbox(self.list, margins=(6, 6, 6, 6))))
        self._times = {stage: Label(wrap=False) for stage in STAGES}
        self.facts = Label("", Style.CAPTION)
        legend = hbox()
        for stage, time in self._times.items():
            name = hbox(_Swatch(stage), Label(tr(stage.title), Style.CAPTION, wrap=False), STRETCH, spacing=5)
            legend.addLayout(vbox(name, hbox(time, margins=(13, 0, 0, 0)), spacing=1), 1)
        self.add(padded(vbox(legend, self.facts)))

    def draw(self, records: Sequence[Record]) -> None:
        """New attempts arrive on the first page. An older page keeps showing what it showed."""
        top = self.list.records[0] if self._first else None
        self._first = records.index(top) if top in records else 0
        self._records = records
        self._show_page()

    def _turn(self, rows: int) -> None:
        self._first = max(0, self._first + rows)
        self._show_page()

    def _show_page(self) -> None:
        page = self._records[self._first : self._first + ROWS]
        row = page.index(self._chosen) if self._chosen in page else 0
        self.list.show_records(page, row)
        self._describe(page[row])
        last, total = self._first + len(page), len(self._records)
        self._range.setText(tr("{first}–{last} of {total:,}", first=self._first + 1, last=last, total=total))
        self._newer.setEnabled(self._first > 0)
        self._older.setEnabled(last < total)

    def _choose(self, row: int) -> None:
        self._chosen = self.list.records[row]
        self._describe(self._chosen)

    def _describe(self, record: Record) -> None:
        reached = dict(_reached(record))
        for stage, label in self._times.items():
            label.setText(DURATIONS.about(reached[stage]) if stage in reached else "–")
        facts = [f"{_started(record):%Y-%m-%d %H:%M:%S}", outcome_name(record.code)]
        if usage := record.usage:
            facts.append(
                tr(
                    "{input:,} tokens in ({cached:,} cached), {output:,} out",
                    input=usage.input_tokens,
                    cached=usage.cached_tokens,
                    output=usage.output_tokens,
                )
            )
        self.facts.setText(
            " · ".join(facts) + ("" if record.code == OK else f"\n{describe_outcome(record.code)}")
        )


def _started(record: Record) -> datetime:
    return datetime.fromtimestamp(record.started_at)


def _reached(record: Record) -> Iterator[tuple[Stage, float]]:
    for stage in STAGES:
        if (time := getattr(record.stages_ms, stage.attribute)) is not None:
            yield stage, time


def _spans(record: Record) -> Iterator[tuple[Stage, float, float]]:
    """Each stretch of time, with the stage that it led to. A failure ends in the one that it waited for."""
    *passed, (last, end) = _reached(record)
    awaited = STAGES[STAGES.index(passed[-1][0]) + 1 if passed else 0]
    start = 0.0
    for stage, time in (*passed, (last if record.code == OK else awaited, end)):
        yield stage, start, time
        start = time


class _Swatch(QWidget):
    def __init__(self, stage: Stage) -> None:
        super().__init__()
        self._stage = stage
        self.setFixedSize(8, 8)

    def paintEvent(self, event: QPaintEvent) -> None:
        with painting(self) as painter:
            fill_rounded(painter, self.rect(), 2, stage_color(self._stage))


class _Waterfalls(QListWidget):
    def __init__(self) -> None:
        super().__init__()
        self.records: Sequence[Record] = ()
        self.longest = 1.0
        self.setAccessibleName(tr("Latest attempts"))
        self.setFont(font(0.92))
        self.row_height = self.fontMetrics().height() + 13
        self.setProperty("bare", True)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setItemDelegate(_RowPainter(self))

    def show_records(self, records: Sequence[Record], current: int) -> None:
        if records == self.records:
            return
        self.records = records
        self.longest = max((each.stages_ms.end for each in records), default=0) or 1
        with QSignalBlocker(self):
            self.clear()
            self.addItems([_accessible_text(record) for record in records])
            self.setCurrentRow(current)
        self.setFixedHeight(len(records) * self.row_height)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


def _accessible_text(record: Record) -> str:
    times = (f"{tr(stage.title)} {DURATIONS.about(time)}" for stage, time in _reached(record))
    return ", ".join((f"{_started(record):%H:%M:%S}", outcome_name(record.code), *times))


class _RowPainter(QStyledItemDelegate):
    def __init__(self, view: _Waterfalls) -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex) -> QSize:
        return QSize(0, self._view.row_height)

    def paint(
        self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        view, scheme, box = self._view, colors(), option.rect
        record, measure = view.records[index.row()], view.fontMetrics().horizontalAdvance
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if index.row() == view.currentRow():
            fill_rounded(painter, box, 6, scheme.selection)
            if view.hasFocus():
                stroke_rounded(painter, box, 6, scheme.info, 2)

        def cell(left: int, width: int) -> QRect:
            return QRect(left, box.top(), width, box.height())

        tone, started = outcome_tone(record.code), _started(record)
        clock = "%H:%M:%S" if started.date() == date.today() else "%m-%d %H:%M"
        when = cell(box.left() + 32, measure("00-00 00:00") + 4)
        size = cell(when.right(), measure("0000 KiB") + 6)
        total = cell(box.right() - measure("00.0 min") - 12, measure("00.0 min") + 2)
        draw_icon(painter, cell(box.left() + 10, 15), tone.icon, scheme.ink(tone), 15)
        draw_text(painter, when, started.strftime(clock), scheme.text)
        if record.request_bytes is not None:
            draw_text(painter, size, SIZES.about(record.request_bytes), scheme.muted, _RIGHT)
        draw_text(painter, total, DURATIONS.about(record.stages_ms.end), scheme.text, _RIGHT)
        self._paint_waterfall(painter, record, cell(size.right() + 16, total.left() - size.right() - 22))

    def _paint_waterfall(self, painter: QPainter, record: Record, lane: QRect) -> None:
        longest = self._view.longest
        # Every stretch gets two pixels and a gap on top of its share, so that a short one still shows.
        scale, left = (lane.width() - 3 * len(STAGES)) / longest, lane.left()
        for stage, start, end in _spans(record):
            width = 2 + round(max(0, min(end, longest) - start) * scale)
            fill_rounded(painter, QRectF(left, lane.center().y() - 4, width, 10), 2, stage_color(stage))
            left += width + 1
        if record.code != OK:
            name, tone = outcome_name(record.code), outcome_tone(record.code)
            width = min(self._view.fontMetrics().horizontalAdvance(name) + 16, lane.width() - 24)
            tag = QRect(min(left + 4, lane.right() + 1 - width), lane.top() + 5, width, lane.height() - 10)
            fill_rounded(painter, tag, 5, colors().wash(tone))
            draw_text(
                painter, tag.adjusted(6, 0, -6, 0), name, colors().ink(tone), Qt.AlignmentFlag.AlignHCenter
            )
