"""The window's size and page, remembered between runs. Losing them is harmless, so nothing here fails."""

from contextlib import suppress
from pathlib import Path

import msgspec
from PySide6.QtCore import QSize
from PySide6.QtWidgets import QWidget

from siwc_desktop.base.document import Document
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.ui.pages.registry import PAGES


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
        """Show `window`, no larger than today's screen."""
        room = window.screen().availableSize()
        window.resize(QSize(min(max(self.width, 0), room.width()), min(max(self.height, 0), room.height())))
        if self.maximized:
            window.showMaximized()
        else:
            window.show()


class PlacementFile:
    def __init__(self, data_folder: Path) -> None:
        self._document = Document(data_folder / "window.json", Placement())

    def read(self) -> Placement:
        with suppress(SiwcError):
            if (placement := self._document.read()).page in PAGES:
                return placement
        return Placement()

    async def save(self, placement: Placement) -> None:
        with suppress(SiwcError):
            await self._document.update(lambda stored: placement)
