"""The window: a sidebar, one page at a time, and a close that waits for its pages."""

import asyncio
import importlib
from collections.abc import Iterator
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QWidget

from siwc_desktop.core.i18n import tr
from siwc_desktop.core.names import APP_NAME
from siwc_desktop.ui.context import Context
from siwc_desktop.ui.pages.base import Page
from siwc_desktop.ui.sidebar import Sidebar
from siwc_desktop.ui.widgets.buttons import Handler, MenuButton
from siwc_desktop.ui.widgets.feedback import Toast
from siwc_desktop.ui.widgets.layout import boxed, hbox, vbox


class Window(QWidget):
    def __init__(self, context: Context, page: str = "account") -> None:
        super().__init__()
        self.context = context
        self.pages: dict[str, Page] = {}
        self.setWindowTitle(APP_NAME)
        self.setMinimumSize(800, 560)
        self.resize(1000, 700)
        self.sidebar = Sidebar(self.go, MenuButton(tr("Main menu"), self._menu, "menu"))
        self._stack = vbox(spacing=0)
        stage = boxed(self._stack)
        frame = hbox(self.sidebar, stage, spacing=0)
        frame.setStretch(1, 1)
        self.setLayout(frame)
        self.toasts = Toast(stage)
        self._unsubscribe = context.provider.watch.subscribe(lambda: self.page.redraw())
        self._show(page)
        self.setFocus()

    def go(self, name: str, path: Path | None = None) -> None:
        async def navigate() -> None:
            if name != self.page.name and await self.page.may_leave():
                self.page.hide()
                self.page.hidden()
                self._show(name)
            self.sidebar.select(self.page.name)
            if path and name == self.page.name:
                self.page.open_path(path)

        self.page.run(navigate())

    def toast(self, text: str) -> None:
        self.toasts.say(text)

    def notice_changes(self) -> None:
        self.context.provider.watch.check()

    def open_data_folder(self) -> None:
        self.context.open_url(QUrl.fromLocalFile(self.context.provider.home.root).toString())

    async def aclose(self) -> None:
        self._unsubscribe()
        self.page.hidden()
        self.hide()
        await asyncio.gather(*(page.aclose() for page in self.pages.values()))

    def closeEvent(self, event: QCloseEvent) -> None:
        event.ignore()

    def _show(self, name: str) -> None:
        if name not in self.pages:
            module = importlib.import_module(f"siwc_desktop.ui.pages.{name}")
            self.pages[name] = getattr(module, f"{name.title()}Page")(self, name)
            self._stack.addWidget(self.pages[name])
        self.page = self.pages[name]
        self.sidebar.select(name)
        self.page.redraw()
        self.page.show()
        self.page.shown()

    def _menu(self) -> Iterator[tuple[str, Handler] | None]:
        yield tr("Open data folder"), self.open_data_folder
