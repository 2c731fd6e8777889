"""The rules behind DSH's card, asked as its page asks."""

import asyncio
import json
import os
import sys
from contextlib import aclosing
from functools import partial

import msgspec
import psutil
import pytest

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import write_atomically
from siwc_desktop.base.i18n import catalog, tr
from siwc_desktop.core.accounts.store import SecretStore
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.responses.request.conversation import decode_request
from siwc_desktop.dsh.bridge.card import window
from siwc_desktop.dsh.bridge.card.calls import Card
from siwc_desktop.simulator import Fault, Reply, Usage, approve, deny, faults
from siwc_desktop.simulator.consent import callback_url
from tests.support.accounts import expire_tokens, sign_in
from tests.support.bridge import prompt
from tests.support.tasks import store_tasks, task
from tests.support.waiting import until

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="about Linux's keyring or display")


class Page:
    def __init__(self, provider):
        self.card = Card(provider, lambda: None, pytest.fail)
        self.answer = None

    async def ask(self, action=None, **fields):
        payload = json.dumps({"action": action, **fields}).encode()
        self.answer = json.loads(msgspec.json.encode(await self.card.answer(payload)))
        return self.answer

    def row(self, row_id):
        rows = [row for section in self.answer["view"]["sections"] for row in section["rows"]]
        return next(row for row in [*rows, self.answer.get("question")] if row["id"] == row_id)

    async def press(self, label, row_id="status", **fields):
        (action,) = [each["action"] for each in self.row(row_id)["buttons"] if each["label"] == label]
        return await self.ask(action, **fields)

    async def until(self, row_id, title, **fields):
        async with asyncio.timeout(30):
            while await self.ask(**fields) and self.row(row_id)["title"] != title:
                await asyncio.sleep(0.01)

    async def aclose(self):
        await self.card.aclose()


@pytest.fixture
async def page(provider):
    async with aclosing(Page(provider)) as page:
        await page.ask()
        yield page


async def run_turn(provider):
    return [chunks async for chunks in provider.stream(decode_request(json.dumps(prompt("Hi")).encode()))]


async def test_a_pasted_address_finishes_the_sign_in_and_a_wrong_one_does_not_end_it(page):
    link = (await page.press("Continue with ChatGPT"))["link"]
    paste = page.row("status")["field"]["button"]["action"]
    assert "sign-in link itself" in (await page.ask({**paste, "text": link}))["problem"]
    await page.ask({**paste, "text": await asyncio.to_thread(callback_url, link)})
    await page.until("status", "Using ChatGPT plan")


async def test_a_declined_sign_in_is_shown_until_one_succeeds_elsewhere(page, provider):
    await asyncio.to_thread(deny, (await page.press("Continue with ChatGPT"))["link"])
    await page.until("status", "Sign-in did not finish")
    assert page.row("status")["detail"] == "SIGN_IN_DECLINED"
    await sign_in(provider)
    await page.until("status", "Using ChatGPT plan")


async def test_a_sign_in_from_a_notice_shows_in_that_session_only(page):
    async def notice(session_id):
        return (await page.ask(session={"id": session_id}))["view"]["notice"]

    (button,) = (await notice("a"))["buttons"]
    await page.ask(button["action"], session={"id": "a"})
    assert (await notice("a"))["title"] == "Continue in your browser"
    assert (await notice("b"))["title"] == "Use your ChatGPT plan"


async def test_another_try_at_a_new_account_never_goes_to_the_old_one(page, provider, simulator):
    old = await sign_in(provider)
    provider._parts.accounts.update_blocking(lambda stored: stored.with_grant_ended(old.id))
    simulator.fail("exchange", faults.oauth_error("invalid_grant"))
    link = (await page.ask({"type": "SignIn", "new": True}))["link"]
    await asyncio.to_thread(approve, link, "pro")
    await page.until("status", "Sign-in did not finish")
    assert old.client_id not in (await page.press("Try again"))["link"]


async def test_a_step_that_the_card_can_take_names_no_other_place(page, simulator):
    link = (await page.press("Continue with ChatGPT"))["link"]
    simulator.fail("exchange", faults.oauth_error("invalid_client", status=401))
    await asyncio.to_thread(approve, link)
    await page.until("status", "Sign-in did not finish")
    assert page.row("status")["text"].endswith("Create a new registration here.")
    assert (await page.press("Create a new registration"))["link"]


