import asyncio
import base64
import sys
from contextlib import aclosing
from functools import partial

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialog

from siwc_desktop.base.files import write_atomically
from siwc_desktop.base.places import USAGE_URL
from siwc_desktop.core.accounts.store import Revocation, RevocationState, SecretStore, Status
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.responses.request.conversation import Root
from siwc_desktop.dsh.contract import PLUGIN_PACKAGE
from siwc_desktop.simulator import Fault, Gate, approve, deny, faults
from siwc_desktop.simulator.consent import callback_url
from siwc_desktop.ui.kit.inputs import Field
from tests.support.accounts import sign_in
from tests.support.browser import chromium, find_chromium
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
    text_of,
    type_into,
    visible,
)

MORE = "More for personal@example.com"


@pytest.fixture
async def returning(signed_in):
    await signed_in.acknowledge_plan_notice()
    return signed_in


@pytest.fixture
async def with_keyring(home):
    async with aclosing(Provider(home._replace(secret_store="keyring"))) as provider:
        await provider.acknowledge_plan_notice()
        yield provider


async def answer(window, browser=approve):
    """Play the browser for the link that the window opens next."""
    await until(lambda: window.opened)
    return await asyncio.to_thread(browser, window.opened.pop())


async def test_signing_in_with_a_real_browser_and_a_real_keyring(home, simulator, secret_service):
    assert find_chromium(), "this test needs Chromium"
    async with (
        aclosing(Provider(home._replace(secret_store="keyring"))) as provider,
        open_window(provider) as window,
        chromium() as tab,
    ):
        await click(window, "Continue with ChatGPT")
        await tab.visit((await until(lambda: window.opened))[0])
        await tab.click("#allow")
        assert "You're signed in" in await tab.text_at("callback")

        notice = await dialog(window)
        assert "Your ChatGPT plan is ready to use" in text_of(notice)
        await click(notice, "Got it")
        await sees(window, "personal@example.com")
        await sees(window, "System keyring")
        await go(window, "models")
        await sees(window, "sample-2.1-orion")

    [key] = secret_service.keys().values()
    secrets = [key, base64.b64decode(key), *(token.encode() for token in simulator.issued_tokens)]
    files = [path.read_bytes() for path in home.root.rglob("*") if path.is_file()]
    assert len(secrets) >= 4
    assert files
    for secret in secrets:
        assert not any(secret in data or base64.b64encode(secret)[:40] in data for data in files)


async def test_waiting_offers_the_link_and_can_be_cancelled(provider):
    async with open_window(provider) as window:
        await click(window, "Continue with ChatGPT")
        await click(window, "Copy link")
        assert QGuiApplication.clipboard().text() == window.opened[0]
        await click(window, "Cancel")
        await sees(window, "Continue with ChatGPT")
        assert window.page.error is None
        assert find(window, "Copy link") is None
        await until(lambda: not window.page._attempt.running)


async def test_the_plan_notice_is_shown_once(signed_in):
    async with open_window(signed_in) as window:
        await click(await dialog(window), "Got it")
        await until(lambda: signed_in.read_accounts().plan_notice_seen)
    async with open_window(signed_in) as window:
        await sees(window, "Signed in with ChatGPT")
        await click(window, "Manage usage")
        assert window.opened == [USAGE_URL]
        assert visible(window, QDialog) == []


async def test_a_failed_first_sign_in_can_reuse_its_registration_or_make_another(provider, simulator):
    async with open_window(provider) as window:
        await click(window, "Continue with ChatGPT")
        await answer(window, partial(approve, account="free"))
        await sees(window, "GRANT_REFUSED")
        await click(window, "Try again")
        await answer(window)
        await sees(window, "GRANT_REFUSED")
        assert len(simulator.registrations) == 1
        await click(window, "Create a new registration")
        await answer(window)
        await sees(window, "personal@example.com")
        assert len(simulator.registrations) == 2


