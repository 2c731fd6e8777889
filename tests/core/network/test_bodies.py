import gzip
import subprocess
import sys
import zlib

import httpx
import pytest

from siwc_desktop.base.errors import NetworkError, SiwcError
from siwc_desktop.core.network.replies import edge_refusal, read_body, request_id
from siwc_desktop.simulator import Fault
from tests.support.commands import environment
from tests.support.routing import fetch

GZIP = {"Content-Encoding": "gzip"}


@pytest.mark.parametrize("size", [1, 65536, 65537, 300_000])
@pytest.mark.parametrize("compressed", [False, True])
async def test_the_limit_is_exact_and_counts_decompressed_bytes(provider, simulator, size, compressed):
    body = b"x" * size
    simulator.fail(
        "other", Fault(200, gzip.compress(body), GZIP) if compressed else Fault(200, body), times=2
    )
    async with provider._parts.network.request("GET", simulator.url, headers={}) as response:
        assert await read_body(response, size) == body
    with pytest.raises(SiwcError, match="RESPONSE_TOO_LARGE"):
        await fetch(provider, size - 1, simulator.url)


@pytest.mark.parametrize(
    "body",
    [
        b"plain",
        gzip.compress(b"cut off")[:-6],
        gzip.compress(b"a") + b"more",
        gzip.compress(b"a") + gzip.compress(b"b")[:-1],
    ],
    ids=["not", "cut", "long", "second cut"],
)
async def test_damaged_compression_is_never_taken_for_a_whole_reply(provider, simulator, body):
    simulator.fail("discovery", Fault(200, body, GZIP))
    with pytest.raises(NetworkError, match="RESPONSE_UNDECODABLE"):
        await fetch(provider)


@pytest.mark.parametrize(
    "parts", [(b"one", b"", b"two"), (bytes(65536), b"x" * 200_000, b"end")], ids=range(2)
)
async def test_every_member_of_a_gzip_body_is_read_and_counted(provider, simulator, parts):
    whole = b"".join(parts)
    simulator.fail("other", Fault(200, b"".join(map(gzip.compress, parts)), GZIP), times=2)
    async with provider._parts.network.request("GET", simulator.url, headers={}) as response:
        assert await read_body(response, len(whole)) == whole
    with pytest.raises(SiwcError, match="RESPONSE_TOO_LARGE"):
        await fetch(provider, len(whole) - 1, simulator.url)


def gzip_bomb(gibibytes):
    packer = zlib.compressobj(9, wbits=31)
    first, again = (packer.compress(bytes(1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return first + again * (gibibytes << 10)


CAPPED = """
import asyncio, resource
import psutil
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.home import Home
from siwc_desktop.core.provider import Provider

async def main():
    provider = Provider(Home.from_environment())
    issuer = provider._parts.issuer
    cap = psutil.Process().memory_info().vms + (24 << 20)
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    for _ in range(2):
        try:
            await issuer.discover()
        except SiwcError as error:
            print(error.code)
    await provider.aclose()

asyncio.run(main())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs an address-space limit")
def test_a_gzip_bomb_and_a_huge_body_are_refused_within_24_mib(home, simulator):
    simulator.fail("discovery", Fault(200, gzip_bomb(4), GZIP))
    simulator.fail("discovery", Fault(200, bytes(48 << 20)))
    done = subprocess.run(
        [sys.executable, "-c", CAPPED], env=environment(home), capture_output=True, text=True
    )
    assert done.stdout.split() == ["RESPONSE_TOO_LARGE"] * 2, done.stderr


def test_a_request_id_is_shown_only_if_it_looks_like_one():
    headers = {"x-oai-request-id": "<b>call 555</b>", "x-request-id": "req_1-a", "cf-ray": "8f-SIN"}
    assert request_id(httpx.Response(200, headers=headers)) == "req_1-a"
    assert request_id(httpx.Response(200, headers={"cf-ray": "x" * 200})) is None


@pytest.mark.parametrize(
    ("status", "headers", "body", "code"),
    [
        (403, {}, b'{"error":{"code":"unsupported_country_region_territory"}}', "REGION_UNSUPPORTED"),
        (403, {"cf-mitigated": "challenge"}, b"<html>", "CLOUDFLARE_CHALLENGE"),
        (403, {}, b"error code: 1010", "CLOUDFLARE_CHALLENGE"),
        (302, {"location": "https://portal.test"}, b"", "UNEXPECTED_REDIRECT"),
        (403, {}, b'{"error":{"code":"subscription_sharing_user_not_eligible"}}', None),
        (520, {}, b'<div id="cf-error-details">', None),
    ],
)
def test_refusals_at_the_edge_are_told_apart(status, headers, body, code):
    refusal = edge_refusal(httpx.Response(status, headers=headers), body)
    assert (refusal and refusal.code) == code
