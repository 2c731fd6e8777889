"""The list of pages, under the app's name and its menu."""

from collections.abc import Callable

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QColor, QPaintEvent
from PySide6.QtWidgets import QWidget

from siwc_desktop import APP_NAME
from siwc_desktop.base.i18n import tr
from siwc_desktop.ui.kit.buttons import Choice
from siwc_desktop.ui.kit.indicators import Icon
from siwc_desktop.ui.kit.layout import STRETCH, hbox, vbox
from siwc_desktop.ui.kit.painting import draw_icon, draw_text, fill_rounded, painting, stroke_rounded
from siwc_desktop.ui.kit.text import Label, Style
from siwc_desktop.ui.kit.theme import colors, font, mix
from siwc_desktop.ui.pages.registry import PAGES

_SECTION_STARTS = ("policy", "harness", "network")


class _Item(Choice):
    def __init__(self, name: str) -> None:
        super().__init__(tr(PAGES[name].title))
        self._name = name
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setFixedHeight(max(36, self.fontMetrics().height() + 16))

    def paintEvent(self, event: QPaintEvent) -> None:
        scheme, tile = colors(), QRect(8, (self.height() - 24) // 2, 24, 24)
        with painting(self) as painter:
            if self.isChecked() or self.underMouse():
                shade = mix(scheme.sidebar, scheme.text, 0.1 if self.isChecked() else 0.045)
                fill_rounded(painter, self.rect(), 8, shade)
            if self.hasFocus():
                stroke_rounded(painter, self.rect(), 8, scheme.info, 2)
            fill_rounded(painter, tile, 6.5, QColor(PAGES[self._name].color))
            draw_icon(painter, tile, self._name, scheme.on_accent)
            painter.setFont(font(bold=self.isChecked()))
            draw_text(painter, self.rect().adjusted(42, 0, -6, 0), self.text(), scheme.text)


class Sidebar(QWidget):
    def __init__(self, on_choose: Callable[[str], object], menu: QWidget) -> None:
        super().__init__()
        self.setAccessibleName(tr("Pages"))
        self.items = {name: _Item(name) for name in PAGES}
        name_row = hbox(
            Icon("app", None, 26),
            Label(APP_NAME, Style.STRONG, wrap=False),
            STRETCH,
            menu,
            margins=(7, 0, 0, 16),
        )
        column = vbox(name_row, spacing=2, margins=(10, 22, 11, 12))
        for name, item in self.items.items():
            if name in _SECTION_STARTS:
                column.addSpacing(10)
            column.addWidget(item)
            item.clicked.connect(lambda _=False, name=name: on_choose(name))
        column.addStretch()
        self.setLayout(column)

    def sizeHint(self) -> QSize:
        return QSize(max(208, self.minimumSizeHint().width()), 0)

    def select(self, name: str) -> None:
        self.items[name].setChecked(True)

    def paintEvent(self, event: QPaintEvent) -> None:
        with painting(self) as painter:
            painter.fillRect(self.rect(), colors().sidebar)
            painter.fillRect(self.width() - 1, 0, 1, self.height(), colors().border)
