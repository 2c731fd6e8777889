"""One run of the app. The event loop ends only after every clean-up has been awaited."""

import asyncio
import signal
import sys
from collections.abc import AsyncGenerator
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

import qasync  # type: ignore[import-untyped]
from PySide6.QtWidgets import QApplication

from siwc_desktop import APP_NAME
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.home import Home
from siwc_desktop.core.provider import STOP_SIGNALS, Provider
from siwc_desktop.ui.kit import theme
from siwc_desktop.ui.pages.context import Context
from siwc_desktop.ui.shell.crashes import Crashes
from siwc_desktop.ui.shell.instance import Instance
from siwc_desktop.ui.shell.language import apply_language
from siwc_desktop.ui.shell.placement import Placement, PlacementFile
from siwc_desktop.ui.shell.window import Window

# At Python's 5 ms, a busy worker thread would delay each of a paint's many calls by that much.
_THREAD_SWITCH_SECONDS = 0.0002


def create_application() -> QApplication:
    sys.setswitchinterval(_THREAD_SWITCH_SECONDS)
    # Naming the style here spares setStyle, whose result makes PySide build QStyle's hundreds of enums.
    app = QApplication(["siwc-desktop", "-style", "fusion"])
    app.setApplicationName(APP_NAME)
    app.setDesktopFileName("siwc-desktop")
    app.setQuitOnLastWindowClosed(False)
    theme.install(app)
    return app


def create_loop(app: QApplication) -> asyncio.AbstractEventLoop:
    loop: asyncio.AbstractEventLoop = qasync.QEventLoop(app)

    def close_abandoned(generator: AsyncGenerator[Any, Any]) -> None:
        if not loop.is_closed():
            loop.call_soon_threadsafe(loop.create_task, generator.aclose())

    # asyncio's own loops do this, and httpx relies on it to close a reply that was left half read.
    sys.set_asyncgen_hooks(finalizer=close_abandoned)
    return loop


def run(*, demo: bool, page: str | None, bundle: Path | None) -> None:
    app = create_application()
    with asyncio.Runner(loop_factory=lambda: create_loop(app)) as runner:
        runner.run(_explaining_failure(demo, "compaction" if bundle else page, bundle))


async def _explaining_failure(demo: bool, page: str | None, bundle: Path | None) -> None:
    try:
        await _session(demo, page, bundle)
    except SiwcError as error:
        # Started from a desktop, the app has no terminal to explain itself in.
        if not (sys.stderr and sys.stderr.isatty()):
            from siwc_desktop.ui.shell.about import show_fatal

            await show_fatal(error)
        raise


async def _session(demo: bool, page: str | None, bundle: Path | None) -> None:
    async with AsyncExitStack() as stack:
        if demo:
            from siwc_desktop.ui.shell.demo import demo_context

            context = await stack.enter_async_context(demo_context())
        else:
            context = Context(Provider(Home.from_environment()))
        home = context.provider.home
        instance = Instance(home.accounts_folder)
        stack.callback(instance.release)
        stack.push_async_callback(context.provider.aclose)
        if not instance.claim() and await instance.hand_over(page, bundle):
            return

        apply_language(context.provider.settings)
        placements = PlacementFile(home.root)
        placement = placements.read()
        window = Window(context, page or placement.page)
        stack.enter_context(Crashes(home.root, window.show_error))
        loop = asyncio.get_running_loop()
        for number in STOP_SIGNALS:
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(window.closed.set))
        placement.restore(window)
        if bundle:
            window.open_bundle(bundle)
        window.run(_receive_launches(instance, window))

        await window.closed.wait()
        instance.release()  # A launch from now on gets a window of its own.
        placement = Placement.of(window, window.destination)
        await window.aclose()
        await placements.save(placement)


async def _receive_launches(instance: Instance, window: Window) -> None:
    await window.content_shown()
    instance.listen(window.present)
