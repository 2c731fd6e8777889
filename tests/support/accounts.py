"""Signs in for real, with a script in place of the browser."""

import asyncio

from msgspec.structs import replace

from siwc_desktop.core.accounts.grant import Tokens
from siwc_desktop.core.provider import Provider
from siwc_desktop.simulator import approve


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


async def expire_tokens(provider):
    """Make the active account's saved tokens look as they will in an hour."""

    def expire(stored, key):
        tokens = replace(Tokens.of(stored.active, key), expires_at=1, refresh_at=1)
        return stored.with_account(stored.active_id, tokens=tokens.sealed(key, stored.active_id))

    await provider.vault.update(expire)
