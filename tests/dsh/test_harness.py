"""Joining, bounding and cancelling DSH's work."""

import asyncio
import signal
import sys
from contextlib import aclosing

import pytest

from siwc_desktop.dsh.harness import Harness
from siwc_desktop.dsh.host.process import MAX_CHILDREN
from siwc_desktop.dsh.states import ProfileState
from tests.support.commands import Siwc
from tests.support.dsh import HangingDsh, write_program
from tests.support.waiting import until, until_blocking


async def test_a_running_read_is_joined_and_ends_with_its_last_caller(home, tmp_path):
    dsh = HangingDsh(tmp_path, profiles=40)
    async with aclosing(Harness(home, dsh.env)) as harness:
        *others, last = [asyncio.create_task(harness.status()) for _ in range(10)]
        await until(dsh.runs)
        for task in others:
            task.cancel()
        await asyncio.wait(others)
        await harness.find()  # A worker is still free.
        assert len(dsh.alive()) == 2

        last.cancel()
        await asyncio.wait([last])
        await until(lambda: not dsh.alive())
        assert len(dsh.runs()) == 1


async def test_children_are_bounded_and_end_on_close(home, tmp_path):
    dsh = HangingDsh(tmp_path, profiles=40)
    harness = Harness(home, dsh.env)
    profiles = [await harness.profile(f"p{number}") for number in range(40)]
    tasks = [asyncio.create_task(harness.coverage(profile)) for profile in profiles]
    await until(lambda: len(dsh.runs()) >= MAX_CHILDREN)
    assert len(dsh.runs()) == MAX_CHILDREN

    await harness.aclose()
    await asyncio.wait(tasks)
    assert all(task.cancelled() for task in tasks)
    await until(lambda: not dsh.alive())


async def test_a_change_that_is_writing_finishes_although_cancelled(home, dsh_home, tmp_path):
    writing, release = tmp_path / "writing", tmp_path / "release"
    command = write_program(
        tmp_path / "dsh",
        f"""if [ "$1" = plugin ]; then : > "{writing}"; until [ -e "{release}" ]; do sleep 0.02; done; fi
        exec "{dsh_home.command}" "$@" """,
    )
    async with aclosing(Harness(home, {**dsh_home.env, "SIWC_DSH": str(command)})) as harness:
        profile = await harness.profile("sdk")
        change = asyncio.create_task(harness.apply(await harness.plan_install(profile)))
        await until(writing.exists)
        change.cancel()
        await harness.find()
        assert not change.done()
        release.touch()
        await asyncio.wait([change])
        assert (await harness.profile_status(profile)).state is ProfileState.READY


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_interrupting_a_command_ends_dsh_too(home, tmp_path):
    dsh = HangingDsh(tmp_path)
    command = Siwc(home, SIWC_DSH=dsh.env["SIWC_DSH"], DSH_HOME=dsh.env["DSH_HOME"]).start("dsh", "status")
    until_blocking(dsh.runs)
    command.send_signal(signal.SIGINT)
    assert "Traceback" not in command.communicate()[1]
    until_blocking(lambda: not dsh.alive())
