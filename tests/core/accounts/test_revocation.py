import asyncio
from contextlib import aclosing
from functools import partial

import pytest

from siwc_desktop.core.accounts import issuer
from siwc_desktop.core.accounts.store import RefreshAttempt, Revocation, RevocationState, Status
from siwc_desktop.core.provider import Provider
from siwc_desktop.simulator import Fault, approve, faults
from tests.support.accounts import sign_in
from tests.support.failures import fails
from tests.support.waiting import until


@pytest.fixture
def account(signed_in, monkeypatch):
    monkeypatch.setattr(issuer, "REVOCATION_PAUSES", (0, 0))
    return signed_in.read_accounts().active


def state_after_restart(provider):
    return [revocation.state for revocation in Provider(provider.home).read_accounts().revocations]


async def test_signing_out_revokes_only_that_account_and_keeps_its_registration(provider, account, simulator):
    other = await sign_in(provider, partial(approve, account="pro"), new=True)
    access = await provider._parts.sessions.access()
    await provider.sign_out(account.id)

    stored = provider.read_accounts()
    assert (stored.active.status, stored.active.tokens) == (Status.SIGNED_OUT, None)
    assert (stored.active.client_id, stored.get(other.id)) == (account.client_id, other)
    assert state_after_restart(provider) == [RevocationState.CONFIRMED]
    with fails("SIGN_IN_REQUIRED"):
        await provider._parts.download_catalog(access)

    await provider.sign_out(account.id)
    assert len(simulator.requests("revoke")) == 1
    await sign_in(provider)
    assert state_after_restart(provider) == []


@pytest.mark.parametrize(
    ("fault", "sends"), [(faults.cloudflare(), 3), (Fault(drop=True), 3), (faults.oauth_error("no"), 1)]
)
async def test_an_unconfirmed_revocation_clears_the_tokens_and_says_so(
    provider, account, simulator, fault, sends
):
    simulator.fail("revoke", fault, times=None)
    with fails("REMOTE_REVOCATION_UNCONFIRMED", "Security and login"):
        await provider.sign_out(account.id)
    assert len(simulator.requests("revoke")) == sends
    assert provider.read_accounts().active.tokens is None
    assert state_after_restart(provider) == [RevocationState.UNCONFIRMED]


async def test_after_a_restored_backup_a_spent_token_confirms_nothing(provider, account):
    backup = provider.home.accounts_file.read_bytes()
    newer = await provider._parts.sessions.access(rejected=await provider._parts.sessions.access())
    provider.home.accounts_file.write_bytes(backup)
    with fails("REMOTE_REVOCATION_UNCONFIRMED"):
        await provider.sign_out(account.id)
    assert await provider._parts.download_catalog(newer)


@pytest.mark.parametrize("reason", [None, "refresh_token_expired"])
async def test_any_dead_grant_but_a_spent_one_confirms(provider, account, simulator, reason):
    simulator.fail("refresh", faults.oauth_error("invalid_grant", reason))
    await provider.sign_out(account.id)
    assert state_after_restart(provider) == [RevocationState.CONFIRMED]


async def test_a_revocation_that_cannot_be_checked_is_unconfirmed(provider, account, simulator):
    simulator.fail("refresh", faults.cloudflare(), times=None)
    with fails("REMOTE_REVOCATION_UNCONFIRMED"):
        await provider.sign_out(account.id)
    assert len(simulator.requests("revoke")) == 1


async def test_tokens_that_the_check_of_a_revocation_gets_are_revoked_too(provider, account, simulator):
    access = await provider._parts.sessions.access()
    simulator.fail("revoke", Fault(200))
    with fails("REMOTE_REVOCATION_UNCONFIRMED"):
        await provider.sign_out(account.id)
    with fails("SIGN_IN_REQUIRED"):
        await provider._parts.download_catalog(access)


async def test_a_retry_can_still_confirm(provider, account, simulator):
    simulator.fail("revoke", faults.cloudflare(), times=2)
    await provider.sign_out(account.id)
    assert state_after_restart(provider) == [RevocationState.CONFIRMED]


async def test_without_a_refresh_token_nothing_is_confirmed(provider, account):
    await provider._parts.sessions.end_grant(await provider._parts.sessions.access())
    with fails("REMOTE_REVOCATION_UNCONFIRMED"):
        await provider.sign_out(account.id)


async def test_a_revocation_outlives_its_killed_process(provider, account, simulator, siwc):
    simulator.fail("revoke", Fault(hang=True))
    with siwc.start("logout") as process:
        await until(lambda: simulator.requests("revoke"))
        process.kill()
    assert state_after_restart(provider) == [RevocationState.REVOKING]
    with fails("SIGN_IN_REQUIRED"):
        await provider._parts.sessions.access()

    await provider.dismiss_revocation(account.id)
    await provider.resume_sign_outs()
    assert state_after_restart(provider) == [RevocationState.CONFIRMED]


async def test_broken_settings_stop_a_sign_out_before_anything_is_lost(provider, account):
    provider.home.settings_file.write_text("{,}")
    async with aclosing(Provider(provider.home)) as later:
        with fails("SETTINGS_INVALID"):
            await later.sign_out(account.id)
    assert provider.read_accounts().active == account


async def test_a_token_that_may_be_spent_stays_unconfirmed_past_a_sign_in(provider, account):
    await provider._parts.accounts.update(
        lambda stored: stored.with_account(account.id, refresh=RefreshAttempt(at=1))
    )
    with fails("REMOTE_REVOCATION_UNCONFIRMED"):
        await provider.sign_out(account.id)
    await sign_in(provider)
    assert state_after_restart(provider) == [RevocationState.UNCONFIRMED]


async def test_every_interrupted_revocation_is_finished(provider, account, simulator):
    second = await sign_in(provider, partial(approve, account="pro"), new=True)
    for each in (account, second):
        interrupted = Revocation(each.id, each.label, RevocationState.REVOKING, at=1)
        provider._parts.accounts.update_blocking(
            lambda stored, each=each, interrupted=interrupted: stored.with_account(
                each.id, status=Status.SIGNED_OUT
            ).with_revocation(each.id, interrupted)
        )
    simulator.fail("revoke", faults.oauth_error("no"))
    await provider.resume_sign_outs()
    assert state_after_restart(provider) == [RevocationState.UNCONFIRMED, RevocationState.CONFIRMED]


async def test_two_sign_outs_at_once_revoke_once(provider, account, simulator):
    await asyncio.gather(provider.sign_out(account.id), provider.sign_out(account.id))
    assert len(simulator.requests("revoke")) == 1


async def test_removing_revokes_then_leaves_no_trace(provider, account, simulator):
    await provider._parts.catalogs.refresh()
    await provider.remove_account(account.id)

    assert len(simulator.requests("revoke")) == 1
    assert provider.read_accounts().active_id is None
    assert account.email not in provider.home.accounts_file.read_text()
    assert not list(provider.home.root.rglob(f"{account.id}.json"))


async def test_an_unconfirmed_revocation_is_shown_after_removal_until_dismissed(provider, account, simulator):
    simulator.fail("revoke", faults.cloudflare(), times=None)
    with fails("REMOTE_REVOCATION_UNCONFIRMED"):
        await provider.remove_account(account.id)
    assert provider.read_accounts().accounts == ()
    assert state_after_restart(provider) == [RevocationState.UNCONFIRMED]
    await provider.dismiss_revocation(account.id)
    assert state_after_restart(provider) == []
