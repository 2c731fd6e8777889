"""Opens the real window on Qt's event loop, and works it the way a user does."""

import asyncio
import gc
import os
from contextlib import asynccontextmanager

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QFont
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QDialog, QLabel, QMenu, QWidget

from siwc_desktop.base.places import Reader, use_reader
from siwc_desktop.ui.kit import theme
from siwc_desktop.ui.kit.focus import relay
from siwc_desktop.ui.pages.context import Context
from siwc_desktop.ui.shell.app import create_application, create_loop
from siwc_desktop.ui.shell.window import Window
from tests.support.waiting import until


def application():
    QFont.insertSubstitution("Consolas", "DejaVu Sans Mono")  # Windows always has it, but Wine does not.
    return QApplication.instance() or create_application()


# A closed loop keeps its Qt timers, which would fire on freed memory if another thread collected it.
_loops = []


def qt_loop():
    loop = create_loop(application())
    _loops.append(loop)
    return loop


def run(coroutine):
    """For scripts and benchmarks; tests under tests/ui are on this loop already."""
    gc.disable()  # As the app's launch does.
    with asyncio.Runner(loop_factory=qt_loop) as runner:
        return runner.run(coroutine)


@asynccontextmanager
async def open_window(provider, page="account", *, size=(1000, 700), environ=os.environ, **context):
    """Links that it opens are collected in `window.opened`. An unexpected exception fails the test."""
    opened, crashes = [], []
    asyncio.get_running_loop().set_exception_handler(lambda loop, report: crashes.append(report))
    context.setdefault("open_url", lambda url: opened.append(url) or True)
    relay.by_keyboard = False  # As at a launch, whatever keys an earlier test pressed.
    window = Window(Context(provider, environ, **context), page)
    window.opened = opened
    window.resize(*size)
    window.show()
    try:
        await until(lambda: window.pages)  # A page with a slow import comes after the first paint.
        await settle()
        yield window
    finally:
        await window.aclose()
        await window.context.harness.aclose()
        use_reader(Reader.OTHER)
        window.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        if crashes:
            raise crashes[0].get("exception") or AssertionError(crashes[0]["message"])


async def settle():
    """Let pending layouts and paints happen."""
    for _ in range(4):
        await asyncio.sleep(0.001)


async def go(window, name):
    window.go(name)
    await until(lambda: window.page.name == name)
    await settle()
    return window.page


def visible(root, kind=QWidget):
    return [each for each in root.findChildren(kind) if each.isVisible()]


def text_of(root):
    """Every visible label and button, a line each."""
    shown = (each for each in visible(root) if isinstance(each, QLabel | QAbstractButton))
    return "\n".join(filter(None, (each.text() for each in shown)))


def find(root, name, kind=QWidget):
    """The visible widget with this accessible name, or the button with this text; None if there is none."""
    for each in visible(root, kind):
        if each.accessibleName() == name or (isinstance(each, QAbstractButton) and each.text() == name):
            return each
    return None


async def sees(root, text):
    try:
        await until(lambda: text in text_of(root))
    except AssertionError:
        raise AssertionError(f"{text!r} never appeared in:\n{text_of(root)}") from None
    await asyncio.sleep(0)  # The task that showed it enables its controls again in the loop's next turn.


async def click(root, name):
    """Wait for the button to be there and enabled, then click it."""

    def ready():
        button = find(root, name, QAbstractButton)
        # A new button can have no height until its layout has run, and a click then misses it.
        return button if button and button.isEnabled() and not button.size().isEmpty() else None

    try:
        button = await until(ready)
    except AssertionError:
        raise AssertionError(f"no enabled button {name!r} in:\n{text_of(root)}") from None
    QTest.mouseClick(button, Qt.MouseButton.LeftButton)
    await settle()


async def pick(root, button, entry):
    """Open a menu button and choose one of its entries."""
    await click(root, button)
    [menu] = await until(lambda: visible(root, QMenu))
    [action] = [each for each in menu.actions() if each.text() == entry]
    QTest.mouseClick(menu, Qt.MouseButton.LeftButton, pos=menu.actionGeometry(action).center())
    await settle()


def type_into(field, text):
    """Replace the field's text, as one edit by the user."""
    field.selectAll()
    field.insert(text)


async def dialog(window):
    return (await until(lambda: visible(window, QDialog)))[-1]


async def choose_path(window, path):
    """Answer the open file dialog."""
    picker = await dialog(window)
    picker.setFocus()  # Qt ignores selectFile while the name field has the focus.
    picker.selectFile(str(path))
    picker.accept()
    await settle()


async def screenshot(widget, path, *, dark=False):
    if dark:
        theme.apply(application(), dark=True)
    await settle()
    assert widget.grab().save(str(path))
    if dark:
        theme.apply(application(), dark=False)
