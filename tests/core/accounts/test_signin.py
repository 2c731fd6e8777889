import asyncio
import errno
import socket
import threading
import time
import urllib.error
import urllib.request
from functools import partial
from urllib.parse import parse_qsl, urlsplit

import pytest

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.accounts import callback, signin
from siwc_desktop.core.accounts.prompts import SignInStage
from siwc_desktop.core.accounts.store import Status
from siwc_desktop.simulator import Fault, Gate, Tamper, approve, deny, faults
from siwc_desktop.simulator.consent import callback_url
from tests.support.accounts import sign_in
from tests.support.failures import fails
from tests.support.waiting import until


def query(url):
    return dict(parse_qsl(urlsplit(url).query))


def address(url):
    return ("127.0.0.1", urlsplit(query(url)["redirect_uri"]).port)


def visit(url, **options):
    try:
        reply = urllib.request.urlopen(urllib.request.Request(url, **options), timeout=30)
    except urllib.error.HTTPError as error:
        reply = error
    with reply:
        return reply.status


class Browser:
    """Remembers each link that it was given and each last page that it saw."""

    def __init__(self, act=approve):
        self.act, self.links, self.pages = act, [], []

    def __call__(self, url):
        self.links.append(query(url))
        self.pages.append(self.act(url))


async def test_first_sign_in_registers_and_becomes_active(provider):
    browser, stages = Browser(), []
    account = await sign_in(provider, browser, on_stage=stages.append)

    stored = provider.read_accounts()
    assert (account.email, account.status) == ("personal@example.com", Status.SIGNED_IN)
    assert (stored.active, stored.pending_client_id) == (account, None)
    assert browser.links[0]["client_id"] == "dynamic_agent_client"
    assert browser.links[0]["agent_name_hint"] == "SIWC Desktop"
    assert browser.links[0]["ext_agent_host_id"] == stored.host_id
    assert browser.links[0]["resource"] == "https://api.openai.com/v1"
    assert "re signed in" in browser.pages[0].text
    assert stages == list(SignInStage)


async def test_signing_in_again_reuses_the_registration_with_fresh_secrets(provider, simulator):
    browser = Browser()
    first, second = await sign_in(provider, browser), await sign_in(provider, browser)

    before, again = browser.links
    assert first.id == second.id
    assert len(simulator.registrations) == 1
    assert (again["client_id"], again["login_hint"]) == (first.client_id, first.email)
    assert again["ext_agent_host_id"] == before["ext_agent_host_id"]
    assert not {"agent_name_hint", "id_token_hint", "prompt"} & set(again)
    assert all(before[name] != again[name] for name in ("state", "nonce", "code_challenge"))


async def test_a_second_workspace_gets_its_own_label_and_is_not_activated(signed_in):
    first = signed_in.read_accounts().active
    second = await sign_in(signed_in, partial(approve, account="workspace"), new=True)

    assert (second.subject, second.email) == (first.subject, first.email)
    assert second.label == "personal@example.com (2)"
    assert signed_in.read_accounts().active == first


async def test_plan_permission_comes_from_the_grant_and_can_be_asked_for_again(provider):
    def withhold_but_claim_it(url):
        redirect = callback_url(url, decision="identity")
        visit(redirect.replace("scope=", "scope=chatgpt.tokens.use.direct+"))

    account = await sign_in(provider, withhold_but_claim_it)
    assert account.status is Status.PLAN_DISABLED
    assert not provider.read_accounts().plan_notice_due
    with fails("PLAN_PERMISSION_MISSING"):
        await provider._parts.sessions.access()

    browser = Browser()
    assert (await sign_in(provider, browser, enable_plan=True)).status is Status.SIGNED_IN
    assert browser.links[0]["prompt"] == "consent"
    assert provider.read_accounts().plan_notice_due


async def test_an_ineligible_plan_is_named_and_its_client_id_is_kept(provider, simulator):
    browser = Browser(partial(approve, account="free"))
    for _ in range(2):
        with fails("GRANT_REFUSED", "not eligible"):
            await sign_in(provider, browser)

    assert browser.links[1]["client_id"] == provider.read_accounts().pending_client_id
    assert len(simulator.registrations) == 1
    assert len(simulator.requests("exchange")) == 2
    assert "not eligible" in browser.pages[0].text
    assert provider.read_accounts().accounts == ()


