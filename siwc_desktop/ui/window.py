"""The window: a sidebar, one page at a time, and a close that asks that page first."""

import asyncio
import importlib
from collections.abc import Callable, Coroutine, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import (
    QCloseEvent,
    QDragEnterEvent,
    QDropEvent,
    QIcon,
    QKeySequence,
    QPaintEvent,
    QShortcut,
)
from PySide6.QtWidgets import QApplication, QWidget

from siwc_desktop.core.errors import SiwcError
from siwc_desktop.core.i18n import tr
from siwc_desktop.core.names import APP_NAME
from siwc_desktop.ui.context import Context
from siwc_desktop.ui.focus import order_tabs
from siwc_desktop.ui.garbage import collect_here
from siwc_desktop.ui.language import apply_language, chosen_language
from siwc_desktop.ui.pages.base import Page
from siwc_desktop.ui.pages.registry import PAGES
from siwc_desktop.ui.sidebar import Sidebar
from siwc_desktop.ui.tasks import Tasks
from siwc_desktop.ui.warming import warm_core, warm_pages
from siwc_desktop.ui.widgets.buttons import Handler, MenuButton
from siwc_desktop.ui.widgets.feedback import Banner, Toast
from siwc_desktop.ui.widgets.layout import boxed, clear, hbox, vbox
from siwc_desktop.ui.widgets.painting import icon_pixmap


