"""What every API call does when the service turns its token away."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from siwc_desktop.core.auth.sessions import Access, Sessions
from siwc_desktop.core.errors import SiwcError

T = TypeVar("T")


async def with_access(sessions: Sessions, send: Callable[[Access], Awaitable[T]]) -> T:
    """Run `send`, and once more with a refreshed token if it gets a 401 for an expired one."""

    async def send_once(access: Access) -> T:
        try:
            return await send(access)
        except SiwcError as error:
            if error.code == "SIGN_IN_REQUIRED" and error.status == 401:
                await sessions.end_grant(access)
            raise

    access = await sessions.access()
    try:
        return await send_once(access)
    except SiwcError as error:
        if error.code != "TOKEN_EXPIRED" or error.status != 401:
            raise
    return await send_once(await sessions.access(rejected=access))
