"""One sign-in attempt. Nothing about an identity is saved before every check has passed."""

import asyncio
import base64
import hashlib
import itertools
import re
import secrets
import uuid
from collections.abc import Callable
from functools import partial
from urllib.parse import quote, urlencode

from msgspec.structs import replace

from siwc_desktop import APP_NAME
from siwc_desktop.base.codes import Code
from siwc_desktop.base.deadlines import timeout
from siwc_desktop.base.document import Document
from siwc_desktop.base.errors import NetworkError, SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.base.waiting import until_done
from siwc_desktop.core.accounts import identity, redirect
from siwc_desktop.core.accounts.callback import Listener
from siwc_desktop.core.accounts.grant import PLAN_SCOPE, Grant
from siwc_desktop.core.accounts.issuer import RESOURCE, Issuer
from siwc_desktop.core.accounts.prompts import SignInStage
from siwc_desktop.core.accounts.sessions import Sessions
from siwc_desktop.core.accounts.store import Account, Accounts, RevocationState, Status
from siwc_desktop.core.accounts.vault import Key, Vault
from siwc_desktop.core.home import UNREGISTERED_CLIENT

BROWSER_SECONDS = 600.0

_SCOPE = f"openid profile email offline_access resource.invoke {PLAN_SCOPE}"
_CLIENT_ID = re.compile(r"[A-Za-z0-9_-]{1,200}")


class SignIn:
    def __init__(
        self,
        accounts: Document[Accounts],
        vault: Vault,
        issuer: Issuer,
        sessions: Sessions,
        open_url: Callable[[str], object],
        on_stage: Callable[[SignInStage], object],
    ) -> None:
        self._accounts = accounts
        self._vault = vault
        self._issuer = issuer
        self._sessions = sessions
        self._open_url = open_url
        self._on_stage = on_stage
        self._state, self._nonce, self._verifier = (secrets.token_urlsafe(32) for _ in range(3))
        self._paste: Callable[[str], None] | None = None

    def paste(self, text: str) -> None:
        if self._paste is None:
            raise redirect.not_waiting()
        self._paste(text)

    async def run(self, account_id: str | None, *, new: bool, enable_plan: bool) -> Account:
        self._on_stage(SignInStage.PREPARING)
        known, client_id = (
            (None, None) if new else _registration(self._accounts.read(), account_id, enable_plan)
        )
        # Find a locked keyring, a full disk or a stuck lock now, before the user has consented.
        await self._vault.ensure_key(replace_lost=False)
        await asyncio.to_thread(self._accounts.prove_writable)
        if known:
            async with self._sessions.lock(known.id):
                pass
        host_id = (await self._accounts.update(_with_host_id)).host_id
        self._on_stage(SignInStage.CONNECTING)
        discovery = await self._issuer.discover(fresh=True)

        async with Listener(self._state) as listener:
            query = {
                **self._fresh_parameters(listener.redirect_uri),
                "ext_agent_host_id": host_id,
                "client_id": client_id or UNREGISTERED_CLIENT,
                "agent_name_hint": None if client_id else APP_NAME,
                # No id_token_hint: a browser's arguments are visible to every local process.
                "login_hint": known and known.email,
                "prompt": "consent" if enable_plan and client_id else None,
            }
            given = {name: value for name, value in query.items() if value}
            self._paste = partial(listener.paste, check=partial(_require_whole, sent_id=client_id))
            self._on_stage(SignInStage.WAITING)
            self._open_url(f"{discovery.authorization_endpoint}?{urlencode(given, quote_via=quote)}")
            fields = await _wait_for_browser(listener)

            self._on_stage(SignInStage.VERIFYING)
            code, issued_id = _code_and_client(fields, client_id)
            grant = await self._exchange(code, issued_id, listener.redirect_uri, is_new=client_id is None)
            saving = self._sessions.start(
                self._save(issued_id, await self._verified(grant, issued_id), grant)
            )
            await until_done(saving)  # It is too late to cancel: the tokens must be saved.
            listener.success = _success_page(account := saving.result())
        return account

    async def _exchange(self, code: str, client_id: str, redirect_uri: str, *, is_new: bool) -> Grant:
        before = self._accounts.read().pending_client_id
        if is_new:
            await self._accounts.update(lambda stored: replace(stored, pending_client_id=client_id))
        try:
            return await self._issuer.exchange(client_id, code, self._verifier, redirect_uri)
        except SiwcError as error:
            # A pasted address may have lost the end of the ID, which would fail every later sign-in too.
            if is_new and error.code is Code.REGISTRATION_REJECTED:
                await self._accounts.update(lambda stored: replace(stored, pending_client_id=before))
            raise

    def _fresh_parameters(self, redirect_uri: str) -> dict[str, str]:
        challenge = base64.urlsafe_b64encode(hashlib.sha256(self._verifier.encode()).digest())
        return {
            "response_type": "code",
            "redirect_uri": redirect_uri,
            "scope": _SCOPE,
            "resource": RESOURCE,
            "state": self._state,
            "nonce": self._nonce,
            "code_challenge": challenge.rstrip(b"=").decode(),
            "code_challenge_method": "S256",
        }

    async def _verified(self, grant: Grant, client_id: str) -> identity.Claims:
        if grant.id_token is None or (grant.allows_plan and grant.tokens.access_token is None):
            raise NetworkError(Code.TOKEN_REPLY_INVALID)
        claims = await self._issuer.claims(grant.id_token, client_id)
        identity.check_fresh(claims, self._nonce, self._issuer.clock(), grant.server_time)
        if known := self._accounts.read().find(_account_id(client_id)):
            identity.check_subject(claims, known.subject)
        return claims

    async def _save(self, client_id: str, claims: identity.Claims, grant: Grant) -> Account:
        account_id = _account_id(client_id)

        def add(stored: Accounts, key: Key) -> Accounts:
            if stored.find(account_id) is None:
                label = _distinct_label(stored, claims.email or "ChatGPT")
                account = Account(account_id, client_id, claims.subject, label, Status.SIGNED_OUT)
                stored = replace(stored, accounts=(*stored.accounts, account))
            identity.check_subject(claims, stored.get(account_id).subject)
            if stored.pending_client_id == client_id:
                stored = replace(stored, pending_client_id=None)
            stored = _with_revocation_updated(stored, account_id).with_active(stored.active_id or account_id)
            return stored.with_account(
                account_id,
                email=claims.email,
                status=Status.SIGNED_IN if grant.allows_plan else Status.PLAN_DISABLED,
                tokens=grant.tokens.sealed(key, account_id),
                refresh=None,
            )

        if not self._vault.is_open:
            await self._vault.ensure_key(replace_lost=True)
        async with self._sessions.lock(account_id):
            return (await self._vault.update(add)).get(account_id)


