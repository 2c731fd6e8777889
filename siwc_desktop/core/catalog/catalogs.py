"""Each account's last good model list. A fetch can take minutes, so nothing waits for one that need not."""

from __future__ import annotations

import asyncio
import time
from contextlib import suppress
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from siwc_desktop.base.document import Document
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import write_atomically
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.accounts.store import Status
from siwc_desktop.core.catalog.models import MAX_CONTEXT_TOKENS, Catalog, Model, parse_models

if TYPE_CHECKING:
    from siwc_desktop.core.accounts.sessions import Access
    from siwc_desktop.core.provider import Provider
    from siwc_desktop.core.settings import Settings

# By default DSH keeps this many tokens free, and the most recent share of the context must fit beside them.
COMPACTION_HEADROOM = 65_536
_RETAINED_SHARE = 0.16
MAX_CATALOG_BYTES = 8 << 20

_STALE_SECONDS = 6 * 3600
#: Fetches that the user did not ask for are at least this far apart.
_UNASKED_SECONDS = 60


def context_problem(tokens: int | None) -> str | None:
    """Why DSH cannot compact with this context size, if it cannot."""
    if tokens is None:
        return tr("The catalog gives no context size, so DSH cannot compact automatically. Set one yourself.")
    if tokens - COMPACTION_HEADROOM <= int(tokens * _RETAINED_SHARE):
        return tr(
            "DSH keeps {headroom:,} tokens free, so it cannot compact a context this small automatically.",
            headroom=COMPACTION_HEADROOM,
        )
    return None


class Catalogs:
    def __init__(self, provider: Provider) -> None:
        self._provider = provider
        self._files: dict[str, Document[Catalog]] = {}
        self._unsaved: dict[str, Catalog] = {}
        self._fetches: dict[str, asyncio.Task[Catalog]] = {}
        self._fetch_started: dict[str, float] = {}

    def cached(self) -> Catalog | None:
        """The active account's list, with no network or keyring."""
        account = self._provider.accounts.read().active
        if account is None or account.status is not Status.SIGNED_IN:
            return None
        with suppress(SiwcError):  # A damaged copy is simply fetched again.
            catalog = self._unsaved.get(account.id) or self._file(account.id).read()
            return catalog if catalog.fetched_at else None
        return None

    async def get(self) -> Catalog:
        account = self._provider.accounts.read().usable()
        catalog = self.cached()
        if catalog is None or (not catalog.models and self._may_refetch(account.id)):
            return await self.refresh()
        if abs(self._provider.clock() - catalog.fetched_at) > _STALE_SECONDS and self._may_refetch(
            account.id
        ):
            self._fetching(account.id)
        return catalog

    async def refresh(self) -> Catalog:
        return await asyncio.shield(self._fetching(self._provider.accounts.read().usable().id))

    async def model(self, slug: str) -> Model:
        model = (await self.get()).find(slug)
        if model is None and self._may_refetch(self._provider.accounts.read().usable().id):
            model = (await self.refresh()).find(slug)
        if model is None:
            raise SiwcError(
                "MODEL_UNKNOWN",
                tr("This account's catalog has no model “{slug}”.", slug=slug),
                tr("Choose one that the Models page or “siwc models” lists."),
            )
        return model

    def context_window(self, model: Model) -> int | None:
        return self._provider.settings.current().context_overrides.get(model.slug, model.context_window)

    async def override_context(self, slug: str, tokens: int | None) -> None:
        if tokens is not None and not 0 < tokens <= MAX_CONTEXT_TOKENS:
            raise SiwcError(
                "CONTEXT_SIZE_INVALID",
                tr("A context size is a whole number of tokens from 1 to {most:,}.", most=MAX_CONTEXT_TOKENS),
                tr("Enter such a number, or go back to the catalog's size."),
            )

        def override(settings: Settings) -> Settings:
            others = {name: size for name, size in settings.context_overrides.items() if name != slug}
            return replace(settings, context_overrides=others | ({slug: tokens} if tokens else {}))

        await self._provider.settings.update(override)

    def discard(self, account_id: str) -> None:
        with suppress(OSError):
            self._file(account_id).path.unlink()

    async def aclose(self) -> None:
        if fetches := list(self._fetches.values()):
            for fetch in fetches:
                fetch.cancel()
            await asyncio.wait(fetches)

    def _file(self, account_id: str) -> Document[Catalog]:
        if account_id not in self._files:
            path = self._provider.home.accounts_folder / "catalogs" / f"{account_id}.json"
            self._files[account_id] = Document(path, Catalog())
        return self._files[account_id]

    def _may_refetch(self, account_id: str) -> bool:
        started = self._fetch_started.get(account_id)
        return started is None or time.monotonic() - started > _UNASKED_SECONDS

    def _fetching(self, account_id: str) -> asyncio.Task[Catalog]:
        def finished(fetch: asyncio.Task[Catalog]) -> None:
            del self._fetches[account_id]
            if not fetch.cancelled():
                fetch.exception()  # A fetch in the background has nobody to tell.

        if account_id not in self._fetches:
            self._fetch_started[account_id] = time.monotonic()
            self._fetches[account_id] = asyncio.ensure_future(self._fetch())
            self._fetches[account_id].add_done_callback(finished)
        return self._fetches[account_id]

    async def _fetch(self) -> Catalog:
        from siwc_desktop.core.accounts.sessions import with_access

        return await with_access(self._provider.sessions, self._fetch_with)

    async def _fetch_with(self, access: Access) -> Catalog:
        body = await self.download(access)
        models = await asyncio.to_thread(parse_models, body)
        if not models and (last := self.cached()) and last.models:
            raise SiwcError(
                "CATALOG_INVALID",
                tr("ChatGPT listed no models this time."),
                tr("Try again later. Any list saved earlier stays in use."),
            )
        catalog = Catalog(fetched_at=self._provider.clock(), models=models)
        try:
            await asyncio.to_thread(_save, self._file(access.account_id), catalog)
            self._unsaved.pop(access.account_id, None)
        except SiwcError:  # A full disk must not stop inference.
            self._unsaved[access.account_id] = catalog
        return catalog

    async def download(self, access: Access) -> bytes:
        from siwc_desktop.core.api_errors import Deadline, failure_from, timeout_error
        from siwc_desktop.core.network.replies import read_body

        policy = self._provider.settings.current().policy
        headers = {"Authorization": f"Bearer {access.token}", "Accept": "application/json"}
        try:
            async with (
                asyncio.timeout(policy.catalog_timeout_ms / 1000),
                self._provider.network.request(
                    "GET", f"{self._provider.endpoints.api}/models", headers=headers
                ) as reply,
            ):
                if not reply.is_success:
                    raise await failure_from(reply, policy)
                return await read_body(reply, MAX_CATALOG_BYTES)
        except TimeoutError:
            raise timeout_error(Deadline.CATALOG) from None


def _save(file: Document[Catalog], catalog: Catalog) -> None:
    write_atomically(file.path, msgspec.json.encode(catalog))
    file.read()  # Decodes it here, so that the event loop need not.
