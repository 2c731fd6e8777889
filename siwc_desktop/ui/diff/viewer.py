"""The diff viewer: a toolbar, a find bar and the view."""

import asyncio
from collections.abc import Callable, Coroutine
from pathlib import PurePath
from typing import Any

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QMenu, QWidget

from siwc_desktop.base.diff import Diff, Side
from siwc_desktop.base.files import write_atomically
from siwc_desktop.base.i18n import tr, trn
from siwc_desktop.ui.diff.findbar import FindBar
from siwc_desktop.ui.diff.interaction import DiffView
from siwc_desktop.ui.diff.model import DiffDocument, Place
from siwc_desktop.ui.kit.buttons import Handler, IconButton
from siwc_desktop.ui.kit.dialogs import pick_save_path
from siwc_desktop.ui.kit.feedback import announce
from siwc_desktop.ui.kit.inputs import Segmented
from siwc_desktop.ui.kit.labels import Label, Style
from siwc_desktop.ui.kit.layout import STRETCH, hbox, vbox
from siwc_desktop.ui.kit.painting import CARD_RADIUS, fill_rounded, painting, stroke_rounded
from siwc_desktop.ui.kit.theme import colors

_Key = QKeySequence.StandardKey
#: Keeps the square view clear of the round corners.
_FOOT = CARD_RADIUS - 3


