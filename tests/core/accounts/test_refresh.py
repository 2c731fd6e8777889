import asyncio
import errno
import os
import signal
import socket
import sys
import time
from contextlib import aclosing

import pytest

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.accounts import account_lock, refresh
from siwc_desktop.core.accounts.grant import parse_grant
from siwc_desktop.core.accounts.issuer import Issuer
from siwc_desktop.core.accounts.status import usable
from siwc_desktop.core.accounts.store import RevocationState, Status
from siwc_desktop.core.provider import Provider
from siwc_desktop.simulator import Fault, Gate, Tamper, faults
from tests.support.accounts import expire_tokens, sign_in, stopped_after_sending_a_refresh
from tests.support.failures import fails
from tests.support.waiting import until

needs_sigstop = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGSTOP")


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
    return provider.read_accounts().active.status


async def still_rotates(home):
    """Whether another process finds a grant that the server still accepts."""
    async with aclosing(Provider(home)) as other:
        access = await other._parts.sessions.access()
        return (await other._parts.sessions.access(rejected=access)).token != access.token


async def outcomes_of_separate_providers(home, count):
    providers = [Provider(home) for _ in range(count)]
    outcomes = await asyncio.gather(
        *(each._parts.sessions.access() for each in providers), return_exceptions=True
    )
    for each in providers:
        await each.aclose()
    return outcomes


@pytest.mark.parametrize(
    ("fields", "refresh_after"),
    [
        ('"expires_in":3600', 3300),
        ('"expires_in":3600,"earliest_refresh_at":4200', 3300),
        ('"expires_in":3600,"earliest_refresh_at":4590', 3590),
        ('"expires_in":3600,"earliest_refresh_at":"1970-01-01T01:16:30Z"', 3590),
        ('"expires_in":3600,"earliest_refresh_at":99999', 3600),
        ('"expires_in":"soon","earliest_refresh_at":[]', 3300),
    ],
)
def test_a_token_is_due_in_its_last_five_minutes_but_never_early(fields, refresh_after):
    grant = parse_grant(f'{{"access_token":"a",{fields}}}'.encode(), now=50_000, server_time=1000)
    assert grant.tokens.refresh_at == 50_000 + refresh_after


async def test_a_fresh_token_costs_no_request_and_hides_itself(signed_in, simulator):
    access = await signed_in._parts.sessions.access()
    assert access.token in simulator.issued_tokens
    assert access.token not in repr(access)
    assert not simulator.requests("refresh")


async def test_concurrent_callers_share_one_rotation(expired, simulator):
    assert await expired._parts.sessions.peek() is None
    accesses = await asyncio.gather(*(expired._parts.sessions.access() for _ in range(20)))
    assert len(set(accesses)) == len(simulator.requests("refresh")) == 1
    assert await still_rotates(expired.home)


async def test_a_rotation_is_saved_although_its_caller_cancels_and_the_provider_closes(expired, simulator):
    simulator.fail("refresh", Fault(processed=True, hold=(gate := Gate())))
    caller = asyncio.ensure_future(expired._parts.sessions.access())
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
        await expired._parts.sessions.access()
    assert (status(expired), expired.read_accounts().active.tokens) == (Status.SIGN_IN_REQUIRED, None)

    await sign_in(expired)
    assert len(simulator.registrations) == 1


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        (faults.cloudflare(), "SIGN_IN_SERVICE_UNAVAILABLE"),
        (Fault(408, "timeout"), "SIGN_IN_SERVICE_UNAVAILABLE"),
        (faults.cloudflare(403), "CLOUDFLARE_CHALLENGE"),
        (faults.region_blocked(), "REGION_UNSUPPORTED"),
        (faults.oauth_error("invalid_client", status=401), "REGISTRATION_REJECTED"),
        (Fault(401, "nonsense"), "SIGN_IN_SERVICE_REFUSED"),
    ],
)
async def test_any_other_failure_keeps_the_grant(expired, simulator, fault, code):
    simulator.fail("refresh", fault)
    with fails(code):
        await expired._parts.sessions.access()
    assert len(simulator.requests("refresh")) == 1
    assert await still_rotates(expired.home)


