"""The window: a sidebar, one page at a time, and the shortcuts."""

import asyncio
from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, cast

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import (
    QCloseEvent,
    QDragEnterEvent,
    QDropEvent,
    QKeyEvent,
    QKeySequence,
    QPaintEvent,
    QShortcut,
)
from PySide6.QtWidgets import QApplication, QWidget

from siwc_desktop import APP_NAME
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.base.places import Reader, use_reader
from siwc_desktop.ui.kit.buttons import Handler, MenuButton
from siwc_desktop.ui.kit.feedback import Banner, Toast, shows_work
from siwc_desktop.ui.kit.focus import order_tabs, reveal, scroll_by_page
from siwc_desktop.ui.kit.layout import boxed, clear, hbox, vbox
from siwc_desktop.ui.kit.painting import icon_pixmap
from siwc_desktop.ui.kit.tasks import Tasks
from siwc_desktop.ui.pages.base import Page
from siwc_desktop.ui.pages.context import Context
from siwc_desktop.ui.pages.registry import PAGES, preload_pages
from siwc_desktop.ui.shell.about import may_stop_for_language
from siwc_desktop.ui.shell.appearance import apply_appearance
from siwc_desktop.ui.shell.language import apply_language
from siwc_desktop.ui.shell.sidebar import Badge, Sidebar
from siwc_desktop.ui.shell.stalls import collect_garbage, freeze_modules, import_pages, load_menu

_CONTENT_TIMEOUT_SECONDS = 2
#: At login, the desktop's tray may start after this app.
_TRAY_WAIT_SECONDS = 10


