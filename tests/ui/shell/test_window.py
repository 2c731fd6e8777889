import asyncio
import threading
from itertools import product

import pytest
from PySide6.QtCore import QCoreApplication, QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QScrollArea

from siwc_desktop.base.codes import Action, Code, Deadline
from siwc_desktop.base.errors import NetworkError, SiwcError, explain
from siwc_desktop.base.i18n import LANGUAGES, best_language, speaking, tr
from siwc_desktop.base.locks import locked
from siwc_desktop.base.log import MAX_LOG_BYTES
from siwc_desktop.base.places import USAGE_URL
from siwc_desktop.ui.kit.buttons import Button
from siwc_desktop.ui.kit.feedback import Notice
from siwc_desktop.ui.kit.inputs import Combo
from siwc_desktop.ui.pages.registry import PAGES
from siwc_desktop.ui.shell.crashes import Crashes
from siwc_desktop.ui.shell.language import apply_language
from tests.support.waiting import until
from tests.support.window import click, dialog, find, go, open_window, pick, sees, settle, text_of, visible


@pytest.fixture
async def window(provider):
    async with open_window(provider, size=(800, 560)) as opened:
        await opened.warmed.wait()
        await until(opened.isActiveWindow)
        yield opened


async def test_every_page_fits_the_smallest_window_and_names_its_controls(signed_in):
    await signed_in.acknowledge_plan_notice()
    await signed_in._parts.catalogs.refresh()
    async with open_window(signed_in, size=(800, 560)) as window:
        for name in PAGES:
            page = await go(window, name)
            assert window.layout().minimumSize().width() <= 800, name
            for area in visible(page, QScrollArea):
                assert area.widget().width() <= area.viewport().width(), name
            for control in visible(window):
                if control.focusPolicy() & Qt.FocusPolicy.TabFocus and not control.focusProxy():
                    words = isinstance(control, QAbstractButton) and control.text()
                    assert words or control.accessibleName(), (name, control)


async def test_the_keyboard_reaches_everything_in_reading_order(window):
    def press(key, modifier=Qt.KeyboardModifier.NoModifier):
        QTest.keyClick(QApplication.focusWidget(), key, modifier)

    await sees(window, "Connect…")
    window.page.show_error(SiwcError(Code.STORE_BUSY, "Added last."))
    await settle()
    stops = []
    for _ in range(5):
        press(Qt.Key.Key_Tab)
        stops.append(window.focusWidget().text() or window.focusWidget().accessibleName())
    assert stops == ["Main menu", "Account", "Dismiss", "Continue with ChatGPT", "Connect…"]

    window.sidebar.items["account"].setFocus()
    press(Qt.Key.Key_Down)
    await until(lambda: window.page.name == "models")
    press(Qt.Key.Key_0, Qt.KeyboardModifier.ControlModifier)
    await until(lambda: window.page.name == "activity")
    press(Qt.Key.Key_1, Qt.KeyboardModifier.ControlModifier)
    await until(lambda: window.page.name == "account")
    press(Qt.Key.Key_Q, Qt.KeyboardModifier.ControlModifier)
    await until(window.closed.is_set)


async def test_focus_can_be_seen(window):
    await sees(window, "Connect…")
    for name in ("Continue with ChatGPT", "Connect…", "Account"):
        button = find(window, name, QAbstractButton)
        plain = button.grab().toImage()
        button.setFocus()
        assert button.grab().toImage() != plain


async def test_garbage_is_collected_but_only_on_the_ui_thread(window):
    collectors = []

    class Cycle:
        def __init__(self):
            self.itself = self

        def __del__(self):
            collectors.append(threading.current_thread())

    def litter():
        for _ in range(5000):
            Cycle()

    await asyncio.to_thread(litter)
    await until(lambda: collectors)
    assert set(collectors) == {threading.main_thread()}


async def test_a_page_can_refuse_to_be_left_or_closed(window):
    answers = asyncio.Queue()
    window.page.may_leave = answers.get
    for leave in (lambda: window.sidebar.items["models"].click(), window.close):
        leave()
        answers.put_nowait(False)
        await until(answers.empty)
        await settle()
        assert window.sidebar.items["account"].isChecked()
        assert window.isVisible()
        assert not window.closed.is_set()
    window.close()
    answers.put_nowait(True)
    await until(window.closed.is_set)


