"""DSH's card, the pages, the tray, the badges and the commands agree with what a request meets."""

import asyncio
import re
import sys
from contextlib import aclosing
from functools import partial
from typing import NamedTuple

import pytest
from PySide6.QtWidgets import QSystemTrayIcon

from siwc_desktop.base.errors import explain
from siwc_desktop.core.accounts.store import SecretStore
from siwc_desktop.core.provider import Provider
from siwc_desktop.simulator import approve, faults
from tests.support.accounts import sign_in
from tests.support.bridge import BridgeClient, prompt
from tests.support.commands import Siwc
from tests.support.waiting import until
from tests.support.window import find, go, sees, text_of
from tests.ui.shell.test_presence import badges, entries, reach_the_limit, running

pytestmark = [
    pytest.mark.qt_log_ignore("systemTrayWindowChanged", extend=True),
    pytest.mark.skipif(sys.platform != "linux", reason="it breaks a key file and the Secret Service"),
]


class Expected(NamedTuple):
    code: str
    label: str
    #: On the account's row, and in the commands' JSON. None if no account is active.
    name: str | None = None
    status: str | None = None
    button: str | None = None


class World(NamedTuple):
    provider: Provider
    simulator: object
    request: pytest.FixtureRequest

    @property
    def key_file(self):
        (path,) = (self.provider.home.accounts_folder / "keys").iterdir()
        return path

    async def change(self, change):
        await self.provider._parts.accounts.update(change)

    async def use_keyring(self):
        service = self.request.getfixturevalue("secret_service")
        await self.provider.move_key(SecretStore.KEYRING)
        return service


CASES = {}
SIGN_IN = "Continue with ChatGPT"
ENDED = Expected("SIGN_IN_REQUIRED", "Sign-in ended", "Sign-in ended", "sign-in-required", SIGN_IN)
LOST = ENDED._replace(code="KEY_LOST")
LOCKED = Expected(
    "KEYRING_LOCKED", "Plan not available", "Signed in, key unavailable", "signed-in", "Try again"
)


def case(expected):
    return lambda breaks: CASES.setdefault(breaks.__name__, (breaks, expected))[0]


@case(Expected("SIGN_IN_REQUIRED", "Not signed in to ChatGPT", button=SIGN_IN))
async def removed(world):
    await world.provider.remove_account(world.provider.read_accounts().active_id)


@case(Expected("SIGN_IN_REQUIRED", "Not signed in to ChatGPT", "Signed out", "signed-out", SIGN_IN))
async def signed_out(world):
    await world.provider.sign_out(world.provider.read_accounts().active_id)


@case(Expected("SIGN_IN_REQUIRED", "Not signed in to ChatGPT", "Signed out", "signed-out", SIGN_IN))
async def signed_out_beside_another(world):
    await sign_in(world.provider, partial(approve, account="pro"), new=True)
    await signed_out(world)


@case(Expected("SIGN_IN_REQUIRED", "No account is active"))
async def none_selected(world):
    await world.change(lambda stored: stored.with_active(None))


@case(Expected("PLAN_PERMISSION_MISSING", "Plan use off", "Plan use off", "plan-disabled", "Enable plan use"))
async def plan_use_off(world):
    account = await sign_in(world.provider, partial(approve, account="pro", plan=False), new=True)
    await world.provider.select_account(account.id)


@case(ENDED)
async def ended(world):
    await world.change(lambda stored: stored.with_grant_ended(stored.active_id, 1000))


@case(ENDED)
async def keeps_ending(world):
    for at in (1000, 2000):
        await world.change(lambda stored, at=at: stored.with_grant_ended(stored.active_id, at))


@case(Expected("USAGE_LIMIT_REACHED", "Usage limit reached", "Limit reached", "signed-in", "Manage usage"))
async def limited(world):
    await reach_the_limit(world.provider, world.simulator)
    world.simulator.fail("responses", faults.usage_limit())


@case(LOST)
async def key_file_deleted(world):
    world.key_file.unlink()


@case(LOST)
async def key_file_replaced(world):
    world.key_file.write_bytes(bytes(32))


@case(LOST)
async def key_file_replaced_for_two(world):
    await sign_in(world.provider, partial(approve, account="pro"), new=True)
    await key_file_replaced(world)


@case(LOCKED._replace(code="FILE_STORE_UNSAFE"))
async def key_file_exposed(world):
    world.key_file.chmod(0o644)


@case(LOST)
async def keyring_emptied(world):
    (await world.use_keyring()).lose_keys()


@case(LOCKED)
async def keyring_locked(world):
    (await world.use_keyring()).lock()


@case(LOCKED._replace(code="KEYRING_UNAVAILABLE"))
async def keyring_gone(world):
    await world.use_keyring()
    world.request.getfixturevalue("monkeypatch").setenv("DBUS_SESSION_BUS_ADDRESS", "unix:path=/absent")


