"""The data folder of someone who has used the app before."""

import asyncio
import sys
from contextlib import aclosing

from siwc_desktop.core.home import Home
from siwc_desktop.core.provider import Provider
from tests.support.accounts import sign_in


def signed_in_home(root, simulator):
    home = Home(root, simulator.url, "keyring" if sys.platform == "win32" else "file")

    async def prepare():
        async with aclosing(Provider(home)) as provider:
            await sign_in(provider)
            await provider.acknowledge_plan_notice()
            await provider._parts.catalogs.refresh()

    asyncio.run(prepare())
    return home