async def test_a_temporary_failure_in_the_last_minute_uses_the_old_token(provider, simulator):
    offset = [0]
    provider._parts.clock = lambda: time.time() + offset[0]
    await sign_in(provider)
    old = await provider._parts.sessions.access()
    offset[0] = 3545
    simulator.fail("refresh", faults.cloudflare())
    assert await provider._parts.sessions.access() == old
    await until(lambda: (attempt := provider.read_accounts().active.refresh) and attempt.failure)
    assert len(simulator.requests("refresh")) == 1
    assert await provider._parts.sessions.access() == old


async def test_a_due_token_is_renewed_in_the_background_while_it_works(provider, simulator):
    offset = [0]
    provider._parts.clock = lambda: time.time() + offset[0]
    await sign_in(provider)
    old, saved = await provider._parts.sessions.access(), provider.read_accounts().active.tokens
    offset[0] = 3545
    simulator.fail("refresh", Fault(hold=(gate := Gate())))
    assert await provider._parts.sessions.access() == old
    await until(gate.reached.is_set)
    assert await provider._parts.sessions.access() == old
    gate.release()
    await until(lambda: provider.read_accounts().active.tokens != saved)
    assert await provider._parts.sessions.access() != old
    assert len(simulator.requests("refresh")) == 1


async def test_a_failed_background_renewal_is_not_repeated_by_every_request(provider, simulator):
    async def request_at(seconds):
        offset[0] = seconds
        await provider._parts.sessions.access()
        await until(lambda: not provider._parts.sessions._renewals)
        return len(simulator.requests("refresh"))

    offset = [0]
    provider._parts.clock = lambda: start + offset[0]
    start = time.time()
    await sign_in(provider)
    simulator.fail("refresh", Fault(429), times=2)
    assert [await request_at(seconds) for seconds in (3400, 3401, 3429, 3590, 3601)] == [1, 1, 1, 2, 3]


async def test_lost_replies_cause_two_sends_however_many_are_waiting(expired, simulator, monkeypatch):
    monkeypatch.setattr(refresh, "LOST_REPLY_QUIET_SECONDS", 600)
    simulator.fail("refresh", Fault(drop=True), times=None)
    outcomes = await outcomes_of_separate_providers(expired.home, 12)

    assert [outcome.code for outcome in outcomes] == ["CONNECTION_LOST"] * 12
    assert all(0 < outcome.retry_after_ms <= 600_000 for outcome in outcomes)
    with fails("CONNECTION_LOST", "a moment ago"):
        await expired._parts.sessions.access()
    assert len(simulator.requests("refresh")) == 2
    assert status(expired) is Status.SIGNED_IN


async def test_waiters_share_a_refusal(expired, simulator):
    simulator.fail("refresh", faults.cloudflare(), times=None)
    outcomes = await outcomes_of_separate_providers(expired.home, 6)
    assert all(isinstance(outcome, SiwcError) for outcome in outcomes)
    assert len(simulator.requests("refresh")) == 1


async def test_one_lost_request_is_recovered(expired, simulator):
    simulator.fail("refresh", Fault(drop=True))
    assert (await expired._parts.sessions.access()).token in simulator.issued_tokens


async def test_a_rotation_whose_reply_is_lost_ends_in_sign_in_again(expired, simulator):
    simulator.fail("refresh", Fault(drop=True, processed=True))
    with fails("SIGN_IN_REQUIRED", "Sign in again"):
        await expired._parts.sessions.access()


async def test_a_rotation_is_saved_before_it_is_verified(expired, simulator):
    simulator.fail("jwks", faults.cloudflare(), times=2)
    for _ in range(2):
        (outcome,) = await outcomes_of_separate_providers(expired.home, 1)
        assert outcome.code == "SIGN_IN_SERVICE_UNAVAILABLE"
    assert await expired._parts.sessions.peek() is None
    assert (await expired._parts.sessions.access()).token in simulator.issued_tokens
    assert len(simulator.requests("refresh")) == 1


async def test_a_rotation_for_another_user_is_never_used(expired, simulator):
    simulator.tamper_id_token(Tamper.WRONG_SUBJECT)
    with fails("SIGN_IN_REQUIRED"):
        await expired._parts.sessions.access()


