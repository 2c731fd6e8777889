"""Turns the reply to a search into one result. Only this reader accepts hosted items. No I/O."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.base.json_text import UNREADABLE, decode_mended
from siwc_desktop.core.policy.declarations import Policy
from siwc_desktop.core.responses.reply import events
from siwc_desktop.core.responses.reply.chunks import SearchResult
from siwc_desktop.core.responses.reply.reader import ReplyReader
from siwc_desktop.core.responses.request.replay import ReplayOrigin
from siwc_desktop.core.responses.search.sources import Mention, choose_sources, clean_answer


class _Part(events.Part):
    #: Untyped here and below, so that one odd source cannot fail a good answer.
    annotations: Any = None


class _Item(msgspec.Struct):
    type: str
    id: str | None = None
    status: str | None = None
    phase: str | None = None
    content: list[_Part] | None = None
    action: Any = None


class _Output(msgspec.Struct):
    output: list[_Item] | None = None


class _WithItems(msgspec.Struct):
    """An `output_item.done` event, or `response.completed`."""

    item: _Item | None = None
    response: _Output | None = None


_decoder = msgspec.json.Decoder(_WithItems)


class SearchReader(ReplyReader):
    def __init__(self, max_sources: int, origin: ReplayOrigin, policy: Policy) -> None:
        super().__init__(
            {}, origin, max_event_bytes=policy.max_event_bytes, max_output_bytes=policy.max_output_bytes
        )
        self._max_sources = max_sources
        self._finished: list[_Item] = []

    def _read(self, received: Iterable[bytes]) -> None:
        for data in received:
            self.saw_event = True
            match event := events.decode_event(data):
                case events.MessageDelta():
                    self._spend(len(event.delta))
                    self.saw_content = True
                case events.ItemDone():
                    self._spend(len(data))
                    self.saw_content = True
                    self._finished += _items_in(data)
                case events.Completed():
                    self._accept(event.response)
                    self._finish(data)
                    return
                case events.Failed() | events.Incomplete() | events.ErrorEvent():
                    self._handle(event, data)

    def _finish(self, completed: bytes) -> None:
        """The final array only adds the items that never finished."""
        seen = {item.id for item in self._finished}
        late = [item for item in _items_in(completed) if item.id not in seen]
        self._spend(len(completed) if late else 0)
        self.chunks.append(_result([*self._finished, *late], self._max_sources))
        self.completed = True


def _items_in(event: bytes) -> list[_Item]:
    try:
        fields = decode_mended(_decoder, event)
    except UNREADABLE:
        raise SiwcError(Code.STREAM_MALFORMED) from None
    return [fields.item] if fields.item else (fields.response and fields.response.output) or []


def _result(items: list[_Item], max_sources: int) -> SearchResult:
    if any(item.type not in ("message", "reasoning", "web_search_call") for item in items):
        raise SiwcError(Code.UNSUPPORTED_OUTPUT)
    messages = [item for item in items if item.type == "message" and item.phase != "commentary"]
    parts = [part for message in messages for part in message.content or ()]
    if any(part.type == "refusal" for part in parts):
        raise SiwcError(
            Code.CONTENT_REFUSED, tr("ChatGPT declined to search for this."), tr("Reword the query.")
        )
    calls = [item for item in items if item.type == "web_search_call" and item.status in (None, "completed")]
    if not calls:
        # An answer from memory must not pass for one from the web.
        raise SiwcError(Code.RESPONSE_FAILED, tr("ChatGPT could not search the web."), tr("Search again."))
    texts = ("".join(part.text or "" for part in message.content or ()) for message in messages)
    answer = clean_answer("\n\n".join(dict.fromkeys(texts))).strip()
    consulted = [url for call in calls for url in _pages_of(call.action)]
    sources, truncated = choose_sources(answer, _citations(parts), consulted, max_sources)
    return SearchResult(sources, truncated, answer or None)


def _citations(parts: list[_Part]) -> Iterator[Mention]:
    for part in parts:
        for annotation in _objects(part.annotations):
            if annotation.get("type") == "url_citation":
                yield annotation.get("url"), annotation.get("title")


def _pages_of(action: object) -> list[object]:
    """A search lists its sources. Opening a page, or finding text in one, names that page."""
    if not isinstance(action, dict):
        return []
    return [each.get("url") for each in (action, *_objects(action.get("sources")))]


def _objects(value: object) -> list[dict[str, object]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