async def test_declining_says_so(provider):
    async with open_window(provider) as window:
        await click(window, "Continue with ChatGPT")
        await answer(window, deny)
        await sees(window, "declined in the browser")


async def test_offline_leads_to_the_network_page(provider, simulator):
    simulator.fail("discovery", Fault(drop=True), times=None)
    async with open_window(provider) as window:
        await click(window, "Continue with ChatGPT")
        await click(window, "Check the network")
        await until(lambda: window.page.name == "network")


async def test_plan_use_can_be_enabled_later(provider):
    await sign_in(provider, partial(approve, plan=False))
    async with open_window(provider) as window:
        await sees(window, "Plan use off")
        assert visible(window, QDialog) == []
        await click(window, "Enable plan use")
        await answer(window)
        await click(await dialog(window), "Got it")
        await sees(window, "Signed in with ChatGPT")


async def test_adding_selecting_renaming_and_removing(returning):
    async with open_window(returning) as window:
        await click(window, "Add account")
        await answer(window, partial(approve, account="pro"))
        await sees(window, "work@example.com")
        assert returning.read_accounts().active.email == "personal@example.com"
        await click(window, "Use")
        await until(lambda: (row := find(window, "work@example.com")) and "Active account" in text_of(row))

        await pick(window, "More for work@example.com", "Rename…")
        asking = await dialog(window)
        type_into(visible(asking, Field)[0], "<b>R&D</b>")
        await click(asking, "Rename")
        await sees(window, "<b>R&D</b>")

        await pick(window, MORE, "Remove…")
        await click(await dialog(window), "Remove")
        await until(lambda: "personal@example.com" not in text_of(window))
        assert [each.label for each in returning.read_accounts().accounts] == ["<b>R&D</b>"]


async def test_use_leaves_a_session_where_it_is_and_moving_all_asks_first(returning):
    first = returning.read_accounts().active
    other = await sign_in(returning, partial(approve, account="pro"), new=True)
    await returning.move_session("begun", first.id)

    def accounts():
        return [returning.session_status(Root(name)).account.id for name in ("begun", "new")]

    async with open_window(returning) as window:
        await sees(window, "Each session stays on the account where it began.")
        await click(window, "Use")
        await until(lambda: window.toasts.text == "Only new sessions use work@example.com")
        assert accounts() == [first.id, other.id]
        for answer, expected in (("Cancel", first), ("Move all", other)):
            await pick(window, "More for work@example.com", "Move all sessions here…")
            assert "whole history goes to that account" in text_of(await dialog(window))
            await click(await dialog(window), answer)
            await until(lambda expected=expected: accounts() == [expected.id, other.id])


async def test_a_folder_is_pinned_and_unpinned_and_removing_its_account_says_so(returning, tmp_path):
    (folder := tmp_path / "R&D 项目").mkdir()
    async with open_window(returning) as window:
        assert find(window, "Pin a folder…") is None
        other = await sign_in(returning, partial(approve, account="pro"), new=True)
        await click(window, "Pin a folder…")
        await choose_path(window, folder)
        await sees(window, "Which account is this folder for?")
        await click(await dialog(window), "Pin")
        await sees(window, f"R&D 项目 uses work@example.com\n{folder}")
        assert returning.session_status(Root("new", folder=str(folder / "src"))).account.id == other.id

        for more, has_pins in ((MORE, False), ("More for work@example.com", True)):
            await pick(window, more, "Remove…")
            question = text_of(await dialog(window))
            assert ("until you move them" in question, "are unpinned" in question) == (True, has_pins)
            await click(await dialog(window), "Cancel")

        folder.rmdir()
        window.activateWindow()
        await until(window.isActiveWindow)
        (unpin := find(window, f"Unpin {folder}")).setFocus()
        QTest.keyClick(unpin, Qt.Key.Key_Space)
        await sees(window, "No folder is pinned")
        assert window.focusWidget() is find(window, "Pin a folder…")