async def test_a_later_sign_in_offers_a_model_too_and_only_once(page, provider):
    await provider.acknowledge_plan_notice()
    session = {"id": "a", "onPlan": False}
    await asyncio.to_thread(approve, (await page.press("Continue with ChatGPT", session=session))["link"])
    await page.until("status", "Signed in with ChatGPT", session=session)
    _, not_now, _ = page.answer["view"]["dialog"]["buttons"]
    assert "dialog" not in (await page.ask(not_now["action"], session=session))["view"]


async def test_a_second_sign_in_replaces_the_first(page):
    first, second = await asyncio.gather(*(page.ask({"type": "SignIn"}) for _ in range(2)))
    assert "link" not in first
    await asyncio.to_thread(approve, second["link"])
    await page.until("status", "Using ChatGPT plan")


async def test_a_sign_in_outlives_the_page_that_began_it_but_not_the_bridge(page, provider):
    asking = asyncio.ensure_future(page.ask({"type": "SignIn"}))
    await asyncio.sleep(0)
    asking.cancel()
    await page.until("status", "Continue in your browser")
    assert asking.cancelled()
    await page.aclose()
    with pytest.raises(SiwcError, match="No sign-in is waiting"):
        provider.paste_callback("http://127.0.0.1/")


async def test_without_plan_use_the_label_says_so_and_the_card_asks_for_it(page, provider):
    await sign_in(provider, partial(approve, plan=False))
    assert (await page.ask())["view"]["label"]["title"] == "Plan use off"
    await asyncio.to_thread(approve, (await page.press("Enable plan use"))["link"])
    await page.until("status", "Using ChatGPT plan")


@linux_only
async def test_the_key_goes_into_a_file_only_if_the_user_chose_that(home):
    provider = Provider(home._replace(secret_store="keyring"))
    async with aclosing(provider), aclosing(Page(provider)) as page:
        await page.ask({"type": "SignIn"})
        assert page.row("status")["detail"] == "KEYRING_UNAVAILABLE"
        assert page.row("status")["text"].endswith("choose that here.")
        await page.press("Use a file…")
        assert provider.read_accounts().key is None
        assert (await page.press("Use a file", "question"))["link"]
        assert provider.secret_store is SecretStore.FILE


def in_session(session_id, **root):
    return {"session": {"id": session_id, "root": {"id": session_id, **root}}}


def labels(row):
    return [button["label"] for button in row.get("buttons", [])]


async def test_a_session_whose_account_is_gone_is_offered_a_sign_in_or_a_move(page, provider):
    first = await sign_in(provider)
    second = await sign_in(provider, partial(approve, account="pro"), new=True)
    await provider.move_session("a", second.id)
    await provider.sign_out(second.id)
    view = (await page.ask(**in_session("a")))["view"]
    assert view["label"]["text"] == second.label
    assert labels(view["notice"]) == ["Continue with ChatGPT", f"Move to {first.label}…"]
    assert view["notice"]["buttons"][0]["action"]["accountId"] == second.id
    assert "notice" not in (await page.ask(**in_session("b")))["view"]

    await provider.remove_account(second.id)
    notice = (await page.ask(**in_session("a")))["view"]["notice"]
    assert labels(notice) == ["Add account", f"Move to {first.label}…"]
    assert "notice" in (await page.ask(notice["buttons"][1]["action"], **in_session("a")))["view"]
    assert "notice" not in (await page.press("Move", "question", **in_session("a")))["view"]


async def test_the_limit_states_a_reset_only_if_the_service_did_and_never_suggests_a_move(
    page, provider, simulator
):
    async def refused(fault):
        simulator.fail("responses", fault)
        answer = await page.press("Check now", first.id, **in_session("a"))
        assert "at its usage limit" in answer["result"]
        assert labels(answer["view"]["notice"]) == ["Manage usage", "Check now", "Dismiss"]
        assert labels(page.row("status")) == ["Manage usage"]
        return [each["text"] for each in answer["view"]["notice"]["times"]]

    first = await sign_in(provider)
    await sign_in(provider, partial(approve, account="pro"), new=True)
    await page.ask()
    assert await refused(faults.usage_limit()) == ["First refused: {time}"]
    stated = Fault(429, {"error": {"type": "usage_limit_reached", "resets_in_seconds": 7200}})
    assert await refused(stated) == ["First refused: {time}", "ChatGPT said to try again: {time}"]


