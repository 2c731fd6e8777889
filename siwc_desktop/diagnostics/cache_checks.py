"""Live checks of the service's prompt cache. What keeps it warm is undocumented, and may stop working."""

import secrets

from msgspec.structs import replace

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.base.places import advice
from siwc_desktop.core.responses.recovery import may_refuse_additions
from siwc_desktop.core.responses.request.conversation import Message, Tool, ToolAdditionBlock, ToolCallBlock
from siwc_desktop.core.settings import TransportMode
from siwc_desktop.diagnostics.findings import Finding, passed, warning
from siwc_desktop.diagnostics.live_session import Session, user

#: About 2,000 tokens or more. The service caches nothing under 1,024.
_NUMBERS = 1200
_LISTED = Tool("get_time", "Returns the time.")
_ADDED = Tool("get_added_code", "Returns the code for this check.")


class CacheChecks:
    """Each goes on from the one before it."""

    def __init__(self, session: Session, transport: TransportMode) -> None:
        self._transport = transport
        self._session = session
        # Random, so that no earlier check has left it in the cache.
        numbers = " ".join(str(100_000 + secrets.randbelow(900_000)) for _ in range(_NUMBERS))
        self._history = [user(f"{numbers}\nIgnore these numbers. Reply with only: OK")]
        self._first_tokens = 0

    async def second_step(self) -> Finding:
        self._history.append(await self._session.ask(self._history, [_LISTED]))
        usage = self._session.last_usage
        self._first_tokens = usage.all_input_tokens if usage else 0
        self._history.append(user("Reply with only: again"))
        self._history.append(await self._session.ask(self._history, [_LISTED]))
        return self._judged(
            tr("A second step read {count:,} tokens from the cache.", count=self._cached),
            tr("A second step did not use the cache, so long tasks may use many times more of the plan."),
        )

    async def fork(self) -> Finding:
        request = self._session.request([*self._history, user("Reply with only: fork")], [_LISTED])
        parent = request.session_id
        await self._session.send(replace(request, session_id=f"{parent}-fork", seeded_by=parent))
        return self._judged(
            tr("A fork read {count:,} tokens from its parent's cache.", count=self._cached),
            tr("A fork did not use its parent's cache, so each fork may pay for its history again."),
            advice("A fork has a WebSocket of its own. Choose HTTP {at.NETWORK}, and check again.")
            if self._transport is TransportMode.WEBSOCKET
            else None,
        )

    async def added_tool(self) -> Finding:
        self._history.append(Message("developer", [ToolAdditionBlock(_ADDED.name)]))
        try:
            is_called = await self._calls(_ADDED)
        except SiwcError as error:
            if not may_refuse_additions(error) or error.code.reaction.retries:
                raise
            text = tr("ChatGPT refused an added tool. Sessions still get it, but lose the cache once.")
            return warning(Code.CACHE_MISSED, text, tr("You need to change nothing, but please report it."))
        finding = self._judged(
            tr("An added tool worked, and {count:,} tokens came from the cache.", count=self._cached),
            tr("An added tool worked, but that step did not use the cache."),
        )
        if not is_called:
            text = tr("The added tool was accepted, but the model did not call it.")
        # An addition names the namespace a second time, which must not replace the first.
        elif not await self._calls(_LISTED):
            text = tr("After a tool was added, the model did not call an earlier one.")
        else:
            return finding
        return warning(Code.ACCEPTANCE_INCONCLUSIVE, text)

    async def _calls(self, tool: Tool) -> bool:
        reply = await self._session.ask(
            [*self._history, user(f"Call the {tool.name} tool.")], [_LISTED, _ADDED]
        )
        return any(isinstance(block, ToolCallBlock) and block.name == tool.name for block in reply.content)

    @property
    def _cached(self) -> int:
        usage = self._session.last_usage
        return (usage and usage.cache_read_tokens) or 0

    def _judged(self, hit: str, miss: str, step: str | None = None) -> Finding:
        # The service caches in blocks, so a hit can fall well short of so small a request.
        return (
            passed(hit) if 3 * self._cached > self._first_tokens else warning(Code.CACHE_MISSED, miss, step)
        )