async def test_check_now_clears_the_limit_of_an_account_that_is_not_active(returning, simulator):
    first = returning.read_accounts().active
    other = await sign_in(returning, partial(approve, account="pro"), new=True)
    await returning._parts.sessions.note_limit(other.id, True)
    async with open_window(returning) as window:
        simulator.fail("responses", faults.usage_limit())
        await click(find(window, other.label), "Check now")
        await sees(find(window, other.label), "The limit has not reset yet.")
        assert window.page.error is None

        await click(find(window, other.label), "Check now")
        await until(lambda: "imit reached" not in text_of(window))
        assert returning.read_accounts().active_id == first.id

        simulator.fail("responses", Fault(hang=True))
        await pick(window, MORE, "Check now")
        await until(lambda: len(simulator.requests("responses")) == 3)
        await sees(window, "Sending one small request on personal@example.com…")
        await click(window, "Cancel")
        await until(lambda: simulator.requests("responses")[-1].disconnected)
        await until(lambda: "Sending one" not in text_of(window))
    assert simulator.requests("responses")[1].account == "pro"


async def test_revocation_shows_its_progress_and_outcome_then_signs_in_again(returning, simulator):
    simulator.fail("revoke", Fault(hold=(gate := Gate())))
    async with open_window(returning) as window:
        await pick(window, MORE, "Sign out…")
        await click(await dialog(window), "Sign out")
        await sees(window, "Revoking access…")
        gate.release()
        await sees(window, "Revocation confirmed")
        await click(window, "Continue with ChatGPT")
        await answer(window)
        await sees(window, "Signed in with ChatGPT")
        assert len(simulator.registrations) == 1


async def test_an_unconfirmed_revocation_outlasts_a_restart(returning, simulator):
    simulator.fail("revoke", Fault(400), times=None)
    async with open_window(returning) as window:
        await pick(window, MORE, "Remove…")
        await click(await dialog(window), "Remove")
        await until(lambda: not returning.read_accounts().accounts)
    async with aclosing(Provider(returning.home)) as restarted, open_window(restarted) as window:
        await sees(window, "Revocation not confirmed")
        await sees(window, "Security and login")
        await click(window, "Open ChatGPT")
        assert window.opened == ["https://chatgpt.com/"]
        await click(window, "Dismiss")
        await until(lambda: "Revocation" not in text_of(window))


async def test_an_unconfirmed_revocation_is_told_apart_from_a_later_sign_in(returning):
    account = returning.read_accounts().active
    earlier = Revocation(account.id, account.label, RevocationState.UNCONFIRMED, 0)
    await returning._parts.accounts.update(lambda stored: stored.with_revocation(account.id, earlier))
    async with open_window(returning) as window:
        await sees(window, "An earlier sign-in may still be valid")
        assert "Signed in with ChatGPT" in text_of(window)


async def test_the_remedy_is_shown_once_sign_ins_keep_ending(returning):
    async def end(*times):
        await returning._parts.accounts.update(
            lambda stored: stored.with_account(
                stored.active_id, status=Status.SIGN_IN_REQUIRED, tokens=None, ended_at=times
            )
        )

    await end(1)
    async with open_window(returning) as window:
        await sees(window, "Your ChatGPT sign-in has ended")
        await end(1, 2)
        await sees(window, "Log out of all sessions")
        assert find(window, "Continue with ChatGPT")


async def test_an_interrupted_sign_out_is_finished_after_launch(returning, simulator):
    account = returning.read_accounts().active
    revoking = Revocation(account.id, account.label, RevocationState.REVOKING, 0)
    await returning._parts.accounts.update(
        lambda stored: stored.with_account(account.id, status=Status.SIGNED_OUT).with_revocation(
            account.id, revoking
        )
    )
    async with open_window(returning) as window:
        await sees(window, "Revocation confirmed")
    assert simulator.requests("revoke")


