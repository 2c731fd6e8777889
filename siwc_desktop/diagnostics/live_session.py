"""Sends a live check's requests on the account that the user approved, and counts them."""

import os
from contextlib import aclosing

import msgspec

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.responses.reply.chunks import BlockEnd, Finish, Usage, UsageChunk
from siwc_desktop.core.responses.request.conversation import Block, Message, Request, Source, TextBlock, Tool
from siwc_desktop.core.settings import TransportMode


class Session:
    def __init__(
        self, provider: Provider, slug: str, account_id: str, only: TransportMode | None = None
    ) -> None:
        self.requests = 0
        self.tokens = 0
        self.last_usage: Usage | None = None
        self._provider = provider
        self._slug = slug
        self._account_id = account_id
        self._only = only
        self._session_id = f"acceptance-{os.urandom(8).hex()}"

    def request(
        self, messages: list[Message], tools: list[Tool] | None = None, purpose: str | None = None
    ) -> Request:
        if self._provider.read_accounts().active_id != self._account_id:
            raise SiwcError(
                Code.ACCOUNT_CHANGED,
                tr("The active account is no longer the one that you approved this check for."),
                tr("Start the check again."),
            )
        self.requests += 1
        return Request(self._slug, messages, tools=tools, session_id=self._session_id, purpose=purpose)

    async def ask(
        self, messages: list[Message], tools: list[Tool] | None = None, purpose: str | None = None
    ) -> Message:
        return await self.send(self.request(messages, tools, purpose))

    async def send(self, request: Request) -> Message:
        """The reply as DSH would store it, with the state that the next request replays."""
        blocks: list[Block] = []
        source = self.last_usage = None
        async with aclosing(self._provider.stream(request, only=self._only)) as stream:
            async for chunks in stream:
                for chunk in chunks:
                    if isinstance(chunk, BlockEnd):
                        blocks.append(chunk.block)
                    elif isinstance(chunk, UsageChunk):
                        self.last_usage = chunk.usage
                        self.tokens += chunk.usage.total_tokens or 0
                    elif isinstance(chunk, Finish):
                        source = Source(msgspec.Raw(msgspec.json.encode(chunk.replay_state)))
        return Message("assistant", blocks, source)


def user(text: str) -> Message:
    return Message("user", [TextBlock(text)])
