import random

import pytest

from siwc_desktop.core.responses.transport.compression import compress, zstd
from siwc_desktop.simulator import Fault, faults
from siwc_desktop.simulator.limits import Limits
from tests.core.responses.helpers import ask, failure, request, set_policy, user


def noise(size, seed=0):
    return random.Random(seed).randbytes(size // 2).hex()


LARGE = 1_200_000
LONG = request(user(noise(40_000)))


def encodings(simulator):
    return [record.headers.get("Content-Encoding") for record in simulator.requests("responses")]


async def test_only_large_bodies_are_compressed(signed_in, simulator):
    simulator.limits.plain_body_bytes = 1 << 20
    simulator.catalog["models"][0]["max_context_window"] = 10**7
    for size in (30_000, 33_000, 600_000):
        await ask(signed_in, request(user(noise(size))))
    assert encodings(simulator) == [None, "zstd", "zstd"]
    last = simulator.requests("responses")[-1]
    assert last.sent_size < 0.6 * last.size
    assert last.body["input"][0]["content"][0]["text"] == noise(600_000)


async def test_the_size_limit_counts_the_plain_body(signed_in):
    await set_policy(signed_in, maxRequestBytes=1 << 20)
    assert (await failure(signed_in, request(user("x" * (1 << 20))))).code == "REQUEST_TOO_LARGE"


@pytest.mark.parametrize(
    "sign",
    [
        faults.detail_error(400, "Bad Request"),
        Fault(400, headers={"x-openai-retry-uncompressed": "true"}),
        Fault(415),
        faults.api_error(400, None, "Unsupported Content-Encoding."),
    ],
)
async def test_a_refusal_gets_one_plain_resend_and_is_remembered(signed_in, simulator, sign):
    simulator.fail("responses", sign)
    await ask(signed_in, LONG)
    await ask(signed_in, LONG)
    assert encodings(simulator) == ["zstd", None, None]


async def test_a_refusal_that_a_plain_body_gets_too_is_not_remembered(signed_in, simulator):
    simulator.fail("responses", faults.detail_error(400, "Bad Request"), times=2)
    assert (await failure(signed_in, LONG)).code == "REQUEST_REFUSED"
    await ask(signed_in, LONG)
    assert encodings(simulator) == ["zstd", None, "zstd"]


@pytest.mark.parametrize("fault", [faults.usage_limit(), faults.api_error(400, "invalid_value"), Fault(503)])
async def test_other_refusals_are_not_sent_again(signed_in, simulator, fault):
    simulator.fail("responses", fault)
    await failure(signed_in, LONG)
    assert encodings(simulator) == ["zstd"]


async def test_compression_is_tried_again_once_a_large_plain_body_is_refused(signed_in, simulator):
    simulator.limits.zstd, simulator.limits.plain_body_bytes = False, 1 << 20
    await ask(signed_in, LONG)
    simulator.limits.zstd = True
    assert await ask(signed_in, request(user(noise(LARGE)), model="sample-2.1-orion"))
    assert encodings(simulator) == ["zstd", None, None, "zstd"]


async def test_a_large_body_that_passes_in_no_encoding_fails_with_the_true_cause(signed_in, simulator):
    simulator.limits.zstd, simulator.limits.plain_body_bytes = False, 1 << 20
    error = await failure(signed_in, request(user(noise(LARGE)), model="sample-2.1-orion"))
    assert (error.code, "refused the request compressed" in error.message) == ("REQUEST_TOO_LARGE", True)
    assert encodings(simulator) == ["zstd", None, "zstd"]


@pytest.mark.parametrize("size", [40_000, 600_000, 3_000_000])
async def test_a_body_of_any_size_gives_one_sound_frame(size):
    content = noise(size).encode()
    frame = await compress(content)
    assert Limits().decode(frame, "zstd") == content
    assert zstd.get_frame_info(frame).decompressed_size == len(content)
