import asyncio
import threading
from datetime import date

import pytest

from siwc_desktop import __version__
from siwc_desktop.base.codes import Code
from siwc_desktop.base.places import USAGE_URL
from siwc_desktop.core.usage.entries import Entry, Purpose
from siwc_desktop.core.usage.ledger import Ledger
from siwc_desktop.core.usage.live import Host, LiveFile, LiveRequest, Process, Stage
from siwc_desktop.core.usage.periods import HOUR, midnight
from siwc_desktop.core.usage.writer import append
from siwc_desktop.dsh.restarts import Restart, app_stamp
from siwc_desktop.simulator import Gate, Pause, Reply
from siwc_desktop.ui.pages.activity import page as module
from siwc_desktop.ui.pages.activity import usage_section
from tests.support.hosts import MODEL, SdkHost, change_installed_contract
from tests.support.waiting import until
from tests.support.window import (
    click,
    find,
    go,
    open_window,
    sees,
    settle,
    text_of,
)

#: A Wednesday, at noon.
NOW = midnight(date(2026, 3, 18)) + 12 * HOUR


@pytest.fixture(autouse=True)
def _quick_polls(monkeypatch):
    monkeypatch.setattr(module, "_LIVE_SECONDS", 0.02)
    monkeypatch.setattr(usage_section, "_LEDGER_SECONDS", 0.02)


@pytest.fixture
async def page(provider):
    provider._parts.clock = lambda: NOW
    async with open_window(provider, "activity", size=(800, 560), environ={"PATH": ""}) as window:
        await sees(window, "Waiting for the first request")
        yield window.page


def used(ago, tokens, model="orion", purpose=Purpose.CHAT, **fields):
    return Entry(NOW - ago, "", model, "web", purpose, input_tokens=tokens, **fields)


async def record(page, *entries):
    before = page.usage.overview
    await asyncio.to_thread(append, page.provider.home.usage_file, entries)
    await until(lambda: page.usage.overview != before)
    await settle()


async def test_a_hanging_request_of_the_real_dsh_shows_until_its_bridge_is_killed(
    signed_in, simulator, dsh_home
):
    await signed_in.acknowledge_plan_notice()
    await asyncio.to_thread(dsh_home.install, signed_in.home, "sdk")
    simulator.script(Reply(Pause(until=(gate := Gate())), "Never sent."))
    host = SdkHost(dsh_home)
    async with open_window(signed_in, "activity", environ=dsh_home.env) as window:
        await sees(window, "No connected DSH is running")
        await asyncio.to_thread(host.__enter__)
        try:
            turn = asyncio.ensure_future(asyncio.to_thread(lambda: host.session().run("Hello")))
            await until(gate.reached.is_set, 90)
            row = await until(lambda: find(window.page.now, "sdk"))
            for text in ("1 task is under way", "Running", "DSH 0.2.1"):
                await sees(row, text)
            await click(window.page.tasks, "Details of Hello")
            for text in (f"{MODEL} · Chat", "Receiving the reply"):
                await sees(window.page.tasks, text)
            assert "Receiving the reply" not in text_of(row)
            await sees(await go(window, "harness"), "\nRunning")

            now = (await go(window, "activity")).now
            [killed] = now.processes.rows
            host.bridge().kill()
            await until(lambda: killed not in now.processes.rows)
            assert (await turn).text  # DSH starts a new bridge, and tries again.
            await until(lambda: window.page.usage.report.isVisible())

            await asyncio.to_thread(change_installed_contract, dsh_home, note="changed")
            for name in ("harness", "activity"):
                await sees(await go(window, name), "The plugin changed after this DSH started.")
                assert "Needs a restart" in text_of(window.page)
        finally:
            gate.release()
            await asyncio.to_thread(host.__exit__)
        await sees(window, "No connected DSH is running")


async def test_waits_retries_and_a_needed_restart_are_shown_and_the_age_ticks(page):
    def request(number, stage, **fields):
        return LiveRequest(number, "<b>orion", Purpose.CHAT, stage, NOW - 75, NOW, **fields)

    retry = request(2, Stage.WAITING_TO_RETRY, last_failure=Code.SERVICE_UNAVAILABLE, retry_at=NOW + 8)
    requests = (request(1, Stage.WAITING_FOR_NETWORK), retry)
    file = LiveFile(page.provider.home.running_folder)
    try:
        file.write(
            Process(
                1, "a", 1, NOW, "0.0.1", Host("web", "0.2.1", loaded={Restart.APP: app_stamp()}), requests
            )
        )
        await sees(page, "Needs a restart")
        shown = text_of(page.now)
        assert {"<b>orion · Chat", "Waiting for the network", "1:15"} <= set(shown.splitlines())
        assert "overloaded or has a fault. Next attempt in about 8 s." in shown
        page.provider._parts.clock = lambda: NOW + 2
        await sees(page, "1:17")

        many = tuple(request(number, Stage.STREAMING) for number in range(50))
        file.write(Process(1, "a", 1, NOW, __version__, Host("web", "0.2.1"), many))
        await sees(page, "38 more requests")
        assert "restart" not in text_of(page.now)
    finally:
        file.remove()


async def test_the_ledger_is_read_off_the_thread_and_nothing_is_read_out_of_view(page, monkeypatch):
    provider, window, threads, looks = page.provider, page.window(), [], []
    overview = Ledger.overview
    monkeypatch.setattr(
        Ledger, "overview", lambda ledger: threads.append(threading.current_thread()) or overview(ledger)
    )
    await record(page, used(0, 5))
    assert threads
    assert threading.main_thread() not in threads

    monkeypatch.setattr(provider, "running", lambda: looks.append("live") or [])
    monkeypatch.setattr(Ledger, "stamp", lambda _: looks.append("ledger"))
    for leave, come_back in (
        (window.showMinimized, window.showNormal),
        (lambda: window.go("timing"), lambda: window.go("activity")),
    ):
        leave()
        await until(lambda: not page._live.running and not page.usage.following.running)
        looks.clear()
        come_back()
        await until(lambda: set(looks) == {"live", "ledger"})


async def test_failures_have_their_next_step(page):
    codes = (Code.DNS_FAILED, Code.DNS_FAILED, Code.SIGN_IN_REQUIRED, Code.RATE_LIMIT, "FROM_THE_FUTURE")
    failures = [used(60 * minutes, 0, outcome=code) for minutes, code in enumerate(codes, 1)]
    limit = used(HOUR, 0, outcome=Code.USAGE_LIMIT_REACHED)._replace(account="ab")
    await record(page, limit, *failures)
    shown = text_of(page.failures)
    assert (
        "could not be looked up.\nCheck that this computer is online, or set a proxy on the Network" in shown
    )
    assert "2 times, last 1 minute ago · web · orion · Chat · DNS_FAILED" in shown
    assert "FROM_THE_FUTURE" not in shown
    await click(page, "Show all 5")
    await click(page.failures, "Manage usage")
    assert page.window().opened == [USAGE_URL]

    (button := find(page.failures, "Go to Account")).setFocus()
    await record(page, used(1, 0, outcome=Code.SIGN_IN_REQUIRED))
    assert page.window().focusWidget() is button
    assert "FROM_THE_FUTURE" in text_of(page.failures)
    await click(page, "Check the network")
    await until(lambda: page.window().page.name == "network")