async def test_declining_exchanges_nothing(provider, simulator):
    browser = Browser(deny)
    with fails("SIGN_IN_DECLINED"):
        await sign_in(provider, browser)
    assert "did not finish" in browser.pages[0].text
    assert not simulator.requests("exchange")


@pytest.mark.parametrize("tamper", list(Tamper), ids=lambda tamper: tamper.name)
async def test_a_bad_id_token_changes_no_identity(signed_in, simulator, tamper):
    before, browser = signed_in.read_accounts(), Browser()
    simulator.tamper_id_token(tamper)
    with pytest.raises(SiwcError) as failure:
        await sign_in(signed_in, browser)

    codes = {"UNKNOWN_KID": "SIGNING_KEY_UNKNOWN", "FUTURE_IAT": "CLOCK_WRONG"}
    assert failure.value.code == codes.get(tamper.name, "ID_TOKEN_INVALID")
    assert signed_in.read_accounts() == before
    assert "did not finish" in browser.pages[0].text


@pytest.mark.parametrize(
    "claims", [{"sub": ""}, {"exp": "never"}, {"iat": None}, {"nonce": None}, {"aud": []}]
)
async def test_a_first_sign_in_with_odd_claims_saves_no_identity(provider, simulator, claims):
    simulator.tamper_id_token(claims)
    with fails("ID_TOKEN_INVALID"):
        await sign_in(provider)
    assert provider.read_accounts().accounts == ()


async def test_a_slightly_slow_clock_is_tolerated(provider):
    provider._parts.clock = lambda: time.time() - 5
    assert (await sign_in(provider)).status is Status.SIGNED_IN


@pytest.mark.parametrize(
    ("offset", "words"), [(-600, r"(59\d|60\d) seconds behind"), (7200, r"7,2\d\d seconds ahead")]
)
async def test_a_wrong_clock_is_named_with_its_error(provider, offset, words):
    provider._parts.clock = lambda: time.time() + offset
    with fails("CLOCK_WRONG", words):
        await sign_in(provider)


async def test_a_callback_that_names_another_registration_is_refused(signed_in, simulator):
    def swap_client(url):
        redirect = urlsplit(callback_url(url))
        fields = dict(parse_qsl(redirect.query), client_id="oaiapp_other")
        visit(redirect._replace(query=urllib.parse.urlencode(fields)).geturl())

    with fails("CALLBACK_INVALID"):
        await sign_in(signed_in, swap_client)
    assert len(simulator.requests("exchange")) == 1


async def test_stray_and_idle_connections_do_not_use_up_the_attempt(provider):
    statuses = []

    def noisy_browser(url):
        redirect, base = callback_url(url), query(url)["redirect_uri"]
        with (
            socket.create_connection(address(url)) as idle,
            socket.create_connection(address(url)) as babbler,
        ):
            babbler.sendall(b"\x16\x03\x01 not http\r\n\r\n")
            statuses.append(visit(base.replace("/auth/callback", "/favicon.ico")))
            statuses.append(visit(redirect, method="POST"))
            statuses.append(visit(redirect, headers={"Host": "localhost"}))
            statuses.append(visit(f"{base}?code=x&state=wrong%E4%B8%AD"))
            statuses.append(visit(f"{redirect}&code=second"))
            statuses.append(visit(redirect))
            assert idle.recv(1) == b""

    assert (await sign_in(provider, noisy_browser)).status is Status.SIGNED_IN
    assert statuses == [404, 404, 404, 400, 400, 200]


async def test_the_callback_works_once_and_the_client_id_is_saved_before_the_exchange(provider, simulator):
    simulator.fail("exchange", Fault(hold=(gate := Gate())))
    redirects = []
    attempt = asyncio.ensure_future(
        sign_in(provider, lambda url: redirects.append(callback_url(url)) or visit(redirects[0]))
    )
    await until(lambda: simulator.requests("exchange"))

    assert provider.read_accounts().pending_client_id == query(redirects[0])["client_id"]
    assert await asyncio.to_thread(visit, redirects[0]) == 400
    gate.release()
    await attempt
    assert len(simulator.requests("exchange")) == 1


