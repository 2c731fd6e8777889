"""One run of the app. The event loop ends only after every clean-up has been awaited."""

import asyncio
import signal
import sys
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import qasync  # type: ignore[import-untyped]
from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QApplication, QWidget

from siwc_desktop import APP_NAME
from siwc_desktop.base.document import Document
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.log import logged
from siwc_desktop.core.home import Home
from siwc_desktop.core.provider import STOP_SIGNALS, Provider
from siwc_desktop.ui.kit import theme
from siwc_desktop.ui.pages.context import Context
from siwc_desktop.ui.pages.registry import PAGES
from siwc_desktop.ui.shell.about import show_fatal
from siwc_desktop.ui.shell.crashes import Crashes
from siwc_desktop.ui.shell.instance import Instance
from siwc_desktop.ui.shell.language import apply_language
from siwc_desktop.ui.shell.window import Window


class Launch(NamedTuple):
    """What the command line asks for."""

    page: str | None = None
    bundle: Path | None = None
    hidden: bool = False


class Placement(msgspec.Struct, frozen=True):
    version: int = 1
    width: int = 1000
    height: int = 720
    maximized: bool = False
    page: str = "account"

    @classmethod
    def of(cls, window: QWidget, page: str) -> "Placement":
        size = window.normalGeometry().size() if window.isMaximized() else window.size()
        return cls(width=size.width(), height=size.height(), maximized=window.isMaximized(), page=page)

    def restore(self, window: QWidget) -> None:
        """It is made no larger than the screen, and is not shown yet."""
        room = window.screen().availableSize()
        window.resize(QSize(min(max(self.width, 0), room.width()), min(max(self.height, 0), room.height())))
        if self.maximized:
            window.setWindowState(Qt.WindowState.WindowMaximized)


class PlacementFile:
    """The window's size and page, kept between runs. Losing them is harmless, so errors are ignored."""

    def __init__(self, data_folder: Path) -> None:
        self._document = Document(data_folder / "window.json", Placement())

    def read(self) -> Placement:
        with suppress(SiwcError):  # The window opens at its usual size.
            if (placement := self._document.read()).page in PAGES:
                return placement
        return Placement()

    async def save(self, placement: Placement) -> None:
        with logged(SiwcError):
            await self._document.update(lambda stored: placement)


# At Python's 5 ms, a busy worker thread would delay each of a paint's many calls by that much.
_THREAD_SWITCH_SECONDS = 0.0002


def create_application() -> QApplication:
    sys.setswitchinterval(_THREAD_SWITCH_SECONDS)
    # setStyle would be slower, because it makes PySide build QStyle's hundreds of enums.
    app = QApplication(["siwc-desktop", "-style", "fusion"])
    app.setApplicationName(APP_NAME)
    app.setDesktopFileName("siwc-desktop")
    app.setQuitOnLastWindowClosed(False)
    theme.install(app)
    return app


class _EventLoop(qasync.QEventLoop):  # type: ignore[misc]
    """Works around three faults of qasync 0.28."""

    # qasync's version runs due callbacks once more after the loop has stopped, and they then find no loop.
    # https://github.com/CabbageDevelopment/qasync/issues/176
    run_until_complete = asyncio.BaseEventLoop.run_until_complete

    # qasync's version calls asyncio.iscoroutinefunction, which Python 3.14 deprecates and 3.16 removes.
    # https://github.com/python/cpython/issues/122858
    def call_later(self, delay: float, callback: Any, *args: Any, context: Any = None) -> Any:
        return self._add_callback(asyncio.Handle(callback, args, self, context), delay)

    # Python 3.15 passes these two a `context`, which qasync's do not take. No callback of ours needs it.
    # https://github.com/python/cpython/issues/140947
    def _add_reader(self, *args: Any, context: Any = None) -> None:
        super()._add_reader(*args)

    def _add_writer(self, *args: Any, context: Any = None) -> None:
        super()._add_writer(*args)


def create_loop(app: QApplication) -> asyncio.AbstractEventLoop:
    loop: asyncio.AbstractEventLoop = _EventLoop(app)

    def close_abandoned(generator: AsyncGenerator[Any, Any]) -> None:
        if not loop.is_closed():
            loop.call_soon_threadsafe(loop.create_task, generator.aclose())

    # asyncio's own loops do this, and httpx relies on it to close a reply that was left half read.
    sys.set_asyncgen_hooks(finalizer=close_abandoned)
    return loop


@asynccontextmanager
async def user_context() -> AsyncIterator[Context]:
    yield Context(Provider(Home.from_environment()))


def run(opening: AbstractAsyncContextManager[Context], launch: Launch) -> None:
    app = create_application()
    with asyncio.Runner(loop_factory=lambda: create_loop(app)) as runner:
        runner.run(_explaining_failure(opening, launch))


async def _explaining_failure(opening: AbstractAsyncContextManager[Context], launch: Launch) -> None:
    try:
        await _session(opening, launch)
    except SiwcError as error:
        # Started from a desktop, the app has no terminal for the message.
        if not (sys.stderr and sys.stderr.isatty()):
            await show_fatal(error)
        raise


async def _session(opening: AbstractAsyncContextManager[Context], launch: Launch) -> None:
    page, bundle, hidden = launch
    async with AsyncExitStack() as stack:
        context = await stack.enter_async_context(opening)
        home = context.provider.home
        instance = Instance(home.accounts_folder)
        stack.callback(instance.release)
        stack.push_async_callback(context.provider.aclose)
        stack.push_async_callback(context.harness.aclose)
        if not instance.claim() and (hidden or await instance.hand_over(page, bundle)):
            return

        apply_language(context.provider)
        placements = PlacementFile(home.root)
        placement = placements.read()
        window = Window(context, page or placement.page, in_tray=hidden)
        stack.enter_context(Crashes(home.root, window.show_error))
        loop = asyncio.get_running_loop()
        for number in STOP_SIGNALS:
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(window.closed.set))
        placement.restore(window)
        if not hidden:
            window.show()
        if bundle:
            window.open_bundle(bundle)
        window.run(_receive_launches(instance, window))
        window.run(keep_presence(window))

        await window.closed.wait()
        was_reset = instance.was_removed
        instance.release()  # A launch from now on gets a window of its own.
        placement = Placement.of(window, window.destination)
        await window.aclose()
        if window.last_step:
            await window.last_step()
        elif not was_reset and (window.painted.is_set() or not hidden):
            await placements.save(placement)


async def _receive_launches(instance: Instance, window: Window) -> None:
    await window.content_shown()
    instance.listen(window.present)


async def keep_presence(window: Window) -> None:
    """The badges, the tray icon and notifications. Their code is loaded after the first page."""
    await window.warmed.wait()
    from siwc_desktop.ui.shell.presence import Presence

    await Presence(window).run()
