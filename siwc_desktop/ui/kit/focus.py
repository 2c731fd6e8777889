"""Where the keyboard goes next."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise, takewhile

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractButton, QLayout, QScrollArea, QWidget


class _Relay:
    """Hands the focus from a control that vanished to the next main action that appears.

    Qt would move it to the window's first control. This applies only when the keyboard is in use.
    """

    by_keyboard = False

    def release(self, widget: QWidget) -> bool:
        """Call it before `widget` is hidden or disabled. Returns whether it held the focus."""
        window = widget.window()
        held = not window.isModal() and widget.isAncestorOf(window.focusWidget() or window)
        if held:
            window.setFocus()
            self.by_keyboard = True
        return held

    def offer(self, widget: QWidget) -> None:
        window = widget.window()
        if self.by_keyboard and widget.isEnabled() and window.focusWidget() in (None, window):
            widget.setFocus()


relay = _Relay()


@contextmanager
def disabled(*widgets: QWidget | None) -> Iterator[None]:
    """Disable `widgets` for the block. Afterwards the control that had the focus gets it back."""
    present = [each for each in widgets if each]
    focused = present[0].window().focusWidget()
    held = [relay.release(each) for each in present]
    for each in present:
        each.setEnabled(False)
    try:
        yield
    finally:
        for each in present:
            each.setEnabled(True)
        if any(held):
            relay.offer(focused)


@contextmanager
def keeping_focus(box: QWidget, fallback: QWidget | None = None) -> Iterator[None]:
    """For a block that replaces the buttons in `box`. The focus goes to the same new one, or to the last."""
    focused, before = box.window().focusWidget(), box.findChildren(QAbstractButton)
    held = relay.release(box)
    yield
    if held and isinstance(focused, QAbstractButton):
        new = [each for each in box.findChildren(QAbstractButton) if each not in before]
        same = (
            each
            for each in new
            if (each.accessibleName(), each.text()) == (focused.accessibleName(), focused.text())
        )
        if target := next(same, new[-1] if new else fallback):
            relay.offer(target)


def reveal(widget: QWidget | None) -> None:
    """Scroll to `widget`. Qt does that only when the focus moves within one scroll area."""
    parent = widget
    while widget and parent and (parent := parent.parentWidget()):
        if isinstance(parent, QScrollArea):
            parent.ensureWidgetVisible(widget)


def scroll_by_page(page: QWidget, key: int) -> bool:
    """Page Up and Page Down, wherever the focus is: Tab cannot reach text below the last control."""
    step = {Qt.Key.Key_PageUp.value: -1, Qt.Key.Key_PageDown.value: 1}.get(key)
    if step is None:
        return False
    for area in filter(QWidget.isVisible, page.findChildren(QScrollArea)):
        bar = area.verticalScrollBar()
        bar.setValue(bar.value() + step * bar.pageStep())
    return True


def order_tabs(window: QWidget) -> None:
    """Tab follows the layout. Qt's own order is that of creation, which rows added later would break."""
    for first, second in pairwise(_stops(window)):
        QWidget.setTabOrder(first, second)


def tab_position(widget: QWidget) -> int:
    """How many controls Tab visits before the first one in `widget`."""
    return len(list(takewhile(lambda each: not widget.isAncestorOf(each), _stops(widget.window()))))


def offer_position(window: QWidget, position: int) -> None:
    """Offer the focus to the control that is now at this `tab_position`, or else to the nearest one."""
    stops = list(_stops(window))
    if nearest := next(filter(QWidget.isEnabled, [*stops[position:], *reversed(stops[:position])]), None):
        relay.offer(nearest)


def _stops(widget: QWidget) -> Iterator[QWidget]:
    if widget.focusPolicy() & Qt.FocusPolicy.TabFocus:
        yield widget
        return
    layout = widget.layout()
    children = (
        _laid_out(layout) if layout else (each for each in widget.children() if isinstance(each, QWidget))
    )
    for child in children:
        if child.isVisible() and not child.isWindow():
            yield from _stops(child)


def _laid_out(layout: QLayout) -> Iterator[QWidget]:
    for item in filter(None, map(layout.itemAt, range(layout.count()))):
        if widget := item.widget():
            yield widget
        elif inner := item.layout():
            yield from _laid_out(inner)
