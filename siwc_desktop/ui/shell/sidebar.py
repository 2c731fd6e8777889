"""The list of pages, under the app's name and its menu."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QColor, QPaintEvent
from PySide6.QtWidgets import QWidget

from siwc_desktop import APP_NAME
from siwc_desktop.base.i18n import tr
from siwc_desktop.ui.kit.buttons import Choice
from siwc_desktop.ui.kit.indicators import Icon
from siwc_desktop.ui.kit.labels import Label, Style, plain_tooltip
from siwc_desktop.ui.kit.layout import STRETCH, hbox, vbox
from siwc_desktop.ui.kit.painting import draw_icon, draw_text, fill_rounded, painting, stroke_rounded
from siwc_desktop.ui.kit.theme import Tone, colors, font, mix
from siwc_desktop.ui.pages.registry import PAGES

_SECTION_STARTS = ("account", "policy", "harness", "network")

#: Why a page needs attention, and whether that is urgent.
Badge = tuple[str, bool]


class _Item(Choice):
    def __init__(self, name: str) -> None:
        super().__init__(tr(PAGES[name].title))
        self._name = name
        self.badge: Badge | None = None
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setFixedHeight(max(36, self.fontMetrics().height() + 16))

    def set_badge(self, badge: Badge | None) -> None:
        if badge != self.badge:
            self.badge, reason = badge, badge[0] if badge else ""
            # In the name, because many screen readers skip a description.
            name = tr("{page}: {reason}", page=self.text(), reason=reason)
            self.setAccessibleName(name if badge else "")
            self.setToolTip(plain_tooltip(reason))
            self.update()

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
            words = self.rect().adjusted(42, 0, -30 if self.badge else -6, 0)
            draw_text(painter, words, self.text(), scheme.text)
            spot = QRect(self.width() - 26, (self.height() - 16) // 2, 16, 16)
            if self.badge and self.badge[1]:
                draw_icon(painter, spot, Tone.WARNING.icon, scheme.warning)
            elif self.badge:
                fill_rounded(painter, spot.adjusted(4, 4, -4, -4), 4, scheme.info)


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

    def set_badges(self, badges: Mapping[str, Badge]) -> None:
        for name, item in self.items.items():
            item.set_badge(badges.get(name))

    def paintEvent(self, event: QPaintEvent) -> None:
        with painting(self) as painter:
            painter.fillRect(self.rect(), colors().sidebar)
            painter.fillRect(self.width() - 1, 0, 1, self.height(), colors().border)
