"""The entry point to the core. Each front end reads its two files and calls its methods.

It holds only thin calls, and imports what each needs on first use. The doctor and the reset also look at the
parts themselves, and the ledger and the tracker are used directly.
"""

from __future__ import annotations

import signal
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec.structs import replace

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.accounts.status import PlanState, PlanStatus, account_status, plan_status
from siwc_desktop.core.accounts.store import Account, RevocationState, SecretStore
from siwc_desktop.core.catalog import context
from siwc_desktop.core.catalog.models import Catalog, Model
from siwc_desktop.core.parts import Parts
from siwc_desktop.core.policy.declarations import Value
from siwc_desktop.core.policy.rules import PolicyEdit
from siwc_desktop.core.settings import Appearance, Language, Settings, TransportMode

if TYPE_CHECKING:
    from pathlib import Path

    from siwc_desktop.core.accounts.prompts import SignInStage
    from siwc_desktop.core.accounts.signin import SignIn
    from siwc_desktop.core.network.draft import RouteDraft
    from siwc_desktop.core.network.routes import Route
    from siwc_desktop.core.responses.reply.chunks import Chunk, SearchResult
    from siwc_desktop.core.responses.request.conversation import Request
    from siwc_desktop.core.responses.search.query import Query
    from siwc_desktop.core.transfer.plan import ImportPlan
    from siwc_desktop.core.usage.live import Process
    from siwc_desktop.core.usage.notices import NoticeFeed
    from siwc_desktop.core.usage.reports import Overview, Totals

#: A process must close its Provider on each of these, to save a token rotation in flight.
STOP_SIGNALS = tuple(
    signal.Signals[name] for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)
)


