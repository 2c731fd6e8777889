"""The entry to the core: all that a front end may ask of the plan. What does the work stays in `parts.py`.

It holds only thin calls, and imports what each needs on first use.
"""

from __future__ import annotations

import signal
import time
from collections.abc import AsyncGenerator, Callable, Iterable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec.structs import replace

from siwc_desktop.base.codes import Code
from siwc_desktop.base.document import Document
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.log import logged
from siwc_desktop.core.accounts.pins import with_pin, without_pin
from siwc_desktop.core.accounts.status import (
    PlanState,
    PlanStatus,
    account_status,
    chosen_status,
    plan_status,
)
from siwc_desktop.core.accounts.store import Account, Accounts, RevocationState, SecretStore
from siwc_desktop.core.catalog.choices import check_size_to_add
from siwc_desktop.core.catalog.context_size import context_size
from siwc_desktop.core.catalog.models import Catalog, Model
from siwc_desktop.core.catalog.saver import SaverPart, with_saver
from siwc_desktop.core.parts import Parts
from siwc_desktop.core.policy.declarations import Value
from siwc_desktop.core.policy.rules import PolicyEdit
from siwc_desktop.core.settings import Appearance, Language, Settings, TransportMode

if TYPE_CHECKING:
    from pathlib import Path

    from siwc_desktop.core.accounts.keyring import KeyHolder
    from siwc_desktop.core.accounts.prompts import SignInStage
    from siwc_desktop.core.accounts.signin import SignIn
    from siwc_desktop.core.accounts.vault import Vault
    from siwc_desktop.core.home import Endpoints, Home
    from siwc_desktop.core.network.client import Network
    from siwc_desktop.core.network.draft import RouteDraft
    from siwc_desktop.core.network.routes import Route
    from siwc_desktop.core.responses.attachments import Read
    from siwc_desktop.core.responses.probe import ProbeResult
    from siwc_desktop.core.responses.reply.chunks import Chunk, SearchResult
    from siwc_desktop.core.responses.request.conversation import Request, Root
    from siwc_desktop.core.responses.search.query import Query
    from siwc_desktop.core.tasks.board import TaskBoard
    from siwc_desktop.core.tasks.journal import Journal
    from siwc_desktop.core.tasks.orders import Orders
    from siwc_desktop.core.transfer.plan import ImportPlan
    from siwc_desktop.core.usage.entries import Purpose
    from siwc_desktop.core.usage.ledger import Ledger
    from siwc_desktop.core.usage.live import Host, Process
    from siwc_desktop.core.usage.notices import NoticeFeed
    from siwc_desktop.core.usage.reports import Overview, Totals

#: A process must close its Provider on each of these, to save a token rotation in flight.
STOP_SIGNALS = tuple(
    signal.Signals[name] for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)
)