async def test_a_pasted_address_signs_in_and_a_second_sign_in_of_one_user_warns(returning):
    async with open_window(returning) as window:
        await click(window, "Add account")
        address = await answer(window, callback_url)
        field = find(window, "Address from the browser", Field)
        type_into(field, address[:60])
        await click(window, "Finish sign-in")
        await sees(window, "That address is cut short")

        type_into(field, address)
        await returning.label_account(returning.read_accounts().active_id, "Mine")
        await sees(window, "Mine")
        assert field.isVisible()
        QTest.keyClick(field, Qt.Key.Key_Return)
        await sees(window, "personal@example.com is the same ChatGPT user as Mine")
        await click(find(window, "Signed in twice"), "Dismiss")
        assert "Signed in twice" not in text_of(window)


async def test_a_limited_account_is_marked_and_is_not_said_to_use_the_plan(returning, dsh_home):
    await asyncio.to_thread(dsh_home.install, returning.home)
    account = returning.read_accounts().active
    async with open_window(returning, environ=dsh_home.env) as window:
        await sees(window, "Using ChatGPT plan")
        await returning._parts.sessions.note_limit(account.id, True)
        await sees(window, "Usage limit reached")
        assert "Limit reached" in text_of(find(window, account.label))
        assert "Using ChatGPT plan" not in text_of(window)


async def test_a_visit_keeps_the_card_while_it_reads_dsh_again(returning, dsh_home):
    await asyncio.to_thread(dsh_home.install, returning.home)
    async with open_window(returning, environ=dsh_home.env) as window:
        await sees(page := window.page, "Using ChatGPT plan")
        page.shown()
        assert "Using ChatGPT plan" in text_of(page)
        await page._connection._reading.wait()

        switched_off = f"- id: {PLUGIN_PACKAGE}\n  disabled: true\n"
        write_atomically(dsh_home.profile("sdk").patch_paths[1], switched_off.encode())
        page.shown()
        await page._connection._reading.wait()
        assert "Using ChatGPT plan" not in text_of(page)


async def test_a_usage_limit_met_by_another_process_is_shown(returning):
    async with open_window(returning) as window, aclosing(Provider(returning.home)) as other:
        await other._parts.sessions.note_limit(other.read_accounts().active_id, True)
        await sees(window, "Usage limit reached")
        await click(find(window, "Usage limit reached"), "Manage usage")
        assert window.opened == [USAGE_URL]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows always has a keyring, and no file store")
async def test_with_no_keyring_the_user_may_choose_a_file(with_keyring):
    async with open_window(with_keyring) as window:
        await click(window, "Continue with ChatGPT")
        await sees(window, "KEYRING_UNAVAILABLE")
        assert window.opened == []
        await click(find(window, window.page.error.message), "Use a file…")
        await click(await dialog(window), "Use a file")
        await sees(window, "Owner-only file")
        await answer(window)
        await sees(window, "Signed in with ChatGPT")


async def test_moving_the_key_then_losing_it_then_locking_the_keyring(returning, secret_service, simulator):
    async with open_window(returning) as window:
        await click(window, "Use the keyring…")
        await click(await dialog(window), "Use the keyring")
        await sees(window, "System keyring")
        assert returning.secret_store is SecretStore.KEYRING

        await (
            returning._parts.vault.check()
        )  # Joins the page's own check, which must not meet half a deletion.
        secret_service.lose_keys()
        window.page.reload()
        await sees(window, "KEY_LOST")
        await sees(window, "Sign-in ended")
        assert "Done" not in text_of(window)
        assert returning.read_accounts().active.tokens
        await click(window, "Continue with ChatGPT")
        await answer(window)
        await until(lambda: "KEY_LOST" not in text_of(window))
        await sees(window, "Done")
        assert len(simulator.registrations) == 1

        secret_service.lock()
        window.page.reload()
        await sees(window, "KEYRING_LOCKED")
        await sees(window, "Unlock it, then try again.")
        assert "Signed in" in text_of(find(window, "personal@example.com"))
