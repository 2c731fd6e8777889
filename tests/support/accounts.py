"""Signs in for real, with a script in place of the browser."""

import asyncio

from siwc_desktop.core.provider import Provider
from siwc_desktop.simulator import approve


async def sign_in(provider, browser=approve, **options):
    visits = []
    try:
        return await provider.sign_in(
            lambda url: visits.append(asyncio.ensure_future(asyncio.to_thread(browser, url))), **options
        )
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