def inside_dsh(home):
    """The card before any request, what a request then meets, and the card after it."""
    with BridgeClient(home) as bridge:
        bridge.greet()
        before = bridge.call("card", {"language": "en"}).items[0]["view"]
        failure = bridge.call("stream", prompt("Hi")).failure
        assert bridge.call("card", {"language": "en"}).items[0]["view"]["label"] == before["label"]
    return before, failure


@pytest.mark.parametrize("name", CASES)
async def test_every_surface_tells_the_same_of_a_broken_account(
    name, signed_in, simulator, request, monkeypatch
):
    breaks, expected = CASES[name]
    await signed_in.catalog()
    await signed_in.set_tray(True)
    await breaks(World(signed_in, simulator, request))
    active, siwc = signed_in.read_accounts().active, Siwc(signed_in.home)

    view, failure = await asyncio.to_thread(inside_dsh, signed_in.home)
    assert failure["code"] == expected.code
    # At the limit the notice has those words, so the label under it does not repeat them.
    title = view["notice" if name == "limited" else "label"]["title"]
    assert (title, view["label"]["tone"] != "success") == (expected.label, True)
    assert view["notice"]["buttons"][0]["label"] == (expected.button or "Use personal@example.com")
    rows = {row["id"]: row for section in view["sections"] for row in section["rows"]}
    assert (active and rows[active.id]["badge"]) == expected.name

    status, accounts = [await asyncio.to_thread(siwc.json, each) for each in ("status", "accounts")]
    assert status["problem"]["code"] == expected.code
    # Moving the key would be refused while it cannot be read.
    advice = status["problem"]["nextStep"] + failure["message"] + explain(expected.code).next_step
    assert not re.search("siwc accounts store|use the system keyring", advice)
    assert ("your other accounts" in view["notice"]["text"]) == (name == "signed_out_beside_another")
    assert [each for each in accounts if each["active"]] == list(filter(None, [status["account"]]))
    assert (active and status["account"]["status"]) == expected.status
    assert status["problem"]["message"] in (await asyncio.to_thread(siwc, "status")).stdout

    monkeypatch.setattr(QSystemTrayIcon, "isSystemTrayAvailable", lambda: True)
    # The first page opens no keyring, so the badge and the tray must find out by themselves.
    async with aclosing(Provider(signed_in.home)) as provider, running(provider) as window:
        await until(lambda: f"Account: {expected.label}" in badges(window))
        assert window.presence.tray.icon.toolTip() == f"SIWC Desktop: {expected.label}"
        assert not active or f"{active.label} · {expected.name}" in entries(window)

        page = await go(window, "account")
        await sees(page, view["notice"]["title"])
        assert not expected.button or find(page, expected.button)
        assert not active or expected.name in text_of(find(page, active.label))
        for other in ("models", "activity"):
            shown = text_of(await go(window, other))
            assert any(
                each in shown
                for each in (expected.label, expected.name, status["problem"]["message"])
                if each
            )
            assert "Using ChatGPT plan" not in shown


@pytest.mark.parametrize("name", [name for name, (_, each) in CASES.items() if each.button == SIGN_IN])
async def test_the_sign_in_that_is_offered_cures_it(name, signed_in, simulator, request):
    await CASES[name][0](World(signed_in, simulator, request))
    async with aclosing(Provider(signed_in.home)) as provider:
        await sign_in(provider, account_id=provider.read_accounts().active_id)
    view, failure = await asyncio.to_thread(inside_dsh, signed_in.home)
    assert (view["label"]["title"], failure) == ("Using ChatGPT plan", None)
    if name == "key_file_replaced_for_two":
        accounts = await asyncio.to_thread(Siwc(signed_in.home).json, "accounts")
        assert [each["status"] for each in accounts] == ["signed-in", "sign-in-required"]


async def test_settings_that_stop_every_request_show_too(signed_in, siwc):
    signed_in.home.settings_file.write_bytes(b"{")
    view, failure = await asyncio.to_thread(inside_dsh, signed_in.home)
    problem = (await asyncio.to_thread(siwc.json, "status"))["problem"]
    assert (failure["code"], view["notice"]["detail"], problem["code"]) == ("SETTINGS_INVALID",) * 3
    async with aclosing(Provider(signed_in.home)) as provider, running(provider) as window:
        await until(lambda: f"Account: {view['label']['title']}" in badges(window))


async def test_a_key_that_comes_back_clears_the_problem(signed_in, simulator, request):
    path = World(signed_in, simulator, request).key_file
    moved = path.rename(path.with_name("elsewhere"))
    with BridgeClient(signed_in.home) as bridge:
        bridge.greet()
        labels = []
        for _ in range(2):
            labels.append(bridge.call("card", {"language": "en"}).items[0]["view"]["label"]["title"])
            moved = moved.rename(path)
        assert labels == ["Sign-in ended", "Using ChatGPT plan"]
        assert not bridge.call("stream", prompt("Hi")).failure
