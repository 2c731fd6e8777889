"""The main menu: help, appearance, language, and moving the settings."""

import json
import tomllib
from functools import cache

import pytest
from PySide6.QtCore import QPoint, Qt, QUrl
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog

from siwc_desktop import MANUAL
from siwc_desktop.ui.kit import theme
from siwc_desktop.ui.manual.markdown import ManualPage
from siwc_desktop.ui.manual.window import GUIDE, INDEX, first_page, read_page, target_of
from siwc_desktop.ui.pages.context import Context
from siwc_desktop.ui.shell.window import Window
from tests.support.waiting import until
from tests.support.window import (
    choose_path,
    click,
    dialog,
    find,
    go,
    open_window,
    pick,
    sees,
    settle,
    text_of,
    visible,
)


@pytest.fixture
async def window(provider):
    async with open_window(provider, size=(800, 560), environ={"PATH": ""}) as window:
        await window.warmed.wait()
        yield window
    theme.choose("system")


def press(key, modifier=Qt.KeyboardModifier.NoModifier):
    QTest.keyClick(QApplication.focusWidget(), key, modifier)


async def test_f1_opens_the_manual_and_the_keyboard_reads_it(window):
    window.activateWindow()
    await until(window.isActiveWindow)
    press(Qt.Key.Key_F1)
    manual = await until(lambda: window.manual)
    await until(manual.isActiveWindow)
    assert manual.page.path == INDEX
    press(Qt.Key.Key_Tab)
    press(Qt.Key.Key_Return)
    assert manual.page.path == target_of(INDEX, QUrl(ManualPage(INDEX, read_page(INDEX), 1).links[0]))
    press(Qt.Key.Key_Left, Qt.KeyboardModifier.AltModifier)
    assert manual.page.path == INDEX

    manual.follow(QUrl("commands.md#json-output"))
    assert (
        manual.reader.cursorForPosition(manual.rect().topLeft() + QPoint(40, 24)).block().text()
        == "JSON output"
    )
    manual.follow(QUrl("https://example.com/a"))
    manual.follow(QUrl("../../pyproject.toml"))
    assert (window.opened, manual.page.path.name) == (["https://example.com/a"], "commands.md")

    press(Qt.Key.Key_F, Qt.KeyboardModifier.ControlModifier)
    QTest.keyClicks(manual.search, "tls_failed")
    press(Qt.Key.Key_Return)
    assert manual.reader.textCursor().selectedText() == "TLS_FAILED"
    press(Qt.Key.Key_Escape)
    press(Qt.Key.Key_Escape)
    assert not manual.isVisible()


async def test_every_link_and_picture_of_the_guide_works_from_what_is_shipped(qapp):
    shipped = tomllib.loads((MANUAL / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]
    page_at = cache(lambda path: ManualPage(path, read_page(path), 400))
    for path in GUIDE.glob("*.md"):
        assert "](" not in page_at(path).toPlainText()
        for link in map(QUrl, page_at(path).links):
            if not link.scheme():
                target = target_of(path, link)
                assert target.relative_to(MANUAL).parts[0] in shipped["wheel"]["force-include"], link
                assert link.fragment() in ("", *page_at(target).anchors), link
    assert (first_page("en"), first_page("zh_CN").name) == (INDEX, "zh-CN.md")

    wide = ManualPage(INDEX, "| A | B | C | D |\n|---|---|--:|---|\n| `a` | 1 | Some words |  |\n", 400)
    assert wide.toPlainText() == "a\nSome words\nB: 1"

    page = ManualPage(INDEX, "![A page](../images/account.png)", 400)
    picture = page.begin().begin().fragment().charFormat().toImageFormat()
    assert picture.width() == 400
    assert not page.resource(page.ResourceType.ImageResource, QUrl(picture.name())).isNull()


async def test_the_menu_runs_the_checks_and_saves_their_report(window, tmp_path):
    await pick(window, "Main menu", "Run checks")
    await sees(window, "Needs attention")
    await go(window, "account")
    await pick(window, "Main menu", "Save a report…")
    await choose_path(window, tmp_path / "report.txt")
    await until((tmp_path / "report.txt").exists)
    assert "No ChatGPT account is signed in." in (tmp_path / "report.txt").read_text("utf-8")


async def test_an_appearance_shows_at_once_and_is_there_before_the_next_first_paint(window, provider):
    await pick(window, "Main menu", "Preferences…")
    question = await dialog(window)
    await until(question.isActiveWindow)
    provider.home.settings_file.parent.mkdir(parents=True, exist_ok=True)
    provider.home.settings_file.write_bytes(b"{")
    await click(question, "Dark")
    await sees(question, "cannot be understood")
    assert (theme.colors().dark, find(question, "Same as the system").isChecked()) == (False, True)

    provider.home.settings_file.unlink()
    find(question, "Same as the system").setFocus()
    press(Qt.Key.Key_Right)
    press(Qt.Key.Key_Right)
    await until(lambda: theme.colors().dark)
    assert provider.read_settings().appearance == "dark"
    press(Qt.Key.Key_Return)
    assert not visible(window, QDialog)
    await settle()
    QApplication.styleHints().colorSchemeChanged.emit(Qt.ColorScheme.Light)
    assert theme.colors().dark

    theme.choose("system")  # As in a new process.
    later = Window(Context(provider, {"PATH": ""}))
    assert theme.colors().dark
    await later.aclose()
    later.deleteLater()
    provider.check_for_changes()
    await provider.set_appearance("system")
    await until(lambda: not theme.colors().dark)
    assert provider.read_settings().appearance == "system"


async def test_a_language_change_asks_before_it_stops_a_sign_in(window, provider):
    account = window.page
    await click(window, "Continue with ChatGPT")
    await sees(window, "Continue in your browser")
    await go(window, "timing")
    window.run(window.change_language("en"))
    await sees(window, "running on these pages: Account.")
    await click(await dialog(window), "Cancel")
    await sees(await go(window, "account"), "Continue in your browser")
    assert (window.page, provider.read_settings().language) == (account, "system")

    window.run(window.change_language("en"))
    await click(await dialog(window), "Stop and change")
    await until(lambda: window.page is not account)
    await sees(window, "Continue with ChatGPT")


async def test_settings_are_exported_and_imported_after_a_look(window, provider, tmp_path):
    file = tmp_path / "all.json"
    await pick(window, "Main menu", "Export settings…")
    await choose_path(window, file)
    await until(file.exists)
    proxy = {"route": "socks5", "proxyHost": "127.0.0.1", "proxyPort": 9}
    file.write_text(json.dumps(json.loads(file.read_text()) | {"network": proxy, "language": "en"}))

    await pick(window, "Main menu", "Import settings…")
    await choose_path(window, file)
    await sees(window, "through the proxy 127.0.0.1:9")
    question = await dialog(window)
    assert "System → SOCKS5" in text_of(question)
    assert question.focusWidget() is find(question, "Cancel")
    assert not provider.home.settings_file.exists()
    before = window.page
    await click(question, "Import")
    await until(lambda: window.page is not before and "Imported" in window.toasts.text)
    assert provider.read_settings().network.proxy_port == 9

    file.write_text("{}")
    await pick(window, "Main menu", "Import settings…")
    await choose_path(window, file)
    await sees(window, "does not hold SIWC Desktop's settings")
    assert not visible(window, QDialog)
