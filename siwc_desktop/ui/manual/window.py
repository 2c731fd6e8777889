"""The manual's window: its contents, one page at a time, and a search of all pages. It needs no network."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QEvent, QRect, QSignalBlocker, QSize, Qt, QUrl
from PySide6.QtGui import QKeySequence, QPaintEvent, QResizeEvent, QShortcut, QTextCursor
from PySide6.QtWidgets import QFrame, QListWidget, QTextBrowser, QWidget

from siwc_desktop import APP_NAME, MANUAL
from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import normalized_text, read_limited
from siwc_desktop.base.i18n import tr
from siwc_desktop.ui.kit.buttons import IconButton
from siwc_desktop.ui.kit.feedback import Toast
from siwc_desktop.ui.kit.inputs import Field
from siwc_desktop.ui.kit.labels import Label, Style
from siwc_desktop.ui.kit.layout import boxed, hbox, vbox
from siwc_desktop.ui.kit.painting import painting
from siwc_desktop.ui.kit.theme import colors
from siwc_desktop.ui.manual.markdown import ManualPage

GUIDE = MANUAL / "docs" / "guide"
INDEX = GUIDE / "README.md"

_MAX_BYTES = 4 << 20
_SIDEBAR, _COLUMN, _MARGIN = 252, 720, 28
#: What the margins, the scroll bar and an item's padding take of the sidebar's width.
_ITEM_FRAME = 56
_PICTURE_WIDTH = 476  # What the smallest window has room for.


class _Place(NamedTuple):
    path: Path
    scroll: int


def read_page(path: Path) -> str:
    if (data := read_limited(path, _MAX_BYTES)) is None:
        raise SiwcError(
            Code.FILE_UNREADABLE,
            tr("{file} does not exist.", file=path),
            tr("Install the app again to get its manual."),
        )
    return normalized_text(data)


def first_page(language: str) -> Path:
    """The quick start in that language, if the guide has one."""
    own = GUIDE / f"{language.replace('_', '-')}.md"
    return own if own.is_file() else INDEX


def target_of(page: Path, link: QUrl) -> Path:
    return Path(os.path.normpath(page.parent / link.path())) if link.path() else page


class ManualWindow(QWidget):
    def __init__(self, open_url: Callable[[str], bool], language: str) -> None:
        start, index = first_page(language), read_page(INDEX)
        names = dict.fromkeys([start.name, INDEX.name, *re.findall(r"\]\(([\w-]+\.md)[#)]", index)])
        #: The guide's pages, in the order of its index.
        self._texts = {GUIDE / name: read_page(GUIDE / name) for name in names}
        super().__init__()  # With a parent, it would always cover the window that it explains.
        self.setWindowTitle(f"{tr('Manual')} – {APP_NAME}")
        self.setMinimumSize(800, 560)
        self.resize(self.screen().availableSize().boundedTo(QSize(960, 720)))
        self._open_url = open_url
        self._history: list[_Place] = []
        self._listed: list[Path] = []
        self.page: ManualPage | None = None

        self.search = Field(tr("Search the manual"), tr("Search"), icon="search")
        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(self._find_next)
        self._back = IconButton("chevron-left", tr("Back"), self.go_back)
        self.contents = QListWidget()
        self.contents.setAccessibleName(tr("Contents"))
        self.contents.setObjectName("contents")
        self.contents.setProperty("bare", True)
        self.contents.setWordWrap(True)
        self.contents.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.contents.currentRowChanged.connect(self._choose)
        self._nothing = Label("", Style.MUTED, centered=True, optional=True)
        self.reader = QTextBrowser(openLinks=False)
        self.reader.setAccessibleName(tr("Manual"))
        self.reader.setFrameShape(QFrame.Shape.NoFrame)
        # A bar that came and went would lay each long page out twice, and move its anchors.
        self.reader.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        bar = self.reader.verticalScrollBar()
        bar.setStyleSheet("QScrollBar::handle:disabled { background: transparent; }")
        bar.setEnabled(False)
        bar.rangeChanged.connect(lambda _, end: bar.setEnabled(end > 0))
        self.reader.anchorClicked.connect(self.follow)
        sidebar = boxed(
            vbox(
                hbox(self._back, self.search, spacing=4), self._nothing, self.contents, margins=(8, 14, 9, 8)
            )
        )
        sidebar.setFixedWidth(_SIDEBAR)
        self.setLayout(hbox(sidebar, self.reader, spacing=0))
        self.toasts = Toast(self.reader)
        QWidget.setTabOrder(self.search, self.contents)
        QWidget.setTabOrder(self.contents, self.reader)
        for keys, action in (
            (QKeySequence(QKeySequence.StandardKey.Find), self._focus_search),
            (QKeySequence("F3"), self._find_next),
            (QKeySequence("Alt+Left"), self.go_back),
            (QKeySequence("Ctrl+W"), self.close),
            (QKeySequence("Escape"), lambda: self.search.clear() if self.search.text() else self.close()),
        ):
            QShortcut(keys, self).activated.connect(action)
        self._load(start)
        self._filter()
        self.reader.setFocus()

    def present(self) -> None:
        self.setWindowState(self.windowState() & ~Qt.WindowState.WindowMinimized)
        self.show()
        self.raise_()
        self.activateWindow()

    def follow(self, link: QUrl) -> None:
        assert self.page
        if link.scheme() in ("https", "http"):
            if not self._open_url(link.toString()):
                self.toasts.say(tr("No browser could be opened"))
        elif (path := target_of(self.page.path, link)).suffix == ".md" and path.is_file():
            self.open(path, link.fragment())
        else:
            self.toasts.say(tr("That file is only in the source code"))

    def open(self, path: Path, anchor: str = "") -> None:
        assert self.page
        self._history.append(_Place(self.page.path, self.reader.verticalScrollBar().value()))
        page = self._load(path)
        if anchor in page.anchors:
            block = page.findBlock(page.anchors[anchor])
            self.reader.setTextCursor(QTextCursor(block))
            self._scroll_to(round(page.documentLayout().blockBoundingRect(block).top()) - 12)

    def go_back(self) -> None:
        if self._history:
            path, scroll = self._history.pop()
            self._load(path)
            self._scroll_to(scroll)

    def _load(self, path: Path) -> ManualPage:
        old = self.page
        page = self.page = ManualPage(path, self._texts.get(path) or read_page(path), _PICTURE_WIDTH, self)
        self._center()
        self.reader.setDocument(page)
        if old:
            old.deleteLater()
        self._back.setEnabled(bool(self._history))
        self._mark_current()
        return page

    def _scroll_to(self, top: int) -> None:
        self.reader.document().size()  # Finishes the layout, so that the bar has its range.
        self.reader.verticalScrollBar().setValue(top)

    def _choose(self, row: int) -> None:
        if row >= 0:
            self.open(self._listed[row])
            self.reader.find(self.search.text().strip())

    def _mark_current(self) -> None:
        path = self.page and self.page.path
        with QSignalBlocker(self.contents):
            self.contents.setCurrentRow(self._listed.index(path) if path in self._listed else -1)

    def _focus_search(self) -> None:
        self.search.setFocus()
        self.search.selectAll()

    def _filter(self) -> None:
        """List only the pages that hold the search text."""
        wanted = self.search.text().strip().lower()
        self._listed = [path for path, text in self._texts.items() if wanted in _plain(text)]
        with QSignalBlocker(self.contents):
            self.contents.clear()
            self.contents.addItems(
                [self._texts[path].partition("\n")[0].lstrip("# ") for path in self._listed]
            )
        # Qt leaves the style sheet's padding out when it wraps an item.
        room = QRect(0, 0, _SIDEBAR - _ITEM_FRAME, 0)
        for item in map(self.contents.item, range(self.contents.count())):
            text = self.fontMetrics().boundingRect(room, Qt.TextFlag.TextWordWrap, item.text())
            item.setSizeHint(QSize(0, text.height() + 18))
        self._nothing.setText("" if self._listed else tr("No matches"))
        self._mark_current()

    def _find_next(self) -> None:
        """The next match on this page, or else the first on the next page that has one."""
        wanted = self.search.text().strip()
        if wanted and self._listed and not self.reader.find(wanted):
            self._choose((self.contents.currentRow() + 1) % len(self._listed))

    def _center(self) -> None:
        if self.page:
            frame = self.page.rootFrame()
            shape, side = frame.frameFormat(), max(_MARGIN, (self.width() - _SIDEBAR - _COLUMN) // 2)
            shape.setMargin(24)
            shape.setLeftMargin(side)
            shape.setRightMargin(side)
            frame.setFrameFormat(shape)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._center()

    def changeEvent(self, event: QEvent) -> None:
        # The page's colours are part of its text.
        if event.type() == QEvent.Type.StyleChange and self.page and self.page.dark != colors().dark:
            scroll = self.reader.verticalScrollBar().value()
            self._load(self.page.path)
            self._scroll_to(scroll)

    def paintEvent(self, event: QPaintEvent) -> None:
        with painting(self) as painter:
            painter.fillRect(self.rect(), colors().card)
            painter.fillRect(0, 0, _SIDEBAR, self.height(), colors().sidebar)
            painter.fillRect(_SIDEBAR - 1, 0, 1, self.height(), colors().border)


def _plain(markdown: str) -> str:
    """About what the page shows, for the search."""
    return " ".join(re.sub(r"\]\([^)]*\)|[`*\[]", "", markdown).lower().split())