async def test_a_reply_without_scope_or_id_token_is_enough(expired, simulator):
    simulator.fail("refresh", Fault(edit=lambda body: [body.pop("scope"), body.pop("id_token")]))
    await expired._parts.sessions.access()
    assert status(expired) is Status.SIGNED_IN


async def test_a_reply_with_an_unusable_access_token_still_saves_the_refresh_token(expired, simulator):
    simulator.fail("refresh", Fault(edit=lambda body: body.update(access_token="a\r\nb")))
    with fails("TOKEN_REPLY_INVALID"):
        await expired._parts.sessions.access()
    assert await still_rotates(expired.home)


async def test_a_withdrawn_scope_disables_plan_use(expired, simulator):
    simulator.fail("refresh", Fault(edit=lambda body: body.update(scope="openid email")))
    with fails("PLAN_PERMISSION_MISSING"):
        await expired._parts.sessions.access()


async def test_nothing_is_sent_when_the_reply_could_not_be_saved(expired, simulator, full_disk):
    before = expired.home.accounts_file.read_bytes()
    full_disk.append("full")
    with fails("STORE_UNWRITABLE", "No space left"):
        await expired._parts.sessions.access()
    with fails("STORE_UNWRITABLE"):
        await expired.sign_in(pytest.fail, new=True)
    assert not simulator.requests("refresh")
    assert expired.home.accounts_file.read_bytes() == before


@pytest.fixture
async def unsaved(expired, simulator, full_disk, monkeypatch):
    """The access that a rotation gave while the disk filled."""
    monkeypatch.setattr(account_lock, "SAVE_PAUSE_SECONDS", 0.02)
    simulator.fail("refresh", Fault(edit=lambda body: full_disk.append("full")))
    yield await expired._parts.sessions.access()
    full_disk.clear()


async def test_unsaved_tokens_are_used_renewed_and_saved_later(
    expired, unsaved, simulator, full_disk, monkeypatch
):
    monkeypatch.setattr(account_lock, "STOPPED_SECONDS", 0.2)
    assert await expired._parts.sessions.access() == await expired._parts.sessions.peek() == unsaved
    assert await expired._parts.download_catalog(unsaved)
    (outcome,) = await outcomes_of_separate_providers(expired.home, 1)
    assert (outcome.code, f"process {os.getpid()}" in outcome.message) == ("REFRESH_BUSY", True)
    renewed = await expired._parts.sessions.access(rejected=unsaved)
    assert renewed != unsaved

    full_disk.clear()
    await until(lambda: not expired._parts.vault.has_unsaved(renewed.account_id))
    assert await outcomes_of_separate_providers(expired.home, 1) == [renewed]
    assert len(simulator.requests("refresh")) == 2
    assert await still_rotates(expired.home)


async def test_unsaved_tokens_get_a_last_try_at_close(expired, unsaved, full_disk):
    full_disk.clear()
    await expired.aclose()
    assert not expired._parts.vault.has_unsaved(unsaved.account_id)
    assert await outcomes_of_separate_providers(expired.home, 1) == [unsaved]


async def test_a_disk_that_stays_full_does_not_hang_the_exit(expired, unsaved, full_disk, monkeypatch):
    monkeypatch.setattr(account_lock, "CLOSE_SECONDS", 0.1)
    await expired.aclose()
    async with aclosing(Provider(expired.home)) as other, other._parts.sessions.lock(unsaved.account_id):
        assert other.read_accounts().active.refresh.outcome_unknown


async def test_a_sign_out_revokes_the_unsaved_token(expired, unsaved, full_disk):
    full_disk.clear()
    await expired.sign_out(unsaved.account_id)
    with fails("SIGN_IN_REQUIRED"):
        await expired._parts.download_catalog(unsaved)
    assert expired.read_accounts().active.tokens is None


@needs_sigstop
async def test_a_stopped_process_reads_its_rotation_on_waking(expired, simulator):
    with stopped_after_sending_a_refresh(expired.home, simulator, issuer={"REQUEST_SECONDS": 2}) as process:
        time.sleep(2.3)  # The pause itself, which outlasts the deadline.
    assert (process.returncode, len(simulator.requests("refresh"))) == (0, 1)
    assert await still_rotates(expired.home)