async def test_an_idle_connection_is_dropped_at_its_deadline(provider, monkeypatch):
    def wait_out_then_approve(url):
        with socket.create_connection(address(url), timeout=30) as idle:
            assert idle.recv(1) == b""
        monkeypatch.setattr(callback, "READ_SECONDS", 30)
        approve(url)

    monkeypatch.setattr(callback, "READ_SECONDS", 0.05)
    assert (await sign_in(provider, wait_out_then_approve)).status is Status.SIGNED_IN


async def test_cancelling_closes_the_listener_and_its_connections(provider, monkeypatch):
    monkeypatch.setattr(callback, "PREFERRED_PORT", 0)
    links = []
    attempt = asyncio.ensure_future(provider.sign_in(links.append))
    await until(lambda: links)
    reader, writer = await asyncio.open_connection(*address(links[0]))
    await asyncio.to_thread(visit, query(links[0])["redirect_uri"])

    attempt.cancel()
    with pytest.raises(asyncio.CancelledError):
        await attempt
    assert await reader.read() == b""
    writer.close()
    with pytest.raises(ConnectionRefusedError):
        await asyncio.open_connection(*address(links[0]))


async def test_a_browser_that_never_returns_ends_in_a_timeout(provider, monkeypatch):
    monkeypatch.setattr(signin, "BROWSER_SECONDS", 0.05)
    with fails("SIGN_IN_TIMEOUT"):
        await provider.sign_in(lambda url: None)


async def test_an_occupied_port_falls_back(provider, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as occupant:
        monkeypatch.setattr(callback, "PREFERRED_PORT", occupant.getsockname()[1])
        await sign_in(provider, browser := Browser())
    assert urlsplit(browser.links[0]["redirect_uri"]).port != callback.PREFERRED_PORT


async def test_losing_the_race_to_listen_closes_the_socket_and_falls_back(provider, monkeypatch):
    real_listen, losers = socket.socket.listen, []

    def listen(self, *backlog):
        if not losers and threading.current_thread() is threading.main_thread():  # Not the simulator.
            losers.append(self)
            raise OSError(errno.EADDRINUSE, "Address already in use")
        real_listen(self, *backlog)

    monkeypatch.setattr(callback, "PREFERRED_PORT", 0)
    monkeypatch.setattr(socket.socket, "listen", listen)
    assert (await sign_in(provider)).status is Status.SIGNED_IN
    assert losers[0].fileno() == -1


async def test_a_reserved_port_falls_back(provider, monkeypatch):
    real_bind, refused = socket.socket.bind, []

    def bind(self, where):
        if where[1] == callback.PREFERRED_PORT:
            refused.append(where)
            raise PermissionError(10013, "reserved")
        real_bind(self, where)

    monkeypatch.setattr(socket.socket, "bind", bind)
    assert (await sign_in(provider)).status is Status.SIGNED_IN
    assert refused


@pytest.mark.parametrize(
    "field", ["issuer", "authorization_endpoint", "token_endpoint", "jwks_uri", "revocation_endpoint"]
)
async def test_discovery_cannot_point_anywhere_else(provider, simulator, field):
    simulator.fail(
        "discovery", Fault(edit=lambda body: body.update({field: f"{simulator.url}@127.0.0.1:9/x"}))
    )
    with fails("DISCOVERY_INVALID"):
        await provider.sign_in(pytest.fail)


@pytest.mark.parametrize(
    ("endpoint", "fault", "code"),
    [
        ("exchange", faults.region_blocked(), "REGION_UNSUPPORTED"),
        ("exchange", faults.redirect("/elsewhere"), "UNEXPECTED_REDIRECT"),
        ("exchange", Fault(200, b" " * (2 << 20), gzip=True), "RESPONSE_TOO_LARGE"),
        ("exchange", Fault(200, "<html>"), "TOKEN_REPLY_INVALID"),
        ("exchange", faults.oauth_error("invalid_client"), "REGISTRATION_REJECTED"),
        ("jwks", faults.cloudflare(), "SIGN_IN_SERVICE_UNAVAILABLE"),
    ],
)
async def test_a_failed_exchange_names_its_cause(provider, simulator, endpoint, fault, code):
    simulator.fail(endpoint, fault)
    with fails(code):
        await sign_in(provider)
    assert provider.read_accounts().accounts == ()
