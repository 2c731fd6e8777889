"""Real proxies in front of a TLS service whose name only they know."""

import asyncio
import gc
import logging
import socket
import ssl
from contextlib import aclosing

import httpcore
import pytest

from siwc_desktop import __version__
from siwc_desktop.base.errors import NetworkError, SiwcError
from siwc_desktop.core.accounts.status import usable
from siwc_desktop.core.network import trace, transport
from siwc_desktop.core.network.routes import Reason
from siwc_desktop.core.settings import RouteMode
from siwc_desktop.simulator import Fault, Gate, Pause, Reply, Simulator, Text, faults
from tests.support.accounts import sign_in
from tests.support.proxies import HOST, HttpProxy, SocksProxy, challenge
from tests.support.routing import change_network, closed_port, draft_for, fetch, provider_for, use_proxy
from tests.support.waiting import until
from tests.support.wine import not_under_wine


async def failure(provider):
    with pytest.raises(NetworkError) as caught:
        await fetch(provider)
    assert "Network page" in caught.value.next_step
    return caught.value


async def test_every_call_takes_the_one_route(far_provider, far_service, proxy):
    await use_proxy(far_provider, proxy)
    account = await sign_in(far_provider)
    far_service.expire_access_tokens()
    assert (await far_provider.probe(None)).text
    await far_provider.sign_out(account.id)

    seen = {record.endpoint for record in far_service.requests()}
    assert seen >= {"discovery", "jwks", "exchange", "models", "refresh", "responses", "revoke"}
    assert set(proxy.tunnels) == {(HOST, far_service.port)}
    assert far_service.requests("responses")[0].headers["User-Agent"] == f"siwc-desktop/{__version__}"


async def test_a_region_refusal_is_named_and_keeps_the_tokens(far_provider, far_service, http_proxy):
    await use_proxy(far_provider, http_proxy)
    await sign_in(far_provider)
    far_service.expire_access_tokens()
    far_service.fail("refresh", faults.region_blocked())
    with pytest.raises(NetworkError, match="REGION_UNSUPPORTED"):
        await far_provider.probe(None)
    assert usable(far_provider.read_accounts()).tokens


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (SocksProxy, "ALL_PROXY", "socks://127.0.0.1:{}/"),
        (SocksProxy, "https_proxy", "socks5h://127.0.0.1:{}"),
        (HttpProxy, "HTTPS_PROXY", "127.0.0.1:{}"),
    ],
)
async def test_proxy_variables_work_beside_an_odd_bypass_list(far_provider, monkeypatch, kind, name, value):
    monkeypatch.setenv("NO_PROXY", "[::1],fe11::/16, ::1/128;10.0.0.0/8,*.example,%%%,:,[")
    with kind() as proxy:
        monkeypatch.setenv(name, value.format(proxy.port))
        assert (await fetch(far_provider)).status_code == 200
        route = await far_provider._parts.network.route(far_provider.endpoints.api)
        assert route.describe() == f"Through {proxy.url}, from {name.upper()}"


async def test_a_proxy_that_is_itself_behind_tls(far_provider, authority, monkeypatch):
    with HttpProxy(tls=authority.server_context("localhost")) as proxy:
        monkeypatch.setenv("HTTPS_PROXY", f"https://localhost:{proxy.port}")
        assert (await fetch(far_provider)).status_code == 200