@pytest.mark.parametrize(
    ("error", "step"),
    [
        (NetworkError(Code.DNS_FAILED, "What.", "Next."), "Check the network"),
        (SiwcError(Code.TIMEOUT, "What.", "Next, on the Request policy page."), "Go to Request policy"),
        (SiwcError(Code.USAGE_LIMIT_REACHED, "What.", "Next."), "Manage usage"),
        (SiwcError(Code.SIGN_IN_REQUIRED, "What.", "Next."), "Go to Account"),
    ],
)
async def test_an_error_offers_its_next_step(window, error, step):
    async def fail():
        raise error

    page = await go(window, "models")
    await page.run(fail())
    page.redraw()  # A background check can end at any moment, and must not clear the error.
    await settle()
    assert {"What.", error.next_step, " · ".join(error.references), step} <= set(
        text_of(find(page, "What.")).splitlines()
    )


BUTTONS = {
    Action.NONE: None,
    Action.ACCOUNT: ("Go to Account", "account"),
    Action.HARNESS: ("Go to Harness", "harness"),
    Action.COMPACTION: ("Go to Compaction", "compaction"),
    Action.NETWORK: ("Check the network", "network"),
    Action.ENTER_PROXY: ("Check the network", "network"),
    Action.ENTER_PASSWORD: ("Check the network", "network"),
    Action.MANAGE_USAGE: ("Manage usage", USAGE_URL),
}


async def test_the_buttons_lead_where_the_advice_does_in_each_language(window):
    page = await go(window, "timing")
    for language, code in product(LANGUAGES, (*Code, *Deadline)):
        with speaking(language):
            error = explain(code)
            places = {name: tr("on the {page} page", page=tr(entry.title)) for name, entry in PAGES.items()}
            advised = {page.go_button(name).text() for name in PAGES if places[name] in error.next_step}
            offered = {button.text() for button in page.error_buttons(error)}
        assert offered == advised or not advised, code

    def buttons(code):
        return [button.text() for button in page.error_buttons(explain(code))]

    assert buttons(Code.TIMEOUT) == buttons(Code.STREAM_IDLE_TIMEOUT) == ["Go to Request policy"]
    assert buttons(Deadline.HEADERS) == ["Check the network", "Go to Request policy"]
    assert buttons(Code.KEYRING_LOCKED) == ["Go to Account"]


async def buttons_for(page, code):
    page.show_error(SiwcError(code, "What.", "Next."))
    notice = await until(lambda: find(page, "What.", Notice))
    return [button.text() for button in visible(notice, Button) if button.text()]


async def test_every_action_has_a_button_that_leads_to_its_place(provider):
    async with open_window(provider, "timing", environ={}) as window:
        for action in Action:
            page = await go(window, "timing")
            code = next(code for code in Code if code.action is action)
            if BUTTONS[action] is None:
                assert await buttons_for(page, code) == []
                continue
            text, place = BUTTONS[action]
            assert await buttons_for(page, code) == [text], action
            await click(page, text)
            await until(lambda place=place: place in (window.page.name, *window.opened))
            if place in PAGES:
                assert await buttons_for(window.page, code) == [], action


async def test_an_outdated_install_plan_does_not_lead_to_the_account(window):
    assert await buttons_for(await go(window, "timing"), Code.PLAN_OUTDATED) == []


@pytest.mark.parametrize(
    ("file", "readers"),
    [
        ("settings", {"activity", "account", "models", "policy", "timing", "network"}),
        ("accounts", {"activity", "account", "models", "network"}),
    ],
)
async def test_a_broken_file_is_explained_on_every_page_that_reads_it_and_left_alone(provider, file, readers):
    path = getattr(provider.home, f"{file}_file")
    path.parent.mkdir(parents=True)
    path.write_text("{broken")
    async with open_window(provider) as window:
        for name in (*reversed(PAGES), "account"):
            shown = text_of(await go(window, name))
            assert (f"{file}.json cannot be understood" in shown) is (name in readers), name
        assert path.read_text() == "{broken"
        path.unlink()
        await sees(window, "Continue with ChatGPT")


async def test_a_dropped_bundle_opens_for_review(window, tmp_path):
    def drop(url):
        data = QMimeData()
        data.setUrls([url])
        keys = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
        actions = Qt.DropAction.MoveAction | Qt.DropAction.CopyAction
        for kind in (QDragEnterEvent, QDropEvent):
            QApplication.sendEvent(window, event := kind(QPointF(400, 300), actions, data, *keys))
        return event.isAccepted() and event.dropAction()

    opened = []
    (await go(window, "compaction")).open_path = opened.append
    await go(window, "account")
    assert not drop(QUrl("https://example.com/bundle"))
    assert drop(QUrl.fromLocalFile(tmp_path / "审查 #1")) == Qt.DropAction.CopyAction
    assert await until(lambda: opened) == [tmp_path / "审查 #1"]
    assert window.page.name == "compaction"


