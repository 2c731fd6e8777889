"""The token endpoint's replies, and the tokens that we keep from them. No I/O."""

import re
from contextlib import suppress
from datetime import datetime

import msgspec

from siwc_desktop.base.json_text import json_object
from siwc_desktop.core.accounts.store import Account
from siwc_desktop.core.accounts.vault import Key

PLAN_SCOPE = "chatgpt.tokens.use.direct"

_DOCUMENTED_LIFETIME = 3600
# A request in this last part of a token's life starts a renewal, and does not wait for it.
_REFRESH_MARGIN = 300
_CLOCK_STEP_SECONDS = 60
# Anything else could not travel in a header.
_TOKEN = re.compile(r"[\x21-\x7e]+")


class Tokens(msgspec.Struct, frozen=True, rename="camel"):
    access_token: str | None
    refresh_token: str | None
    #: On the local clock, as the two below are.
    expires_at: float
    refresh_at: float
    #: Came with a rotation that is saved but not yet checked. Until it is, the tokens are not used.
    unverified_id_token: str | None = None
    lifetime: float = _DOCUMENTED_LIFETIME

    def is_due(self, now: float) -> bool:
        # With more time left than it ever had, the clock was set back, and the token's age is unknown.
        return now >= self.refresh_at or self.expires_at - now > self.lifetime + _CLOCK_STEP_SECONDS

    def __repr__(self) -> str:
        return "Tokens(<secret>)"

    def sealed(self, key: Key, account_id: str) -> bytes:
        return key.seal(account_id, msgspec.json.encode(self))

    @staticmethod
    def of(account: Account, key: Key) -> "Tokens":
        return msgspec.json.decode(key.unseal(account.id, account.tokens or b""), type=Tokens)


class Grant(msgspec.Struct, frozen=True):
    tokens: Tokens
    id_token: str | None
    #: None when the reply names no scope, which a refresh may omit.
    allows_plan: bool | None
    #: The server's clock, from the reply's Date header.
    server_time: float | None

    def __repr__(self) -> str:
        return "Grant(<secret>)"


def parse_grant(body: bytes, now: float, server_time: float | None) -> Grant | None:
    """Takes each usable field by itself: one odd value must not cost a rotated refresh token."""
    reply = json_object(body)
    access, refresh, id_token = (
        _token(reply.get(name)) for name in ("access_token", "refresh_token", "id_token")
    )
    if not (access or refresh or id_token):
        return None
    if str(reply.get("token_type", "bearer")).lower() != "bearer":
        access = None
    lifetime = (_seconds(reply.get("expires_in")) or _DOCUMENTED_LIFETIME) if access else 0
    refresh_after = lifetime - min(_REFRESH_MARGIN, lifetime / 10)
    if earliest := _instant(reply.get("earliest_refresh_at")):
        refresh_after = min(max(refresh_after, earliest - (server_time or now)), lifetime)
    scope = reply.get("scope")
    return Grant(
        Tokens(access, refresh, expires_at=now + lifetime, refresh_at=now + refresh_after, lifetime=lifetime),
        id_token,
        allows_plan=PLAN_SCOPE in scope.split() if isinstance(scope, str) else None,
        server_time=server_time,
    )


def error_codes(body: bytes) -> set[str]:
    """The service puts its code in any of three places."""
    reply = json_object(body)
    error = reply.get("error")
    codes = (reply.get("error_reason"), error.get("code") if isinstance(error, dict) else error)
    return {code for code in codes if isinstance(code, str)}


def _token(value: object) -> str | None:
    return value if isinstance(value, str) and _TOKEN.fullmatch(value) else None


def _seconds(value: object) -> float | None:
    return value if isinstance(value, int | float) and 0 < value < 2**40 and value is not True else None


def _instant(value: object) -> float | None:
    if isinstance(value, str):
        with suppress(ValueError, OverflowError, OSError):  # It may be a number instead.
            return datetime.fromisoformat(value).timestamp()
    return _seconds(value)
