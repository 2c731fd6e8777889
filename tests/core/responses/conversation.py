"""A conversation that is sent as DSH and the plugin would send it."""

import base64
import hashlib

import msgspec
import pytest
from msgspec.structs import replace

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.responses.request.projection import prepare
from tests.core.responses.helpers import message, request, stored, user


class Conversation:
    def __init__(self, provider, simulator):
        self.provider, self.simulator = provider, simulator
        self.messages, self.stored, self.reads = [], {}, []

    def attach(self, *extra, **files):
        blocks = []
        for name, data in files.items():
            name += "" if "." in name else ".pdf"
            key = hashlib.sha256(data).hexdigest()
            self.stored[key] = data
            file = {
                "attachmentId": key,
                "name": name,
                "bytes": len(data),
                "messageId": str(len(self.messages)),
            }
            blocks.append({"type": "text", "text": f"[Saved at /files/{name}]", "file": file})
        self.messages.append(user("", *extra, *blocks, "Read this."))

    async def read(self, key):
        self.reads.append(key)
        return base64.b64encode(self.stored.get(key, b""))

    async def step(self, *, prepared=False, **options):
        """The requests that one step makes."""
        self.simulator.clear_requests()
        asked = request(*self.messages, **{"sessionId": "s", "takesNotices": True, **options})
        if prepared:
            asked = replace(asked, messages=[prepare(each) for each in asked.messages])
        self.chunks = [each async for some in self.provider.stream_for_dsh(asked, self.read) for each in some]
        self.notice = self.chunks[-1].left_out
        return self.simulator.requests("responses")

    def refuse(self, fault, applies):
        self.simulator.fail_with(lambda sent: fault if sent.is_for("responses") and applies(sent) else None)

    def keep(self):
        """Store the reply and its notice, as the plugin does."""
        if self.notice:
            source = {"kind": "siwc-desktop", "leftOut": msgspec.to_builtins(self.notice.record)}
            self.messages.append(message("user", self.notice.text, source=source))
        self.messages += [stored(self.chunks), user("Go on.")]

    async def fails(self, **options):
        with pytest.raises(SiwcError) as raised:
            await self.step(**options)
        return raised.value.code