class Provider(Parts):
    _sign_in: SignIn | None = None

    def subscribe(self, listener: Callable[[], object]) -> Callable[[], None]:
        """Call `listener` when any process changes the accounts, settings or catalog. Returns its undo."""
        return self.watch.subscribe(listener)

    def check_for_changes(self) -> None:
        """Tell the listeners now, without waiting for the next poll."""
        self.watch.check()

    # Requests

    def stream(
        self, request: Request, *, only: TransportMode | None = None
    ) -> AsyncGenerator[list[Chunk], None]:
        """One attempt on the active account: a list of chunks for each network read.

        `only` replaces the saved transport, and fails where that would fall back to HTTP.
        """
        return self.inference.stream(request, only=only)

    async def search(self, query: Query) -> SearchResult:
        """A web search on the active account, with its retries."""
        from siwc_desktop.core.responses.search.retries import search

        max_retries = self.settings.current().policy.max_retries
        return await search(query, self.stream, self.catalogs, self.tracker, max_retries)

    def close_idle_sockets(self) -> None:
        self.inference.sockets.close_idle()

    async def stop_streams(self) -> None:
        """End every running stream as PLUGIN_DISPOSED, and start no new one."""
        await self.inference.aclose()

    # Activity and usage

    def running(self) -> list[Process]:
        """Each running DSH, and any other process while it has a request. Quick enough to poll."""
        from siwc_desktop.core.usage.live import running

        return running(self.home.running_folder, self.clock())

    def notices(self) -> NoticeFeed:
        from siwc_desktop.core.usage.notices import NoticeFeed

        return NoticeFeed(self.accounts, self.home.compaction_failure_file)

    async def usage_overview(self) -> Overview:
        import asyncio

        return await asyncio.to_thread(lambda: self.ledger.overview())

    async def usage_today(self) -> Totals:
        import asyncio

        return await asyncio.to_thread(lambda: self.ledger.today())

    async def export_usage(self, target: Path) -> int:
        """Cancelling stops it, and leaves `target` as it was."""
        import asyncio
        import threading

        from siwc_desktop.core.usage.export import export

        stop = threading.Event()
        try:
            return await asyncio.to_thread(export, self.ledger, target, stop.is_set)
        finally:
            stop.set()

    async def clear_usage(self) -> None:
        await self.tracker.writer.clear()

    async def set_usage_recording(self, on: bool) -> None:
        await self.settings.update(lambda stored: replace(stored, record_usage=on))

    # Models

    def cached_catalog(self) -> Catalog | None:
        """The active account's saved list. This uses neither the network nor the keyring."""
        return self.catalogs.cached()

    async def catalog(self, *, refresh: bool = False) -> Catalog:
        return await (self.catalogs.refresh() if refresh else self.catalogs.get())

    async def model(self, slug: str) -> Model:
        return await self.catalogs.model(slug)

    def context_size(self, model: Model) -> int | None:
        return context.context_size(model, self.settings.current())

    async def set_model(self, slug: str, values: Mapping[str, str]) -> Model:
        """Set `context`, `effort` or `verbosity`, as typed. An empty value restores the default."""
        return await self.catalogs.set_values(slug, values)

    async def add_model(self, slug: str, context_size: str) -> Model:
        """Send a test request on the plan, and save the model only if it answers."""
        from siwc_desktop.core.responses.unlisted import add_model

        return await add_model(slug, context_size, self.catalogs, self.settings, self.stream)

    async def remove_model(self, slug: str) -> None:
        await self.catalogs.remove(slug)

    # Settings

    async def edit_policy(self, edit: PolicyEdit) -> dict[str, Value]:
        return await self.settings.edit_policy(edit)

    async def set_timing(self, on: bool) -> None:
        await self.settings.update(lambda stored: stored.with_timing(on))

    async def clear_timing(self) -> None:
        await self.timing.clear()

    async def set_language(self, language: Language) -> None:
        await self.settings.update(lambda stored: replace(stored, language=language))

    async def set_appearance(self, appearance: Appearance) -> None:
        await self.settings.update(lambda stored: replace(stored, appearance=appearance))

    async def plan_import(self, incoming: Settings) -> ImportPlan:
        import asyncio

        from siwc_desktop.core.transfer.plan import plan_import

        return await asyncio.to_thread(plan_import, self.settings.read(), incoming)

    async def import_settings(self, plan: ImportPlan) -> None:
        """All of the plan, or nothing."""
        await self.settings.update(plan.carry_out)
        if plan.drops_password:
            with suppress(SiwcError):  # Without its stamp, a password that stays is never used.
                await self.vault.set_proxy_password(None, "")

    async def set_tray(self, on: bool) -> None:
        await self.settings.update(lambda stored: replace(stored, tray=on))

    async def set_notifications(self, on: bool) -> None:
        await self.settings.update(lambda stored: replace(stored, notifications=on))

    # The network route

    async def route(self) -> Route:
        """The way that a request would go now."""
        return await self.network.route(self.endpoints.api)

    async def system_route(self) -> Route:
        """The way that it would go with the system's proxy setting."""
        return await self.network.system_route(self.endpoints.api)

    async def set_transport(self, transport: TransportMode) -> None:
        await self.settings.update(
            lambda stored: replace(stored, network=replace(stored.network, transport=transport))
        )

    async def test_route(self, draft: RouteDraft) -> Route:
        return await self._route_editor.test(draft)

    async def save_route(self, draft: RouteDraft, *, test: bool = True) -> Route | None:
        """Gives the tested route. If the test fails, it raises RouteTestError and saves nothing."""
        return await self._route_editor.save(draft, test=test)

    # Accounts

    def plan_status(self, *, connected: bool = True) -> PlanStatus:
        """From the files, and from what this process last found of the secret store."""
        try:
            self.settings.current()
            return plan_status(self.accounts.read(), self.store_problem, connected=connected)
        except SiwcError as error:
            return PlanStatus(PlanState.UNREADABLE, None, error)

    def account_status(self, account: Account) -> PlanStatus:
        return account_status(account, self.store_problem)

    async def probe_secret_store(self, *, unlock: bool = False, reload: bool = True) -> None:
        """Bring the status up to date. Only `unlock` may show a prompt, and never before there are tokens.

        Without `reload`, a key that this process already holds counts, as it does for a request.
        """
        from siwc_desktop.core.accounts.keyring import CAN_READ_QUIETLY

        with suppress(SiwcError):  # The status reports it.
            may_read = unlock or CAN_READ_QUIETLY or self.secret_store is SecretStore.FILE
            if may_read and self.accounts.read().has_tokens:
                await self.vault.check(unlock=unlock, reload=reload)

    async def check_secret_store(self) -> None:
        """Raise if the saved tokens cannot be opened."""
        await self.vault.check()

    async def move_key(self, store: SecretStore) -> None:
        await self.vault.move_to(store)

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

        attempt = SignIn(self.accounts, self.vault, self.issuer, self.sessions, open_url, on_stage)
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
        account = self.accounts.read().get(account_id)
        try:
            await self._sign_out(account.id, forget=True)
        finally:
            if self.accounts.read().find(account.id) is None:
                self.catalogs.discard(account.id)

    async def resume_sign_outs(self) -> None:
        """Finish any revocation whose process died in the middle of it."""
        for revocation in self.accounts.read().revocations:
            if revocation.state is RevocationState.REVOKING:
                with suppress(SiwcError):  # The stored state tells how each one went.
                    await self.sign_out(revocation.account_id)

    async def select_account(self, account_id: str) -> None:
        await self.accounts.update(lambda stored: stored.with_active(stored.get(account_id).id))

    def selecting_interrupts(self, account_id: str) -> bool:
        """Whether selecting this account would stop a reply that is running now, in any process."""
        stored = self.accounts.read()
        is_other = stored.get(account_id).id != stored.active_id
        return is_other and any(process.has_open_request for process in self.running())

    async def label_account(self, account_id: str, label: str) -> None:
        await self.accounts.update(lambda stored: stored.with_label(account_id, label))

    async def acknowledge_plan_notice(self) -> None:
        await self.accounts.update(lambda stored: replace(stored, plan_notice_seen=True))

    async def dismiss_limit(self, account_id: str) -> None:
        await self.sessions.note_limit(account_id, False)

    async def dismiss_revocation(self, account_id: str) -> None:
        await self.accounts.update(lambda stored: stored.with_revocation_dismissed(account_id))

    async def _sign_out(self, account_id: str, *, forget: bool) -> None:
        from siwc_desktop.core.accounts.revocation import SignOut

        await SignOut(self.accounts, self.vault, self.issuer, self.sessions, account_id).run(forget=forget)
