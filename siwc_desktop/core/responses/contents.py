"""The items of one of DSH's requests: which it holds, which it goes without, and which the user knows of."""

from collections.abc import Awaitable, Callable, Mapping
from functools import partial

from msgspec.structs import replace

from siwc_desktop.core.responses.attachments import Wanted
from siwc_desktop.core.responses.cache_misses import Prompt, prompt_of
from siwc_desktop.core.responses.memory import SessionMemory
from siwc_desktop.core.responses.request import pdfs, wire
from siwc_desktop.core.responses.request.conversation import AttachedFile, Request, Tool
from siwc_desktop.core.responses.request.omissions import (
    Item,
    Kind,
    Notice,
    Reason,
    key_of,
    key_on,
    notice_of,
)
from siwc_desktop.core.responses.request.projection import Prepared, PreparedInput, PreparedOutput, prepare
from siwc_desktop.core.responses.request.replay import ReplayOrigin

ChooseFiles = Callable[[Wanted], Awaitable[Mapping[AttachedFile, pdfs.Outcome]]]
#: About a minute of DSH's retries and the plugin's wait.
_PASSING_SERVER_ERRORS = 7


class Contents:
    def __init__(
        self, request: Request, origin: ReplayOrigin, memory: SessionMemory, choose_files: ChooseFiles
    ) -> None:
        self._request = request
        self._choose_files = choose_files
        self._memory = memory
        self._known = known = memory.left_out
        self._key = partial(key_on, request.model)
        self._messages = list(map(prepare, request.messages))
        self._announced: dict[str, Reason] = {}
        self._tools = {_item_of(tool): tool for tool in request.tools or ()}
        #: The images and PDFs, oldest first, and how many of them the model has answered.
        self._media: list[Item] = []
        self._answered = 0
        self._files: dict[AttachedFile, Item] = {}
        #: By the index of its message.
        self._reasoning: dict[int, Item] = {}
        #: The tools that came in mid-session. Empty once they all go in the list.
        self.additions: frozenset[str] = frozenset()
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
            elif message.additions:
                self.additions |= set(message.additions)
        known |= {key: reason for key, reason in self._announced.items() if reason.lasts}
        self._before = dict(known)
        self._omitted: dict[Item, Reason] = {}
        self._accepted_additions, self._blames_additions = memory.accepted_additions, False
        if memory.needs_whole_list:
            self._list_all_tools()

    def suspect_additions(self) -> bool:
        """Whether the next request has them in the list, which loses the cache.

        Those that the service has taken before are suspected only if the next attempt is refused too.
        """
        self._memory.accepted_additions = frozenset()
        if self.additions <= self._accepted_additions:
            return False
        self._list_all_tools()
        self._blames_additions = True
        return True

    def _list_all_tools(self) -> None:
        self.additions = frozenset()
        self._messages = [
            replace(each, additions=()) if isinstance(each, PreparedInput) and each.additions else each
            for each in self._messages
        ]

    async def request(self, guesses: Mapping[Item, Reason], *, takes_images: bool) -> Request:
        """Without `guesses`, and without whatever is known to be left out."""
        omitted = {item: reason for item, reason in self._known_items() if reason.lasts} | dict(guesses)
        omitted |= {
            item: Reason.UNREADABLE for item in self._media if item.kind is Kind.IMAGE and not item.size
        }
        unless = None if takes_images else Reason.TEXT_ONLY
        outcomes = await self._choose_files({f: omitted.get(item, unless) for f, item in self._files.items()})
        for file, outcome in outcomes.items():
            if isinstance(outcome, Reason):
                omitted[self._files[file]] = outcome
        self._omitted = omitted
        self._blames_additions &= not guesses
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

    @property
    def suspects(self) -> list[Item]:
        suspected = (item for item, reason in self._known_items() if reason is Reason.SUSPECTED)
        return [item for item in suspected if item not in self._omitted]

    @property
    def without_room(self) -> list[Item]:
        return [item for item, reason in self._omitted.items() if reason is Reason.NO_ROOM]

    def keeps_failing(self) -> bool:
        """Count an internal server error. Whether there have been too many for a passing fault."""
        self._memory.server_errors += 1
        return self._memory.server_errors > _PASSING_SERVER_ERRORS

    def blame(self, item: Item) -> None:
        self._known[self._key(item)] = Reason.REFUSED

    def note_accepted(self) -> None:
        """Only now is a guess proven."""
        found = {self._key(item): reason for item, reason in self._omitted.items()}
        self._memory.server_errors = 0
        self._memory.needs_whole_list |= self._blames_additions
        suspects = {item.name for item, reason in self._omitted.items() if reason is Reason.SUSPECTED}
        self._memory.accepted_additions = self.additions - suspects
        if self._request.purpose is None:
            self._known.clear()  # Forgets what compaction has removed.
            self._known |= found
        else:  # What does not fit in a summary may fit in a step.
            self._known |= {key: reason for key, reason in found.items() if reason is not Reason.TOO_LONG}

    def prompt(self, body: wire.Body) -> Prompt:
        """Of the last request."""
        return prompt_of(body, self._messages, self._tools, self._omitted)

    def notice(self) -> Notice | None:
        """Of what the session has no notice of, or has had back since."""
        news = (
            (item, reason)
            for item, reason in self._omitted.items()
            if not self._announced.get(self._key(item)) == self._before.get(self._key(item)) == reason
        )
        return notice_of(self._request.model, news)

    def _known_items(self) -> list[tuple[Item, Reason]]:
        items = (*self._media, *self._tools, *self._reasoning.values()) if self._known else ()
        return [(item, reason) for item in items if (reason := self._known.get(self._key(item)))]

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