class Window(QWidget):
    def __init__(self, context: Context, page: str = "account") -> None:
        super().__init__()
        self.context = context
        self.pages: dict[str, Page] = {}
        self.painted = asyncio.Event()
        #: Set once the network and keyring code is imported. Work that nobody asked for waits for it.
        self.warmed = asyncio.Event()
        #: Set when the window may close. Whoever opened it then awaits `aclose`.
        self.closed = asyncio.Event()
        self._tasks = Tasks()
        self._leaving = asyncio.Lock()
        self._closing = False
        self.setWindowTitle(APP_NAME)
        self.setMinimumSize(800, 560)
        self.setAcceptDrops(True)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self._frame = hbox(spacing=0)
        self.setLayout(self._frame)
        self._unsubscribe = context.provider.watch.subscribe(lambda: self.page.redraw())
        self._build(page)
        self._start(self._finish_starting())

    def go(self, name: str, path: Path | None = None) -> None:
        """Show a page, if the current one may be left, and give it `path`."""
        if self._leaving.locked() or (name != self.page.name and QApplication.activeModalWidget()):
            self.sidebar.select(self.page.name)
        else:
            self._start(self._go(name, path))

    def present(self, page: str | None, bundle: Path | None) -> None:
        """Come to the front, for a second launch."""
        self.setWindowState(self.windowState() & ~Qt.WindowState.WindowMinimized)
        self.raise_()
        self.activateWindow()
        if page:
            self.go(page, bundle)

    def toast(self, text: str) -> None:
        self.toasts.say(text)

    def show_error(self, error: SiwcError) -> None:
        self.page.show_error(error)

    def notice_changes(self) -> None:
        """Redraw now for what this process saved, without waiting for the next poll."""
        if not self._closing:
            self.context.provider.watch.check()

    def open_data_folder(self) -> None:
        self.page.open_url(QUrl.fromLocalFile(self.context.provider.home.root).toString())

    def after_first_paint(self, action: Callable[[], object]) -> None:
        async def wait() -> None:
            await self.painted.wait()
            action()

        self._start(wait())

    async def aclose(self) -> None:
        self._closing = True
        self._unsubscribe()
        self.hide()
        await self._tasks.aclose()
        await self._close_pages()

    def paintEvent(self, event: QPaintEvent) -> None:
        self.painted.set()

    def closeEvent(self, event: QCloseEvent) -> None:
        async def close_if_allowed() -> None:
            async with self._leaving:
                if await self.page.may_leave():
                    self.closed.set()

        event.ignore()
        if not self._leaving.locked():
            self._start(close_if_allowed())

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if _dropped_path(event):
            event.setDropAction(Qt.DropAction.CopyAction)  # After a move, the source would delete it.
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        if path := _dropped_path(event):
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()
            self.go("compaction", path)

    def focusNextPrevChild(self, forward: bool) -> bool:
        order_tabs(self)
        return super().focusNextPrevChild(forward)

    def _start(self, work: Coroutine[Any, Any, object]) -> None:
        self._tasks.start(work, self.show_error)

    def _build(self, page: str) -> None:
        self._menu = MenuButton(tr("Main menu"), self._menu_entries, "menu")
        self.sidebar = Sidebar(self.go, self._menu)
        self._stack = vbox(spacing=0)
        if self.context.demo:
            self._stack.addWidget(
                Banner(tr("Demo: ChatGPT is simulated, and nothing is kept when you quit."))
            )
        elif url := self.context.provider.home.sandbox_url:
            self._stack.addWidget(Banner(tr("Sandbox: requests go to {url}, not to OpenAI.", url=url)))
        stage = boxed(self._stack)
        self._frame.addWidget(self.sidebar)
        self._frame.addWidget(stage, 1)
        self.toasts = Toast(stage)
        self.setFocus()
        self._show(self._page(page))

    def _page(self, name: str) -> Page:
        if name not in self.pages:
            module = importlib.import_module(f"siwc_desktop.ui.pages.{name}")
            page = self.pages[name] = getattr(module, f"{name.title()}Page")(self, name)
            page.hide()
            self._stack.addWidget(page, 1)
        return self.pages[name]

    def _show(self, page: Page) -> None:
        self.page = page
        self.sidebar.select(page.name)
        page.redraw()
        page.show()
        page.shown()

    async def _go(self, name: str, path: Path | None) -> None:
        try:
            async with self._leaving:
                if name != self.page.name and await self.page.may_leave():
                    if name not in self.pages:
                        self._page(name)
                        await asyncio.sleep(0)  # Building and showing each get a frame of their own.
                    if self.page.isAncestorOf(self.focusWidget()):
                        self.setFocus()
                    self.page.hide()
                    self.page.hidden()
                    self._show(self.pages[name])
        finally:
            self.sidebar.select(self.page.name)
        if path and name == self.page.name:
            self.page.open_path(path)

    async def _close_pages(self) -> None:
        self.page.hidden()
        await asyncio.gather(*(page.aclose() for page in self.pages.values()))

    async def _finish_starting(self) -> None:
        await self.painted.wait()
        self.setWindowIcon(QIcon(icon_pixmap("app", 128)))
        self._add_shortcuts()
        try:
            await warm_core()
        finally:
            self.warmed.set()
        self._start(collect_here())
        self._start(self._resume_sign_outs())
        await warm_pages()

    async def _resume_sign_outs(self) -> None:
        with suppress(SiwcError):  # The Account page shows what is stored, which is the outcome.
            await self.context.provider.resume_sign_outs()
        self.notice_changes()

    def _add_shortcuts(self) -> None:
        shortcuts: dict[str, Handler] = {
            "Ctrl+Q": self.close,
            "Ctrl+W": self.close,
            "Ctrl+R": lambda: self.page.reload(),
            "F5": lambda: self.page.reload(),
            "Ctrl+F": lambda: self.page.focus_search(),
            "Ctrl+O": lambda: self._start(self._open_bundle()),
            "F1": lambda: self._start(self._about()),
            "F10": lambda: self._menu.click(),
            **{f"Ctrl+{number}": partial(self.go, name) for number, name in enumerate(PAGES, 1)},
        }
        for keys, action in shortcuts.items():
            QShortcut(QKeySequence(keys), self).activated.connect(action)

    def _menu_entries(self) -> Iterator[tuple[str, Handler] | None]:
        yield tr("Open a review bundle…"), lambda: self._start(self._open_bundle())
        yield tr("Open data folder"), self.open_data_folder
        yield None
        yield tr("Language…"), lambda: self._start(self._change_language())
        yield tr("About SIWC Desktop"), lambda: self._start(self._about())
        yield None
        yield tr("Quit"), self.close

    async def _open_bundle(self) -> None:
        from siwc_desktop.ui.widgets.dialogs import pick_folder

        if folder := await pick_folder(self, tr("Open a review bundle")):
            self.go("compaction", folder)

    async def _about(self) -> None:
        from siwc_desktop.ui.about import show_about

        await show_about(self)

    async def _change_language(self) -> None:
        from siwc_desktop.ui.about import ask_language

        settings = self.context.provider.settings
        language: Any = await ask_language(self, chosen_language(settings))
        async with self._leaving:
            if language in (None, chosen_language(settings)) or not await self.page.may_leave():
                return
            await settings.update(lambda stored: replace(stored, language=language))
            await self._close_pages()
            apply_language(settings)
            self.pages.clear()
            self.setFocus()
            clear(self._frame)
            self._build(self.page.name)


def _dropped_path(event: QDropEvent) -> Path | None:
    urls = event.mimeData().urls()
    return Path(urls[0].toLocalFile()) if len(urls) == 1 and urls[0].isLocalFile() else None
