"""Notices, whole-page states, progress and toasts."""

from PySide6 import QtGui
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QColor, QHideEvent, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from siwc_desktop.base.i18n import tr
from siwc_desktop.ui.kit.buttons import Button, Handler, IconButton
from siwc_desktop.ui.kit.focus import offer_position, tab_position
from siwc_desktop.ui.kit.groups import PADDING
from siwc_desktop.ui.kit.indicators import Icon, Spinner
from siwc_desktop.ui.kit.labels import Label, Style
from siwc_desktop.ui.kit.layout import STRETCH, clear, hbox, vbox
from siwc_desktop.ui.kit.painting import CARD_RADIUS, draw_text, fill_rounded, painting, stroke_rounded
from siwc_desktop.ui.kit.theme import Tone, colors, mix


def announce(widget: QWidget, text: str) -> None:
    """Have a screen reader say something that appeared away from the focus."""
    # PySide builds a class when it is first named, so importing these by name would delay first paint.
    if QtGui.QAccessible.isActive():
        QtGui.QAccessible.updateAccessibility(QtGui.QAccessibleAnnouncementEvent(widget, text))


def shows_work(root: QWidget) -> bool:
    """Whether `root` tells the user of work under way. Loading its content is none: that can start again."""
    spinners = (each for each in root.findChildren(Spinner) if each.isVisibleTo(root))
    return any(not (isinstance(view := each.parent(), StateView) and view.only_loads) for each in spinners)


class Notice(QWidget):
    """A tinted message with its next steps as `actions`. With `on_dismiss` it has a close button."""

    def __init__(
        self,
        tone: Tone = Tone.INFO,
        title: str = "",
        text: str = "",
        *actions: QWidget,
        detail: str = "",
        on_dismiss: Handler | None = None,
    ) -> None:
        super().__init__()
        self._icon = Icon(tone.icon, tone)
        self.title = Label("", Style.STRONG, optional=True)
        self.text = Label(optional=True)
        self.detail = Label("", Style.CAPTION, optional=True)
        self._actions = hbox()
        line = hbox(vbox(self._icon, STRETCH), spacing=10, margins=(PADDING - 2, 13, 12, 13))
        self._words = vbox(self.title, self.text, self.detail, self._actions, spacing=3)
        line.addLayout(self._words, 1)
        #: Where the notice was in the Tab order, once the keyboard has dismissed it.
        self._dismissed_at: int | None = None
        if on_dismiss:

            def close() -> None:
                self._dismissed_at = tab_position(self) if dismiss.hasFocus() else None
                on_dismiss()

            dismiss = IconButton("close", tr("Dismiss"), close)
            dismiss.setFixedSize(22, 22)
            line.addWidget(dismiss, 0, Qt.AlignmentFlag.AlignTop)
        self.setLayout(line)
        self.set(tone, title, text, *actions, detail=detail)

    def add(self, widget: QWidget) -> None:
        """Put more between the text and the actions."""
        self._words.insertWidget(self._words.count() - 1, widget)

    def set(self, tone: Tone, title: str, text: str = "", *actions: QWidget, detail: str = "") -> None:
        """Replace everything. The previous actions are deleted."""
        self.tone = tone
        self._icon.set(tone.icon, tone)
        self.title.setText(title)
        self.text.setText(text)
        self.detail.setText(detail)
        self.setAccessibleName(title or text)
        clear(self._actions)
        self._actions.setContentsMargins(0, 7 if actions else 0, 0, 0)
        for action in actions:
            self._actions.addWidget(action)
        self._actions.addStretch()
        self.update()

    def hideEvent(self, event: QHideEvent) -> None:
        window, position, self._dismissed_at = self.window(), self._dismissed_at, None
        if position is not None:
            # The page may replace its other controls too. With 0 ms, this would run before Qt shows them.
            QTimer.singleShot(1, window, lambda: offer_position(window, position))

    def paintEvent(self, event: QPaintEvent) -> None:
        wash = colors().wash(self.tone)
        with painting(self) as painter:
            fill_rounded(painter, self.rect(), CARD_RADIUS, wash)
            stroke_rounded(painter, self.rect(), CARD_RADIUS, mix(wash, colors().ink(self.tone), 0.16))


