"""Signs in for real, with a script in place of the browser."""

import asyncio
import signal
import subprocess
import sys
from contextlib import contextmanager

from msgspec.structs import replace

from siwc_desktop.core.accounts.grant import Tokens
from siwc_desktop.core.provider import Provider
from siwc_desktop.simulator import Fault, Gate, approve
from tests.support.commands import environment


async def sign_in(provider, browser=approve, **options):
    visits = []

    def open_url(url):
        visits.append(visit := asyncio.ensure_future(asyncio.to_thread(browser, url)))
        # A broken browser fails the test at once, not after the ten minutes that a sign-in waits.
        visit.add_done_callback(lambda _: visit.cancelled() or (visit.exception() and attempt.cancel()))

    attempt = asyncio.ensure_future(provider.sign_in(open_url, **options))
    try:
        return await attempt
    finally:
        await asyncio.gather(*visits)


def sign_in_blocking(home, browser=approve, **options):
    """For tests and benchmarks that have no event loop."""

    async def sign_in_and_close():
        provider = Provider(home)
        try:
            return await sign_in(provider, browser, **options)
        finally:
            await provider.aclose()

    return asyncio.run(sign_in_and_close())


async def expire_tokens(provider, seconds_left=-3600):
    """Make the active account's saved tokens due for renewal."""

    def expire(stored, key):
        tokens = replace(
            Tokens.of(stored.active, key), expires_at=provider.clock() + seconds_left, refresh_at=1
        )
        return stored.with_account(stored.active_id, tokens=tokens.sealed(key, stored.active_id))

    await provider._parts.vault.update(expire)


def expire_tokens_blocking(home):
    asyncio.run(expire_tokens(Provider(home)))


def shortened_siwc(**constants):
    """The `siwc` command with other constants: `issuer={"REQUEST_SECONDS": 2}`."""
    lines = [
        f"from siwc_desktop.core.accounts import {module}; vars({module}).update({values!r})"
        for module, values in constants.items()
    ]
    lines.append("import runpy; runpy.run_module('siwc_desktop', run_name='__main__')")
    return [sys.executable, "-c", "; ".join(lines)]


@contextmanager
def stopped_after_sending_a_refresh(home, simulator, **constants):
    """A `siwc` command that is stopped, with the rotated tokens on their way to its socket."""
    simulator.fail("refresh", Fault(processed=True, hold=(gate := Gate())))
    command = [*shortened_siwc(**constants), "models"]
    with subprocess.Popen(command, env=environment(home), stdout=subprocess.DEVNULL) as process:
        try:
            gate.wait_reached()
            process.send_signal(signal.SIGSTOP)
            gate.release()
            yield process
        finally:
            process.send_signal(signal.SIGCONT)
