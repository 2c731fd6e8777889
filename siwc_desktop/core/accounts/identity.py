"""The ID token's checks. No I/O, and no error repeats anything that the token holds."""

import hmac
from collections.abc import Mapping
from typing import Any, NamedTuple

import jwt

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr

CLOCK_LEEWAY_SECONDS = 30


class IdTokenError(SiwcError):
    """The token will never be valid. A signing key that cannot be fetched is a different error."""

    def __init__(self, message: str) -> None:
        super().__init__(Code.ID_TOKEN_INVALID, message)


class Claims(NamedTuple):
    subject: str
    email: str | None
    nonce: str
    valid_from: float
    expires_at: float


def signing_keys(jwks: Mapping[str, Any]) -> dict[str, jwt.PyJWK]:
    entries = jwks.get("keys")
    keys = {}
    for entry in entries if isinstance(entries, list) else ():
        try:
            if (entry["kty"], entry.get("use", "sig"), entry.get("alg", "RS256")) == ("RSA", "sig", "RS256"):
                keys[entry["kid"]] = jwt.PyJWK(entry, "RS256")
        except (jwt.PyJWTError, KeyError, TypeError, ValueError):
            continue  # Skip an invalid key and keep the others.
    return keys


def signing_key_id(token: str) -> str:
    try:
        header = jwt.get_unverified_header(token)
    except jwt.PyJWTError:
        raise IdTokenError(tr("The ID token is malformed.")) from None
    if header.get("alg") != "RS256" or not isinstance(header.get("kid"), str):
        raise IdTokenError(tr("The ID token is not signed with a named RS256 key."))
    return str(header["kid"])


def verified_claims(token: str, key: jwt.PyJWK, issuer: str, client_id: str) -> Claims:
    """Check the signature, and that `issuer` made the token for `client_id`."""
    try:
        claims = jwt.decode(
            token,
            key,
            algorithms=["RS256"],
            audience=client_id,
            issuer=issuer,
            # check_fresh() checks the times, against our clock and with a better message.
            options={
                "require": ["sub", "iat", "exp"],
                "verify_iat": False,
                "verify_exp": False,
                "verify_nbf": False,
            },
        )
    except jwt.InvalidSignatureError:
        raise IdTokenError(tr("The ID token's signature is wrong.")) from None
    except jwt.InvalidAudienceError:
        raise _for_another_app() from None
    except jwt.InvalidIssuerError:
        raise IdTokenError(tr("The ID token comes from another issuer.")) from None
    except jwt.PyJWTError:
        raise IdTokenError(tr("The ID token is malformed.")) from None
    has_other_audiences = claims["aud"] not in (client_id, [client_id])
    if claims.get("azp", None if has_other_audiences else client_id) != client_id:
        raise _for_another_app()
    times = issued, not_before, expires = claims["iat"], claims.get("nbf", 0), claims["exp"]
    if not claims["sub"] or not all(type(each) in (int, float) and 0 <= each < 2**40 for each in times):
        raise IdTokenError(tr("The ID token is malformed."))
    email = claims.get("email")
    email = email if isinstance(email, str) and email.isprintable() and 0 < len(email) <= 320 else None
    return Claims(claims["sub"], email, str(claims.get("nonce", "")), max(issued, not_before), expires)


def check_fresh(claims: Claims, nonce: str, now: float, server_time: float | None) -> None:
    """Check that the token was made just now, for this very attempt."""
    if not hmac.compare_digest(claims.nonce.encode(errors="replace"), nonce.encode()):
        raise IdTokenError(tr("The ID token belongs to another sign-in attempt."))
    if claims.valid_from > now + CLOCK_LEEWAY_SECONDS:
        raise SiwcError(
            Code.CLOCK_WRONG,
            tr("This computer's clock is {seconds:,.0f} seconds behind.", seconds=claims.valid_from - now),
        )
    if claims.expires_at < now - CLOCK_LEEWAY_SECONDS:
        if server_time is not None and server_time < claims.expires_at:
            raise SiwcError(
                Code.CLOCK_WRONG,
                tr("This computer's clock is {seconds:,.0f} seconds ahead.", seconds=now - server_time),
            )
        raise IdTokenError(tr("The ID token has expired."))


def check_subject(claims: Claims, subject: str) -> None:
    if claims.subject != subject:
        raise IdTokenError(tr("The ID token names a different ChatGPT user than this account's."))


def _for_another_app() -> IdTokenError:
    return IdTokenError(tr("The ID token was issued to another app."))
