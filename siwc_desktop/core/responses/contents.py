"""The items of one of DSH's requests: which it holds, which it goes without, and which the user knows of."""

from collections.abc import Awaitable, Callable, Mapping

from msgspec.structs import replace

from siwc_desktop.core.responses.attachments import Wanted
from siwc_desktop.core.responses.request import pdfs, wire
from siwc_desktop.core.responses.request.conversation import AttachedFile, Request, Tool
from siwc_desktop.core.responses.request.omissions import Item, Kind, Notice, Reason, key_of, notice_of
from siwc_desktop.core.responses.request.projection import Prepared, PreparedInput, PreparedOutput, prepare
from siwc_desktop.core.responses.request.replay import ReplayOrigin

ChooseFiles = Callable[[Wanted], Awaitable[Mapping[AttachedFile, pdfs.Outcome]]]


class Contents:
    def __init__(
        self, request: Request, origin: ReplayOrigin, known: dict[str, Reason], choose_files: ChooseFiles
    ) -> None:
        """`known` is what this process has left out of the session. It is updated in place."""
        self._request = request
        self._choose_files = choose_files
        self._known = known
        self._messages = list(map(prepare, request.messages))
        self._announced: dict[str, Reason] = {}
        self._tools = {_item_of(tool): tool for tool in request.tools or ()}
        #: The images and PDFs, oldest first, and how many of them the model has answered.
        self._media: list[Item] = []
        self._answered = 0
        self._files: dict[AttachedFile, Item] = {}
        #: By the index of its message.
        self._reasoning: dict[int, Item] = {}
        for index, message in enumerate(self._messages):
            if isinstance(message, PreparedOutput):
                self._answered = len(self._media)
                if message.state and message.state.key and message.state.origin == origin:
                    self._reasoning[index] = Item(Kind.REASONING, message.state.key)
            elif message.images or message.files or message.left_out:
                files = pdfs.pdfs_in(message)
                self._media += [*message.images.values(), *files.values()]
                self._files = files | self._files  # The user asks about the newest.
                self._announced |= message.left_out
        known |= {
            item.key: Reason.UNREADABLE for item in self._media if item.kind is Kind.IMAGE and not item.size
        }
        known |= {key: reason for key, reason in self._announced.items() if reason.lasts}
        self._omitted: dict[Item, Reason] = {}

    async def request(self, guesses: Mapping[Item, Reason], *, takes_images: bool) -> Request:
        """Without `guesses`, and without whatever is known to be left out."""
        items = (*self._media, *self._tools, *self._reasoning.values())
        omitted = {item: self._known[item.key] for item in items if item.key in self._known} | dict(guesses)
        unless = None if takes_images else Reason.TEXT_ONLY
        outcomes = await self._choose_files({f: omitted.get(item, unless) for f, item in self._files.items()})
        for file, outcome in outcomes.items():
            if isinstance(outcome, Reason):
                omitted[self._files[file]] = outcome
        self._omitted = omitted
        if not (omitted or outcomes):
            return replace(self._request, messages=self._messages)
        last = max((index for index, item in self._reasoning.items() if item in omitted), default=-1)
        messages = [self._reduced(each, replays=index > last) for index, each in enumerate(self._messages)]
        dropped = {id(tool) for item, tool in self._tools.items() if item in omitted}
        tools = [tool for tool in self._request.tools or () if id(tool) not in dropped]
        return replace(self._request, messages=pdfs.with_pdfs(messages, outcomes), tools=tools)

    @property
    def new(self) -> list[Item]:
        """The images and PDFs that came after the model's last reply."""
        return self._media[self._answered :]

    @property
    def sent(self) -> list[Item]:
        """What the last request held. The newest reasoning stands for all of it."""
        items = (*self._media, *self._tools, *list(self._reasoning.values())[-1:])
        return [item for item in dict.fromkeys(items) if item not in self._omitted]

    def blame(self, item: Item) -> None:
        self._known[item.key] = Reason.REFUSED

    def note_accepted(self) -> None:
        """Only now is a guess proven."""
        if self._request.purpose is None:
            self._known.clear()  # Forgets what compaction has removed.
        self._known |= {item.key: reason for item, reason in self._omitted.items() if reason.lasts}

    def notice(self) -> Notice | None:
        return notice_of(
            each for each in self._omitted.items() if self._announced.get(each[0].key) != each[1]
        )

    def _reduced(self, message: Prepared, *, replays: bool) -> Prepared:
        if not isinstance(message, PreparedInput):
            return message if replays else replace(message, state=None)
        texts = {
            index: self._omitted[item] for index, item in message.images.items() if item in self._omitted
        }
        if not texts:
            return message
        parts = [
            wire.InputText.of(f"[An image is left out here. {texts[index].words}]")
            if index in texts
            else part
            for index, part in enumerate(message.parts)
        ]
        return replace(
            message, parts=parts, images={at: item for at, item in message.images.items() if item.size}
        )


def _item_of(tool: Tool) -> Item:
    return Item(Kind.TOOL, key_of(tool.name, tool.description, bytes(tool.parameters)), tool.name)
