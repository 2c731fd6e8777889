"""Editing the route: validation, CA files, and testing before saving."""

import sys
import threading

import pytest
from cryptography.hazmat.primitives.serialization import Encoding

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.network import client
from siwc_desktop.core.network.draft import RouteDraft, RouteField
from siwc_desktop.core.network.trust import MAX_CA_FILE_BYTES
from siwc_desktop.core.settings import RouteMode
from siwc_desktop.simulator import Fault, faults
from tests.support.proxies import Authority
from tests.support.routing import change_network, draft_for, fetch, use_proxy


def test_all_problems_are_reported_at_once():
    draft = RouteDraft(RouteMode.HTTP, "a b", "70000", "corp:me", "line\nbreak")
    assert set(draft.problems()) == set(RouteField)
    assert RouteDraft(RouteMode.SOCKS5, " [::1] ", "１０８０", "a:b", "密 码").problems() == {}
    assert RouteDraft(RouteMode.DIRECT, "a b").problems() == {}


async def test_a_draft_is_tried_with_its_own_password_and_nothing_is_saved(
    far_provider, far_service, proxy, authority
):
    before = far_provider.read_settings()
    proxy.login = ("me", "pw")
    route = await far_provider.test_route(draft_for(proxy, authority, user="me", password="pw"))
    assert route.describe() == f"Through {proxy.url}"
    assert far_provider.read_settings() is before
    assert far_provider.read_accounts().proxy_password is None
    assert [record.headers.get("Authorization") for record in far_service.requests()] == [None, None]


@pytest.mark.parametrize(
    ("endpoint", "fault", "code"),
    [
        ("models", faults.region_blocked(), "REGION_UNSUPPORTED"),
        ("discovery", faults.cloudflare(403), "CLOUDFLARE_CHALLENGE"),
        ("models", faults.cloudflare(520), "HOST_UNAVAILABLE"),
        ("models", Fault(200, "<html>Wi-Fi login"), "HOST_UNEXPECTED_REPLY"),
        ("discovery", Fault(200, "<html>Wi-Fi login"), "DISCOVERY_INVALID"),
    ],
)
async def test_a_route_passes_only_if_both_hosts_really_answer(provider, simulator, endpoint, fault, code):
    simulator.fail(endpoint, fault)
    with pytest.raises(SiwcError, match=code):
        await provider.test_route(RouteDraft())


async def test_the_password_stays_until_it_is_replaced_or_its_user_goes(provider):
    async def save(*fields):
        await provider.save_route(test=False, draft=RouteDraft(*fields))
        return await provider._parts.vault.proxy_password(provider.read_settings().network.password_stamp)

    assert await save(RouteMode.HTTP, "proxy.test", "8080", "me", "pw") == "pw"
    assert await save(RouteMode.HTTP, "proxy.test", "8081", "me") == "pw"
    assert await save(RouteMode.DIRECT) == "pw"
    assert provider.read_settings().network.proxy_port == 8081
    assert await save(RouteMode.HTTP, "proxy.test", "8081") is None
    assert await save(RouteMode.HTTP, "proxy.test", "8080", "me", "pw") == "pw"
    assert await save(RouteMode.HTTP, "other.test", "8080", "me") is None


@pytest.mark.parametrize(
    "saved_as",
    [
        lambda pem, der: b"\xef\xbb\xbf" + pem.replace(b"\n", b"\r\n"),
        lambda pem, der: "# 公司根证书\n".encode("gbk") + pem.replace(b"\n", b" \n\t").rstrip(),
        lambda pem, der: pem.replace(b"\n", b""),
        lambda pem, der: der,
    ],
    ids=["bom-crlf", "comment-indented", "one-line", "der"],
)
async def test_a_ca_file_works_as_people_save_it(far_provider, http_proxy, authority, tmp_path, saved_as):
    path = tmp_path / "ca.cer"
    path.write_bytes(saved_as(authority.path.read_bytes(), authority.certificate.public_bytes(Encoding.DER)))
    await use_proxy(far_provider, http_proxy)
    await change_network(far_provider, ca_file=str(path))
    assert (await fetch(far_provider)).status_code == 200


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (None, "CA_FILE_MISSING"),
        (b"", "CA_FILE_INVALID"),
        (b"-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n", "CA_FILE_INVALID"),
        (bytes(MAX_CA_FILE_BYTES + 1), "CA_FILE_INVALID: .* larger than the limit"),
    ],
    ids=range(4),
)
async def test_a_bad_ca_file_is_not_saved(provider, tmp_path, content, code):
    path = tmp_path / "ca.pem"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(SiwcError, match=code):
        await provider.save_route(test=False, draft=RouteDraft(ca_file=f'"{path}"'))
    assert not provider.home.settings_file.exists()


async def test_trust_is_built_off_the_loop_and_again_only_when_the_file_changes(
    provider, tmp_path, monkeypatch
):
    builders = []
    build = client.build_context
    monkeypatch.setattr(
        client, "build_context", lambda path: builders.append(threading.current_thread()) or build(path)
    )
    await change_network(provider, ca_file=str(Authority(tmp_path).path))
    first = await provider._parts.network.trust()
    assert await provider._parts.network.trust() is first
    with Authority(tmp_path).path.open("a") as file:
        file.write("# renewed\n")
    assert await provider._parts.network.trust() is not first
    assert len(builders) == 2
    assert threading.current_thread() not in builders


@pytest.mark.skipif(sys.platform != "linux", reason="only OpenSSL's store can be replaced for a test")
async def test_the_systems_authorities_count_beside_the_ca_file(
    far_provider, http_proxy, authority, tmp_path, monkeypatch
):
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.path))
    await use_proxy(far_provider, http_proxy)
    await change_network(far_provider, ca_file=str(Authority(tmp_path).path))
    assert (await fetch(far_provider)).status_code == 200