async def test_paused_tasks_are_their_accounts_and_dismiss_keeps_a_set_time(page, signed_in):
    async def paused(action=None):
        return (await page.ask(action, **in_session("b")))["view"].get("paused")

    own = {"account": signed_in.read_accounts().active_id, "code": "USAGE_LIMIT_REACHED"}
    store_tasks(
        signed_in.home,
        task("a", "paused", ago=10, **own),
        task("b", "paused", ago=20, **own),
        task("c", "paused", ago=30, **own, profile="headless", continues=False),
        task("d", "paused", account="0f"),
    )
    row = await paused()
    assert [item["title"] for item in row["items"]] == ["b", "a", "c"]
    assert "--session-id c" in row["items"][2]["text"]
    assert labels(row["items"][2]) == []
    assert row["buttons"][0]["action"]["tasks"] == ["b", "a"]

    later = {"type": "ContinueAt", "tasks": ["a"]}
    for unusable in ("", "soon", "nan", "inf", "1"):
        assert "Choose another time" in (await page.ask({**later, "text": unusable}))["problem"]
    revision = page.card.revision()
    row = await paused({**later, "text": str(signed_in.clock() + 3600)})
    assert page.card.revision() > revision
    (dismiss,) = [button["action"] for button in row["buttons"] if button["label"] == "Dismiss"]
    row = await paused(dismiss)
    assert [item["title"] for item in row["items"]] == ["a"]
    assert labels(row) == ["Continue", "Cancel set time"]


async def test_todays_tokens_are_the_ledgers(page, signed_in, simulator):
    simulator.script(Reply("Hello.", usage=Usage(1200, 34)))
    await run_turn(signed_in)
    await page.until("usage", "1,234 tokens today")
    await signed_in.set_usage_recording(False)
    await page.until("usage", "Usage")


async def test_pages_are_told_only_of_what_they_would_draw(provider):
    page = Page(provider)
    account = await sign_in(provider)
    assert page.card.revision() == 0
    await page.ask()
    await expire_tokens(provider)
    await run_turn(provider)
    assert page.card.revision() == 0
    await provider.label_account(account.id, "Mine")
    assert page.card.revision() == 1


async def test_the_card_speaks_the_pages_language_and_leaves_the_apps_alone(page):
    await page.ask(language="zh")
    assert page.row("status")["title"] == catalog("zh_CN")["Use your ChatGPT plan"]
    assert tr("Cancel") == "Cancel"


async def test_a_damaged_accounts_file_and_a_bad_request_are_named(page, provider):
    assert "No account has the ID" in (await page.ask({"type": "Select", "accountId": "ab"}))["problem"]
    with pytest.raises(SiwcError, match="BRIDGE_PROTOCOL_ERROR"):
        await page.ask({"type": "Unknown"})
    write_atomically(provider.home.accounts_file, b"{")
    assert (await page.ask())["view"]["notice"]["detail"] == "STORE_INVALID"


@linux_only
async def test_a_window_that_cannot_open_says_so(page, monkeypatch):
    assert "without a display" in (await page.press("Open SIWC Desktop", "window"))["problem"]
    for command in (["false"], ["/no/such/program"]):
        monkeypatch.setattr(window, "window_command", command.copy)
        answer = await page.press("Open SIWC Desktop", "window", desktop={"DISPLAY": ":none"})
        assert "did not open" in answer["problem"]


@linux_only
async def test_the_real_window_opens_on_the_same_data_and_with_listed_variables_only(page, home, dsh_home):
    desktop = {**dsh_home.variables, "QT_QPA_PLATFORM": "offscreen", "PYTHONPATH": "unlisted"}
    answer = await page.press("Open SIWC Desktop", "window", desktop=desktop)
    assert "problem" not in answer
    process = psutil.Process(int((home.accounts_folder / "window.pid").read_text().split()[0]))
    try:
        assert process.environ()["SIWC_SANDBOX_URL"] == home.sandbox_url
        assert "PYTHONPATH" not in process.environ()
        assert os.getsid(process.pid) == process.pid
    finally:
        process.terminate()
        await until(lambda: not process.is_running())


def test_a_frozen_bridge_starts_the_program_beside_it(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "siwc.exe"))
    assert window.window_command() == [str(tmp_path / "siwc-desktop.exe")]


@linux_only
async def test_pages_in_two_languages_do_not_make_each_other_ask_again(signed_in):
    (key,) = (signed_in.home.accounts_folder / "keys").iterdir()
    key.chmod(0o644)
    async with aclosing(Provider(signed_in.home)) as provider, aclosing(Page(provider)) as page:
        await page.ask()
        revision = page.card.revision()
        for language in ("zh", "en", "zh"):
            await page.ask(language=language)
            assert page.card.revision() == revision
        key.chmod(0o600)
        await page.press(catalog("zh_CN")["Try again"])
        assert page.row("status")["title"] == "Using ChatGPT plan"
