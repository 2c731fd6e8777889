"""The browser's half of a sign-in: registration rules, consent, and authorization codes."""

import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlencode

from siwc_desktop.simulator import pages
from siwc_desktop.simulator.accounts import ACCOUNTS, Account, Registration
from siwc_desktop.simulator.records import Record
from siwc_desktop.simulator.wire import (
    ALL_SCOPES,
    IDENTITY_SCOPES,
    RESOURCE,
    Answer,
    RefusedError,
    new_id,
)

DYNAMIC_CLIENT = "dynamic_agent_client"

_UUID4 = r"[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"
_REQUIRED = {
    "response_type": "code",
    "redirect_uri": r"http://127\.0\.0\.1:\d{1,5}/auth/callback",
    "resource": re.escape(RESOURCE),
    "state": ".+",
    "nonce": ".+",
    "code_challenge_method": "S256",
    "code_challenge": "[A-Za-z0-9_-]{43}",
    "ext_agent_host_id": f"urn:uuid:{_UUID4}|urn:ietf:params:oauth:jwk-thumbprint:.+|did:key:.+",
}


@dataclass(frozen=True)
class Code:
    registration: Registration
    request: Mapping[str, str]
    scopes: frozenset[str]


def _refuse(explanation: str, code: str = "invalid_request") -> RefusedError:
    return RefusedError(400, pages.error_page(code, explanation))


class Authorization:
    def __init__(self) -> None:
        self.registrations: dict[str, Registration] = {}
        self.codes: dict[str, Code] = {}
        self._tickets: dict[str, Mapping[str, str]] = {}

    def authorize(self, record: Record) -> Answer:
        request = record.query
        known = self._check(request)
        ticket = secrets.token_urlsafe()
        self._tickets[ticket] = request
        name = known.name if known else request["agent_name_hint"]
        page = pages.consent_page(ticket, name, _offered(known), _offers_plan(known, request))
        return Answer(body=page)

    def consent(self, record: Record) -> Answer:
        form = record.body or {}
        request = self._tickets.pop(form.get("ticket", ""), None)
        if request is None:
            raise _refuse("This page has been used already. Start again from the app.")
        if form.get("decision") not in ("allow", "identity"):
            return _callback(request, error="access_denied")
        known = self._check(request)
        account = ACCOUNTS.get(form.get("account", ""))
        if account is None or account not in _offered(known):
            raise _refuse("This client ID belongs to another account.", "invalid_client")
        if account.plan == "Enterprise":
            explanation = "The administrator of this workspace does not allow other apps."
            raise _refuse(explanation, "3p_delegated_access_policy_denied")

        record.account = account.key
        plan_allowed = form["decision"] == "allow" and _offers_plan(known, request)
        registration = known or Registration(
            new_id("oaiapp", 25),
            account,
            request["ext_agent_host_id"],
            request["agent_name_hint"],
            plan_allowed,
        )
        registration.plan_allowed = plan_allowed
        self.registrations[registration.client_id] = registration
        code = new_id("ac")
        self.codes[code] = Code(registration, request, ALL_SCOPES if plan_allowed else IDENTITY_SCOPES)
        if known:
            return _callback(request, code=code)
        # The callback's scope is not authoritative: it echoes the request, not the grant.
        scope = " ".join(sorted(ALL_SCOPES))
        return _callback(request, code=code, scope=scope, client_id=registration.client_id)

    def _check(self, request: Mapping[str, str]) -> Registration | None:
        """Applies the parameter rules, and returns the registration unless it is a new one."""
        for name, pattern in _REQUIRED.items():
            if not re.fullmatch(pattern, request.get(name, "")):
                raise _refuse(f"{name} is missing or malformed.")
        if set(request.get("scope", "").split(" ")) != ALL_SCOPES:
            raise _refuse("scope must be the whole documented set.", "invalid_scope")
        if "force_reconsent" in request:
            raise _refuse("force_reconsent is not enabled for this integration.")
        if request.get("client_id") == DYNAMIC_CLIENT:
            if not request.get("agent_name_hint"):
                raise _refuse("agent_name_hint is required for a first registration.")
            for name in ("id_token_hint", "login_hint", "prompt"):
                if name in request:
                    raise _refuse(f"{name} must be omitted from a first registration.")
            return None
        known = self.registrations.get(request.get("client_id", ""))
        if known is None:
            raise _refuse("This client_id is not registered.", "invalid_client")
        if "agent_name_hint" in request:
            raise _refuse("agent_name_hint must be omitted once a client ID is issued.")
        if request["ext_agent_host_id"] != known.host_id:
            raise _refuse("ext_agent_host_id differs from the registered one.")
        if request.get("prompt", "consent") != "consent":
            raise _refuse("prompt may only be consent.")
        return known


def _offered(known: Registration | None) -> list[Account]:
    return [known.account] if known else list(ACCOUNTS.values())


def _offers_plan(known: Registration | None, request: Mapping[str, str]) -> bool:
    """A user who once withheld the plan is asked again only with `prompt=consent`."""
    return known is None or known.plan_allowed or "prompt" in request


def _callback(request: Mapping[str, str], **fields: str) -> Answer:
    query = urlencode({**fields, "state": request["state"]})
    return Answer(302, headers={"Location": f"{request['redirect_uri']}?{query}"})