@needs_sigstop
async def test_a_stopped_holder_is_not_waited_for_while_the_old_token_works(
    signed_in, simulator, monkeypatch
):
    monkeypatch.setattr(account_lock, "STOPPED_SECONDS", 600)
    old = await signed_in._parts.sessions.access()
    await expire_tokens(signed_in, seconds_left=600)
    with stopped_after_sending_a_refresh(signed_in.home, simulator):
        assert await asyncio.wait_for(signed_in._parts.sessions.access(), 20) == old
    assert await signed_in._parts.sessions.access() != old
    assert len(simulator.requests("refresh")) == 1


@needs_sigstop
async def test_a_stopped_holder_is_named_and_its_token_is_left_alone(expired, simulator, monkeypatch):
    monkeypatch.setattr(account_lock, "STOPPED_SECONDS", 0.2)
    account_id = expired.read_accounts().active_id
    with stopped_after_sending_a_refresh(expired.home, simulator) as process:
        for action in (
            expired._parts.sessions.access,
            lambda: expired.sign_in(pytest.fail),
            lambda: expired.sign_out(account_id),
        ):
            with fails("REFRESH_BUSY", rf"“siwc” command \(process {process.pid}\)"):
                await asyncio.wait_for(action(), 20)
        assert (len(simulator.requests("refresh")), simulator.requests("revoke")) == (1, [])
        process.send_signal(signal.SIGCONT)
    await expired.sign_out(account_id)
    assert expired.read_accounts().revocations[0].state is RevocationState.CONFIRMED


async def test_a_slow_holder_is_waited_for(expired, simulator, monkeypatch):
    monkeypatch.setattr(account_lock, "STOPPED_SECONDS", 0.2)
    monkeypatch.setattr(account_lock, "HEARTBEAT_SECONDS", 0.02)
    simulator.fail("refresh", Fault(delay=1))
    first, second = await outcomes_of_separate_providers(expired.home, 2)
    assert first.token == second.token
    assert len(simulator.requests("refresh")) == 1


@pytest.mark.parametrize("lost_first", [False, True])
async def test_a_refresh_that_was_never_sent_says_so_to_all_and_can_be_repeated_at_once(
    expired, simulator, monkeypatch, lost_first
):
    real_send, sends = Issuer._send, []
    with socket.socket() as closed, monkeypatch.context() as patch:
        closed.bind(("127.0.0.1", 0))

        async def send(self, url, form=None):
            if form:
                sends.append(form)
                if len(sends) > lost_first:
                    url = f"http://127.0.0.1:{closed.getsockname()[1]}/"
            return await real_send(self, url, form)

        patch.setattr(Issuer, "_send", send)
        simulator.fail("refresh", Fault(drop=True), times=int(lost_first))
        outcomes = await outcomes_of_separate_providers(expired.home, 3)
    assert {(each.code, each.maybe_sent, each.retry_after_ms) for each in outcomes} == {
        ("CONNECTION_FAILED", False, None)
    }
    assert any("a moment ago" in each.message for each in outcomes)
    assert (await expired._parts.sessions.access()).token in simulator.issued_tokens


@pytest.mark.parametrize(("refusals", "dead"), [(1, False), (2, False), (1, True)])
async def test_a_refused_token_gets_one_refresh_and_one_resend(signed_in, simulator, refusals, dead):
    sent = []

    async def send(access):
        sent.append(access.token)
        if len(sent) <= refusals:
            raise SiwcError(Code.TOKEN_EXPIRED, "Refused.", status=401)
        return "answer"

    if dead:
        simulator.invalidate_grants()
    (outcome,) = await asyncio.gather(signed_in._parts.sessions.with_access(send), return_exceptions=True)
    assert len(simulator.requests("refresh")) == 1
    if dead:
        assert (outcome.code, len(sent), status(signed_in)) == (
            "SIGN_IN_REQUIRED",
            1,
            Status.SIGN_IN_REQUIRED,
        )
    else:
        assert len(sent) == len(set(sent)) == 2
        assert outcome == "answer" if refusals == 1 else outcome.code == "TOKEN_EXPIRED"
        assert await still_rotates(signed_in.home)