def _registration(
    stored: Accounts, account_id: str | None, enable_plan: bool
) -> tuple[Account | None, str | None]:
    """The account and client ID to reuse. Each new one adds an entry to the user's ChatGPT settings."""
    account = stored.get(account_id) if account_id is not None else stored.active
    active_needs_it = account is not None and (enable_plan or account.status is not Status.SIGNED_IN)
    if stored.pending_client_id and account_id is None and not active_needs_it:
        return None, stored.pending_client_id
    return account, account.client_id if account else None


def _with_revocation_updated(stored: Accounts, account_id: str) -> Accounts:
    """Keep an unconfirmed revocation visible after a new sign-in, which does not revoke the old grant."""
    revocation = stored.revocation(account_id)
    if revocation is None or revocation.state is RevocationState.CONFIRMED:
        return stored.with_revocation(account_id, None)
    return stored.with_revocation(account_id, replace(revocation, state=RevocationState.UNCONFIRMED))


def _with_host_id(stored: Accounts) -> Accounts:
    return replace(stored, host_id=stored.host_id or uuid.uuid4().urn)


def _account_id(client_id: str) -> str:
    return hashlib.sha256(client_id.encode()).hexdigest()[:16]


def _distinct_label(stored: Accounts, name: str) -> str:
    # One e-mail address can have several workspaces, and the service does not name them.
    taken = {account.label for account in stored.accounts}
    labels = itertools.chain([name], (f"{name} ({number})" for number in itertools.count(2)))
    return next(label for label in labels if label not in taken)


async def _wait_for_browser(listener: Listener) -> dict[str, str]:
    try:
        async with timeout(BROWSER_SECONDS):
            return await listener.fields()
    except TimeoutError:
        raise SiwcError(Code.SIGN_IN_TIMEOUT) from None


def _code_and_client(fields: dict[str, str], sent_id: str | None) -> tuple[str, str]:
    if fields.get("error") == "access_denied":
        raise SiwcError(Code.SIGN_IN_DECLINED)
    client_id = fields.get("client_id", sent_id or "")
    issued = _CLIENT_ID.fullmatch(client_id) and client_id != UNREGISTERED_CLIENT
    if "error" in fields or not fields.get("code") or not issued or sent_id not in (None, client_id):
        raise SiwcError(Code.CALLBACK_INVALID)
    return fields["code"], client_id


def _require_whole(fields: dict[str, str], sent_id: str | None) -> None:
    """What is missing from a pasted address was most likely lost in copying it."""
    if "error" not in fields:
        try:
            _code_and_client(fields, sent_id)
        except SiwcError:
            raise redirect.incomplete() from None


def _success_page(account: Account) -> tuple[str, str]:
    if account.status is Status.SIGNED_IN:
        return tr("You're signed in"), tr("You can close this tab.")
    return tr("Signed in, without plan use"), tr("To use your ChatGPT plan, enable plan use in SIWC Desktop.")
