"""How a session finds its account, where the real DSH is not needed to show it."""

import json
import time
from contextlib import aclosing
from functools import partial

import pytest

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.responses import session_accounts
from siwc_desktop.core.responses.request.conversation import Root
from siwc_desktop.simulator import Fault, approve, faults
from tests.core.responses.helpers import failure, request, stored, user
from tests.support.accounts import expire_tokens, sign_in
from tests.support.dsh import link_folder
from tests.support.wine import not_under_wine


@pytest.fixture
async def work(signed_in):
    """The active account is the personal one."""
    return (await sign_in(signed_in, partial(approve, account="pro"), new=True)).id


async def send(provider, *messages, **options):
    return [
        chunk
        async for chunks in provider.stream_for_dsh(request(*messages, **options), None)
        for chunk in chunks
    ]


def senders(simulator):
    return [record.account for record in simulator.requests("responses")]


async def test_a_plugin_that_names_only_the_session_is_served_by_its_history(signed_in, work, simulator):
    personal = signed_in.read_accounts().active_id
    await signed_in.select_account(work)
    reply = stored(await send(signed_in, sessionId="first"))
    reply["source"]["model"] = request().model
    await signed_in.select_account(personal)
    await send(signed_in, user("Hi."), reply, user("Go on."), sessionId="fork")
    await send(signed_in, sessionId="first", purpose="session-title")
    await send(signed_in, sessionId="new")
    assert senders(simulator) == ["pro", "pro", "pro", "plus"]

    await signed_in.remove_account(work)
    for name in ("first", "another fork"):
        with pytest.raises(SiwcError, match=f"SESSION_ACCOUNT_REMOVED.*Its task ID is {name}"):
            await send(signed_in, user("Hi."), reply, user("Go on."), sessionId=name)
    assert len(senders(simulator)) == 4


async def test_a_session_stays_on_an_account_that_was_signed_out_at_its_first_message(
    signed_in, work, simulator
):
    await signed_in.sign_out(signed_in.read_accounts().active_id)
    for _ in range(2):
        with pytest.raises(SiwcError, match="Or move this session"):
            await send(signed_in, sessionId="a")
        await signed_in.select_account(work)
    assert senders(simulator) == []


async def test_the_token_of_an_account_that_is_not_active_is_renewed(signed_in, work, simulator):
    personal = signed_in.read_accounts().active_id
    await signed_in.move_session("a", personal)
    await expire_tokens(signed_in)
    await signed_in.select_account(work)
    await send(signed_in, sessionId="a")
    simulator.expire_access_tokens()
    await send(signed_in, sessionId="a")
    assert set(senders(simulator)) - {None} == {"plus"}
    assert len(simulator.requests("refresh")) == 2


async def test_a_folder_that_takes_no_write_fails_no_request(signed_in, work, simulator):
    signed_in.home.sessions_folder.mkdir()
    (in_the_way := signed_in.home.sessions_folder / "sessions.lock").mkdir()
    await send(signed_in, sessionId="a")
    await signed_in._parts.session_accounts.aclose()
    await signed_in.select_account(work)
    in_the_way.rmdir()
    await send(signed_in, sessionId="a")
    await signed_in._parts.session_accounts.aclose()
    async with aclosing(Provider(signed_in.home)) as restarted:
        await send(restarted, sessionId="a")
    assert senders(simulator) == ["plus"] * 3


async def test_a_damaged_record_sends_nothing_until_a_move(signed_in, work, simulator):
    await signed_in.move_session("a", work)
    (path,) = signed_in.home.sessions_folder.glob("*.json")
    assert json.loads(path.read_bytes())["version"] == 1
    path.write_text("{")
    with pytest.raises(SiwcError, match="STORE_INVALID"):
        await send(signed_in, sessionId="a")
    await signed_in.move_session("a", work)
    await send(signed_in, sessionId="a")
    assert senders(simulator) == ["pro"]


async def test_the_records_are_bounded(signed_in, work, monkeypatch):
    monkeypatch.setattr(session_accounts, "MAX_SESSIONS", 2)
    for name in "abcd":
        async with aclosing(Provider(signed_in.home)) as process:
            await process.move_session(name, work)
    assert len(list(signed_in.home.sessions_folder.glob("*.json"))) == 2


