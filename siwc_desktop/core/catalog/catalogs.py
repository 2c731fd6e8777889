"""Each account's last good model list. A fetch can take minutes, so a saved list is used first.

Every list that is handed out includes the user's added models and defaults.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress

import msgspec

from siwc_desktop.base.codes import Code
from siwc_desktop.base.document import Document
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import write_atomically
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.accounts.status import usable
from siwc_desktop.core.accounts.store import Account, Accounts, Status
from siwc_desktop.core.catalog import choices
from siwc_desktop.core.catalog.costs import everyday_model
from siwc_desktop.core.catalog.models import Catalog, Model, parse_models
from siwc_desktop.core.settings import SettingsFile

_STALE_SECONDS = 6 * 3600
#: Fetches that the user did not ask for are at least this far apart.
_UNASKED_SECONDS = 60


class Catalogs:
    def __init__(
        self,
        accounts: Document[Accounts],
        settings: SettingsFile,
        download: Callable[[str], Awaitable[bytes]],
        clock: Callable[[], float],
    ) -> None:
        """`download` gives an account's catalog. A method that is given no account takes the active one."""
        self._accounts = accounts
        self._settings = settings
        self._download = download
        self._clock = clock
        self._files: dict[str, Document[Catalog]] = {}
        self._unsaved: dict[str, Catalog] = {}
        self._fetches: dict[str, asyncio.Task[Catalog]] = {}
        self._fetch_started: dict[str, float] = {}
        self._merged: dict[str, tuple[Catalog, object, Catalog]] = {}
        self._on_trial: dict[str, Model] = {}

    def cached(self, account_id: str | None = None) -> Catalog | None:
        """The list, with no network or keyring. It is the same object while unchanged."""
        stored = self._accounts.read()
        account = stored.find(account_id or stored.active_id)
        if account is None or account.status is not Status.SIGNED_IN:
            return None
        catalog = self._saved(account.id)
        return catalog and self._with_choices(account.id, catalog)

    async def get(self, account_id: str | None = None) -> Catalog:
        account = usable(self._accounts.read(), account_id)
        catalog = self._saved(account.id)
        if catalog is None or (not catalog.models and self._may_refetch(account.id)):
            return await self.refresh(account.id)
        if abs(self._clock() - catalog.fetched_at) > _STALE_SECONDS and self._may_refetch(account.id):
            self._fetching(account.id)
        return self._with_choices(account.id, catalog)

    async def refresh(self, account_id: str | None = None) -> Catalog:
        account = usable(self._accounts.read(), account_id)
        return self._with_choices(account.id, await asyncio.shield(self._fetching(account.id)))

    async def model(self, slug: str, account_id: str | None = None) -> Model:
        model = self._on_trial.get(slug) or (await self.get(account_id)).find(slug)
        if model is None and self._may_refetch(usable(self._accounts.read(), account_id).id):
            model = (await self.refresh(account_id)).find(slug)
        if model is None:
            raise SiwcError(Code.MODEL_UNKNOWN, slug=slug)
        return model

    async def chosen(self, slug: str | None, account_id: str | None = None) -> Model:
        """The model with this slug, or the everyday one."""
        if slug is not None:
            return await self.model(slug, account_id)
        if model := everyday_model((await self.get(account_id)).models):
            return model
        raise SiwcError(
            Code.MODEL_UNKNOWN,
            tr("This account's catalog lists no models."),
            tr("Refresh it, or choose another account."),
        )

    def all_cached(self) -> list[Catalog]:
        """Those of every account that is signed in. The active account's comes first."""
        stored = self._accounts.read()
        accounts = sorted(stored.accounts, key=lambda account: account.id != stored.active_id)
        return [catalog for account in accounts if (catalog := self.cached(account.id))]

    def known(self) -> list[Model]:
        return _joined(self.all_cached())

    async def offered(self) -> list[Model]:
        """For DSH's one picker: the models that a new session can get, or else any that a session has."""
        try:
            active = await self.get()
        except SiwcError:
            for account in () if self.known() else self._others():
                with suppress(SiwcError):  # The active account's error is the one to report.
                    await self.get(account.id)
            if self._others() and (models := self.known()):
                return models
            raise
        pinned = (self.cached(each.id) for each in self._others() if each.folders)
        return _joined([active, *filter(None, pinned)])

    async def any_model(self, slug: str) -> Model:
        """DSH asks about a model without naming the session. The request itself is judged on its account."""
        try:
            return await self.model(slug)
        except SiwcError:
            others = self._others()
            for account in self._accounts.read().accounts if others else ():
                if (saved := self._saved(account.id)) and (
                    model := self._with_choices(account.id, saved).find(slug)
                ):
                    return model
            for account in others:
                with suppress(SiwcError):  # The active account's error is the one to report.
                    return await self.model(slug, account.id)
            raise

    async def set_values(self, slug: str, values: Mapping[str, str]) -> Model:
        """Save all of `values`, or none."""
        model = await self.model(slug)
        if values.get("verbosity") and model.takes_verbosity is None:
            await self.refresh()
            model = await self.model(slug)
        await self._settings.update(lambda stored: choices.with_values(stored, model, values))
        return await self.model(slug)

    async def remove(self, slug: str) -> None:
        active_id = self._accounts.read().active_id
        catalog = self._saved(active_id) if active_id else None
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

    def _others(self) -> list[Account]:
        stored = self._accounts.read()
        return [each for each in stored.accounts if each.id != stored.active_id]

    def _saved(self, account_id: str) -> Catalog | None:
        with suppress(SiwcError):  # A damaged copy is fetched again.
            catalog = self._unsaved.get(account_id) or self._file(account_id).read()
            return catalog if catalog.fetched_at else None
        return None

    def _with_choices(self, account_id: str, catalog: Catalog) -> Catalog:
        chosen, brief = {}, False
        with suppress(SiwcError):  # Whatever needs the settings reports a broken file.
            settings = self._settings.current()
            chosen, brief = settings.models, settings.saver.verbosity
        merged = self._merged.get(account_id)
        if not (merged and merged[0] is catalog and merged[1] == (chosen, brief)):
            result = choices.with_choices(catalog, chosen, brief=brief)
            merged = self._merged[account_id] = (catalog, (chosen, brief), result)
        return merged[2]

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
            self._fetches[account_id] = asyncio.ensure_future(self._fetch(account_id))
            self._fetches[account_id].add_done_callback(finished)
        return self._fetches[account_id]

    async def _fetch(self, account_id: str) -> Catalog:
        body = await self._download(account_id)
        models = await asyncio.to_thread(parse_models, body)
        if not models and (last := self._saved(account_id)) and last.models:
            raise SiwcError(Code.CATALOG_INVALID, tr("ChatGPT listed no models this time."))
        catalog = Catalog(fetched_at=self._clock(), models=models)
        try:
            await asyncio.to_thread(_save, self._file(account_id), catalog)
            self._unsaved.pop(account_id, None)
        except SiwcError:  # A full disk must not stop inference.
            self._unsaved[account_id] = catalog
        return catalog


def _joined(catalogs: Iterable[Catalog]) -> list[Model]:
    """Each model once, as the first catalog that lists it has it."""
    models: dict[str, Model] = {}
    for catalog in catalogs:
        for model in catalog.models:
            models.setdefault(model.slug, model)
    return list(models.values())


def _save(file: Document[Catalog], catalog: Catalog) -> None:
    write_atomically(file.path, msgspec.json.encode(catalog))
    file.read()  # Decodes it here, so that the event loop need not.
