"""One change under review: a bundle and its verdict, or what DSH has changed in a stale preset."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import QHeaderView, QSizePolicy, QTreeWidget, QTreeWidgetItem, QWidget

from siwc_desktop.base.diff import Diff, Side
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.base.text import escape_controls
from siwc_desktop.dsh.compaction.bundle import MANIFEST, ORIGINAL, Comparison, spell_limits
from siwc_desktop.dsh.contract import PATCH
from siwc_desktop.ui.diff.viewer import DiffViewer
from siwc_desktop.ui.kit.feedback import announce
from siwc_desktop.ui.kit.indicators import Icon, Spinner
from siwc_desktop.ui.kit.labels import Label, Style, plain_tooltip
from siwc_desktop.ui.kit.layout import clear, hbox, vbox
from siwc_desktop.ui.kit.painting import CARD_RADIUS, fill_rounded, painting, stroke_rounded
from siwc_desktop.ui.kit.theme import Tone, colors, font, mix

if TYPE_CHECKING:
    from siwc_desktop.dsh.compaction.deploy import Review
    from siwc_desktop.dsh.compaction.verdict import BundleVerdict, UnexpectedChange

# Half a row shows that there are more.
_VISIBLE_FINDINGS = 3.5


class ReviewBanner(QWidget):
    """Lower than a Notice, with its actions at the side, so that the diff keeps the room."""

    def __init__(self, on_finding: Callable[[UnexpectedChange], object]) -> None:
        super().__init__()
        self.tone = Tone.NEUTRAL
        self._on_finding = on_finding
        self._icon, self._spinner = Icon("info", size=20), Spinner(20)
        self.title = Label("", Style.STRONG)
        self.text = Label("", Style.CAPTION, optional=True)
        self.findings: QTreeWidget | None = None
        self._actions = hbox()
        line = hbox(self._icon, self._spinner, spacing=10, margins=(6, 0, 0, 0))
        line.addLayout(vbox(self.title, self.text, spacing=1), 1)
        line.addLayout(self._actions)
        self._below = vbox()
        self.setLayout(vbox(line, self._below, spacing=6, margins=(8, 9, 8, 9)))

    def set(self, tone: Tone, title: str, text: str = "", *actions: QWidget, busy: bool = False) -> None:
        self.tone = tone
        self._icon.set(tone.icon, tone)
        self._icon.setVisible(not busy)
        self._spinner.setVisible(busy)
        self.title.setText(title)
        self.text.setText(text)
        self.setAccessibleName(title)
        self.findings = None
        clear(self._actions)
        clear(self._below)
        for action in actions:
            self._actions.addWidget(action)
        if not busy:
            announce(self, title)
        self.update()

    def list_findings(self, findings: Sequence[UnexpectedChange]) -> None:
        self.findings = listed = QTreeWidget()
        listed.setAccessibleName(tr("Unexpected changes"))
        listed.setProperty("bare", True)
        listed.setColumnCount(2)
        listed.setHeaderHidden(True)
        listed.setRootIsDecorated(False)
        listed.setUniformRowHeights(True)
        listed.setTextElideMode(Qt.TextElideMode.ElideLeft)
        listed.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        row_height = self.fontMetrics().height() + 8
        listed.addTopLevelItems([_entry(finding, row_height) for finding in findings])
        header = listed.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        header.resizeSection(1, self.fontMetrics().horizontalAdvance(f"{PATCH}:00000") + 16)
        for signal in (listed.clicked, listed.activated):
            signal.connect(lambda index: self._on_finding(findings[index.row()]))
        self._below.addWidget(listed)
        listed.setFixedHeight(round(min(len(findings), _VISIBLE_FINDINGS) * row_height))

    def paintEvent(self, event: QPaintEvent) -> None:
        wash = colors().wash(self.tone)
        with painting(self) as painter:
            fill_rounded(painter, self.rect(), CARD_RADIUS, wash)
            stroke_rounded(painter, self.rect(), CARD_RADIUS, mix(wash, colors().ink(self.tone), 0.16))


def _entry(finding: UnexpectedChange, height: int) -> QTreeWidgetItem:
    place = f"{finding.file}:{finding.line}" if finding.line else ""
    item = QTreeWidgetItem([escape_controls(finding.message), escape_controls(place)])
    item.setSizeHint(0, QSize(0, height))
    link = font()
    link.setUnderline(True)
    item.setFont(1, link)
    item.setTextAlignment(1, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
    item.setToolTip(0, plain_tooltip(finding.message))
    return item


class ReviewPane(QWidget):
    def __init__(self, run: Callable[[Coroutine[Any, Any, object]], object]) -> None:
        super().__init__()
        self._bundle_diff: Diff | None = None
        self._verdict: BundleVerdict | None = None
        self.banner = ReviewBanner(lambda finding: run(self._reveal(finding)))
        self.viewer = DiffViewer(run)
        # It takes the room that there is, so that the page around it never scrolls.
        self.viewer.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        column = vbox(self.banner, spacing=10)
        column.addWidget(self.viewer, 1)
        self.setLayout(column)

    def show_bundle(self, diff: Diff) -> None:
        self._bundle_diff, self._verdict = diff, None
        self._show_patch(diff)
        waiting = tr("Install waits for the verdict.")
        self.banner.set(Tone.NEUTRAL, tr("Checking what this bundle changes…"), waiting, busy=True)

    def show_drift(self, diff: Diff, drift: Comparison) -> None:
        self._bundle_diff = self._verdict = None
        self.viewer.set_diff(diff, drift.old_name, drift.new_name)
        self.banner.set(
            Tone.INFO,
            tr("This preset has changed since the bundle copied it"),
            tr("The installed bundle hides these changes from DSH. A new bundle includes them."),
        )

    def show_sample(self, verdict: BundleVerdict) -> None:
        text = tr("This is a sample, made from invented presets. It cannot be installed.")
        self.banner.set(Tone.INFO, verdict.headline, text)

    def show_progress(self, verdict: BundleVerdict) -> None:
        """Not yet in green: a forged original shows only against the profile."""
        if verdict.clean:
            self.banner.set(Tone.NEUTRAL, verdict.headline, tr("Comparing with DSH…"), busy=True)
        else:
            self._show_findings(verdict)

    def show_review(self, review: Review, *actions: QWidget) -> None:
        verdict, obstacle = review.verdict, review.obstacle
        if not verdict.clean:
            self._show_findings(verdict, *actions)
        elif obstacle and review.profile:
            self.banner.set(Tone.WARNING, verdict.headline, obstacle.in_full, *actions)
        elif obstacle:
            text = tr("The saved original was not compared with DSH. {cause}", cause=obstacle.message)
            self.banner.set(Tone.INFO, verdict.headline, text, *actions)
        else:
            self.banner.set(Tone.SUCCESS, verdict.headline, _install_state(review), *actions)

    def show_unreadable(self, error: SiwcError) -> None:
        self.banner.set(Tone.DANGER, tr("This bundle cannot be checked or installed"), error.in_full)

    def _show_findings(self, verdict: BundleVerdict, *actions: QWidget) -> None:
        self._verdict = verdict
        self.banner.set(Tone.DANGER, verdict.headline, tr("This bundle cannot be installed."), *actions)
        self.banner.list_findings(verdict.findings)

    def _show_patch(self, diff: Diff) -> None:
        self.viewer.set_diff(diff, tr("Before · {file}", file=ORIGINAL), tr("After · {file}", file=PATCH))

    async def _reveal(self, finding: UnexpectedChange) -> None:
        verdict, diff = self._verdict, self._bundle_diff
        if finding.line is None or verdict is None or diff is None:
            return
        if finding.file == MANIFEST:
            old, new, old_name, new_name = verdict.manifest_comparison
            manifests = await asyncio.to_thread(Diff, old, new)
            if verdict is not self._verdict:
                return
            self.viewer.set_diff(manifests, old_name, new_name, MANIFEST)
        elif self.viewer.view.document.diff is not diff:
            self._show_patch(diff)
        self.viewer.reveal(Side.OLD if finding.file == ORIGINAL else Side.NEW, finding.line)


def _install_state(review: Review) -> str:
    if review.installed:
        state = tr("This bundle is installed.")
    else:
        state = tr("The original matches DSH's own. Nothing is installed yet.")
    return " · ".join([state, *spell_limits(review.verdict.limits)])
