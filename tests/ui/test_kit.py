import ast
import asyncio
import sys
from pathlib import Path

import pytest
from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QTextDocument
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QDialog, QLabel, QWidget

import siwc_desktop.ui
from siwc_desktop import RESOURCES
from siwc_desktop.ui.kit import theme
from siwc_desktop.ui.kit.buttons import Button, Kind
from siwc_desktop.ui.kit.dialogs import ask_text, confirm, pick_file, pick_save_path
from siwc_desktop.ui.kit.feedback import Notice
from siwc_desktop.ui.kit.inputs import Combo, Field, Segmented
from siwc_desktop.ui.kit.labels import Label, plain_tooltip
from siwc_desktop.ui.kit.layout import boxed, vbox
from siwc_desktop.ui.kit.tasks import TaskSlot
from siwc_desktop.ui.kit.theme import Tone
from tests.support.waiting import until
from tests.support.window import choose_path, dialog, settle, visible

MARKUP = '<b>bold</b> &amp; <img src="x">'


@pytest.fixture
def parent(qtbot):
    widget = QWidget()
    qtbot.addWidget(widget)
    widget.show()
    return widget


def test_pyside_keeps_its_references_to_none_and_true(qapp):
    class Sender(QObject):
        fired = Signal()

    sender = Sender()
    before = sys.getrefcount(None), sys.getrefcount(True)
    for _ in range(200):
        sender.setObjectName("sender")
        sender.fired.emit()
    assert sys.getrefcount(None) > before[0] - 100
    assert sys.getrefcount(True) > before[1] - 100


def test_a_name_cannot_reorder_the_text_around_it(qapp):
    name, spelled = "web\u202egnp\x1b", r"web\u202egnp\x1b"
    assert QLabel.text(Label(name)) == QAbstractButton.text(Button(name)) == spelled
    assert Combo("Profile", [(name, name)]).currentText() == spelled
    assert spelled in plain_tooltip(name)


def test_markup_is_shown_as_typed(qapp):
    label = Label(MARKUP, wrap=False)
    assert label.sizeHint().width() >= label.fontMetrics().horizontalAdvance(MARKUP) - 2
    tooltip = QTextDocument()
    tooltip.setHtml(plain_tooltip(MARKUP))
    assert tooltip.toPlainText() == MARKUP
    assert Button("R&D").shortcut().isEmpty()


def test_no_window_code_nests_a_loop_or_goes_round_the_plain_text_widgets():
    found = []
    for path in Path(siwc_desktop.ui.__file__).parent.rglob("*.py"):
        for call in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(call, ast.Call):
                source = ast.unparse(call.func)
                nests = source.endswith((".exec", ".processEvents")) or source.startswith(
                    ("QMessageBox", "QInputDialog", "QFileDialog.get")
                )
                rich = source.endswith((".setToolTip", ".showText")) and "plain_tooltip" not in ast.unparse(
                    call
                )
                # The system draws the tray's tooltip, which holds only our own texts.
                rich = rich and (path.name, source) != ("tray.py", "self.icon.setToolTip")
                if nests or rich or source == "QLabel" or source.endswith(".setHtml"):
                    found.append(f"{path.name}:{call.lineno}")
    assert found == []


@pytest.mark.parametrize("text", ["/very/long/path" * 20, "x" * 300, "很长的句子" * 40])
def test_a_label_wraps_rather_than_widen_the_window(qapp, text):
    label = Label(text)
    assert label.minimumSizeHint().width() < 260
    assert label.text() == text


async def test_a_notice_without_actions_uses_its_whole_width(qtbot):
    notice = Notice(Tone.INFO, "Title", "Some words. " * 20)
    holder = boxed(vbox(notice))
    qtbot.addWidget(holder)
    holder.resize(600, 200)
    holder.show()
    await settle()
    assert notice.text.width() > 500


async def test_tab_stops_at_the_chosen_segment_and_arrows_change_it(qtbot):
    changes, field = [], Field("Before")
    control = Segmented("Mode", [(1, "One"), (2, "Two"), (3, "Three")], changes.append)
    control.set_value(2)
    holder = boxed(vbox(field, control))
    qtbot.addWidget(holder)
    holder.show()
    await until(field.hasFocus)
    QTest.keyClick(field, Qt.Key.Key_Tab)
    assert holder.focusWidget() is control.segments[2]
    QTest.keyClick(holder.focusWidget(), Qt.Key.Key_Right)
    assert changes == [3]


def contrast(first, second):
    def luminance(color):
        linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in color.getRgbF()[:3]]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    darker, lighter = sorted((luminance(first), luminance(second)))
    return lighter / darker


