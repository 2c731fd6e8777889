"""With the saver, sends titles, searches and auto-review to a cheaper model of the session's account.

If the service refuses that model, the call goes on the session's own. Each is an attempt of its own, so the
records name the model that answered.
"""

from collections.abc import Callable
from contextlib import aclosing, suppress
from typing import NamedTuple

from msgspec.structs import replace

from siwc_desktop.base.codes import Code
from siwc_desktop.base.document import Document
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.accounts.store import Accounts
from siwc_desktop.core.catalog.catalogs import Catalogs
from siwc_desktop.core.catalog.saver import Needs, SaverPart, cheaper_than
from siwc_desktop.core.responses.attachments import Read
from siwc_desktop.core.responses.reply.chunks import Stream
from siwc_desktop.core.responses.request.conversation import (
    Request,
)
from siwc_desktop.core.responses.request.projection import PreparedInput, prepare
from siwc_desktop.core.responses.search.query import SearchRequest
from siwc_desktop.core.responses.session_accounts import SessionAccounts, with_root
from siwc_desktop.core.settings import SettingsFile
from siwc_desktop.core.usage.entries import Purpose

#: A model that the service has refused is not asked again for this long.
REFUSED_SECONDS = 3600

# A usage limit and a policy refusal are in neither list, as they must never be sent again.
_REFUSALS = (
    Code.MODEL_NOT_AVAILABLE,
    Code.MODEL_UNKNOWN,
    Code.ACCESS_DENIED,
    Code.REQUEST_REFUSED,
    Code.CAPABILITY_UNSUPPORTED,
    Code.SEARCH_REFUSED,
)
#: These say nothing about the model's next call.
_PASSING = (Code.CONTEXT_WINDOW_EXCEEDED, Code.IMAGE_REFUSED, Code.SERVICE_UNAVAILABLE, Code.RESPONSE_FAILED)
# All three are rough and on the high side. The service has the last word.
_BYTES_PER_TOKEN = 3
_IMAGE_TOKENS = 2500
_REPLY_TOKENS = 8000


class _Choice(NamedTuple):
    account_id: str | None
    part: SaverPart
    slug: str


class SideCalls:
    def __init__(
        self,
        send: Callable[[Request, Read | None], Stream],
        settings: SettingsFile,
        catalogs: Catalogs,
        accounts: Document[Accounts],
        session_accounts: SessionAccounts,
        clock: Callable[[], float],
    ) -> None:
        self._send = send
        self._settings = settings
        self._catalogs = catalogs
        self._accounts = accounts
        self._session_accounts = session_accounts
        self._clock = clock
        self._refused_at: dict[_Choice, float] = {}

    def stream(self, request: Request, read_file: Read | None = None) -> Stream:
        """Any other request goes as it is."""
        part = _part_of(request)
        return self._saving(request, part, read_file) if part else self._send(request, read_file)

    async def _saving(self, request: Request, part: SaverPart, read_file: Read | None) -> Stream:
        refused = None
        if found := await self._cheaper(request, part):
            (choice, cheaper), began = found, False
            try:
                async with aclosing(self._send(cheaper, read_file)) as batches:
                    async for batch in batches:
                        began = True
                        yield batch
                return
            except SiwcError as error:
                if began or error.retry_after_ms or error.code not in (*_REFUSALS, *_PASSING):
                    raise
                refused = choice if error.code in _REFUSALS else None
        async with aclosing(self._send(request, read_file)) as batches:
            async for batch in batches:
                if refused:  # Only now is it known that the model was the cause, and not the request.
                    self._refused_at[refused] = self._clock()
                yield batch

    async def _cheaper(self, request: Request, part: SaverPart) -> tuple[_Choice, Request] | None:
        with suppress(SiwcError):  # The call on the session's model reports it.
            settings = self._settings.current()
            if not part.is_on(settings):
                return None
            root = with_root(request).root
            account_id = (root and self._session_accounts.of(root)) or self._accounts.read().active_id
            listed = (await self._catalogs.get(account_id)).models
            models = (each for each in listed if not self._is_refused(_Choice(account_id, part, each.slug)))
            if model := cheaper_than(request.model, models, _needs(request), settings):
                effort = request.reasoning_effort and model.nearest_effort(request.reasoning_effort)
                cheaper = replace(request, model=model.slug, reasoning_effort=effort)
                return _Choice(account_id, part, model.slug), cheaper
        return None

    def _is_refused(self, choice: _Choice) -> bool:
        at = self._refused_at.get(choice)
        return at is not None and abs(self._clock() - at) < REFUSED_SECONDS


def _part_of(request: Request) -> SaverPart | None:
    if isinstance(request, SearchRequest):
        return SaverPart.SEARCHES
    if request.purpose == Purpose.TITLE:
        return SaverPart.TITLES
    return SaverPart.REVIEWS if request.is_review else None


def _needs(request: Request) -> Needs:
    # The bridge keeps a message only in its prepared form.
    messages = list(map(prepare, request.messages))
    images = [image for each in messages if isinstance(each, PreparedInput) for image in each.images.values()]
    size = len(request.system or "") + sum(each.size for each in messages) - sum(each.size for each in images)
    tokens = size // _BYTES_PER_TOKEN + len(images) * _IMAGE_TOKENS + _REPLY_TOKENS
    return Needs(tokens, bool(images), isinstance(request, SearchRequest))