class DiffViewer(QWidget):
    """It scrolls by itself, so give it stretch. `run` starts a task and shows its SiwcError."""

    def __init__(self, run: Callable[[Coroutine[Any, Any, object]], object]) -> None:
        super().__init__()
        self._run = run
        self._file_name = ""
        self._layout_chosen = False
        self.view = DiffView()
        self.find_bar = FindBar(self.view)
        self.counter = Label("", Style.MUTED, wrap=False)
        layouts = [(False, tr("Side by side")), (True, tr("Unified"))]
        self._unified = Segmented(tr("Layout"), layouts, self._choose_layout)
        self._menu = QMenu(self)
        self._add_actions()
        previous = IconButton("chevron-up", tr("Previous change"), lambda: self._step(forward=False))
        following = IconButton("chevron-down", tr("Next change"), lambda: self._step(forward=True))
        save = IconButton("export", tr("Save as patch…"), self._save)
        more = IconButton("more", tr("More diff commands"))
        more.clicked.connect(lambda: self._menu.popup(more.mapToGlobal(more.rect().bottomLeft())))
        self._need_changes = (previous, following, save)
        find = IconButton("search", tr("Find"), self.focus_search)
        toolbar = hbox(previous, following, self.counter, STRETCH, self._unified, find, save, more, spacing=4)
        bars = vbox(toolbar, self.find_bar, spacing=6, margins=(6, 6, 6, 6))
        self.setLayout(vbox(bars, self.view, spacing=0, margins=(1, 1, 1, _FOOT)))
        self.find_bar.hide()
        self.setFocusProxy(self.view)
        self.view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.view.customContextMenuRequested.connect(self._show_menu)
        self.view.changed.connect(self._show_position)
        self.view.refresh()

    def set_diff(
        self, diff: Diff, old_title: str, new_title: str, file_name: str = "cordis.patch.yml"
    ) -> None:
        """`file_name` is the file that a saved patch applies to."""
        self._file_name = file_name
        self.view.set_document(DiffDocument(diff, (old_title, new_title), self._unified.value()))
        self._fit_layout()
        self.find_bar.restart(seek=False)

    def reveal(self, side: Side, line: int) -> None:
        """Selects a line, counted from 1, and brings it into view even if it was folded away."""
        document = self.view.document
        if rows := document.rows.row_of[side]:
            row = rows[max(1, min(line, len(rows))) - 1]
            document.unfold_around(row)
            document.pane = Side.NEW if document.unified else side
            document.move(Place(row, len(document.diff.lines[side][document.rows.line_at[side][row]])))
            document.move(Place(row, 0), extend=True)
            self.view.follow_caret(centre=1)
            self.view.setFocus()

    def focus_search(self) -> None:
        self.find_bar.open()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and self.find_bar.isVisible():
            self.find_bar.dismiss()
        else:
            event.ignore()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_layout()

    def paintEvent(self, event: QPaintEvent) -> None:
        with painting(self) as painter:
            fill_rounded(painter, self.rect(), CARD_RADIUS, colors().card)
            stroke_rounded(painter, self.rect(), CARD_RADIUS, colors().border)
            painter.fillRect(1, self.height() - _FOOT, self.width() - 2, 1, colors().border)

    def _add_actions(self) -> None:
        """The menu doubles as the list of shortcuts."""

        def add(text: str, handler: Handler, *keys: str | QKeySequence.StandardKey) -> QAction:
            action = self._menu.addAction(text, handler)
            action.setShortcuts([QKeySequence(key) for key in keys])
            action.setShortcutVisibleInContextMenu(True)
            self.view.addAction(action)
            return action

        for action in (
            add(tr("Copy"), self.view.copy, _Key.Copy),
            add(tr("Select all"), self.view.select_all, _Key.SelectAll),
        ):
            action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        self._menu.addSeparator()
        add(tr("Next change"), lambda: self._step(forward=True), "Alt+Down", "F7")
        add(tr("Previous change"), lambda: self._step(forward=False), "Alt+Up", "Shift+F7")
        add(tr("Next match"), lambda: self.find_bar.step(forward=True), "F3", "Ctrl+G")
        add(tr("Previous match"), lambda: self.find_bar.step(forward=False), "Shift+F3", "Ctrl+Shift+G")
        add(tr("Go to the other side"), self.view.switch_side, "F6")
        self._menu.addSeparator()
        add(tr("Show all lines"), lambda: self._fold(False), "Ctrl+E")
        add(tr("Fold unchanged lines"), lambda: self._fold(True), "Ctrl+Shift+E")
        add(tr("Save as patch…"), self._save, _Key.Save)

    def _show_menu(self, point: QPoint) -> None:
        self._menu.popup(self.view.viewport().mapToGlobal(point))

    def _show_position(self) -> None:
        document = self.view.document
        total, current = len(document.diff.changes), document.current_change()
        for button in self._need_changes:
            button.setEnabled(total > 0)
        if current is not None:
            self.counter.setText(
                tr("Change {number} of {total}", number=f"{current + 1:,}", total=f"{total:,}")
            )
        else:
            self.counter.setText(
                trn("{count} change", "{count} changes", total) if total else tr("No changes")
            )

    def _step(self, *, forward: bool) -> None:
        document = self.view.document
        if document.diff.changes:
            rows = document.neighbouring_change(forward)
            document.move(Place(rows.start, 0))
            self.view.follow_caret(centre=len(rows))
            announce(self, f"{self.counter.text()}\n{self.view.accessibleDescription()}")

    def _fit_layout(self) -> None:
        """Until the user chooses, the layout is side by side only if that leaves the changes readable."""
        unified = not self.view.fits_side_by_side()
        if not self._layout_chosen and unified != self._unified.value():
            self._unified.set_value(unified)
            self._set_unified(unified)

    def _choose_layout(self, unified: bool) -> None:
        self._layout_chosen = True
        self._set_unified(unified)

    def _set_unified(self, unified: bool) -> None:
        with self.view.keeping_place():
            self.view.document.set_unified(unified)
        self.find_bar.restart(seek=False)

    def _fold(self, fold: bool) -> None:
        with self.view.keeping_place():
            self.view.document.fold_unchanged(fold)

    def _save(self) -> None:
        if self.view.document.diff.changes:
            self._run(self._save_patch(self.view.document.diff, self._file_name))

    async def _save_patch(self, diff: Diff, name: str) -> None:
        suggested = f"{PurePath(name).name.partition('.')[0]}.patch"
        if path := await pick_save_path(self, tr("Save as patch"), suggested):
            await asyncio.to_thread(
                lambda: write_atomically(path, diff.patch(f"a/{name}", f"b/{name}").encode())
            )
