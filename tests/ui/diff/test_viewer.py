import asyncio
import random

import pytest
from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication

from siwc_desktop.base.diff import Diff, Side, unified_patch
from siwc_desktop.ui.diff.painting import Colours
from siwc_desktop.ui.diff.viewer import DiffViewer
from siwc_desktop.ui.kit import theme
from siwc_desktop.ui.kit.layout import boxed, vbox
from tests.support.waiting import until
from tests.support.window import choose_path, click, find, sees, settle, type_into, visible

OLD = "".join(f"key{number}: value {number}\n" for number in range(1, 301))
NEW = (
    OLD.replace("key50: value", "key50: changed")
    .replace("key150: value 150\n", "")
    .replace("key251:", "added: 新的\nkey251:")
)
LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
async def viewer():
    tasks = []
    widget = DiffViewer(lambda work: tasks.append(asyncio.ensure_future(work)))
    window = boxed(vbox(widget))
    window.setFixedSize(800, 400)
    widget.set_diff(Diff(OLD, NEW), "Before", "After")
    window.show()
    window.activateWindow()
    widget.setFocus()
    await until(widget.view.hasFocus)
    yield widget
    await asyncio.wait_for(asyncio.gather(*tasks), 30)
    window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


def press(*keys):
    for key in keys:
        QTest.keySequence(QApplication.focusWidget(), QKeySequence(key))


def copied():
    QApplication.clipboard().clear()
    press("Ctrl+C")
    return QApplication.clipboard().text()


def point(viewer, side, line, column):
    document, grid = viewer.view.document, viewer.view.grid()
    slot = document.folds.slot_of(document.rows.row_of[side][line - 1])
    return QPoint(round(grid.x(side, column)), grid.y(slot) + 3)


def caret_is_in_view(viewer):
    document, grid = viewer.view.document, viewer.view.grid()
    row, offset = document.caret
    x = grid.x(document.pane, document.cells(row, document.pane).columns[offset]) - grid.left(document.pane)
    y = grid.y(document.folds.slot_of(row))
    return grid.gutter <= x < grid.pane_width and grid.header <= y <= grid.height - grid.row_height


def picture(viewer):
    return viewer.view.viewport().grab().toImage()


async def test_stepping_through_the_changes_wraps_round(viewer):
    assert viewer.counter.text() == "Change 1 of 3"
    seen = []
    for key in ("F7", "Alt+Down", "F7", "Shift+F7", "Alt+Up"):
        press(key)
        assert caret_is_in_view(viewer)
        seen.append(viewer.counter.text()[7])
    assert seen == ["2", "3", "1", "3", "2"]
    press("F6")
    assert viewer.view.accessibleDescription() == "Removed line 150: key150: value 150"
    await click(viewer, "Next change")
    press("F6")
    assert viewer.view.accessibleDescription() == "Added line 250: added: 新的"


async def test_changed_lines_and_words_are_painted(viewer):
    image, colours = picture(viewer), Colours()
    for side in Side:
        assert image.pixelColor(point(viewer, side, 49, 30)) == colours.base
        assert image.pixelColor(point(viewer, side, 50, 30)) == colours.line[side]
        assert image.pixelColor(point(viewer, side, 50, 8)) == colours.span[side]


@pytest.mark.parametrize(
    "disguised", ["ab\u200b", "\u202eba", "ab\r", "ab\xa0", "ab" + " " * 500 + "x"], ids=range(5)
)
async def test_a_disguised_line_looks_different(viewer, disguised):
    def shown(text):
        viewer.set_diff(Diff("", f"first\n{text}\n"), "Before", "After")
        return picture(viewer)

    assert shown("ab") == shown("ab") != shown(disguised)


@pytest.mark.parametrize("character", "x字я")
async def test_text_keeps_to_the_grid_that_the_pointer_uses(viewer, character):
    def tail(lead):
        viewer.set_diff(Diff("", f"{lead}{character}\n"), "Before", "After")
        image, start = picture(viewer), point(viewer, Side.NEW, 1, 0)
        paper = Colours().line[Side.NEW]
        return max(
            x for x in range(start.x(), image.width() - 2) if image.pixelColor(x, start.y() + 8) != paper
        )

    assert tail(character * 15) == pytest.approx(tail(" " * (30 if character == "字" else 15)), abs=1)


