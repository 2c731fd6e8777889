"""A user's day: the real DSH in Chromium, beside the real window, on two accounts."""

import asyncio
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, aclosing, asynccontextmanager
from dataclasses import replace
from functools import partial

import pytest
from playwright.sync_api import expect

from siwc_desktop.core.home import Endpoints
from siwc_desktop.core.provider import Provider
from siwc_desktop.simulator import Gate, Pause, Reply, Text, ToolCall, faults
from siwc_desktop.ui.shell.presence import Presence
from tests.support.dsh_page import open_dsh, press
from tests.support.far_world import far_world
from tests.support.hosts import change_installed_contract, set_policy
from tests.support.notifications import notification_service
from tests.support.two_accounts import PERSONAL, WORK, last_words
from tests.support.waiting import until
from tests.support.window import click, open_window, sees

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs D-Bus")

#: Each task's first message, which becomes its title, and the account that it belongs on.
TRIP, BILLING, NOTES = "Plan the canarytrip", "Move canarybilling", "Write canarynotes"
ACCOUNTS = {TRIP: PERSONAL, BILLING: WORK, NOTES: WORK}
QUESTION = {
    "questions": [
        {"id": "city", "question": "Which city?", "options": [{"label": "Kyoto"}, {"label": "Oslo"}]}
    ]
}


@pytest.fixture
def world():
    with far_world(profile="web") as world:
        world.sign_in("--new", account=WORK)
        change_installed_contract(world.dsh, pauses={"firstMs": 2, "longestMs": 200, "longestOfflineMs": 200})
        set_policy(world.home, timing=True)
        yield world


@asynccontextmanager
async def browser_thread():
    """Playwright keeps to one thread, and the window needs this one."""
    loop = asyncio.get_running_loop()
    with ThreadPoolExecutor(1) as thread:
        stack = ExitStack()

        async def there(call, *arguments, **options):
            return await loop.run_in_executor(thread, partial(call, *arguments, **options))

        try:
            yield there, stack
        finally:
            await there(stack.close)


def task_of(record):
    (title,) = (each for each in ACCOUNTS if each in json.dumps(record.body))
    return title


