"""Each account's last good model list. A fetch can take minutes, so a saved list is used first.

Every list that is handed out includes the user's added models and defaults.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager, suppress

import msgspec

from siwc_desktop.base.codes import Code
from siwc_desktop.base.document import Document
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import write_atomically
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.accounts.status import usable
from siwc_desktop.core.accounts.store import Accounts, Status
from siwc_desktop.core.catalog import choices
from siwc_desktop.core.catalog.models import Catalog, Model, parse_models
from siwc_desktop.core.settings import ModelChoices, SettingsFile

_STALE_SECONDS = 6 * 3600
#: Fetches that the user did not ask for are at least this far apart.
_UNASKED_SECONDS = 60


class Catalogs:
    def __init__(
        self,
        accounts: Document[Accounts],
        settings: SettingsFile,
        download: Callable[[], Awaitable[tuple[str, bytes]]],
        clock: Callable[[], float],
    ) -> None:
        """`download` gives the ID of the account that it used, and that account's catalog."""
        self._accounts = accounts
        self._settings = settings
        self._download = download
        self._clock = clock
        self._files: dict[str, Document[Catalog]] = {}
        self._unsaved: dict[str, Catalog] = {}
        self._fetches: dict[str, asyncio.Task[Catalog]] = {}
        self._fetch_started: dict[str, float] = {}
        self._merged: tuple[Catalog, dict[str, ModelChoices], Catalog] | None = None
        self._on_trial: dict[str, Model] = {}

    def cached(self) -> Catalog | None:
        """The active account's list, with no network or keyring. It is the same object while unchanged."""
        catalog = self._saved()
        return catalog and self._with_choices(catalog)

    async def get(self) -> Catalog:
        account = usable(self._accounts.read())
        catalog = self._saved()
        if catalog is None or (not catalog.models and self._may_refetch(account.id)):
            return await self.refresh()
        if abs(self._clock() - catalog.fetched_at) > _STALE_SECONDS and self._may_refetch(account.id):
            self._fetching(account.id)
        return self._with_choices(catalog)

    async def refresh(self) -> Catalog:
        return self._with_choices(await asyncio.shield(self._fetching(usable(self._accounts.read()).id)))

    async def model(self, slug: str) -> Model:
        model = self._on_trial.get(slug) or (await self.get()).find(slug)
        if model is None and self._may_refetch(usable(self._accounts.read()).id):
            model = (await self.refresh()).find(slug)
        if model is None:
            raise SiwcError(Code.MODEL_UNKNOWN, slug=slug)
        return model

    async def set_values(self, slug: str, values: Mapping[str, str]) -> Model:
        """Save all of `values`, or none."""
        model = await self.model(slug)
        if values.get("verbosity") and model.takes_verbosity is None:
            await self.refresh()
            model = await self.model(slug)
        await self._settings.update(lambda stored: choices.with_values(stored, model, values))
        return await self.model(slug)

    async def remove(self, slug: str) -> None:
        catalog = self._saved()
        await self._settings.update(lambda stored: choices.without_added(stored, slug, catalog))

    @contextmanager
    def trying(self, model: Model) -> Iterator[None]:
        """Meanwhile this process can send requests to `model`, which is neither listed nor saved."""
        self._on_trial[model.slug] = model
        try:
            yield
        finally:
            if self._on_trial.get(model.slug) is model:
                del self._on_trial[model.slug]

    def discard(self, account_id: str) -> None:
        with suppress(OSError):  # There may be none, and one that stays is never read.
            self._file(account_id).path.unlink()

    async def aclose(self) -> None:
        if fetches := list(self._fetches.values()):
            for fetch in fetches:
                fetch.cancel()
            await asyncio.wait(fetches)

    def _saved(self) -> Catalog | None:
        account = self._accounts.read().active
        if account is None or account.status is not Status.SIGNED_IN:
            return None
        with suppress(SiwcError):  # A damaged copy is fetched again.
            catalog = self._unsaved.get(account.id) or self._file(account.id).read()
            return catalog if catalog.fetched_at else None
        return None

    def _with_choices(self, catalog: Catalog) -> Catalog:
        chosen = {}
        with suppress(SiwcError):  # Whatever needs the settings reports a broken file.
            chosen = self._settings.current().models
        if not (self._merged and self._merged[0] is catalog and self._merged[1] == chosen):
            self._merged = (catalog, chosen, choices.with_choices(catalog, chosen))
        return self._merged[2]

    def _file(self, account_id: str) -> Document[Catalog]:
        if account_id not in self._files:
            path = self._accounts.path.parent / "catalogs" / f"{account_id}.json"
            self._files[account_id] = Document(path, Catalog())
        return self._files[account_id]

    def _may_refetch(self, account_id: str) -> bool:
        started = self._fetch_started.get(account_id)
        return started is None or time.monotonic() - started > _UNASKED_SECONDS

    def _fetching(self, account_id: str) -> asyncio.Task[Catalog]:
        def finished(fetch: asyncio.Task[Catalog]) -> None:
            del self._fetches[account_id]
            if not fetch.cancelled():
                fetch.exception()  # A background fetch has no caller, and asyncio would log its error.

        if account_id not in self._fetches:
            self._fetch_started[account_id] = time.monotonic()
            self._fetches[account_id] = asyncio.ensure_future(self._fetch())
            self._fetches[account_id].add_done_callback(finished)
        return self._fetches[account_id]

    async def _fetch(self) -> Catalog:
        account_id, body = await self._download()
        models = await asyncio.to_thread(parse_models, body)
        if not models and (last := self._saved()) and last.models:
            raise SiwcError(Code.CATALOG_INVALID, tr("ChatGPT listed no models this time."))
        catalog = Catalog(fetched_at=self._clock(), models=models)
        try:
            await asyncio.to_thread(_save, self._file(account_id), catalog)
            self._unsaved.pop(account_id, None)
        except SiwcError:  # A full disk must not stop inference.
            self._unsaved[account_id] = catalog
        return catalog


def _save(file: Document[Catalog], catalog: Catalog) -> None:
    write_atomically(file.path, msgspec.json.encode(catalog))
    file.read()  # Decodes it here, so that the event loop need not.
