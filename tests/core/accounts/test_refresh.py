import asyncio
import errno
import os
import time
from contextlib import aclosing

import pytest

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.accounts import refresh
from siwc_desktop.core.accounts.grant import parse_grant
from siwc_desktop.core.accounts.store import RevocationState, Status
from siwc_desktop.core.provider import Provider
from siwc_desktop.simulator import Fault, Gate, Tamper, faults
from tests.support.accounts import expire_tokens, sign_in
from tests.support.failures import fails
from tests.support.waiting import until


@pytest.fixture
async def expired(signed_in, monkeypatch):
    monkeypatch.setattr(refresh, "LOST_REPLY_PAUSE_SECONDS", 0.01)
    await expire_tokens(signed_in)
    return signed_in


@pytest.fixture
def full_disk(monkeypatch):
    """While the list is not empty, no file can be synced."""
    switch, real_fsync = [], os.fsync

    def fsync(descriptor):
        if switch:
            switch.append("refused")
            raise OSError(errno.ENOSPC, "No space left on device")
        real_fsync(descriptor)

    monkeypatch.setattr(os, "fsync", fsync)
    return switch


def status(provider):
    return provider.accounts.read().active.status


async def still_rotates(home):
    """Whether another process finds a grant that the server still accepts."""
    async with aclosing(Provider(home)) as other:
        access = await other.sessions.access()
        return (await other.sessions.access(rejected=access)).token != access.token


async def outcomes_of_separate_providers(home, count):
    providers = [Provider(home) for _ in range(count)]
    outcomes = await asyncio.gather(*(each.sessions.access() for each in providers), return_exceptions=True)
    for each in providers:
        await each.aclose()
    return outcomes


@pytest.mark.parametrize(
    ("fields", "refresh_after"),
    [
        ('"expires_in":3600', 3540),
        ('"expires_in":3600,"earliest_refresh_at":4240', 3540),
        ('"expires_in":3600,"earliest_refresh_at":4590', 3590),
        ('"expires_in":3600,"earliest_refresh_at":"1970-01-01T01:16:30Z"', 3590),
        ('"expires_in":3600,"earliest_refresh_at":99999', 3600),
        ('"expires_in":"soon","earliest_refresh_at":[]', 3540),
    ],
)
def test_a_token_is_due_in_its_last_minute_but_never_early(fields, refresh_after):
    grant = parse_grant(f'{{"access_token":"a",{fields}}}'.encode(), now=50_000, server_time=1000)
    assert grant.tokens.refresh_at == 50_000 + refresh_after


async def test_a_fresh_token_costs_no_request_and_hides_itself(signed_in, simulator):
    access = await signed_in.sessions.access()
    assert access.token in simulator.issued_tokens
    assert access.token not in repr(access)
    assert not simulator.requests("refresh")


async def test_concurrent_callers_share_one_rotation(expired, simulator):
    assert await expired.sessions.peek() is None
    accesses = await asyncio.gather(*(expired.sessions.access() for _ in range(20)))
    assert len(set(accesses)) == len(simulator.requests("refresh")) == 1
    assert await still_rotates(expired.home)


async def test_a_rotation_is_saved_although_its_caller_cancels_and_the_provider_closes(expired, simulator):
    simulator.fail("refresh", Fault(processed=True, hold=(gate := Gate())))
    caller = asyncio.ensure_future(expired.sessions.access())
    await until(lambda: simulator.requests("refresh"))
    caller.cancel()
    closing = asyncio.ensure_future(expired.aclose())
    await asyncio.wait([caller])
    gate.release()
    await closing
    assert await still_rotates(expired.home)


@pytest.mark.parametrize(
    "fault",
    [
        faults.oauth_error("invalid_grant"),
        faults.oauth_error("other", "refresh_token_invalidated"),
        faults.api_error(401, "refresh_token_reused"),
    ],
)
async def test_a_dead_grant_clears_the_tokens_and_keeps_the_registration(expired, simulator, fault):
    simulator.fail("refresh", fault)
    with fails("SIGN_IN_REQUIRED"):
        await expired.sessions.access()
    assert (status(expired), expired.accounts.read().active.tokens) == (Status.SIGN_IN_REQUIRED, None)

    await sign_in(expired)
    assert len(simulator.registrations) == 1


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        (faults.cloudflare(), "SIGN_IN_SERVICE_UNAVAILABLE"),
        (faults.cloudflare(403), "CLOUDFLARE_CHALLENGE"),
        (faults.region_blocked(), "REGION_UNSUPPORTED"),
        (faults.oauth_error("invalid_client", status=401), "REGISTRATION_REJECTED"),
        (Fault(401, "nonsense"), "SIGN_IN_SERVICE_REFUSED"),
    ],
)
async def test_any_other_failure_keeps_the_grant(expired, simulator, fault, code):
    simulator.fail("refresh", fault)
    with fails(code):
        await expired.sessions.access()
    assert len(simulator.requests("refresh")) == 1
    assert await still_rotates(expired.home)


async def test_a_temporary_failure_in_the_last_minute_uses_the_old_token(provider, simulator):
    offset = [0]
    provider.clock = lambda: time.time() + offset[0]
    await sign_in(provider)
    old = await provider.sessions.access()
    offset[0] = 3545
    simulator.fail("refresh", faults.cloudflare())
    assert await provider.sessions.access() == old
    assert len(simulator.requests("refresh")) == 1


async def test_lost_replies_cause_two_sends_however_many_are_waiting(expired, simulator):
    simulator.fail("refresh", Fault(drop=True), times=None)
    outcomes = await outcomes_of_separate_providers(expired.home, 12)

    assert [outcome.code for outcome in outcomes] == ["CONNECTION_LOST"] * 12
    with fails("CONNECTION_LOST", "a moment ago"):
        await expired.sessions.access()
    assert len(simulator.requests("refresh")) == 2
    assert status(expired) is Status.SIGNED_IN


