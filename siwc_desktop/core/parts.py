"""Builds the provider's parts, connects them to each other, and closes them.

Each part that needs the network, the keyring or cryptography is imported on first use, so that first paint
and short commands do not wait for it.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from siwc_desktop.base.document import Document
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.accounts.store import Account, Accounts
from siwc_desktop.core.home import Endpoints, Home
from siwc_desktop.core.settings import SettingsFile

if TYPE_CHECKING:
    from siwc_desktop.base.watch import Watch
    from siwc_desktop.core.accounts.grant import Tokens
    from siwc_desktop.core.accounts.issuer import Issuer
    from siwc_desktop.core.accounts.keyring import KeyHolder
    from siwc_desktop.core.accounts.sessions import Access, Sessions
    from siwc_desktop.core.accounts.vault import Vault
    from siwc_desktop.core.catalog.catalogs import Catalogs
    from siwc_desktop.core.connectivity import RouteEditor
    from siwc_desktop.core.network.client import Network
    from siwc_desktop.core.responses.inference import Inference
    from siwc_desktop.core.responses.session_accounts import SessionAccounts
    from siwc_desktop.core.responses.side_calls import SideCalls
    from siwc_desktop.core.tasks.board import TaskBoard
    from siwc_desktop.core.tasks.journal import Journal
    from siwc_desktop.core.tasks.orders import Orders
    from siwc_desktop.core.timing.writer import TimingLog
    from siwc_desktop.core.usage.live import Process
    from siwc_desktop.core.usage.tracker import Tracker


class Parts:
    def __init__(
        self, home: Home, endpoints: Endpoints, clock: Callable[[], float], keyring: KeyHolder | None
    ) -> None:
        self.home = home
        self.endpoints = endpoints
        self.clock = clock
        self.keyring = keyring
        self.settings = SettingsFile(home.settings_file)
        self.accounts = Document(home.accounts_file, Accounts())

    @cached_property
    def watch(self) -> Watch:
        from siwc_desktop.base.watch import Watch

        return Watch(
            self.accounts.read, self.settings.read, self.catalogs.all_cached, self._key_problem_codes
        )

    @cached_property
    def vault(self) -> Vault:
        from siwc_desktop.core.accounts.vault import Vault

        return Vault(self.home, self.accounts, self.keyring)

    @cached_property
    def network(self) -> Network:
        return self.new_network()

    @cached_property
    def issuer(self) -> Issuer:
        from siwc_desktop.core.accounts.issuer import Issuer

        return Issuer(self.endpoints.issuer, self.network, self.clock)

    @cached_property
    def sessions(self) -> Sessions:
        from siwc_desktop.core.accounts.sessions import Sessions

        return Sessions(self.accounts, self.vault, self._refresh, self.clock)

    @cached_property
    def catalogs(self) -> Catalogs:
        from siwc_desktop.core.catalog.catalogs import Catalogs

        async def download(account_id: str) -> bytes:
            return await self.sessions.with_access(self.download_catalog, account_id)

        return Catalogs(self.accounts, self.settings, download, self.clock)

    @cached_property
    def session_accounts(self) -> SessionAccounts:
        from siwc_desktop.core.responses.session_accounts import SessionAccounts

        return SessionAccounts(self.home.sessions_folder, self.accounts, self.clock)

    @cached_property
    def journal(self) -> Journal:
        from siwc_desktop.core.tasks.journal import Journal

        return Journal(self.home, self.settings, self.clock)

    @cached_property
    def order_book(self) -> Orders:
        from siwc_desktop.core.tasks.orders import Orders

        return Orders(self.home.orders_file, self.running_now, self.clock)

    @cached_property
    def board(self) -> TaskBoard:
        from siwc_desktop.core.tasks.board import TaskBoard

        return TaskBoard(
            self.home.tasks_file, self.accounts, self.journal, self.order_book, self.running_now, self.clock
        )

    @cached_property
    def timing(self) -> TimingLog:
        from siwc_desktop.core.timing.writer import TimingLog

        return TimingLog(self.home.timing_folder)

    @cached_property
    def tracker(self) -> Tracker:
        from siwc_desktop.core.usage.tracker import Tracker

        return Tracker(self.home, self.settings, self.accounts, self.clock, self.journal.note_attempt)

    @cached_property
    def inference(self) -> Inference:
        from siwc_desktop.core.responses.attempt import Services
        from siwc_desktop.core.responses.inference import Inference

        parts = self.settings, self.accounts, self.sessions, self.catalogs, self.network, self.timing
        return Inference(
            Services(self.endpoints.api, *parts, self.session_accounts), self.watch, self.tracker
        )

    @cached_property
    def side_calls(self) -> SideCalls:
        from siwc_desktop.core.responses.side_calls import SideCalls

        parts = self.settings, self.catalogs, self.accounts, self.session_accounts, self.clock
        return SideCalls(self.inference.stream_in_session, *parts)

    @cached_property
    def route_editor(self) -> RouteEditor:
        from siwc_desktop.core.connectivity import RouteEditor

        return RouteEditor(self.settings, self.vault, self.endpoints)

    @property
    def store_problem(self) -> SiwcError | None:
        """Known only once something has tried the store."""
        return self.vault.problem if "vault" in vars(self) else None

    def key_problem(self, account: Account) -> SiwcError | None:
        return self.vault.problem_of(account) if "vault" in vars(self) else None

    def _key_problem_codes(self) -> object:
        problems = (self.key_problem(account) for account in self.accounts.read().accounts)
        return [problem.code for problem in problems if problem]

    def running_now(self) -> list[Process]:
        from siwc_desktop.core.usage.live import running

        return running(self.home.running_folder, self.clock())

    def new_network(self) -> Network:
        """A client on the saved route, with no connection kept from earlier requests."""
        from siwc_desktop.core.network.client import Network

        return Network(
            lambda: self.settings.current().network,
            lambda stamp: self.vault.proxy_password(stamp),
            routes_file=self.home.routes_file,
        )

    async def download_catalog(self, access: Access) -> bytes:
        """The raw list, fetched with exactly this token. Nothing is saved."""
        from siwc_desktop.core.catalog.download import download_catalog

        policy = self.settings.current().policy
        return await download_catalog(self.network, self.endpoints.api, access.token, policy)

    async def _refresh(self, account: Account, stale: Tokens | None) -> None:
        from siwc_desktop.core.accounts.refresh import Refresh

        await Refresh(self.accounts, self.vault, self.issuer, account).run(stale)

    async def aclose(self) -> None:
        # The tasks are saved while this process still shows as running, or they would show as interrupted.
        records = ("session_accounts", "journal", "tracker")
        for name in ("inference", "catalogs", "sessions", "watch", "timing", "network", *records):
            if part := vars(self).get(name):
                await part.aclose()