async def test_a_session_that_began_after_a_move_of_all_stays_though_the_clock_went_back(signed_in, work):
    personal = signed_in.read_accounts().active_id
    async with aclosing(Provider(signed_in.home, clock=lambda: time.time() + 3600)) as ahead:
        await ahead.move_session(None, work)
    await signed_in.select_account(personal)
    await send(signed_in, sessionId="a")
    assert signed_in.session_account(Root("a")) == personal


@not_under_wine("Wine has no junctions")
async def test_the_nearest_pin_decides_however_the_folder_is_named(signed_in, work, tmp_path):
    personal = signed_in.read_accounts().active_id
    for name in ("work/own/deep", "work-other", "outside"):
        (tmp_path / name).mkdir(parents=True)
    link_folder(tmp_path / "link", tmp_path / "work")
    link_folder(tmp_path / "work" / "out", tmp_path / "outside")
    await signed_in.pin_folder(personal, tmp_path / "link")
    await signed_in.pin_folder(work, tmp_path / "work" / "own" / "..")
    await signed_in.pin_folder(personal, tmp_path / "work" / "own")
    expected = {
        "work": work,
        "link/new": work,
        "work/out": work,
        "link/own/deep": personal,
        "work-other": None,
    }
    assert {name: signed_in.session_account(Root("a", str(tmp_path / name))) for name in expected} == expected
    for change in (partial(signed_in.pin_folder, work), signed_in.unpin_folder):
        with pytest.raises(SiwcError, match="FOLDER_INVALID"):
            await change(tmp_path / ("long" * 100))
    (tmp_path / "work" / "own").rename(tmp_path / "gone")
    await signed_in.unpin_folder(tmp_path / "work" / "own")
    assert signed_in.read_accounts().get(personal).folders == ()


async def test_the_picker_offers_a_pinned_accounts_models_and_a_session_keeps_its_own(
    signed_in, work, simulator, tmp_path
):
    *_, only_at_work = (model.slug for model in (await signed_in._parts.catalogs.get(work)).models)
    simulator.catalog = {
        "models": [each for each in simulator.catalog["models"] if each["slug"] != only_at_work]
    }
    assert only_at_work not in [model.slug for model in await signed_in.offered_models()]
    assert (await signed_in.any_model(only_at_work)).slug == only_at_work
    await signed_in.pin_folder(work, tmp_path)
    assert only_at_work in [model.slug for model in await signed_in.offered_models()]


async def test_with_the_active_account_signed_out_the_picker_offers_anothers_models(signed_in, work):
    await signed_in.sign_out(signed_in.read_accounts().active_id)
    assert await signed_in.offered_models()


@pytest.mark.parametrize(
    ("fault", "seconds"),
    [
        (faults.usage_limit(), None),
        (faults.api_error(429, faults.USAGE_LIMIT_CODE, headers={"Retry-After": "900000"}), 900_000),
        (Fault(429, {"error": {"type": "usage_limit_reached", "resets_in_seconds": 600}}), 600),
        (Fault(429, {"error": {"type": "usage_limit_reached", "resets_at": 12}}), None),
        (Fault(429, {"error": {"type": "usage_limit_reached", "resets_at": "soon"}}), None),
    ],
)
async def test_a_reset_time_is_only_what_the_service_stated(signed_in, simulator, fault, seconds):
    simulator.fail("responses", fault)
    await failure(signed_in)
    status = signed_in.plan_status()
    assert status.resets_at == (seconds and pytest.approx(status.limited_at + seconds, abs=1))
    assert ("said to try again" in status.cause) == bool(seconds)


async def test_check_tests_any_account_and_clears_its_limit(signed_in, work, simulator, siwc):
    await signed_in._parts.sessions.note_limit(work, True, 1000)
    siwc("check", "--account", "work@")
    account = signed_in.read_accounts().get(work)
    assert (senders(simulator), account.limit_reached_at, account.limit_resets_at) == (["pro"], None, None)
    await signed_in.sign_out(work)
    assert "siwc login --account ACCOUNT" in siwc("check", "--account", work, expect=1).stderr
