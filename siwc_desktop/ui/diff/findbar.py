"""The search and its bar. A match becomes the selection, and opens the fold that hides it."""

import re
import time
from array import array
from bisect import bisect_left
from collections.abc import Iterator

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QWidget

from siwc_desktop.base.diff import Side
from siwc_desktop.base.i18n import tr, trn
from siwc_desktop.ui.diff.interaction import DiffView
from siwc_desktop.ui.diff.model import DiffDocument, Place
from siwc_desktop.ui.kit.buttons import IconButton
from siwc_desktop.ui.kit.feedback import announce
from siwc_desktop.ui.kit.inputs import Field
from siwc_desktop.ui.kit.labels import Label, Style
from siwc_desktop.ui.kit.layout import STRETCH, hbox

_OFFSETS = 2**32


def _key(place: Place, pane: Side) -> int:
    """A match as one number in reading order, because there can be a million of them."""
    return (place.row * len(Side) + pane) * _OFFSETS + place.offset


class Search:
    """Searches every row, a few at a time, ignoring case. A match in an unchanged line counts once."""

    def __init__(self, document: DiffDocument, text: str) -> None:
        self.pattern = re.compile(re.escape(text), re.IGNORECASE)
        self.length = len(text)
        self.finished = False
        self._keys = array("q")
        self._scan = self._scanning(document)

    def __len__(self) -> int:
        return len(self._keys)

    def advance(self, seconds: float) -> None:
        stop = time.perf_counter() + seconds
        self.finished = all(time.perf_counter() < stop for _ in self._scan)

    def match(self, index: int) -> tuple[Place, Side]:
        cell, offset = divmod(self._keys[index], _OFFSETS)
        row, pane = divmod(cell, len(Side))
        return Place(row, offset), Side(pane)

    def matches_before(self, place: Place, pane: Side) -> int:
        return bisect_left(self._keys, _key(place, pane))

    def _scanning(self, document: DiffDocument) -> Iterator[None]:
        lines, find = document.diff.lines, self.pattern.finditer
        for row, changed in enumerate(document.rows.changed):
            for pane in document.panes if changed else (Side.NEW,):
                if source := document.source(row, pane):
                    for found in find(lines[source[0]][source[1]]):
                        self._keys.append(_key(Place(row, found.start()), pane))
                        yield
            yield


_SLICE_SECONDS = 0.004
_LONGEST_QUERY = 500


class FindBar(QWidget):
    def __init__(self, view: DiffView) -> None:
        super().__init__()
        self._view = view
        self._search: Search | None = None
        #: True from a change of the text until its first match is shown.
        self._seeking = False
        self._slices = QTimer(self)
        self._slices.timeout.connect(self._advance)
        self.field = Field(tr("Find in the changes"), tr("Find"), width=260, icon="search")
        self.field.setMaxLength(_LONGEST_QUERY)
        self.field.textChanged.connect(lambda: self.restart(seek=True))
        self.count = Label("", Style.MUTED, wrap=False)
        previous = IconButton("chevron-up", tr("Previous match"), lambda: self.step(forward=False))
        following = IconButton("chevron-down", tr("Next match"), lambda: self.step(forward=True))
        close = IconButton("close", tr("Close the find bar"), self.dismiss)
        self.setLayout(hbox(self.field, previous, following, self.count, STRETCH, close, spacing=4))

    def open(self) -> None:
        document = self._view.document
        self.show()
        if document.anchor.row == document.caret.row and (selected := document.selected_text()):
            self.field.setText(selected)
        self.restart(seek=False)
        self.field.selectAll()
        self.field.setFocus()

    def dismiss(self) -> None:
        self._view.setFocus()
        self.hide()
        self.restart(seek=False)

    def restart(self, *, seek: bool) -> None:
        """Starts a new search; with `seek`, goes to the first match from the caret on."""
        text = "" if self.isHidden() else self.field.text()
        if not text and self._search is None:
            return
        self._search = Search(self._view.document, text) if text else None
        self._view.document.sought = self._search.pattern if self._search is not None else None
        self._view.refresh()
        self._seeking = seek
        self._advance()

    def step(self, *, forward: bool) -> None:
        if self.isHidden():
            self.open()
        if self._search:
            before, on_match = self._position(self._search)
            self._select(self._search, before + on_match if forward else before - 1)
            self._show_count()
            announce(self, self.count.text())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.step(forward=not event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        else:
            event.ignore()

    def _advance(self) -> None:
        self._slices.stop()
        if (search := self._search) is not None:
            search.advance(_SLICE_SECONDS)
            before, _ = self._position(search)
            if self._seeking and search and (before < len(search) or search.finished):
                self._select(search, before)
            if not search.finished:
                self._slices.start()
        self._show_count()

    def _position(self, search: Search) -> tuple[int, bool]:
        """How many matches lie before the selection, and whether the selection is one."""
        document = self._view.document
        start = min(document.anchor, document.caret)
        before = search.matches_before(start, document.pane)
        selected = document.anchor != document.caret
        return before, selected and before < len(search) and search.match(before) == (start, document.pane)

    def _select(self, search: Search, index: int) -> None:
        self._seeking = False
        document = self._view.document
        start, document.pane = search.match(index % len(search))
        document.unfold_around(start.row)
        # Visiting the start first keeps the whole match in view.
        document.move(start)
        self._view.follow_caret(centre=1)
        document.move(Place(start.row, start.offset + search.length), extend=True)
        self._view.follow_caret()

    def _show_count(self) -> None:
        search = self._search
        self.field.set_invalid(search is not None and search.finished and not search)
        if search is None:
            self.count.setText("")
        elif not search.finished:
            self.count.setText(tr("Searching…"))
        elif not search:
            self.count.setText(tr("No matches"))
        elif (position := self._position(search))[1]:
            number, total = f"{position[0] + 1:,}", f"{len(search):,}"
            self.count.setText(tr("Match {number} of {total}", number=number, total=total))
        else:
            self.count.setText(trn("{count} match", "{count} matches", len(search)))