class Window(QWidget):
    #: The new value of `in_tray`.
    tray_changed = Signal(bool)

    def __init__(self, context: Context, page: str = "account", *, in_tray: bool = False) -> None:
        super().__init__()
        self.context = context
        self.pages: dict[str, Page] = {}
        #: The page in view, or the one that is about to be.
        self.destination = page
        self.painted = asyncio.Event()
        self.warmed = asyncio.Event()
        #: Set when the window may close. Whoever opened it then awaits `aclose`.
        self.closed = asyncio.Event()
        #: Awaited after `aclose`, when nothing of the window runs. Its placement is then not saved.
        self.last_step: Callable[[], Coroutine[Any, Any, None]] | None = None
        #: The manual's window, once it has been opened.
        self.manual: Any = None
        self._tasks = Tasks()
        self._leaving = asyncio.Lock()
        self._closing = False
        self._badges: Mapping[str, Badge] = {}
        self._has_tray = False
        #: The window was closed or started hidden, and the app runs behind its tray icon.
        self.in_tray = in_tray
        use_reader(Reader.WINDOW)
        self.setWindowTitle(APP_NAME)
        self.setMinimumSize(800, 560)
        self.setAcceptDrops(True)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self._frame = hbox(spacing=0)
        self.setLayout(self._frame)
        self._unsubscribe = context.provider.subscribe(lambda: None if self.in_tray else self.page.redraw())
        self._stop_following = context.provider.subscribe(lambda: apply_appearance(context.provider))
        apply_appearance(context.provider)
        self._build(page)
        self.run(self._finish_starting())
        if in_tray:
            self.run(self._await_tray())

    def go(self, name: str, then: Callable[[Any], object] | None = None) -> None:
        """Show a page, if the current one may be left, and `then` call this with it."""
        if self._leaving.locked() or (name != self.page.name and QApplication.activeModalWidget()):
            self.sidebar.select(self.page.name)
        else:
            self.run(self._go(name, then))

    def open_bundle(self, path: Path) -> None:
        if not self._must_wait():
            self.go("compaction", lambda page: page.open_path(path))

    def present(self, page: str | None, bundle: Path | None) -> None:
        """Come to the front, for a second launch, the tray icon or a notification."""
        self._leave_tray()
        self.setWindowState(self.windowState() & ~Qt.WindowState.WindowMinimized)
        self.raise_()
        self.activateWindow()
        if bundle:
            self.open_bundle(bundle)
        elif page:
            self.go(page)

    def set_badges(self, badges: Mapping[str, Badge]) -> None:
        self._badges = badges
        self.sidebar.set_badges(badges)

    def set_has_tray(self, has_tray: bool) -> None:
        """With no icon, a hidden window waits in the task bar. GNOME drops its tray at each screen lock."""
        had_tray, self._has_tray = self._has_tray, has_tray
        if self.in_tray and had_tray != has_tray and not self._closing:
            (self.hide if has_tray else self.showMinimized)()

    def toast(self, text: str) -> None:
        self.toasts.say(text)

    def show_error(self, error: SiwcError) -> None:
        self.page.show_error(error)

    def notice_changes(self) -> None:
        """Redraw now for what this process saved, without waiting for the next poll."""
        if not self._closing:
            self.context.provider.check_for_changes()

    def open_data_folder(self) -> None:
        self.page.open_url(self.context.provider.home.root.as_uri())

    async def content_shown(self) -> None:
        """Returns once the first page shows its content, or at once while there is none to show."""
        if self.in_tray:
            return
        await self.painted.wait()
        await asyncio.sleep(0)  # Lets the painted frame reach the screen.
        with suppress(TimeoutError):
            async with asyncio.timeout(_CONTENT_TIMEOUT_SECONDS):
                await self.page.ready.wait()

    def run(self, work: Coroutine[Any, Any, object]) -> asyncio.Task[None]:
        return self._tasks.start(work, self.show_error)

    async def change_language(self, language: Any) -> None:
        """Save the choice, and build everything again in that language."""
        async with self._leaving:
            if await self._may_close_pages() and await self._may_stop_work():
                await self.context.provider.set_language(language)
                await self._close_pages()
                apply_language(self.context.provider)
                self.pages.clear()
                self.setFocus()
                clear(self._frame)
                self._build(self.page.name)

    async def aclose(self) -> None:
        self._closing = True
        self._unsubscribe()
        self._stop_following()
        self.hide()
        await self._tasks.aclose()
        await self._close_pages()

    def paintEvent(self, event: QPaintEvent) -> None:
        self.painted.set()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if self.isVisible() and not self.isMinimized():  # The user may have taken it from the task bar.
            self._leave_tray()

    def closeEvent(self, event: QCloseEvent) -> None:
        event.ignore()
        # Only the window's own close button is spontaneous. Quit, ours or the system's, always quits.
        self._close(
            to_tray=event.spontaneous() and not cast(QApplication, QApplication.instance()).isSavingSession()
        )

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if _dropped_path(event):
            event.setDropAction(Qt.DropAction.CopyAction)  # After a move, the source would delete it.
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        if path := _dropped_path(event):
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()
            self.open_bundle(path)

    def focusNextPrevChild(self, forward: bool) -> bool:
        order_tabs(self)
        moved = super().focusNextPrevChild(forward)
        reveal(self.focusWidget())
        return moved

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not scroll_by_page(self.page, event.key()):
            super().keyPressEvent(event)

    def _build(self, page: str) -> None:
        self.menu = MenuButton(tr("Main menu"), lambda: load_menu().entries(self), "menu")
        self.sidebar = Sidebar(self.go, self.menu)
        self.sidebar.set_badges(self._badges)
        self._stack = vbox(spacing=0)
        if self.context.banner:
            self._stack.addWidget(Banner(tr(self.context.banner)))
        elif url := self.context.provider.home.sandbox_url:
            self._stack.addWidget(Banner(tr("Sandbox: requests go to {url}, not to OpenAI.", url=url)))
        self.stage = boxed(self._stack)
        self._frame.addWidget(self.sidebar)
        self._frame.addWidget(self.stage, 1)
        self.toasts = Toast(self.stage)
        self.setFocus()
        if PAGES[page].slow_import and not self.warmed.is_set():
            self._show(Page(self, page))  # Only the title, until the real page can be imported.
            self._stack.addWidget(self.page, 1)
        else:
            self._show(self._page(page))

    def _page(self, name: str) -> Page:
        if name not in self.pages:
            self.pages[name] = PAGES[name].load()(self, name)
            self._stack.addWidget(self.pages[name], 1)
        return self.pages[name]

    def _show(self, page: Page) -> None:
        self.page = page
        self.sidebar.select(page.name)
        if not self.in_tray:  # A page in view may ask a question, or have the keyring ask one.
            page.redraw()
            page.show()
            page.shown()

    async def _go(self, name: str, then: Callable[[Any], object] | None) -> None:
        try:
            async with self._leaving:
                if name != self.page.name and await self.page.may_leave():
                    self.destination = name
                    if PAGES[name].slow_import:
                        await self.warmed.wait()
                    page = self._page(name)
                    await asyncio.sleep(0)  # Building and showing a page in one turn can take over 50 ms.
                    self._switch_to(page)
        finally:
            self.destination = self.page.name
            self.sidebar.select(self.page.name)
        if then and name == self.page.name:
            then(self.page)

    def _switch_to(self, page: Page) -> None:
        if self.page.isAncestorOf(self.focusWidget()):
            self.setFocus()
        self.page.hide()
        self.page.hidden()
        self._show(page)

    async def _await_tray(self) -> None:
        await self.warmed.wait()
        await asyncio.sleep(_TRAY_WAIT_SECONDS)
        if self.in_tray and not self._has_tray:
            self.showMinimized()

    def _leave_tray(self) -> None:
        if self.in_tray:
            self.in_tray = False
            self.tray_changed.emit(False)
            self.show()
            self._show(self.page)

    def _close(self, *, to_tray: bool) -> None:
        async def close_if_allowed() -> None:
            async with self._leaving:
                if not await self._may_close_pages():
                    return
                if to_tray and self._has_tray:
                    self.hide()
                    self.in_tray = True
                    self.tray_changed.emit(True)
                    self.page.hidden()
                else:
                    self.closed.set()

        # Wait for a page that is loading, but do not repeat a question that is already open.
        if not self._leaving.locked() or self.destination != self.page.name:
            self.run(close_if_allowed())

    def _must_wait(self) -> bool:
        if changing := any(page.changing for page in self.pages.values()):
            self.toast(tr("DSH is being changed. Try again when that has finished."))
        return changing

    async def _may_close_pages(self) -> bool:
        return not self._must_wait() and await self.page.may_leave()

    async def _may_stop_work(self) -> bool:
        working = [tr(PAGES[name].title) for name, page in self.pages.items() if shows_work(page)]
        return not working or await may_stop_for_language(self, working)

    async def _close_pages(self) -> None:
        if self.manual:
            self.manual.hide()
            self.manual.deleteLater()
            self.manual = None
        self.page.hidden()
        await asyncio.gather(*(page.aclose() for page in self.pages.values()))

    async def _finish_starting(self) -> None:
        await self.content_shown()
        self._add_shortcuts()
        self.setWindowIcon(icon_pixmap("app", 128))
        try:
            await asyncio.to_thread(self.context.provider.preload)
            await asyncio.to_thread(preload_pages)
        finally:
            self.warmed.set()
        freeze_modules()
        self.run(collect_garbage())
        if self.page.name not in self.pages:  # It is the placeholder from `_build`.
            self._switch_to(self._page(self.page.name))
        self.run(import_pages())
        with suppress(SiwcError):  # The Account page shows the stored result.
            await self.context.provider.resume_sign_outs()
        self.notice_changes()

    def _add_shortcuts(self) -> None:
        shortcuts: dict[str, Handler] = {
            "Ctrl+Q": self.close,
            "Ctrl+W": lambda: self._close(to_tray=True),
            **dict.fromkeys(("Ctrl+R", "F5"), lambda: self.page.reload()),
            "Ctrl+F": lambda: self.page.focus_search(),
            "Ctrl+O": lambda: self.run(load_menu().pick_bundle(self)),
            "Ctrl+,": lambda: self.run(load_menu().show_preferences(self)),
            "F1": lambda: self.run(load_menu().show_manual(self)),
            "F10": lambda: self.menu.click(),
            **{f"Ctrl+{number}": partial(self.go, name) for number, name in enumerate(PAGES)},
        }
        for keys, action in shortcuts.items():
            QShortcut(QKeySequence(keys), self).activated.connect(action)


def _dropped_path(event: QDropEvent) -> Path | None:
    urls = event.mimeData().urls()
    return Path(urls[0].toLocalFile()) if len(urls) == 1 and urls[0].isLocalFile() else None