class Provider:
    def __init__(
        self,
        home: Home,
        *,
        endpoints: Endpoints | None = None,
        clock: Callable[[], float] = time.time,
        keyring: KeyHolder | None = None,
    ) -> None:
        self.home = home
        self.endpoints = endpoints or home.endpoints
        self._parts = Parts(home, self.endpoints, clock, keyring)
        self._sign_in: SignIn | None = None

    def clock(self) -> float:
        return self._parts.clock()

    @staticmethod
    def preload() -> None:
        """Import the slow parts now, so that no click waits for them and no app update takes them away."""
        from siwc_desktop.core import connectivity  # noqa: F401
        from siwc_desktop.core.accounts import refresh, revocation, signin  # noqa: F401
        from siwc_desktop.core.catalog import download  # noqa: F401
        from siwc_desktop.core.responses import inference, probe, side_calls  # noqa: F401
        from siwc_desktop.core.responses.search import retries  # noqa: F401
        from siwc_desktop.core.tasks import board  # noqa: F401
        from siwc_desktop.core.usage import export, notices  # noqa: F401

    async def aclose(self) -> None:
        """End running streams, and wait until any token rotation or revocation in flight is saved."""
        await self._parts.aclose()

    # What is stored. Each of these raises if its file cannot be read.

    def read_accounts(self) -> Accounts:
        return self._parts.accounts.read()

    def read_settings(self) -> Settings:
        return self._parts.settings.read()

    def current_settings(self) -> Settings:
        """The settings in force: while the file is broken, the last good ones that this process saw."""
        return self._parts.settings.current()

    def subscribe(self, listener: Callable[[], object]) -> Callable[[], None]:
        """Call `listener` when any process changes the accounts, settings or catalog. Returns its undo."""
        return self._parts.watch.subscribe(listener)

    def check_for_changes(self) -> None:
        """Tell the listeners now, without waiting for the next poll."""
        self._parts.watch.check()

    # Requests

    def stream(
        self, request: Request, *, only: TransportMode | None = None, account_id: str | None = None
    ) -> AsyncGenerator[list[Chunk], None]:
        """One attempt on this account, or the active one: a list of chunks for each network read.

        `only` replaces the saved transport, and fails where that would fall back to HTTP.
        """
        return self._parts.inference.stream(request, only=only, account_id=account_id)

    def stream_for_dsh(self, request: Request, read_file: Read) -> AsyncGenerator[list[Chunk], None]:
        """On its session's account, with its PDFs, and without items that the service refuses."""
        return self._parts.side_calls.stream(request, read_file)

    async def search(self, query: Query) -> SearchResult:
        """A web search on its session's account, with its retries."""
        from siwc_desktop.core.responses.search.retries import search

        parts, max_retries = self._parts, self.current_settings().policy.max_retries

        async def catalog() -> Catalog:
            return await parts.catalogs.get(self.session_account(query.root) if query.root else None)

        return await search(query, parts.side_calls.stream, catalog, parts.tracker, max_retries)

    async def probe(
        self,
        slug: str | None = None,
        on_text: Callable[[str], object] = lambda text: None,
        *,
        account_id: str | None = None,
    ) -> ProbeResult:
        """One small request on this account, or the active one. A success clears its limit mark."""
        from siwc_desktop.core.responses.probe import probe_request, read_probe

        model = await self._parts.catalogs.chosen(slug, account_id)
        return await read_probe(self.stream(probe_request(model.slug), account_id=account_id), on_text)

    def close_idle_sockets(self) -> None:
        self._parts.inference.sockets.close_idle()

    async def stop_streams(self) -> None:
        """End every running stream as PLUGIN_DISPOSED, and start no new one."""
        await self._parts.inference.aclose()

    # Activity and usage

    def running(self) -> list[Process]:
        """Each running DSH, and any other process while it has a request. Quick enough to poll."""
        return self._parts.running_now()

    @property
    def tasks(self) -> TaskBoard:
        return self._parts.board

    @property
    def orders(self) -> Orders:
        return self._parts.order_book

    @property
    def task_journal(self) -> Journal:
        """For the process that serves a DSH."""
        return self._parts.journal

    @property
    def process(self) -> Process:
        """How the others see this process."""
        return self._parts.tracker.process

    def announce_host(self, host: Host) -> None:
        """Show this process as a running DSH."""
        self._parts.tracker.serve(host)

    def note_retry(self, session: str | None, purpose: Purpose, seconds: float | None) -> None:
        self._parts.tracker.retry_in(session, purpose, seconds)

    def note_failure(self, model: str, purpose: Purpose, code: Code) -> None:
        self._parts.tracker.note_failure(model, purpose, code)

    def note_summary_failure(self, session: str | None, model: str, code: Code, *, final: bool) -> None:
        self._parts.tracker.summary_failed(session, model, code, final=final)

    def notices(self) -> NoticeFeed:
        from siwc_desktop.core.usage.notices import NoticeFeed

        return NoticeFeed(self._parts.accounts, self.home.accounts_folder)

    def open_ledger(self) -> Ledger:
        """A reader of the usage records. It keeps nothing open, and its queries block."""
        from siwc_desktop.core.tasks.reader import TaskReader
        from siwc_desktop.core.usage.ledger import Ledger

        endings = TaskReader(self.home.tasks_file, self.clock).endings
        return Ledger(self.home.usage_file, self._parts.accounts, self.clock, endings)

    async def usage_overview(self) -> Overview:
        import asyncio

        return await asyncio.to_thread(lambda: self.open_ledger().overview())

    async def usage_today(self) -> Totals:
        import asyncio

        return await asyncio.to_thread(lambda: self.open_ledger().today())

    async def export_usage(self, target: Path) -> int:
        """Cancelling stops it, and leaves `target` as it was."""
        import asyncio
        import threading

        from siwc_desktop.core.usage.export import export

        stop = threading.Event()
        try:
            return await asyncio.to_thread(export, self.open_ledger(), target, stop.is_set)
        finally:
            stop.set()

    async def clear_usage(self) -> None:
        await self._parts.tracker.clear()
        await self.tasks.clear()

    async def set_usage_recording(self, on: bool) -> None:
        await self._parts.settings.update(lambda stored: replace(stored, record_usage=on))

    # Models

    def cached_catalog(self) -> Catalog | None:
        """The active account's saved list. This uses neither the network nor the keyring."""
        return self._parts.catalogs.cached()

    async def catalog(self, *, refresh: bool = False) -> Catalog:
        return await (self._parts.catalogs.refresh() if refresh else self._parts.catalogs.get())

    async def model(self, slug: str) -> Model:
        return await self._parts.catalogs.model(slug)

    async def chosen_model(self, slug: str | None) -> Model:
        """The model with this slug, or the everyday one."""
        return await self._parts.catalogs.chosen(slug)

    def known_models(self) -> list[Model]:
        """Those of every account that is signed in, from the saved lists."""
        return self._parts.catalogs.known()

    async def offered_models(self) -> list[Model]:
        """What DSH's picker lists."""
        return await self._parts.catalogs.offered()

    async def any_model(self, slug: str) -> Model:
        """From the active account's list, or else from another's."""
        return await self._parts.catalogs.any_model(slug)

    def context_size(self, model: Model) -> int | None:
        return context_size(model, self.current_settings())

    async def set_model(self, slug: str, values: Mapping[str, str]) -> Model:
        """Set `context`, `effort` or `verbosity`, as typed. An empty value restores the default."""
        return await self._parts.catalogs.set_values(slug, values)

    async def add_model(self, slug: str, context_size: str) -> Model:
        """Send a test request on the plan, and save the model only if it answers."""
        from siwc_desktop.core.responses.unlisted import add_model

        check_size_to_add(self.read_settings(), slug, context_size)
        return await add_model(slug, context_size, self._parts.catalogs, self._parts.settings, self.stream)

    async def remove_model(self, slug: str) -> None:
        await self._parts.catalogs.remove(slug)

    async def set_saver(self, on: bool, parts: Iterable[SaverPart] = SaverPart) -> None:
        await self._parts.settings.update(lambda stored: with_saver(stored, on, parts))

    # Settings

    async def edit_policy(self, edit: PolicyEdit) -> dict[str, Value]:
        return await self._parts.settings.edit_policy(edit)

    async def set_timing(self, on: bool) -> None:
        await self._parts.settings.update(lambda stored: stored.with_timing(on))

    async def clear_timing(self) -> None:
        await self._parts.timing.clear()

    async def set_language(self, language: Language) -> None:
        await self._parts.settings.update(lambda stored: replace(stored, language=language))

    async def set_appearance(self, appearance: Appearance) -> None:
        await self._parts.settings.update(lambda stored: replace(stored, appearance=appearance))

    async def plan_import(self, incoming: Settings) -> ImportPlan:
        import asyncio

        from siwc_desktop.core.transfer.plan import plan_import

        return await asyncio.to_thread(plan_import, self.read_settings(), incoming)

    async def import_settings(self, plan: ImportPlan) -> None:
        """All of the plan, or nothing."""
        await self._parts.settings.update(plan.carry_out)
        if plan.drops_password:
            with suppress(SiwcError):  # Without its stamp, a password that stays is never used.
                await self._parts.vault.set_proxy_password(None, "")

    async def set_tray(self, on: bool) -> None:
        await self._parts.settings.update(lambda stored: replace(stored, tray=on))

    async def set_notifications(self, on: bool) -> None:
        await self._parts.settings.update(lambda stored: replace(stored, notifications=on))

    async def set_notifying(self, **choices: bool) -> None:
        await self._parts.settings.update(lambda stored: replace(stored, **choices))

    # The network route

    async def route(self) -> Route:
        """The way that a request would go now."""
        return await self._parts.network.route(self.endpoints.api)

    async def system_route(self) -> Route:
        """The way that it would go with the system's proxy setting."""
        return await self._parts.network.system_route(self.endpoints.api)

    def open_network(self) -> Network:
        """A client on the saved route, with no connection kept from earlier requests. Close it."""
        return self._parts.new_network()

    async def set_transport(self, transport: TransportMode) -> None:
        await self._parts.settings.update(
            lambda stored: replace(stored, network=replace(stored.network, transport=transport))
        )

    async def test_route(self, draft: RouteDraft) -> Route:
        return await self._parts.route_editor.test(draft)

    async def save_route(self, draft: RouteDraft, *, test: bool = True) -> Route | None:
        """Gives the tested route. If the test fails, it raises RouteTestError and saves nothing."""
        return await self._parts.route_editor.save(draft, test=test)

    # Accounts

    @property
    def secret_store(self) -> SecretStore:
        return self.read_accounts().secret_store(self.home.secret_store)

    @property
    def store_problem(self) -> SiwcError | None:
        """Why this process could not load the key to the saved sign-ins, when it last tried."""
        return self._parts.store_problem

    def plan_status(self, *, connected: bool = True) -> PlanStatus:
        """From the files, and from what this process last found of the secret store."""
        try:
            self.current_settings()
            stored = self.read_accounts()
            key_problem = self._parts.key_problem(stored.active) if stored.active else None
            return plan_status(stored, key_problem, connected=connected)
        except SiwcError as error:
            return PlanStatus(PlanState.UNREADABLE, None, error)

    def session_status(self, root: Root) -> PlanStatus:
        """The status of the session's account, or of the one that its first request would get."""
        try:
            self.current_settings()
            stored, account_id = self.read_accounts(), self.session_account(root)
            account = stored.find(account_id or stored.active_id)
            return chosen_status(stored, account_id, self._parts.key_problem(account) if account else None)
        except SiwcError as error:
            return PlanStatus(PlanState.UNREADABLE, None, error)

    def session_account(self, root: Root) -> str | None:
        """Its ID, which may be of a removed account. None if it would get the active one."""
        return self._parts.session_accounts.of(root)

    def settle_session(self, root: Root) -> str | None:
        return self._parts.session_accounts.settle(root)

    def note_fork(self, root: Root) -> None:
        self._parts.session_accounts.note_fork(root)

    def account_status(self, account: Account) -> PlanStatus:
        return account_status(account, self._parts.key_problem(account))

    async def probe_secret_store(self, *, unlock: bool = False, reload: bool = True) -> None:
        """Bring the status up to date. Only `unlock` may show a prompt, and never before there are tokens.

        Without `reload`, a key that this process already holds counts, as it does for a request.
        """
        from siwc_desktop.core.accounts.keyring import CAN_READ_QUIETLY

        with suppress(SiwcError):  # The status reports it.
            may_read = unlock or CAN_READ_QUIETLY or self.secret_store is SecretStore.FILE
            if may_read and self.read_accounts().has_tokens:
                await self._parts.vault.check(unlock=unlock, reload=reload)

    async def check_secret_store(self) -> None:
        """Raise if the saved tokens cannot be opened."""
        await self._parts.vault.check()

    def check_accounts_writable(self) -> None:
        self._parts.accounts.prove_writable()

    async def check_token(self) -> bool:
        """List the models with the token as it is, which is free. False if the token needs a renewal."""
        try:
            if access := await self._parts.sessions.peek():
                await self._parts.download_catalog(access)
        except SiwcError as error:
            if error.code is not Code.TOKEN_EXPIRED:
                raise
            return False
        return access is not None

    def open_vault(self, accounts_file: Path) -> Vault:
        """For a reset, which also meets a sandbox's accounts file."""
        from siwc_desktop.core.accounts.vault import Vault

        return Vault(self.home, Document(accounts_file, Accounts()), self._parts.keyring)

    async def move_key(self, store: SecretStore) -> None:
        await self._parts.vault.move_to(store)

    async def sign_in(
        self,
        open_url: Callable[[str], object],
        *,
        account_id: str | None = None,
        new: bool = False,
        enable_plan: bool = False,
        on_stage: Callable[[SignInStage], object] = lambda stage: None,
    ) -> Account:
        """Sign in through the browser that `open_url` opens. Cancel the task to give up."""
        from siwc_desktop.core.accounts.signin import SignIn

        attempt = SignIn(
            self._parts.accounts,
            self._parts.vault,
            self._parts.issuer,
            self._parts.sessions,
            open_url,
            on_stage,
        )
        self._sign_in = attempt
        return await attempt.run(account_id, new=new, enable_plan=enable_plan)

    def paste_callback(self, text: str) -> None:
        """Give the latest sign-in the address that its browser ended on. After an error it still waits."""
        from siwc_desktop.core.accounts.redirect import not_waiting

        if self._sign_in is None:
            raise not_waiting()
        self._sign_in.paste(text)

    async def sign_out(self, account_id: str) -> None:
        """Revoke, then clear the tokens, even if that ends in REMOTE_REVOCATION_UNCONFIRMED."""
        await self._sign_out(account_id, forget=False)

    async def remove_account(self, account_id: str) -> None:
        account = self.read_accounts().get(account_id)
        try:
            await self._sign_out(account.id, forget=True)
        finally:
            if self.read_accounts().find(account.id) is None:
                self._parts.catalogs.discard(account.id)

    async def resume_sign_outs(self) -> None:
        """Finish any revocation whose process died in the middle of it."""
        for revocation in self.read_accounts().revocations:
            if revocation.state is RevocationState.REVOKING:
                with suppress(SiwcError):  # The stored state tells how each one went.
                    await self.sign_out(revocation.account_id)

    async def select_account(self, account_id: str) -> None:
        """For new sessions. The others stay on their accounts."""
        await self._parts.accounts.update(lambda stored: stored.with_active(stored.get(account_id).id))

    async def move_session(self, session_id: str | None, account_id: str) -> None:
        """With its subagents. None moves every session, and selects the account. Ask the user first."""
        from siwc_desktop.core.tasks.database import Edit

        sessions = self._parts.session_accounts
        await (sessions.move(session_id, account_id) if session_id else sessions.move_all(account_id))
        with logged(SiwcError):  # The move holds, and the task shows it from its next turn on.
            await self.tasks.edit([Edit({"account": account_id}, session_id and "root", session_id)])

    async def pin_folder(self, account_id: str, folder: Path) -> None:
        await self._parts.accounts.update(lambda stored: with_pin(stored, account_id, folder))

    async def unpin_folder(self, folder: Path) -> None:
        await self._parts.accounts.update(lambda stored: without_pin(stored, folder))

    async def label_account(self, account_id: str, label: str) -> None:
        await self._parts.accounts.update(lambda stored: stored.with_label(account_id, label))

    async def acknowledge_plan_notice(self) -> None:
        await self._parts.accounts.update(lambda stored: replace(stored, plan_notice_seen=True))

    async def dismiss_limit(self, account_id: str) -> None:
        await self._parts.sessions.note_limit(account_id, False)

    async def dismiss_revocation(self, account_id: str) -> None:
        await self._parts.accounts.update(lambda stored: stored.with_revocation_dismissed(account_id))

    async def _sign_out(self, account_id: str, *, forget: bool) -> None:
        from siwc_desktop.core.accounts.revocation import SignOut

        await SignOut(
            self._parts.accounts, self._parts.vault, self._parts.issuer, self._parts.sessions, account_id
        ).run(forget=forget)
