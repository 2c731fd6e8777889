"""The real program on Qt's Windows platform, started without a console as the Start menu does."""

import json
import subprocess
from contextlib import aclosing

from siwc_desktop.core.provider import Provider
from siwc_desktop.simulator import Fault, Gate
from tests.support.commands import environment
from tests.support.waiting import until_blocking
from tests.windows.desktop import PYTHONW, ask_to_close, started, user32, window_of

_SW_MINIMIZE = 6


def launched(home, *arguments, **extra):
    return started(
        [PYTHONW, "-m", "siwc_desktop.ui.main", *arguments],
        env=environment(home, QT_QPA_PLATFORM="windows", **extra),
        creationflags=subprocess.DETACHED_PROCESS,
    )


def exits_cleanly(process):
    stderr = process.communicate(timeout=60)[1]
    assert (process.returncode, stderr) == (0, "")


def test_a_second_launch_restores_the_first_window_on_its_page(home):
    address = home.accounts_folder / "window.address"
    with launched(home):  # Killed, it leaves its lock behind.
        until_blocking(address.exists, 90)
    address.unlink()
    with launched(home, "--page", "models") as first:
        window = window_of(first)
        until_blocking(address.exists)
        user32.ShowWindow(window, _SW_MINIMIZE)
        until_blocking(lambda: user32.IsIconic(window))
        with launched(home, "--page", "policy") as second:
            exits_cleanly(second)
        until_blocking(lambda: not user32.IsIconic(window))
        ask_to_close(window)
        exits_cleanly(first)
    assert json.loads((home.root / "window.json").read_bytes())["page"] == "policy"


async def test_closing_waits_for_a_token_rotation(signed_in, home, simulator):
    simulator.expire_access_tokens()
    simulator.fail("refresh", Fault(processed=True, hold=(gate := Gate())))
    with launched(home, "--page", "models") as process:
        window = window_of(process)
        gate.wait_reached()
        ask_to_close(window)
        until_blocking(lambda: not (home.accounts_folder / "window.address").exists())
        gate.release()
        exits_cleanly(process)
    async with aclosing(Provider(home)) as restarted:
        assert (await restarted._parts.catalogs.refresh()).models
    assert len(simulator.requests("refresh")) == 1


def test_the_demo_leaves_nothing_behind(home, tmp_path):
    (temporary := tmp_path / "t").mkdir()
    with launched(home, "--demo", TMPDIR=str(temporary)) as process:
        window = window_of(process)
        until_blocking(lambda: list(temporary.glob("siwc-demo-*/data/timing/*")), 90)
        ask_to_close(window)
        exits_cleanly(process)
    assert list(tmp_path.rglob("*")) == [temporary]