class Banner(QWidget):
    """A strip above every page, for as long as the app is not talking to OpenAI."""

    def __init__(self, text: str) -> None:
        super().__init__()
        line = hbox(
            Icon("flask", Tone.WARNING, 15),
            Label(text, Style.CAPTION, tone=Tone.WARNING),
            margins=(PADDING, 7, PADDING, 7),
        )
        line.setStretch(1, 1)
        self.setLayout(line)

    def paintEvent(self, event: QPaintEvent) -> None:
        with painting(self) as painter:
            painter.fillRect(self.rect(), colors().wash(Tone.WARNING))


class StateView(QWidget):
    """What a page or card shows in place of content: empty, loading, failed or offline."""

    def __init__(self) -> None:
        super().__init__()
        self._icon = Icon("info", size=64, disc=True)
        self._spinner = Spinner(34)
        self.title = Label("", Style.HEADLINE, centered=True)
        self.text = Label("", Style.MUTED, centered=True, optional=True)
        self.detail = Label("", Style.CAPTION, centered=True, optional=True)
        self._actions = hbox()
        self._column = vbox(
            STRETCH,
            hbox(STRETCH, self._icon, self._spinner, STRETCH, margins=(0, 0, 0, 8)),
            self.title,
            self.text,
            self.detail,
            hbox(STRETCH, self._actions, STRETCH, margins=(0, 10, 0, 0)),
            STRETCH,
        )
        self.setLayout(self._column)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        self._spinner.hide()

    def show_empty(
        self,
        icon: str,
        title: str,
        text: str = "",
        *actions: QWidget,
        tone: Tone | None = Tone.NEUTRAL,
        detail: str = "",
    ) -> None:
        self._icon.set(icon, tone)
        self._show(title, text, detail, actions, loading=False)

    def show_loading(self, title: str, text: str = "", *actions: QWidget) -> None:
        self._show(title, text, "", actions, loading=True)

    @property
    def only_loads(self) -> bool:
        """Work that the user started has a button to stop it."""
        return not self._actions.count()

    def resizeEvent(self, event: object) -> None:
        side = max(PADDING, (self.width() - 460) // 2)
        self._column.setContentsMargins(side, 28, side, 28)

    def _show(
        self, title: str, text: str, detail: str, actions: tuple[QWidget, ...], *, loading: bool
    ) -> None:
        self._icon.setVisible(not loading)
        self._spinner.setVisible(loading)
        self.title.setText(title)
        self.text.setText(text)
        self.detail.setText(detail)
        clear(self._actions)
        for action in actions:
            self._actions.addWidget(action)
        if self.parentWidget():
            self.show()


class Progress(QWidget):
    """A row for work under way. With `on_cancel` it has a Cancel button."""

    def __init__(self, text: str = "", on_cancel: Handler | None = None) -> None:
        super().__init__()
        self.text = Label(text)
        line = hbox(Spinner(), spacing=12, margins=(PADDING, 10, PADDING, 10))
        line.addWidget(self.text, 1)
        line.addStrut(28)
        if on_cancel:
            line.addWidget(Button(tr("Cancel"), on_cancel))
        self.setLayout(line)

    def set(self, text: str) -> None:
        self.text.setText(text)


class Toast(QWidget):
    """A brief confirmation that floats over the foot of `parent`. Never use it for an error."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.text = ""
        self._timer = QTimer(self, singleShot=True, interval=3000)
        self._timer.timeout.connect(self.hide)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.hide()

    def say(self, text: str) -> None:
        self.text = text
        area, metrics = self.parentWidget(), self.fontMetrics()
        assert area is not None
        self.resize(min(metrics.horizontalAdvance(text) + 42, area.width() - 32), metrics.height() + 20)
        self.move((area.width() - self.width()) // 2, area.height() - self.height() - 28)
        self.raise_()
        self.show()
        self.update()
        self._timer.start()
        announce(self, text)

    def paintEvent(self, event: QPaintEvent) -> None:
        with painting(self) as painter:
            fill_rounded(
                painter, self.rect(), self.height() / 2, QColor("#4a4a53" if colors().dark else "#2b2b30")
            )
            words = self.rect().adjusted(16, 0, -16, 0)
            draw_text(painter, words, self.text, colors().on_accent, Qt.AlignmentFlag.AlignHCenter)
