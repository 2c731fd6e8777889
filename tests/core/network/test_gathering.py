import socket
import sys

import pytest

from siwc_desktop.core.network import gathering
from siwc_desktop.core.responses.chunks import TextDelta
from siwc_desktop.core.settings import TransportMode
from siwc_desktop.simulator import Gate, Pause, Reply, Text
from tests.core.responses.helpers import request
from tests.support.accounts import sign_in
from tests.support.proxies import HOST

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no low-water mark")


@pytest.mark.parametrize("mode", TransportMode)
async def test_a_fast_stream_is_read_in_batches_and_no_piece_is_left_waiting(
    far_provider, far_service, dns, mode, monkeypatch
):
    dns[HOST] = "127.0.0.1"
    await sign_in(far_provider)
    await far_provider.set_transport(mode)
    monkeypatch.setattr(gathering, "HOLD_SECONDS", 0.2)
    monkeypatch.setattr(gathering, "FREE_READS", 2)
    sockets, start = [], gathering.Gathering.__init__
    monkeypatch.setattr(
        gathering.Gathering,
        "__init__",
        lambda self, reply: start(self, reply) or sockets.append(self._socket),
    )
    far_service.script(Reply(Text([*["x"] * 200, Pause(until=(gate := Gate())), "y"]), pace=0.001))
    batches = deltas = 0
    async for chunks in far_provider.stream(request(sessionId="s")):
        batches += 1
        deltas += sum(isinstance(chunk, TextDelta) for chunk in chunks)
        if deltas == 200:
            gate.release()
    assert (deltas, batches < 50) == (201, True)
    assert [each.getsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT) for each in sockets] == [1]
