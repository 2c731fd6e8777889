"""The real bridge with a small cache. It notes each request's form and size in the file `requests`.

It takes a repeat of the last request for a miss, so a retry shows what a full send gives.
"""

import sys
from pathlib import Path

from siwc_desktop.cli.main import main
from siwc_desktop.dsh.bridge import server
from siwc_desktop.dsh.bridge.cache import MessageCache
from siwc_desktop.dsh.bridge.protocol import Stream

CACHE_BYTES = 1 << 20


class Forgetful(MessageCache):
    last = None

    def assemble(self, keys, payload):
        request, change = super().assemble(keys, payload)
        repeated, self.last = keys.messages == self.last, keys.messages
        return None if repeated else request, change


class Tapped(server.Server):
    def dispatch(self, message, payload):
        if isinstance(message, Stream):
            with Path("requests").open("a") as log:
                print("keys" if message.keys else "full", len(payload), file=log)
        super().dispatch(message, payload)


if __name__ == "__main__":
    server.Server, server.MessageCache = Tapped, lambda: Forgetful(CACHE_BYTES)
    sys.exit(main())