@pytest.mark.parametrize("scheme", [Qt.ColorScheme.Dark, Qt.ColorScheme.Light])
def test_the_system_scheme_is_followed_live_and_is_readable(qapp, parent, scheme):
    qapp.styleHints().colorSchemeChanged.emit(scheme)
    colors = theme.colors()
    try:
        assert (parent.grab().toImage().pixelColor(1, 1).lightness() < 128) == (scheme == Qt.ColorScheme.Dark)
        assert contrast(colors.on_accent, colors.accent) >= 4.5
        for tone in Tone:
            for ground in (colors.window, colors.card, colors.wash(tone)):
                for ink in (colors.text, colors.muted, colors.ink(tone)):
                    assert contrast(ink, ground) >= 4.5, (tone, ink.name(), ground.name())
        for ground in (colors.sidebar, colors.field, colors.control, colors.selection):
            for ink in (colors.text, colors.muted):
                assert contrast(ink, ground) >= 4.5, (ink.name(), ground.name())
        for kind in Kind:
            notices = () if kind is Kind.DESTRUCTIVE else map(colors.wash, Tone)  # No notice holds one.
            for ground in (colors.window, colors.card, *notices):
                fill, ink = Button("Words", kind=kind).fill_and_ink()
                assert contrast(ink, theme.mix(ground, fill, fill.alphaF())) >= 4.5, (kind, ground.name())
        # What shows a control's state without words: a switch that is off, an empty box, the focus ring.
        for ground in (colors.window, colors.card):
            for mark in (colors.faint, colors.info):
                assert contrast(mark, ground) >= 3, (mark.name(), ground.name())
    finally:
        theme.apply(qapp, dark=False)


def test_every_icon_can_be_drawn(qapp):
    icons = list((RESOURCES / "icons").glob("*.svg"))
    assert icons
    assert all(QSvgRenderer(each.read_bytes()).isValid() for each in icons)


async def test_other_tasks_run_while_a_dialog_is_open_and_enter_never_destroys(parent):
    asking = asyncio.ensure_future(confirm(parent, "Remove?", "", "Remove", destructive=True))
    shown = await dialog(parent)
    assert await asyncio.ensure_future(asyncio.sleep(0.01, "ran")) == "ran"
    QTest.keyClick(shown.focusWidget(), Qt.Key.Key_Return)
    assert await asking is False


async def test_cancelling_the_task_closes_its_dialog(parent):
    asking = asyncio.ensure_future(confirm(parent, "Go on?", "", "Go on"))
    await dialog(parent)
    asking.cancel()
    await asyncio.wait([asking])
    assert visible(parent, QDialog) == []


async def test_text_cannot_be_accepted_while_it_has_a_problem(parent):
    def problem(text):
        return None if len(text) > 2 else "Too short."

    asking = asyncio.ensure_future(ask_text(parent, "Name", "", "Save", problem=problem))
    [field] = visible(await dialog(parent), Field)
    QTest.keyClicks(field, "ab")
    QTest.keyClick(field, Qt.Key.Key_Return)
    await settle()
    assert not asking.done()
    QTest.keyClicks(field, "c")
    QTest.keyClick(field, Qt.Key.Key_Return)
    assert await asking == "abc"


async def test_file_dialogs_give_the_chosen_path(parent, tmp_path):
    existing = tmp_path / "策略 one.json"
    existing.touch()
    picking = asyncio.ensure_future(pick_file(parent, "Open"))
    await choose_path(parent, existing)
    assert await picking == existing
    picking = asyncio.ensure_future(pick_save_path(parent, "Save", "policy.json"))
    await choose_path(parent, tmp_path / "new")
    assert await picking == tmp_path / "new.json"


async def test_a_slot_is_free_as_soon_as_its_task_has_ended():
    """A click on what the task has just drawn can come before the task's callbacks."""
    slot, seen = TaskSlot(), []

    async def work():
        asyncio.get_running_loop().call_soon(lambda: seen.append(slot.running))

    slot.replace(asyncio.create_task(work()))
    assert slot.running
    await until(lambda: seen)
    assert seen == [False]


async def test_dismissing_a_notice_by_keyboard_passes_the_focus_to_the_next_control(parent):
    notice, after = Notice(title="Saved", on_dismiss=lambda: notice.hide()), Button("After")
    parent.setLayout(vbox(Button("Before"), notice, after, Button("Last")))
    await until(lambda: parent.isActiveWindow() and after.isVisible())
    [dismiss] = visible(notice, Button)
    dismiss.setFocus()
    QTest.keyClick(dismiss, Qt.Key.Key_Space)
    await until(lambda: parent.focusWidget() is after)
