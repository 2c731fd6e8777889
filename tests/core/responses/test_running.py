import os
import subprocess
import sys

import pytest

from siwc_desktop.simulator import Gate, Pause, Reply, Text
from tests.support.accounts import sign_in


@pytest.fixture
async def other(signed_in):
    return await sign_in(signed_in, new=True)


@pytest.fixture
def running(signed_in, other, siwc, simulator):
    """Another process, in the middle of a reply."""
    simulator.script(Reply(Text(["Hel", Pause(until=(gate := Gate())), "lo"])))
    with siwc.start("check") as process:
        assert gate.reached.wait(60)
        yield process, gate
        process.kill()


@pytest.mark.parametrize("killed", [False, True])
async def test_another_process_sees_a_reply_until_it_ends(signed_in, other, running, killed):
    process, gate = running
    assert signed_in.selecting_interrupts(other.id)
    assert not signed_in.selecting_interrupts(signed_in.read_accounts().active_id)
    process.kill() if killed else gate.release()
    process.communicate()
    assert not signed_in.selecting_interrupts(other.id)
    assert list(signed_in.home.running_folder.iterdir()) == []


@pytest.mark.skipif(sys.platform == "win32", reason="needs a terminal")
async def test_the_command_asks_on_a_terminal_and_warns_a_script(signed_in, other, running, siwc):
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"n\n")
    command = [sys.executable, "-m", "siwc_desktop", "accounts", "use", other.id]
    asked = subprocess.run(command, env=siwc.env, stdin=terminal, capture_output=True, text=True)
    os.close(keyboard)
    os.close(terminal)
    assert (asked.returncode, "Switch now?" in asked.stderr) == (1, True)
    assert signed_in.read_accounts().active_id != other.id
    assert "Replies are running" in siwc("accounts", "use", other.id).stderr
    assert "ACCOUNT_CHANGED" in running[0].communicate()[1]
