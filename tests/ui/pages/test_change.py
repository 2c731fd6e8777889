import asyncio
import threading

from siwc_desktop.dsh.host.process import begin_writing
from siwc_desktop.ui.pages.change import ChangeProgress
from tests.support.window import click, find, open_window, sees


async def test_a_cancel_that_comes_too_late_does_not_hide_the_result(provider):
    finish = threading.Event()

    def write():
        begin_writing()
        finish.wait(30)
        return "written"

    async with open_window(provider, "timing") as window:
        progress = window.page.add(ChangeProgress(window.page))
        change = asyncio.create_task(progress.run("Changing…", window.context.harness.run(write)))
        await sees(window, "This cannot be cancelled now.")
        cancel = find(window, "Cancel")
        assert not cancel.isEnabled()
        cancel.setEnabled(True)  # As if the click had been on its way already.
        await click(window, "Cancel")
        finish.set()
        assert await change == "written"
        assert not window.toasts.text
