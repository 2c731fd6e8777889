"""A page's layout: a header, a centred column of content, and a footer."""

import asyncio
from typing import ClassVar, TypeVar

from PySide6.QtCore import Qt
from PySide6.QtGui import QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QScrollArea, QWidget

from siwc_desktop.ui.kit.labels import Label, Style
from siwc_desktop.ui.kit.layout import boxed, hbox, vbox
from siwc_desktop.ui.kit.painting import painting
from siwc_desktop.ui.kit.theme import colors

W = TypeVar("W", bound=QWidget)

_MARGIN = 28
_FILL = 1000  # A stretch factor far above that of the empty space at the bottom.


class PageFrame(QWidget):
    #: The column's greatest width; None lets it fill the window.
    max_width: int | None = 720
    #: False for a page whose content scrolls by itself; add that content with `stretch=1`.
    scrolls: ClassVar[bool] = True

    _content: QWidget

    def __init__(self, parent: QWidget, title: str) -> None:
        super().__init__(parent)  # Setting the parent later would style every child again.
        self.hide()
        self._painted = asyncio.Event()
        self.setAccessibleName(title)
        self.subtitle = Label("", Style.MUTED, optional=True)
        self._actions = hbox()
        heading = hbox(Label(title, Style.TITLE, wrap=False), None, self._actions)
        heading.addStrut(32)
        self._errors = vbox()
        self._header = vbox(
            vbox(heading, self.subtitle, spacing=2, margins=(4, 22, 0, 16)), self._errors, spacing=0
        )
        self._footer = vbox()
        self.body = vbox(spacing=22)
        self._column = vbox(spacing=0)
        self._column.addLayout(self.body, 1)
        self._content = boxed(self._column)
        if self.scrolls:
            area = QScrollArea(widgetResizable=True)
            area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
            area.setWidget(self._content)
            self._content.setAutoFillBackground(False)
            area.verticalScrollBar().rangeChanged.connect(self._center)
            self._content = area
        self._frame = vbox(self._header, self._content, self._footer, spacing=0)
        self._frame.setStretch(1, 1)
        self.setLayout(self._frame)

    def add(self, widget: W, stretch: int = 0) -> W:
        self.body.addWidget(widget, stretch * _FILL)
        return widget

    def add_action(self, widget: W) -> W:
        """Put a control in the header, beside the title."""
        self._actions.addWidget(widget)
        return widget

    def set_footer(self, widget: W) -> W:
        """Pin a bar, such as Revert and Save, under the scrolling content."""
        self._footer.addWidget(widget)
        widget.setContentsMargins(0, 12, 0, 14)
        return widget

    async def next_paint(self) -> None:
        """Await this before heavy work on a thread, which would slow the paint of new content."""
        self._painted.clear()
        self.update()
        await self._painted.wait()

    def scroll_to_top(self) -> None:
        if isinstance(self._content, QScrollArea):
            self._content.verticalScrollBar().setValue(0)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._center()

    def paintEvent(self, event: QPaintEvent) -> None:
        self._painted.set()
        if not self._footer.isEmpty():
            with painting(self) as painter:
                painter.fillRect(0, self._footer.geometry().top(), self.width(), 1, colors().border)

    def _center(self) -> None:
        side = max(_MARGIN, (self.width() - (self.max_width or self.width())) // 2)
        # The scroll bar takes its room from the margin, so that content never shifts when it appears.
        bar = self._content.verticalScrollBar() if isinstance(self._content, QScrollArea) else None
        taken = bar.sizeHint().width() if bar and bar.maximum() else 0
        self._header.setContentsMargins(side, 0, side, 0)
        self._column.setContentsMargins(side, 2, side - taken, 24)
        self._footer.setContentsMargins(side, 0, side, 0)
