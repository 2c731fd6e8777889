import os
import socket
from contextlib import aclosing

from siwc_desktop.core.home import Endpoints
from siwc_desktop.core.provider import Provider
from tests.core.responses.helpers import failure, request, set_policy, user
from tests.support.accounts import sign_in


async def test_a_timeout_says_that_the_upload_had_not_finished(home, simulator):
    async with aclosing(Provider(home)) as provider:
        await sign_in(provider)
        await provider.catalog()
        await set_policy(provider, responseHeadersTimeoutMs=200)
    with socket.create_server(("127.0.0.1", 0)) as never_reads:
        api = f"http://127.0.0.1:{never_reads.getsockname()[1]}/v1"
        async with aclosing(Provider(home, endpoints=Endpoints(simulator.url, api))) as provider:
            error = await failure(provider, request(user(os.urandom(16 << 20).hex())))
    assert (error.deadline, "still being uploaded" in error.message) == (
        "SIWC_RESPONSE_HEADERS_TIMEOUT",
        True,
    )