async def test_the_sandbox_has_a_banner_and_the_about_box_has_licences(window, simulator):
    assert f"Sandbox: requests go to {simulator.url}" in text_of(window)
    await pick(window, "Main menu", "About SIWC Desktop")
    assert "LGPL-3.0" in text_of(about := await dialog(window))
    assert about.height() <= window.minimumHeight()


async def test_the_keyboard_scrolls_a_page_and_never_focuses_out_of_view(window):
    page = await go(window, "policy")
    [area] = visible(page, QScrollArea)
    for key, scrolled in ((Qt.Key.Key_PageDown, True), (Qt.Key.Key_PageUp, False)):
        QTest.keyClick(window, key)
        assert bool(area.verticalScrollBar().value()) is scrolled
    window.menu.setFocus()
    QTest.keyClick(window.menu, Qt.Key.Key_Backtab)
    assert area.isAncestorOf(window.focusWidget())
    assert not window.focusWidget().visibleRegion().isEmpty()


async def test_choosing_a_language_rebuilds_the_window_and_translates_qt(window, provider):
    before = window.page
    await pick(window, "Main menu", "Preferences…")
    choice = find(await dialog(window), "Language", Combo)
    try:
        QTest.keyClick(choice, Qt.Key.Key_End)
        await sees(window, "偏好设置")
        assert window.page is not before
        assert (await dialog(window)).focusWidget() is find(window, "语言", Combo)
        assert provider.read_settings().language == "zh_CN"
        assert QCoreApplication.translate("QPlatformTheme", "Cancel") == "取消"
    finally:
        provider.home.settings_file.write_text('{"version": 1, "language": "en"}')
        apply_language(provider)
    assert QCoreApplication.translate("QPlatformTheme", "Cancel") == "Cancel"


def test_the_system_language_is_the_first_that_the_app_speaks():
    assert best_language(["fr-FR", "zh-Hans-CN", "en"]) == "zh_CN"
    assert best_language(["en-GB", "zh"]) == best_language(["C"]) == "en"


async def test_an_unexpected_exception_is_shown_and_logged_without_its_message(window, tmp_path):
    async def fail():
        try:
            raise KeyError("canary-token")
        except KeyError as error:
            raise ValueError("canary-prompt") from error

    crashes = Crashes(tmp_path, window.show_error)
    crashes.path.write_bytes(b"x" * (MAX_LOG_BYTES + 1))
    with crashes:
        window.page.run(fail())
        await sees(window, "UNEXPECTED_ERROR")
    log = crashes.path.read_text("utf-8")
    assert all(word in log for word in ("ValueError", "KeyError", ".fail"))
    assert "canary" not in log + text_of(window)
    assert len(log) < MAX_LOG_BYTES


async def test_the_window_stays_while_any_page_is_changing_dsh_until_that_is_cancelled(provider, dsh_home):
    async with open_window(provider, "harness", environ=dsh_home.env) as window:
        await click(window, "Connect…")
        question = await dialog(window)
        with locked(provider.home.root / "dsh" / "packages.lock", timeout=30):  # The install waits for it.
            await click(question, "Connect")
            await sees(window, "Changing DSH")
            await go(window, "timing")
            window.close()
            await until(lambda: "DSH is being changed" in window.toasts.text)
            await window.change_language("zh_CN")
            assert not window.closed.is_set()
            assert provider.read_settings().language == "system"

            await sees(await go(window, "harness"), "Waiting for another SIWC Desktop process")
            await click(window, "Cancel")
            await until(lambda: window.toasts.text == "Cancelled. Nothing was changed.")
        assert not list(dsh_home.path.rglob("siwc-*"))
        window.close()
        await until(window.closed.is_set)


async def test_a_close_is_not_lost_while_a_page_waits_for_its_imports(provider):
    imported = threading.Event()
    provider.preload = lambda: imported.wait(30)
    async with open_window(provider) as window:
        window.go("policy")
        await until(lambda: window.destination == "policy")
        assert window.page.name == "account"
        window.close()
        imported.set()
        await until(window.closed.is_set)