async def test_folds_open_by_key_by_step_and_all_at_once(viewer):
    document = viewer.view.document
    press("Ctrl+Home")
    assert viewer.view.accessibleDescription() == "46 unchanged lines. Press Enter to show them."
    grid = viewer.view.grid()
    QTest.mouseClick(viewer.view.viewport(), LEFT, pos=QPoint(grid.gutter - 5, grid.y(0) + 5))
    assert document.folds.hidden[0] == range(26)
    press("Return")
    assert viewer.view.accessibleDescription() == "Line 1: key1: value 1"
    press("F7")
    before = point(viewer, Side.NEW, 50, 0)
    press("Ctrl+E")
    assert (document.folds.hidden, point(viewer, Side.NEW, 50, 0)) == ([], before)
    press("Ctrl+Shift+E")
    assert len(document.folds.hidden) == 4


async def test_copy_gives_one_side_exactly_with_its_folded_lines(viewer):
    press("Ctrl+A")
    assert copied() == NEW
    press("F6", "Ctrl+A")
    assert copied() == OLD


async def test_selecting_by_keyboard_and_pointer(viewer):
    press("Ctrl+Right", "Ctrl+Right", "Right", "Shift+End", "Shift+Right", "Ctrl+Shift+Right")
    assert copied() == "changed 50\nkey51"
    surface = viewer.view.viewport()
    QTest.mousePress(surface, LEFT, pos=point(viewer, Side.OLD, 49, 7))
    QTest.mouseMove(surface, point(viewer, Side.OLD, 50, 12))
    QTest.mouseRelease(surface, LEFT, pos=point(viewer, Side.OLD, 50, 12))
    assert copied() == "value 49\nkey50: value"
    QTest.mouseDClick(surface, LEFT, pos=point(viewer, Side.NEW, 50, 9))
    assert copied() == "changed"


async def test_unified_keeps_the_line_and_the_open_folds(viewer):
    viewer.reveal(Side.OLD, 100)
    assert (copied(), caret_is_in_view(viewer)) == ("key100: value 100", True)
    await click(viewer, "Unified")
    assert viewer.view.accessibleDescription() == "Line 100: key100: value 100"
    assert caret_is_in_view(viewer)
    viewer.reveal(Side.OLD, 50)
    press("Home", "Shift+Down", "Shift+Down")
    assert copied() == "key50: value 50\nkey50: changed 50\n"


async def test_the_layout_suits_the_width_until_the_user_chooses(viewer):
    async def unified_at(width):
        viewer.window().setFixedWidth(width)
        await until(lambda: viewer.width() == width)
        return viewer.view.document.unified

    viewer.set_diff(Diff("a\n", "b" * 60), "Before", "After")
    assert [await unified_at(width) for width in (800, 1600, 800)] == [True, False, True]
    await click(viewer, "Side by side")
    assert not await unified_at(700)


async def test_find_reaches_into_folds_and_counts_shared_lines_once(viewer):
    viewer.focus_search()
    type_into(viewer.find_bar.field, "VALUE 20")
    await sees(viewer, "Match 2 of 11")
    assert viewer.view.accessibleDescription() == "Line 199: key200: value 200"
    press("Shift+Return", "Shift+F3")
    await sees(viewer, "Match 11 of 11")
    press("Return")
    assert caret_is_in_view(viewer)
    press("Escape")
    assert (copied(), viewer.find_bar.isVisible()) == ("value 20", False)
    viewer.focus_search()
    type_into(viewer.find_bar.field, ".*")
    await sees(viewer, "No matches")


async def test_find_scrolls_to_the_end_of_a_very_long_line_in_a_long_file(viewer):
    filler = "a: b\n" * 20_000
    viewer.set_diff(Diff(filler, f"{filler}{'长' * 100_000}needle\n"), "Before", "After")
    viewer.focus_search()
    type_into(viewer.find_bar.field, "needle")
    await sees(viewer, "Match 1 of 1")
    assert caret_is_in_view(viewer)
    assert viewer.view.horizontalScrollBar().value() > 200_000


