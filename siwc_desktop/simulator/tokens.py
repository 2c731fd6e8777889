"""Full-size signed tokens, and the ways to spoil an ID token."""

import base64
import hashlib
import secrets
import time
import uuid
from enum import StrEnum, auto
from functools import cache
from typing import Literal

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from jwt.algorithms import RSAAlgorithm

from siwc_desktop.simulator.accounts import Grant
from siwc_desktop.simulator.wire import RESOURCE, Json

KEY_ID = "simulator-1"
AUTH_CLAIM = "https://api.openai.com/auth"
ID_TOKEN_LIFETIME = 3600

_Owner = Literal["service", "forger"]


class Tamper(StrEnum):
    FORGED_SIGNATURE = auto()
    UNKNOWN_KID = auto()
    ALG_NONE = auto()
    EXPIRED = auto()
    FUTURE_IAT = auto()
    WRONG_AUDIENCE = auto()
    WRONG_AZP = auto()
    WRONG_ISSUER = auto()
    WRONG_NONCE = auto()
    WRONG_SUBJECT = auto()


@cache
def _key(owner: _Owner) -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def _signed(claims: Json, owner: _Owner = "service", key_id: str = KEY_ID) -> str:
    return jwt.encode(claims, jwt.Key.load(_key(owner), "RS256"), headers={"kid": key_id})


def base64url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def key_set() -> Json:
    public = RSAAlgorithm.to_jwk(_key("service").public_key(), as_dict=True)
    key = {name: public[name] for name in ("kty", "n", "e")}
    return {"keys": [{**key, "kid": KEY_ID, "use": "sig", "alg": "RS256"}]}


def refresh_token() -> str:
    return f"rt.1.{secrets.token_urlsafe(150)}"


def access_token(issuer: str, grant: Grant, now: int, lifetime: int) -> str:
    claims = {
        "sub": grant.registration.account.subject,
        "aud": RESOURCE,
        "client_id": grant.registration.client_id,
        "scope": " ".join(sorted(grant.scopes)),
        "iss": issuer,
        "iat": now,
        "nbf": now,
        "exp": now + lifetime,
        "jti": str(uuid.uuid4()),
        AUTH_CLAIM: {
            "per_user_salt": secrets.token_hex(16),
            "encrypted_auth_metadata": secrets.token_urlsafe(600),
        },
    }
    return _signed(claims)


def id_token(issuer: str, grant: Grant, access: str, nonce: str | None, tamper: Tamper | Json | None) -> str:
    """A dict as `tamper` replaces those claims; a value of None removes one."""
    now = int(time.time())
    account = grant.registration.account
    claims: Json = {
        "iss": issuer,
        "sub": account.subject,
        "aud": [grant.registration.client_id],
        "nonce": nonce,
        "auth_time": now,
        "email": account.email,
        "email_verified": True,
        "name": account.email.partition("@")[0].title(),
        "sid": str(uuid.uuid4()),
        "iat": now,
        "exp": now + ID_TOKEN_LIFETIME,
        "jti": str(uuid.uuid4()),
        "at_hash": base64url(hashlib.sha256(access.encode()).digest()[:16]),
        AUTH_CLAIM: {"per_user_salt": secrets.token_hex(64)},
    }
    claims |= tamper if isinstance(tamper, dict) else _spoiled_claims(now).get(tamper, {})
    claims = {name: value for name, value in claims.items() if value is not None}
    if tamper is Tamper.ALG_NONE:
        return jwt.encode(claims, "", "none", {"kid": KEY_ID})
    forged = tamper in (Tamper.FORGED_SIGNATURE, Tamper.UNKNOWN_KID)
    key_id = "unpublished" if tamper is Tamper.UNKNOWN_KID else KEY_ID
    return _signed(claims, "forger" if forged else "service", key_id)


def _spoiled_claims(now: int) -> dict[Tamper | None, Json]:
    return {
        Tamper.EXPIRED: {"iat": now - 2 * ID_TOKEN_LIFETIME, "exp": now - ID_TOKEN_LIFETIME},
        Tamper.FUTURE_IAT: {"iat": now + ID_TOKEN_LIFETIME // 2},
        Tamper.WRONG_AUDIENCE: {"aud": ["oaiapp_another"]},
        Tamper.WRONG_AZP: {"azp": "oaiapp_another"},
        Tamper.WRONG_ISSUER: {"iss": "https://issuer.example"},
        Tamper.WRONG_NONCE: {"nonce": "another-nonce"},
        Tamper.WRONG_SUBJECT: {"sub": "user-another"},
    }
