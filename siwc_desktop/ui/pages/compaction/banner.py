"""The strip above the diff: what it amounts to, and each unexpected change as a link to its line."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem, QWidget

from siwc_desktop.base.i18n import tr
from siwc_desktop.dsh.contract import PATCH
from siwc_desktop.ui.kit.feedback import announce
from siwc_desktop.ui.kit.indicators import Icon, Spinner
from siwc_desktop.ui.kit.layout import clear, hbox, vbox
from siwc_desktop.ui.kit.painting import CARD_RADIUS, fill_rounded, painting, stroke_rounded
from siwc_desktop.ui.kit.text import Label, Style, plain_tooltip
from siwc_desktop.ui.kit.theme import Tone, colors, font, mix

if TYPE_CHECKING:
    from siwc_desktop.dsh.compaction.verdict import UnexpectedChange

# Half a row shows that there are more.
_VISIBLE_FINDINGS = 3.5


class ReviewBanner(QWidget):
    """Lower than a Notice, with its actions at the side, so that the diff keeps the room."""

    def __init__(self, on_finding: Callable[[UnexpectedChange], object]) -> None:
        super().__init__()
        self.tone = Tone.NEUTRAL
        self._on_finding = on_finding
        self._icon, self._spinner = Icon("info", size=20), Spinner(20)
        self.title = Label("", Style.STRONG)
        self.text = Label("", Style.CAPTION, optional=True)
        self.findings: QTreeWidget | None = None
        self._actions = hbox()
        line = hbox(self._icon, self._spinner, spacing=10, margins=(6, 0, 0, 0))
        line.addLayout(vbox(self.title, self.text, spacing=1), 1)
        line.addLayout(self._actions)
        self._below = vbox()
        self.setLayout(vbox(line, self._below, spacing=6, margins=(8, 9, 8, 9)))

    def set(self, tone: Tone, title: str, text: str = "", *actions: QWidget, busy: bool = False) -> None:
        self.tone = tone
        self._icon.set(tone.icon, tone)
        self._icon.setVisible(not busy)
        self._spinner.setVisible(busy)
        self.title.setText(title)
        self.text.setText(text)
        self.setAccessibleName(title)
        self.findings = None
        clear(self._actions)
        clear(self._below)
        for action in actions:
            self._actions.addWidget(action)
        if not busy:
            announce(self, title)
        self.update()

    def list_findings(self, findings: Sequence[UnexpectedChange]) -> None:
        self.findings = listed = QTreeWidget()
        listed.setAccessibleName(tr("Unexpected changes"))
        listed.setProperty("bare", True)
        listed.setColumnCount(2)
        listed.setHeaderHidden(True)
        listed.setRootIsDecorated(False)
        listed.setUniformRowHeights(True)
        listed.setTextElideMode(Qt.TextElideMode.ElideLeft)
        listed.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        row_height = self.fontMetrics().height() + 8
        listed.addTopLevelItems([_entry(finding, row_height) for finding in findings])
        header = listed.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        header.resizeSection(1, self.fontMetrics().horizontalAdvance(f"{PATCH}:00000") + 16)
        for signal in (listed.clicked, listed.activated):
            signal.connect(lambda index: self._on_finding(findings[index.row()]))
        self._below.addWidget(listed)
        listed.setFixedHeight(round(min(len(findings), _VISIBLE_FINDINGS) * row_height))

    def paintEvent(self, event: QPaintEvent) -> None:
        wash = colors().wash(self.tone)
        with painting(self) as painter:
            fill_rounded(painter, self.rect(), CARD_RADIUS, wash)
            stroke_rounded(painter, self.rect(), CARD_RADIUS, mix(wash, colors().ink(self.tone), 0.16))


def _entry(finding: UnexpectedChange, height: int) -> QTreeWidgetItem:
    item = QTreeWidgetItem([finding.message, f"{finding.file}:{finding.line}" if finding.line else ""])
    item.setSizeHint(0, QSize(0, height))
    link = font()
    link.setUnderline(True)
    item.setFont(1, link)
    item.setTextAlignment(1, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
    item.setToolTip(0, plain_tooltip(finding.message))
    return item
