"""The checks of this computer, the route and the account. Those of DSH have a file of their own."""

import asyncio
import socket
import time
from contextlib import aclosing

import pytest
from msgspec.structs import replace

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.settings import RouteMode
from siwc_desktop.diagnostics import harness
from siwc_desktop.diagnostics.doctor import Check, examine
from siwc_desktop.diagnostics.findings import Verdict
from siwc_desktop.diagnostics.network import ConnectionChecks
from siwc_desktop.simulator import Fault, Gate, approve, faults
from tests.support.accounts import sign_in
from tests.support.proxies import HOST, challenge
from tests.support.routing import change_network, closed_port, use_proxy
from tests.support.waiting import until
from tests.support.wine import not_under_wine

OF_DSH = (Check.DSH, Check.PLUGIN, Check.BRIDGE, Check.DEFAULT_MODEL, Check.COMPACTION)


@pytest.fixture(autouse=True)
def _without_a_bridge_process(monkeypatch):
    async def refuse(*_):
        raise SiwcError(Code.BRIDGE_MISSING, "Not started.")

    monkeypatch.setattr(harness, "shake_hands", refuse)


async def problems(provider):
    findings = await examine(provider, {})
    return {check: each.code for check, each in findings.items() if each.code and check not in OF_DSH}


async def test_a_healthy_route_passes_without_spending_or_changing_anything(far_provider, far_service, proxy):
    await use_proxy(far_provider, proxy)
    await sign_in(far_provider)
    far_service.clear_requests()
    before = far_provider.home.accounts_file.read_bytes()

    findings = await examine(far_provider, {})
    assert list(findings) == list(Check)
    not_passed = [check for check, each in findings.items() if each.verdict is not Verdict.PASSED]
    assert not_passed == [Check.DNS, *OF_DSH]
    assert findings[Check.PROXY].message == f"Through {proxy.url}"
    assert {record.endpoint for record in far_service.requests()} == {"discovery", "models"}
    assert far_provider.home.accounts_file.read_bytes() == before


async def test_an_expired_token_is_not_renewed(signed_in, home, simulator):
    async with aclosing(Provider(home, clock=lambda: time.time() + 7200)) as later:
        findings = await examine(later, {})
    assert findings[Check.ACCOUNT].verdict is Verdict.SKIPPED
    assert (findings[Check.CLOCK].verdict, findings[Check.CLOCK].code) == (Verdict.WARNING, "CLOCK_WRONG")
    simulator.expire_access_tokens()
    assert (await examine(signed_in, {}))[Check.ACCOUNT].verdict is Verdict.SKIPPED
    assert simulator.requests("refresh") == []


async def test_a_slow_clock_fails_with_its_size(home):
    async with aclosing(Provider(home, clock=lambda: time.time() - 3650)) as provider:
        finding = (await examine(provider, {}))[Check.CLOCK]
    assert finding.verdict is Verdict.FAILED
    assert "clock is 3,6" in finding.message
    assert "behind" in finding.message


async def test_a_stuck_check_holds_up_no_other(signed_in, simulator):
    simulator.fail("discovery", Fault(hold=(gate := Gate())), times=None)
    heard = set()
    running = asyncio.ensure_future(examine(signed_in, {}, lambda check, _: heard.add(check)))
    await until(lambda: heard == set(Check) - {Check.AUTH_HOST, Check.CLOCK})
    gate.release()
    assert (await running)[Check.AUTH_HOST].verdict is Verdict.PASSED


async def test_a_check_that_crashes_spares_the_others(signed_in, monkeypatch):
    monkeypatch.setattr(signed_in._parts.vault, "check", lambda: {}["canary"])
    assert await problems(signed_in) == {Check.SECRET_STORE: "CHECK_CRASHED"}


@not_under_wine("Wine accepts a certificate whose issuer it does not know")
async def test_one_cause_is_reported_once_by_its_own_check(far_provider, http_proxy):
    await use_proxy(far_provider, http_proxy)
    await sign_in(far_provider)
    await change_network(far_provider, ca_file="")
    assert await problems(far_provider) == {Check.TLS: "CERTIFICATE_UNTRUSTED"}
    http_proxy.refusal = challenge("NTLM")
    assert await problems(far_provider) == {Check.PROXY: "PROXY_AUTH_UNSUPPORTED"}
    await change_network(far_provider, proxy_port=closed_port())
    assert await problems(far_provider) == {Check.PROXY: "PROXY_UNREACHABLE"}
    await change_network(far_provider, route=RouteMode.DIRECT)
    assert await problems(far_provider) == {Check.DNS: "DNS_FAILED"}


@pytest.mark.parametrize(
    ("endpoint", "fault", "expected"),
    [
        ("models", faults.region_blocked(), {Check.API_HOST: "REGION_UNSUPPORTED"}),
        ("discovery", faults.cloudflare(403), {Check.AUTH_HOST: "CLOUDFLARE_CHALLENGE"}),
    ],
)
async def test_refusals_of_the_route_are_named(signed_in, simulator, endpoint, fault, expected):
    simulator.fail(endpoint, fault, times=None)
    assert await problems(signed_in) == expected


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        (faults.api_error(403, "subscription_sharing_user_not_eligible"), "PLAN_NOT_ELIGIBLE"),
        (faults.usage_limit(), "USAGE_LIMIT_REACHED"),
    ],
)
async def test_refusals_of_the_account_are_named(signed_in, simulator, fault, code):
    simulator.fail("models", fault, times=None)
    assert (await problems(signed_in))[Check.ACCOUNT] == code


async def test_a_limit_that_dsh_met_is_shown(signed_in):
    await signed_in._parts.sessions.note_limit(signed_in.read_accounts().active_id, True)
    assert await problems(signed_in) == {Check.ACCOUNT: "USAGE_LIMIT_REACHED"}


async def test_a_sign_in_that_stopped_at_the_exchange_points_to_the_plan(provider):
    with pytest.raises(SiwcError):
        await sign_in(provider, lambda url: approve(url, "free"))
    assert "eligible" in (await examine(provider, {}))[Check.ACCOUNT].next_step


async def test_a_lost_key_is_the_secret_stores_problem_alone(signed_in):
    await signed_in._parts.accounts.update(
        lambda stored: replace(stored, key=replace(stored.key, id="0" * 32))
    )
    assert await problems(signed_in) == {Check.SECRET_STORE: "KEY_LOST"}


async def test_a_taken_sign_in_port_is_no_fault(provider, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        monkeypatch.setattr("siwc_desktop.core.accounts.callback.PREFERRED_PORT", taken.getsockname()[1])
        finding = (await examine(provider, {}))[Check.LOOPBACK]
    assert finding.verdict is Verdict.PASSED
    assert "is taken" in finding.message


@pytest.mark.parametrize(
    ("address", "verdict", "words"),
    [
        ("198.18.0.42", Verdict.PASSED, "TUN mode"),
        ("192.0.2.7", Verdict.PASSED, "both hosts resolve"),
        ("0.0.0.0", Verdict.WARNING, "resolves to this computer"),
    ],
)
async def test_a_fake_ip_is_a_sign_of_tun_and_no_fault(far_provider, dns, address, verdict, words):
    # Only the lookup runs, so nothing connects to these addresses.
    dns[HOST] = address
    finding = await ConnectionChecks(far_provider, far_provider._parts.network).dns()
    assert finding.verdict is verdict
    assert words in finding.message