async def test_the_overview_shows_and_leads_to_a_change(viewer):
    press("Ctrl+E")
    await settle()
    bar, colours = viewer.view.verticalScrollBar(), Colours()
    image, middle = bar.grab().toImage(), bar.width() // 2
    removed, added = (
        [y for y in range(bar.height()) if image.pixelColor(x, y) == colours.mark[side]]
        for side, x in zip(Side, (middle - 3, middle + 3), strict=True)
    )
    assert [round(6 * marks[-1] / bar.height()) for marks in (removed, added)] == [3, 5]
    QTest.mouseClick(bar, LEFT, pos=QPoint(middle, added[-1]))
    assert viewer.view.viewport().rect().contains(point(viewer, Side.NEW, 250, 0))


async def test_scrolling_leaves_the_pixels_of_a_whole_paint(viewer):
    def on_screen():
        return viewer.screen().grabWindow(viewer.window().winId()).toImage()

    press("Ctrl+E")
    bar, seen = viewer.view.verticalScrollBar(), []
    for step in (45 * bar.singleStep(), 7, 3 * bar.singleStep(), -31, -1):
        bar.setValue(bar.value() + step)
        await settle()
        scrolled = on_screen()
        assert scrolled not in seen
        seen.append(scrolled)
        viewer.window().repaint()
        assert on_screen() == scrolled


async def test_save_as_patch(viewer, tmp_path):
    await click(viewer, "Save as patch…")
    path = tmp_path / "补丁 1.patch"
    await choose_path(viewer.window(), path)
    await until(path.exists)
    assert path.read_bytes().decode() == unified_patch(OLD, NEW, "a/cordis.patch.yml", "b/cordis.patch.yml")


async def test_equal_texts_and_accessible_names(viewer):
    viewer.set_diff(Diff(OLD, OLD), "Before", "After")
    viewer.focus_search()
    assert (viewer.counter.text(), viewer.view.document.folds.hidden) == ("No changes", [])
    assert not find(viewer, "Save as patch…").isEnabled()
    assert find(viewer, "Changes from Before to After") is viewer.view
    assert all(button.text() or button.accessibleName() for button in visible(viewer, QAbstractButton))


@pytest.mark.parametrize(
    "texts", [("", ""), ("", "a"), ("a\r\n字\n", ""), (OLD, NEW)], ids=["empty", "added", "removed", "edited"]
)
async def test_any_order_of_keys_leaves_a_view_that_paints(viewer, texts):
    keys = "Left Right Up Down End PgDown Ctrl+End Ctrl+Home Ctrl+Left Shift+Up Return F6 F7 Shift+F7"
    keys += " Ctrl+A Ctrl+C Ctrl+E Ctrl+Shift+E Unified Side"
    viewer.set_diff(Diff(*texts), "Before", "After")
    for key in random.Random(3).choices(keys.split(), k=70):
        if key in ("Unified", "Side"):
            find(viewer, "Unified" if key == "Unified" else "Side by side").click()
        else:
            press(key)
        viewer.view.viewport().repaint()
    viewer.reveal(Side.NEW, 10_000)
    press("Ctrl+Home")
    assert caret_is_in_view(viewer)


@pytest.mark.parametrize("dark", [False, True])
def test_text_is_readable_on_every_background(qapp, dark):
    def luminance(colour):
        parts = [((part + 0.055) / 1.055) ** 2.4 for part in colour.getRgbF()[:3]]
        return 0.2126 * parts[0] + 0.7152 * parts[1] + 0.0722 * parts[2] + 0.05

    theme.apply(qapp, dark=dark)
    colours = Colours()
    theme.apply(qapp, dark=False)
    for ink in colours.token.values():
        for paper in (colours.base, *colours.line.values(), *colours.span.values()):
            darker, lighter = sorted((luminance(ink), luminance(paper)))
            assert lighter / darker >= 4.5, (ink.name(), paper.name())