@pytest.mark.parametrize("meanwhile", ["replaced", "slept"])
async def test_a_renewed_token_that_went_out_of_date_before_the_resend_is_not_the_end(signed_in, meanwhile):
    sent = []

    async def send(access):
        sent.append(access.token)
        if len(sent) == 2:
            await (
                signed_in._parts.sessions.access(rejected=access)
                if meanwhile == "replaced"
                else expire_tokens(signed_in)
            )
        if len(sent) <= 2:
            raise SiwcError(Code.TOKEN_EXPIRED, "Refused.", status=401)
        return "answer"

    assert await signed_in._parts.sessions.with_access(send) == "answer"
    assert len(set(sent)) == 3


async def test_a_token_from_a_clock_that_was_ahead_is_renewed_once_the_clock_is_right(expired, simulator):
    async with aclosing(Provider(expired.home, clock=lambda: time.time() + 5 * 3600)) as ahead:
        early = await ahead._parts.sessions.access()
        assert await ahead._parts.sessions.access() == early
    await expired._parts.sessions.access()
    await expired._parts.sessions.aclose()  # Waits for the renewal in the background.
    assert await expired._parts.sessions.access() == await expired._parts.sessions.access() != early
    assert len(simulator.requests("refresh")) == 2


@pytest.mark.parametrize("ending", ["invalidate_grants", "revoke_grants"])
async def test_sign_ins_that_keep_ending_name_the_remedy(provider, simulator, ending):
    named = []
    for days_ago in (90, 2, 0):
        await sign_in(provider)
        getattr(simulator, ending)()
        simulator.expire_access_tokens()
        async with aclosing(
            Provider(provider.home, clock=lambda ago=days_ago: time.time() - ago * 86_400)
        ) as then:
            with fails("SIGN_IN_REQUIRED") as failure:
                await then._parts.catalogs.refresh()
        named.append("Log out of all sessions" in failure.value.next_step)
    assert named == [False, False, True]
    with fails("SIGN_IN_REQUIRED", "Log out of all sessions"):
        usable(provider.read_accounts())


@pytest.mark.parametrize("jump", [-86_400 * 400, 86_400 * 400])
async def test_a_clock_jump_costs_one_refresh_and_no_login(signed_in, simulator, jump):
    simulator.expire_access_tokens()
    async with aclosing(Provider(signed_in.home, clock=lambda: time.time() + jump)) as jumped:
        for _ in range(2):
            assert (await jumped._parts.catalogs.refresh()).models
    assert len(simulator.requests("refresh")) == 1


async def test_a_sign_out_that_races_a_refresh_revokes_the_new_token(expired, simulator):
    simulator.fail("refresh", Fault(processed=True, hold=(gate := Gate())))
    caller = asyncio.ensure_future(expired._parts.sessions.access())
    await until(lambda: simulator.requests("refresh"))
    async with aclosing(Provider(expired.home)) as other:
        signing_out = asyncio.ensure_future(other.sign_out(other.read_accounts().active_id))
        await until(lambda: status(other) is Status.SIGNED_OUT)
        gate.release()
        await signing_out
    with fails("SIGN_IN_REQUIRED"):
        await caller

    stored = expired.read_accounts()
    revoked, spent = simulator.requests("revoke")[0].body["token"], simulator.requests("refresh")[0].body
    assert revoked != spent["refresh_token"]
    assert (stored.active.tokens, stored.revocations[0].state) == (None, RevocationState.CONFIRMED)


async def test_a_disconnect_in_chatgpt_is_noticed_at_the_next_request(signed_in, simulator):
    simulator.revoke_grants()
    with fails("SIGN_IN_REQUIRED"):
        await signed_in._parts.catalogs.refresh()
    assert status(signed_in) is Status.SIGN_IN_REQUIRED


async def test_a_forgotten_registration_leads_to_a_new_one(expired, simulator):
    simulator.forget_registrations()
    with fails("REGISTRATION_REJECTED", "--new"):
        await expired._parts.sessions.access()


async def test_a_late_report_of_revocation_spares_newer_tokens(signed_in):
    old = await signed_in._parts.sessions.access()
    new = await signed_in._parts.sessions.access(rejected=old)
    await signed_in._parts.sessions.end_grant(old)
    assert status(signed_in) is Status.SIGNED_IN
    await signed_in._parts.sessions.end_grant(new)
    assert status(signed_in) is Status.SIGN_IN_REQUIRED
