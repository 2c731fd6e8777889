import asyncio
import threading

import pytest

from siwc_desktop.base.locks import locked
from siwc_desktop.dsh.host.process import begin_writing
from siwc_desktop.dsh.host.workers import Workers
from tests.support.commands import Siwc
from tests.support.waiting import until


def test_a_command_says_why_it_waits_and_then_goes_on(home, dsh_home):
    siwc = Siwc(home, **dsh_home.variables)
    with locked(home.root / "dsh" / "packages.lock"):
        process = siwc.start("dsh", "search", "--profile", "web", "off")
        said = process.stderr.readline()
    with process:
        rest = process.communicate(timeout=120)[1]
    assert said == "Waiting for another SIWC Desktop process to finish.\n"
    assert (process.returncode, rest) == (0, "")


async def test_a_cancel_that_comes_too_late_is_explained_and_the_change_is_finished():
    told, writing, finish = [], threading.Event(), threading.Event()

    def write():
        begin_writing()
        writing.set()
        told.append(finish.wait(30))

    workers = Workers(told.append, lambda: told.append("after"))
    task = asyncio.create_task(workers.run(write))
    await until(writing.is_set)
    task.cancel()
    await until(lambda: told)
    finish.set()
    with pytest.raises(asyncio.CancelledError):
        await task
    await workers.aclose()
    assert told == ["DSH is already being changed, so that change is finished first.", True, "after"]