async def test_a_day_with_three_tasks(world, monkeypatch):
    service, own_folder, work_folder = (
        world.simulator,
        world.dsh.project,
        world.dsh.project.with_name("canarywork"),
    )
    work_folder.mkdir()
    provider = Provider(world.home, endpoints=Endpoints(service.url, f"{service.url}/v1"))
    personal, work = provider.read_accounts().accounts
    await provider.acknowledge_plan_notice()
    await provider.pin_folder(work.id, work_folder)
    gates = {BILLING: Gate(), NOTES: Gate()}

    def respond(record):
        title, new = task_of(record), last_words(record)
        if title not in new:
            return "All done."
        if title == TRIP:
            return Reply(ToolCall("ask_user_question", QUESTION))
        return Reply(
            Text(["Working", Pause(until=gates[title])]), ToolCall("read", {"file_path": "none.txt"})
        )

    service.respond_with(respond)
    async with (
        aclosing(provider),
        notification_service(monkeypatch) as desktop,
        open_window(provider, "activity", environ={"PATH": ""}) as window,
        browser_thread() as (there, stack),
    ):
        await window.warmed.wait()
        window.run(Presence(window).run())
        page, sessions = window.page, {}

        async def shows(title, *texts):
            row = await until(lambda: page.tasks.rows.rows.get(sessions[title].id), 60)
            for text in (title, *texts):
                await sees(row, text)

        async def notified(title):
            await until(lambda: title in [each.title for each in desktop.shown])

        async def start_dsh():
            dsh = await there(stack.enter_context, open_dsh(world.dsh, world.rows))
            await until(
                lambda: any(each.host and "continue" in each.host.orders for each in provider.running()), 60
            )
            return dsh

        async def open_in_dsh(title):
            await click(page, f"Open {title} in DSH")
            await there(dsh.page.goto, window.opened[-1])

        # The morning: a personal task asks a question, and two tasks start in the work folder.
        dsh = await start_dsh()
        await there(dsh.load)
        await there(dsh.send, TRIP)
        await until(lambda: page.tasks.rows.rows, 60)
        sessions[TRIP] = dsh.host.resume(next(iter(page.tasks.rows.rows)))
        await shows(TRIP, "Needs you", own_folder.name, personal.label)
        await notified("A task needs you")
        await there(dsh.host.call, "workspace/create", request={"path": str(work_folder)})
        for title in gates:
            sessions[title] = await there(dsh.host.session, folder=work_folder)
            await there(sessions[title].send, title)
            await shows(title, "Running", "canarywork", work.label)
        places = list(page.tasks.rows.rows)

        # Use, while the question waits. Then the answer meets an outage.
        await provider.select_account(work.id)
        await until(lambda: all(gate.reached.is_set() for gate in gates.values()))
        await there(world.proxy.stop)
        await there(dsh.page.get_by_text("Kyoto").click)
        await there(press, dsh.page, "Submit")
        for title in ACCOUNTS:
            await shows(title, "Waiting")
        await there(expect(dsh.notice).to_contain_text, "Waiting for the network")
        await there(expect(dsh.label).to_contain_text, personal.label)

        # The network returns, and the work account has met its limit.
        limit = replace(faults.usage_limit(), processed=True)  # So that the record names the account.
        service.fail_with(
            lambda record: limit if record.endpoint == "responses" and task_of(record) != TRIP else None
        )
        await there(world.proxy.start)
        await shows(TRIP, "Done")
        for title in gates:
            await shows(title, "Paused")
            await sees(page.limits, f"{title} · canarywork")
        await notified("Usage limit reached")
        before_the_pause = len(service.requests("responses"))
        await open_in_dsh(BILLING)
        for title in gates:
            await there(expect(dsh.paused).to_contain_text, title)
        await there(expect(dsh.label).to_contain_text, work.label)
        assert list(page.tasks.rows.rows) == places

        # DSH restarts, and the limit resets.
        await there(stack.close)
        await sees(page, "No connected DSH is running")
        await provider.select_account(personal.id)
        dsh = await start_dsh()
        await there(dsh.page.goto, dsh.host.link)  # For DSH's cookie.
        await there(dsh.page.goto, "about:blank")
        service.clear_faults()
        for gate in gates.values():
            gate.release()
        assert len(service.requests("responses")) == before_the_pause

        # One goes on from the window with no tab open, and the other from DSH's notice.
        await click(page.limits, f"Continue: {NOTES}")
        await shows(NOTES, "Done", work.label)
        await sees(page.limits, "1 task is paused")
        await open_in_dsh(BILLING)
        await there(press, dsh.notice, "Continue")
        await shows(BILLING, "Done", work.label)
        await until(lambda: not page.limits.isVisible())
        await there(expect(dsh.notice).to_be_hidden)
        listed = json.loads(await there(world.siwc, "tasks", "--json"))
        report = await there(world.start("doctor").communicate)

    assert {(task_of(each), each.account) for each in service.requests("responses")} == set(ACCOUNTS.items())
    assert {(each["title"], each["folder"], each["account"], each["state"]) for each in listed} == {
        (TRIP, str(own_folder), personal.id, "done"),
        (BILLING, str(work_folder), work.id, "done"),
        (NOTES, str(work_folder), work.id, "done"),
    }
    world.siwc("usage", "export", str(world.home.root / "usage.csv"))
    files = {path.name: path.read_bytes() for path in world.home.root.rglob("*") if path.is_file()}
    assert files.keys() >= {"usage.sqlite", "usage.csv", "task-needs-you.json"}
    assert any(name.startswith("timing-") and data for name, data in files.items())
    assert {name for name, data in files.items() if b"canary" in data} == {"tasks.sqlite", "accounts.json"}
    assert files["accounts.json"].count(b"canary") == 1  # The pin.
    assert "SIWC Desktop" in report[0]
    for text in (*report, repr(desktop.shown)):
        assert not any(word in text for word in ("canary", "example.com", work.id, personal.id))
