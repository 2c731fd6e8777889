"""The app's half of a sign-in: discovery, code exchange, single-use refresh and revocation."""

import hashlib
import re
import time
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass

from siwc_desktop.simulator import tokens
from siwc_desktop.simulator.accounts import Grant, GrantState
from siwc_desktop.simulator.authorization import Authorization
from siwc_desktop.simulator.records import Record
from siwc_desktop.simulator.wire import (
    IDENTITY_SCOPES,
    PLAN_SCOPE,
    RESOURCE,
    Answer,
    Json,
    RefusedError,
    error_body,
    oauth_body,
)

DISCOVERY_PATH = "/.well-known/openid-configuration"
JWKS_PATH = "/.well-known/jwks.json"
AUTHORIZE_PATH = "/api/accounts/authorize"
TOKEN_PATH = "/api/accounts/oauth/token"
REVOKE_PATH = "/api/accounts/oauth/revoke"


@dataclass
class _Access:
    grant: Grant
    expires_at: float


def _invalid_request(description: str) -> RefusedError:
    return RefusedError(400, oauth_body("invalid_request", description=description))


class Issuer:
    def __init__(self, authorization: Authorization, lifetime: int) -> None:
        self.url = ""
        self.lifetime = lifetime
        self.tampering: deque[tokens.Tamper | Json] = deque()
        self.issued: list[str] = []
        self._authorization = authorization
        self._access: dict[str, _Access] = {}
        self._grants: dict[str, Grant] = {}

    def discovery(self, record: Record) -> Answer:
        methods = ["client_secret_basic", "client_secret_post", "none"]
        document = {
            "issuer": self.url,
            "authorization_endpoint": self.url + AUTHORIZE_PATH,
            "token_endpoint": self.url + TOKEN_PATH,
            "revocation_endpoint": self.url + REVOKE_PATH,
            "userinfo_endpoint": f"{self.url}/api/accounts/oauth/userinfo",
            "jwks_uri": self.url + JWKS_PATH,
            "scopes_supported": sorted(IDENTITY_SCOPES),
            "response_types_supported": ["code"],
            "response_modes_supported": ["query"],
            "grant_types_supported": ["authorization_code", "refresh_token"],
            "code_challenge_methods_supported": ["S256"],
            "id_token_signing_alg_values_supported": ["RS256"],
            "token_endpoint_auth_methods_supported": methods,
            "revocation_endpoint_auth_methods_supported": methods,
        }
        return Answer(body=document)

    def jwks(self, record: Record) -> Answer:
        return Answer(body=tokens.key_set())

    def unsupported_grant(self, record: Record) -> Answer:
        return Answer(400, oauth_body("unsupported_grant_type"))

    def exchange(self, record: Record) -> Answer:
        form = self._form(record, "code", "code_verifier", "redirect_uri", "resource")
        code = self._authorization.codes.pop(form["code"], None)
        challenge = tokens.base64url(hashlib.sha256(form["code_verifier"].encode()).digest())
        if (
            code is None
            or code.registration.client_id != form["client_id"]
            or code.request["redirect_uri"] != form["redirect_uri"]
            or code.request["code_challenge"] != challenge
            or not re.fullmatch(r"[A-Za-z0-9._~-]{43,128}", form["code_verifier"])
            or code.registration.account.plan == "Free"
        ):
            raise RefusedError(400, oauth_body("invalid_grant"))
        return self._issue(record, Grant(code.registration, code.scopes), code.request["nonce"])

    def refresh(self, record: Record) -> Answer:
        form = self._form(record, "refresh_token", "resource")
        if "scope" in form:
            raise _invalid_request("scope must be omitted from a refresh.")
        grant = self._grants.get(form["refresh_token"])
        if grant is None or grant.registration.client_id != form["client_id"]:
            raise RefusedError(400, oauth_body("invalid_grant", "invalid_refresh_token"))
        if grant.state is not GrantState.LIVE:
            description = "The refresh token has been invalidated."
            body = oauth_body("invalid_grant", "refresh_token_invalidated", description)
            raise RefusedError(400, body)
        if grant.refresh_token != form["refresh_token"]:
            message = "This refresh token has already been used."
            raise RefusedError(401, error_body("refresh_token_reused", message))
        return self._issue(record, grant, nonce=None)

    def revoke(self, record: Record) -> Answer:
        form = self._form(record, "token", "token_type_hint")
        if form["token_type_hint"] != "refresh_token":
            raise _invalid_request("token_type_hint must be refresh_token.")
        grant = self._grants.get(form["token"])
        # A spent token gets the same 200 but revokes nothing, so a stale sign-out is caught.
        if (
            grant
            and grant.refresh_token == form["token"]
            and grant.registration.client_id == form["client_id"]
        ):
            grant.state = GrantState.REVOKED
            record.account = grant.registration.account.key
        return Answer()

    def admit(self, record: Record) -> Grant:
        """The grant behind an API request's bearer token."""
        scheme, _, token = record.headers.get("Authorization", "").partition(" ")
        access = self._access.get(token) if scheme == "Bearer" else None
        if access is None:
            raise RefusedError(401, error_body("invalid_jwt", "The token could not be parsed."))
        record.account = access.grant.registration.account.key
        if access.grant.state is GrantState.REVOKED:
            raise RefusedError(401, error_body("token_revoked", "The token has been revoked."))
        if access.expires_at <= time.time():
            raise RefusedError(401, error_body("token_expired", "The token has expired."))
        if PLAN_SCOPE not in access.grant.scopes:
            code = "chatpass_v2_scope_not_authorized"
            raise RefusedError(403, error_body(code, "The grant does not cover plan use."))
        return access.grant

    def expire_access_tokens(self) -> None:
        for access in list(self._access.values()):
            access.expires_at = 0

    def end_grants(self, state: GrantState) -> None:
        for grant in list(self._grants.values()):
            if grant.state is not GrantState.REVOKED:
                grant.state = state

    def _form(self, record: Record, *required: str) -> Mapping[str, str]:
        form: Mapping[str, str] = record.body or {}
        for name in ("client_id", *required):
            if not form.get(name):
                raise _invalid_request(f"The form field {name} is required.")
        if form.get("resource", RESOURCE) != RESOURCE:
            raise RefusedError(400, oauth_body("invalid_target"))
        if form["client_id"] not in self._authorization.registrations or "client_secret" in form:
            raise RefusedError(401, oauth_body("invalid_client"))
        return form

    def _issue(self, record: Record, grant: Grant, nonce: str | None) -> Answer:
        now = int(time.time())
        tamper = self.tampering.popleft() if self.tampering else None
        access = tokens.access_token(self.url, grant, now, self.lifetime)
        identity = tokens.id_token(self.url, grant, access, nonce, tamper)
        grant.refresh_token = tokens.refresh_token()
        self._grants[grant.refresh_token] = grant
        self._access[access] = _Access(grant, time.time() + self.lifetime)
        self.issued += [access, grant.refresh_token, identity]
        record.account = grant.registration.account.key
        body = {
            "access_token": access,
            "refresh_token": grant.refresh_token,
            "id_token": identity,
            "token_type": "Bearer",
            "expires_in": self.lifetime,
            "scope": " ".join(sorted(grant.scopes)),
            "earliest_refresh_at": now + self.lifetime * 9 // 10,
        }
        return Answer(body=body, headers={"Cache-Control": "no-store"})