async def test_direct_and_the_bypass_list_ignore_the_proxy(far_provider, http_proxy, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", http_proxy.url)
    monkeypatch.setenv("NO_PROXY", ".siwc.test")
    assert (await failure(far_provider)).code == "DNS_FAILED"
    monkeypatch.delenv("NO_PROXY")
    await change_network(far_provider, route=RouteMode.DIRECT)
    assert (await failure(far_provider)).code == "DNS_FAILED"
    assert http_proxy.connections == 0


async def test_loopback_is_direct_whatever_is_set(provider, http_proxy, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", http_proxy.url)
    assert (await fetch(provider)).status_code == 200
    await use_proxy(provider, http_proxy)
    assert (await fetch(provider)).status_code == 200
    assert http_proxy.connections == 0
    for url in ("http://localhost:1", "http://[::1]:1", "https://127.8.8.8"):
        assert (await provider._parts.network.route(url)).reason is Reason.LOOPBACK


async def test_a_new_route_applies_at_once_and_spares_a_running_stream(far_provider, far_service, http_proxy):
    await use_proxy(far_provider, http_proxy)
    await sign_in(far_provider)
    far_service.script(Reply(Text(["Hel", Pause(until=(gate := Gate())), "lo"])))
    begun = []
    running = asyncio.ensure_future(far_provider.probe(None, begun.append))
    await until(lambda: begun)
    with SocksProxy() as other:
        await use_proxy(far_provider, other)
        await fetch(far_provider)
        assert len(other.tunnels) == 1
        gate.release()
        assert (await running).text == "Hello"
        await until(lambda: http_proxy.open_connections == 0)


async def test_a_password_is_read_once_and_again_when_another_process_changes_it(
    far_provider, far_service, home, proxy, authority, monkeypatch
):
    reads = []
    read = far_provider._parts.vault.proxy_password
    monkeypatch.setattr(
        far_provider._parts.vault, "proxy_password", lambda stamp: reads.append(1) or read(stamp)
    )
    await use_proxy(far_provider, proxy)
    proxy.login = ("用户", "p@ss:word/密")
    assert (await failure(far_provider)).code == "PROXY_AUTH_REQUIRED"

    async with aclosing(provider_for(home, far_service)) as window:
        await window.save_route(
            test=False, draft=draft_for(proxy, authority, user="用户", password="mistyped")
        )
        error = await failure(far_provider)
        assert error.code == "PROXY_AUTH_FAILED"
        assert "mistyped" not in str(error)
        await window.save_route(
            test=False, draft=draft_for(proxy, authority, user="用户", password="p@ss:word/密")
        )
    await asyncio.gather(*(fetch(far_provider) for _ in range(3)))
    assert len(reads) == 2
    assert not any(b"p@ss" in path.read_bytes() for path in home.root.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("answer", "code", "words"),
    [
        (challenge("NTLM"), "PROXY_AUTH_UNSUPPORTED", "needs NTLM"),
        (challenge("Negotiate", "NTLM"), "PROXY_AUTH_UNSUPPORTED", "Kerberos/NTLM"),
        (challenge('Digest realm="a, basic b"'), "PROXY_AUTH_UNSUPPORTED", "Digest"),
        (challenge('NTLM, Basic realm="x"'), "PROXY_AUTH_REQUIRED", "user name"),
        (b"HTTP/1.0 403 secret words\n\n", "PROXY_FORBIDDEN", HOST),
        (b"SSH-2.0-secret\r\n", "PROXY_PROTOCOL", "127.0.0.1"),
        (b"HTTP/1.1 200 OK\r\n" + b"secret: x\r\n" * 7000, "PROXY_PROTOCOL", "127.0.0.1"),
        (HttpProxy.OPENED, "TLS_FAILED", HOST),
    ],
    ids=range(8),
)
async def test_an_http_proxys_refusal_is_named(far_provider, http_proxy, answer, code, words):
    await use_proxy(far_provider, http_proxy)
    http_proxy.refusal = answer
    error = await failure(far_provider)
    assert (error.code, error.maybe_sent) == (code, False)
    assert words in error.message
    assert "secret" not in str(error)


async def test_the_proxy_and_the_destination_fail_differently(far_provider, far_service, proxy):
    await use_proxy(far_provider, proxy)
    far_service.__exit__()
    assert (await failure(far_provider)).code == "PROXY_TUNNEL_FAILED"
    proxy.refusal = proxy.FORBIDDEN
    assert (await failure(far_provider)).code == "PROXY_FORBIDDEN"
    await change_network(far_provider, route=RouteMode.HTTP if proxy.scheme == "socks5" else RouteMode.SOCKS5)
    assert (await failure(far_provider)).code == "PROXY_PROTOCOL"
    await change_network(far_provider, proxy_port=closed_port())
    assert (await failure(far_provider)).code == "PROXY_UNREACHABLE"


async def test_a_silent_proxy_is_given_up_on_and_let_go(far_provider, proxy, monkeypatch):
    await use_proxy(far_provider, proxy)
    proxy.silent = True
    waiting = asyncio.ensure_future(fetch(far_provider))
    await until(lambda: proxy.open_connections)
    waiting.cancel()
    await until(lambda: not proxy.open_connections)

    monkeypatch.setattr(trace, "STEP_SECONDS", 0.2)
    error = await failure(far_provider)
    assert error.code in ("PROXY_TUNNEL_FAILED", "PROXY_UNREACHABLE")
    assert not error.maybe_sent


async def test_a_host_that_is_silent_in_the_tls_handshake_times_out(far_provider, proxy, monkeypatch):
    await use_proxy(far_provider, proxy)
    monkeypatch.setattr(trace, "STEP_SECONDS", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(NetworkError) as caught:
        await fetch(far_provider, url=f"https://{HOST}:{silent.getsockname()[1]}")
    assert (caught.value.code, caught.value.maybe_sent) == ("CONNECTION_TIMEOUT", False)


async def test_the_deadline_of_connecting_does_not_limit_the_reply(provider, simulator, monkeypatch):
    monkeypatch.setattr(trace, "STEP_SECONDS", 0.3)
    simulator.fail("discovery", Fault(delay=0.5))
    assert (await fetch(provider)).status_code == 200


async def test_a_cancel_at_any_moment_leaves_no_socket_or_pool_entry(far_provider, proxy):
    def active_connections():
        kinds = (httpcore.AsyncHTTPConnection, httpcore.AsyncHTTP11Connection)
        return {id(each) for each in gc.get_objects() if type(each) in kinds and not each.is_idle()}

    await use_proxy(far_provider, proxy)
    await far_provider._parts.network.trust()
    before = active_connections()
    for turns in range(10_000):
        running = asyncio.ensure_future(fetch(far_provider))
        for _ in range(turns):
            await asyncio.wait([running], timeout=0.0005)
        if not running.cancel():
            break
        await asyncio.wait([running])
    assert running.result().status_code == 200
    await until(lambda: proxy.open_connections == 1)
    gc.collect()
    assert active_connections() <= before


async def test_a_login_does_no_harm_where_the_proxy_needs_none(far_provider, proxy, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", proxy.url.replace("//", "//me:secret@"))
    assert (await fetch(far_provider)).status_code == 200


async def test_an_impossible_proxy_address_is_named(far_provider, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "127.0.0.256:8080")
    assert (await failure(far_provider)).code == "PROXY_UNREACHABLE"


@not_under_wine("Wine accepts a certificate whose issuer it does not know")
async def test_an_unknown_authority_is_a_certificate_error_until_its_file_is_added(
    far_provider, far_service, authority, proxy
):
    await use_proxy(far_provider, proxy)
    await change_network(far_provider, ca_file="")
    error = await failure(far_provider)
    assert (error.code, error.maybe_sent) == ("CERTIFICATE_UNTRUSTED", False)
    assert far_service.requests() == []
    await change_network(far_provider, ca_file=str(authority.path))
    assert (await fetch(far_provider)).status_code == 200
    context = await far_provider._parts.network.trust()
    assert (context.verify_mode, context.check_hostname) == (ssl.CERT_REQUIRED, True)


@pytest.mark.parametrize(
    ("certificate", "code"),
    [({"host": "other.siwc.test"}, "CERTIFICATE_MISMATCH"), ({"days": -1}, "CERTIFICATE_EXPIRED")],
)
@not_under_wine("Wine cannot verify against a CA file")
async def test_a_ca_file_excuses_no_bad_certificate(far_provider, http_proxy, authority, certificate, code):
    await use_proxy(far_provider, http_proxy)
    with Simulator(tls=authority.server_context(**certificate), host=HOST) as service:
        with pytest.raises(NetworkError, match=code):
            await fetch(far_provider, url=service.url)
        assert service.requests() == []


async def test_only_a_request_that_never_left_is_called_unsent(provider, simulator):
    for fault in (Fault(drop=True), Fault(drop_mid_body=True)):
        simulator.fail("discovery", fault)
        error = await failure(provider)
        assert (error.code, error.maybe_sent) == ("CONNECTION_LOST", True)
    simulator.__exit__()
    error = await failure(provider)
    assert (error.code, error.maybe_sent) == ("CONNECTION_FAILED", False)


async def test_turns_share_one_connection_that_outlasts_a_pause(far_provider, far_service, proxy):
    await use_proxy(far_provider, proxy)
    await sign_in(far_provider)
    assert len(proxy.tunnels) == 2  # The code is exchanged on a new connection.
    for _ in range(3):
        await far_provider.probe(None)
        # The reply is over for its caller a moment before its connection is free.
        await until(lambda: not far_provider._parts.inference.attempts)
    assert len(proxy.tunnels) == 2
    (kept,) = far_provider._parts.network._current.values()
    (pool,) = kept._pools
    (connection,) = pool._pool.connections
    await until(connection.is_idle)
    assert connection._keepalive_expiry == transport.IDLE_SECONDS == 300


async def test_no_request_queues_behind_running_ones(provider, simulator):
    simulator.fail("discovery", Fault(hold=(gate := Gate())), times=None)
    running = asyncio.gather(*(fetch(provider) for _ in range(110)))
    await until(lambda: len(simulator.requests()) == 110)
    gate.release()
    assert {response.status_code for response in await running} == {200}


async def test_requests_at_once_get_a_connection_each_and_keep_them(far_provider, far_service, http_proxy):
    await use_proxy(far_provider, http_proxy)
    for _ in range(3):
        await asyncio.gather(*(fetch(far_provider) for _ in range(5)))
    assert len(http_proxy.tunnels) <= 5
    assert http_proxy.open_connections > 1
    await far_provider._parts.network.aclose()
    await until(lambda: not http_proxy.open_connections)


async def test_a_connection_that_the_server_closed_while_idle_is_replaced(
    far_provider, far_service, http_proxy
):
    await use_proxy(far_provider, http_proxy)
    await fetch(far_provider)
    far_service.__exit__()
    await until(lambda: not http_proxy.open_connections)
    with far_service:
        assert (await fetch(far_provider)).status_code == 200


async def test_no_redirect_is_followed_no_cookie_kept_and_nothing_logged(provider, simulator, caplog):
    caplog.set_level(logging.DEBUG)
    simulator.fail("discovery", Fault(307, headers={"Location": "/elsewhere", "Set-Cookie": "canary=1"}))
    assert (await fetch(provider)).status_code == 307
    await fetch(provider)
    assert [record.headers.get("Cookie") for record in simulator.requests()] == [None, None]
    assert not [record for record in caplog.records if record.name.startswith("http")]


async def test_a_header_cannot_be_split_or_echoed(provider, simulator):
    token = "canary\r\nX-Injected: 1"
    with pytest.raises(ValueError, match="header") as caught:
        async with provider._parts.network.request("GET", simulator.url, headers={"Authorization": token}):
            pass
    assert "canary" not in str(caught.value)
    assert simulator.requests() == []


async def test_broken_settings_never_mean_a_direct_route(home, far_service, dns):
    home.root.mkdir()
    (home.root / "settings.json").write_text('{"version": 1, "network": {"route": "sock5"}}')
    async with aclosing(provider_for(home, far_service)) as provider:
        with pytest.raises(SiwcError, match="SETTINGS_INVALID"):
            await fetch(provider)