async def test_waiters_share_a_refusal(expired, simulator):
    simulator.fail("refresh", faults.cloudflare(), times=None)
    outcomes = await outcomes_of_separate_providers(expired.home, 6)
    assert all(isinstance(outcome, SiwcError) for outcome in outcomes)
    assert len(simulator.requests("refresh")) == 1


async def test_one_lost_request_is_recovered(expired, simulator):
    simulator.fail("refresh", Fault(drop=True))
    assert (await expired.sessions.access()).token in simulator.issued_tokens


async def test_a_rotation_whose_reply_is_lost_ends_in_sign_in_again(expired, simulator):
    simulator.fail("refresh", Fault(drop=True, processed=True))
    with fails("SIGN_IN_REQUIRED", "Sign in again"):
        await expired.sessions.access()


async def test_a_rotation_is_saved_before_it_is_verified(expired, simulator):
    simulator.fail("jwks", faults.cloudflare(), times=2)
    for _ in range(2):
        (outcome,) = await outcomes_of_separate_providers(expired.home, 1)
        assert outcome.code == "SIGN_IN_SERVICE_UNAVAILABLE"
    assert await expired.sessions.peek() is None
    assert (await expired.sessions.access()).token in simulator.issued_tokens
    assert len(simulator.requests("refresh")) == 1


async def test_a_rotation_for_another_user_is_never_used(expired, simulator):
    simulator.tamper_id_token(Tamper.WRONG_SUBJECT)
    with fails("SIGN_IN_REQUIRED"):
        await expired.sessions.access()


async def test_a_reply_without_scope_or_id_token_is_enough(expired, simulator):
    simulator.fail("refresh", Fault(edit=lambda body: [body.pop("scope"), body.pop("id_token")]))
    await expired.sessions.access()
    assert status(expired) is Status.SIGNED_IN


async def test_a_reply_with_an_unusable_access_token_still_saves_the_refresh_token(expired, simulator):
    simulator.fail("refresh", Fault(edit=lambda body: body.update(access_token="a\r\nb")))
    with fails("TOKEN_REPLY_INVALID"):
        await expired.sessions.access()
    assert await still_rotates(expired.home)


async def test_a_withdrawn_scope_disables_plan_use(expired, simulator):
    simulator.fail("refresh", Fault(edit=lambda body: body.update(scope="openid email")))
    with fails("PLAN_PERMISSION_MISSING"):
        await expired.sessions.access()


async def test_nothing_is_sent_when_the_reply_could_not_be_saved(expired, simulator, full_disk):
    before = expired.accounts.path.read_bytes()
    full_disk.append("full")
    with fails("STORE_UNWRITABLE", "No space left"):
        await expired.sessions.access()
    with fails("STORE_UNWRITABLE"):
        await expired.sign_in(pytest.fail, new=True)
    assert not simulator.requests("refresh")
    assert expired.accounts.path.read_bytes() == before


async def test_a_failed_save_is_retried(expired, simulator, full_disk):
    simulator.fail("refresh", Fault(edit=lambda body: full_disk.append("full")))
    caller = asyncio.ensure_future(expired.sessions.access())
    await until(lambda: "refused" in full_disk)
    full_disk.clear()
    await caller
    assert await still_rotates(expired.home)


@pytest.mark.parametrize("jump", [-86_400 * 400, 86_400 * 400])
async def test_a_clock_jump_costs_one_refresh_and_no_login(signed_in, simulator, jump):
    simulator.expire_access_tokens()
    async with aclosing(Provider(signed_in.home, clock=lambda: time.time() + jump)) as jumped:
        for _ in range(2):
            assert (await jumped.catalogs.refresh()).models
    assert len(simulator.requests("refresh")) == 1


async def test_a_sign_out_that_races_a_refresh_revokes_the_new_token(expired, simulator):
    simulator.fail("refresh", Fault(processed=True, hold=(gate := Gate())))
    caller = asyncio.ensure_future(expired.sessions.access())
    await until(lambda: simulator.requests("refresh"))
    async with aclosing(Provider(expired.home)) as other:
        signing_out = asyncio.ensure_future(other.sign_out(other.accounts.read().active_id))
        await until(lambda: status(other) is Status.SIGNED_OUT)
        gate.release()
        await signing_out
    with fails("SIGN_IN_REQUIRED"):
        await caller

    stored = expired.accounts.read()
    revoked, spent = simulator.requests("revoke")[0].body["token"], simulator.requests("refresh")[0].body
    assert revoked != spent["refresh_token"]
    assert (stored.active.tokens, stored.revocations[0].state) == (None, RevocationState.CONFIRMED)


async def test_a_disconnect_in_chatgpt_is_noticed_at_the_next_request(signed_in, simulator):
    simulator.revoke_grants()
    with fails("SIGN_IN_REQUIRED"):
        await signed_in.catalogs.refresh()
    assert status(signed_in) is Status.SIGN_IN_REQUIRED


async def test_a_forgotten_registration_leads_to_a_new_one(expired, simulator):
    simulator.forget_registrations()
    with fails("REGISTRATION_REJECTED", "--new"):
        await expired.sessions.access()


async def test_a_late_report_of_revocation_spares_newer_tokens(signed_in):
    old = await signed_in.sessions.access()
    new = await signed_in.sessions.access(rejected=old)
    await signed_in.sessions.end_grant(old)
    assert status(signed_in) is Status.SIGNED_IN
    await signed_in.sessions.end_grant(new)
    assert status(signed_in) is Status.SIGN_IN_REQUIRED
