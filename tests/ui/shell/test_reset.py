"""Remove everything, in a whole run of the app."""

import asyncio
import signal
from contextlib import asynccontextmanager, nullcontext

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from siwc_desktop.core.provider import STOP_SIGNALS, Provider
from siwc_desktop.reset.flow import Reset
from siwc_desktop.simulator import Fault, Gate, faults
from siwc_desktop.ui.kit.dialogs import Dialog
from siwc_desktop.ui.pages.context import Context
from siwc_desktop.ui.shell import app
from siwc_desktop.ui.shell.window import Window
from tests.support.waiting import until
from tests.support.window import click, find, pick, text_of


def shown(kind):
    return [each for each in QApplication.topLevelWidgets() if isinstance(each, kind) and each.isVisible()]


async def dialog_with(text):
    return (await until(lambda: [each for each in shown(Dialog) if text in text_of(each)]))[0]


@pytest.fixture
async def returning(signed_in):
    await signed_in.acknowledge_plan_notice()
    return signed_in


@asynccontextmanager
async def running_app(home, environ):
    handlers = {number: signal.getsignal(number) for number in STOP_SIGNALS}
    context = Context(Provider(home), environ, open_url=lambda url: True)
    session = asyncio.ensure_future(app._session(nullcontext(context), app.Launch()))
    [window] = await until(lambda: shown(Window))
    try:
        await until((home.accounts_folder / "window.address").exists)
        yield window
        await until(session.done)
    finally:
        window.closed.set()
        session.cancel()
        await asyncio.wait([session])
        window.deleteLater()
        for number, handler in handlers.items():
            signal.signal(number, handler)
    session.result()


async def test_it_asks_removes_says_what_is_left_and_writes_nothing_back(returning, simulator, without_dsh):
    home = returning.home
    simulator.fail("revoke", Fault(hold=(gate := Gate())))
    simulator.fail("refresh", faults.oauth_error("no"), None)
    async with running_app(home, without_dsh) as window:
        await pick(window, "Main menu", "Remove everything…")
        question = await dialog_with("Remove everything?")
        assert "personal@example.com" in text_of(question)
        assert question.focusWidget() is find(question, "Cancel")
        QTest.keyClick(question, Qt.Key.Key_Escape)
        await until(lambda: not shown(Dialog))
        assert simulator.requests("revoke") == []

        await pick(window, "Main menu", "Remove everything…")
        await click(await dialog_with("Remove everything?"), "Remove everything")
        working = await dialog_with("Revoking access…")
        QTest.keyClick(working, Qt.Key.Key_Escape)
        assert working.isVisible()
        gate.release()
        last = await dialog_with("did not confirm the revocation for personal@example.com")
        await click(last, "Quit")
    assert not home.root.exists(), list(home.root.rglob("*"))


async def test_a_window_that_was_open_during_a_reset_writes_nothing_back(returning, without_dsh):
    async with running_app(returning.home, without_dsh) as window:
        reset = Reset(returning, window.context.harness)
        plan = await reset.plan()
        await reset.revoke(plan)
        await reset.erase(plan)
        window.close()
    assert [path for path in returning.home.root.rglob("*") if path.is_file()] == []
