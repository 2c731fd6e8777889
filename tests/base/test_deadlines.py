import asyncio
import gc
import math
import signal
import socket
import subprocess
import sys
import time
import weakref

import pytest

from siwc_desktop.base import deadlines
from siwc_desktop.base.deadlines import Timer, timeout

READER = """
import asyncio, sys
from siwc_desktop.base.deadlines import timeout

async def main():
    reader, writer = await asyncio.open_connection("127.0.0.1", int(sys.argv[1]))
    async with timeout(1):
        writer.write(b"?")
        print(len(await reader.read()))
    try:
        async with timeout(0.01):
            await asyncio.Event().wait()
    except TimeoutError:
        print("timed out")

if sys.argv[2] == "qt":
    from PySide6.QtCore import QCoreApplication
    from siwc_desktop.ui.shell.app import create_loop
    create_loop(QCoreApplication([])).run_until_complete(main())
else:
    asyncio.run(main())
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGSTOP")
@pytest.mark.parametrize("loop", ["asyncio", "qt"])
def test_a_stopped_process_reads_the_reply_that_waited(loop):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        command = [sys.executable, "-c", READER, str(server.getsockname()[1]), loop]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
            with server.accept()[0] as peer:
                peer.recv(1)
                child.send_signal(signal.SIGSTOP)
                peer.sendall(bytes(20_000))
            time.sleep(1.3)  # The pause itself, which outlasts the deadline.
            child.send_signal(signal.SIGCONT)
            assert child.communicate(timeout=60)[0].splitlines() == ["20000", "timed out"]


@pytest.mark.parametrize("blocked", [0.19, 0.21, 0.5])
async def test_a_reply_that_needs_many_turns_is_read_whenever_the_pause_ends(blocked):
    ours, theirs = socket.socketpair()
    reader, writer = await asyncio.open_connection(sock=ours)
    with theirs:
        async with timeout(0.2):
            theirs.sendall(b"reply")
            time.sleep(blocked)
            reply = await reader.read(5)
            time.sleep(0.02)
            for _ in range(30):
                await asyncio.sleep(0)
    writer.close()
    assert reply == b"reply"


async def test_a_pause_that_ends_before_the_deadline_is_not_counted(monkeypatch):
    monkeypatch.setattr(deadlines, "_STEP_SECONDS", 0.01)
    monkeypatch.setattr(deadlines, "_GRACE_SECONDS", 0)
    async with timeout(0.6) as scope:
        time.sleep(0.55)
        await asyncio.sleep(0.15)
    assert not scope.expired()


async def test_a_loop_that_is_always_late_still_reaches_the_deadline(monkeypatch):
    monkeypatch.setattr(deadlines, "_LATE_SECONDS", 0.001)
    monkeypatch.setattr(deadlines, "_GRACE_SECONDS", 0.01)
    fired = []
    Timer(0.01, fired.append, True)
    for _ in range(400):
        if fired:
            break
        time.sleep(0.003)
        await asyncio.sleep(0)
    assert fired == [True]


async def test_restarting_suspending_and_cancelling(monkeypatch):
    loop, offset, fired = asyncio.get_running_loop(), [0], []
    real = loop.time
    monkeypatch.setattr(loop, "time", lambda: real() + offset[0])

    async def advance(seconds):
        offset[0] += seconds
        for _ in range(2 * deadlines._LAST_TURNS):
            await asyncio.sleep(0)

    timer = Timer(600, fired.append, "idle")
    Timer(600, fired.append, "cancelled").cancel()
    Timer(math.inf, fired.append, "never")
    await advance(500)
    timer.restart()
    await advance(500)
    timer.suspend()
    await advance(5000)
    timer.restart()
    await advance(500)
    assert fired == []
    await advance(200)
    await advance(5000)
    assert fired == ["idle"]


async def test_a_cancelled_timer_holds_nothing():
    class Owner:
        def expire(self): ...

    owner = Owner()
    owner.timer, alive = Timer(60, owner.expire), weakref.ref(owner)
    owner.timer.cancel()
    gc.disable()
    try:
        del owner
        assert alive() is None
    finally:
        gc.enable()
