"""`siwc` in a console, and with its output redirected."""

import subprocess
import sys

import pytest

from siwc_desktop.simulator import Fault, Gate
from tests.support.accounts import expire_tokens
from tests.support.wine import not_under_wine
from tests.windows.desktop import CTRL_BREAK, CTRL_C, press, started

BREAK = pytest.param(CTRL_BREAK, marks=not_under_wine("Wine ends a process at Ctrl-Break, handler or not"))


def in_a_console(siwc, *arguments):
    command = [sys.executable, "-m", "siwc_desktop", *arguments]
    return started(command, env=siwc.env, creationflags=subprocess.CREATE_NO_WINDOW)


def test_ctrl_c_ends_a_sign_in_that_waits_for_the_browser(siwc):
    with in_a_console(siwc, "login", "--no-browser") as process:
        assert process.stdout.readline().startswith("http")
        press(CTRL_C, process)
        stderr = process.communicate(timeout=60)[1]
    assert (process.returncode, stderr.split()[-1], "Traceback" in stderr) == (1, "Aborted!", False)


@pytest.mark.parametrize("key", [CTRL_C, BREAK], ids=["Ctrl-C", "Ctrl-Break"])
async def test_a_rotation_finishes_however_often_it_is_interrupted(signed_in, siwc, simulator, key):
    await expire_tokens(signed_in)
    simulator.fail("refresh", Fault(processed=True, hold=(gate := Gate())))
    with in_a_console(siwc, "models") as process:
        gate.wait_reached()
        press(key, process)
        press(key, process)
        gate.release()
        stderr = process.communicate(timeout=60)[1]
    assert (process.returncode, stderr.split()) == (1, ["Aborted!"])
    assert await signed_in._parts.sessions.peek()


def test_redirected_output_is_utf_8_whatever_the_code_page(siwc, tmp_path):
    siwc.env["SIWC_DSH"] = missing = str(tmp_path / "没有 😀 é.exe")
    assert missing in siwc("dsh", "status", expect=1).stderr
