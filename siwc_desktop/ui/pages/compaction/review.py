"""One change under review: a bundle and its verdict, a stale preset, or a change to the user's own file."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any

from PySide6.QtWidgets import QSizePolicy, QWidget

from siwc_desktop.base.diff import Diff, Side
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.dsh.compaction.bundle import MANIFEST, ORIGINAL
from siwc_desktop.dsh.contract import PATCH
from siwc_desktop.ui.diff.viewer import DiffViewer
from siwc_desktop.ui.kit.layout import vbox
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.compaction import jobs
from siwc_desktop.ui.pages.compaction.banner import ReviewBanner

if TYPE_CHECKING:
    from siwc_desktop.dsh.compaction.deploy import Review
    from siwc_desktop.dsh.compaction.verdict import BundleVerdict, UnexpectedChange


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

    def show_other(self, diff: Diff, old_title: str, new_title: str) -> None:
        self._bundle_diff = self._verdict = None
        self.viewer.set_diff(diff, old_title, new_title)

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
            self.banner.set(Tone.SUCCESS, verdict.headline, _standing(review), *actions)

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
            manifests = await asyncio.to_thread(jobs.compare_manifest, verdict)
            if verdict is not self._verdict:
                return
            self.viewer.set_diff(manifests, tr("Expected"), MANIFEST, MANIFEST)
        elif self.viewer.view.document.diff is not diff:
            self._show_patch(diff)
        self.viewer.reveal(Side.OLD if finding.file == ORIGINAL else Side.NEW, finding.line)


def _standing(review: Review) -> str:
    limits = [f"{key}: {value:,}" for key, value in review.verdict.limits.items()]
    if review.installed:
        standing = tr("This bundle is installed.")
    elif review.plan:
        standing = tr("The original matches DSH's own. Nothing is installed yet.")
    else:
        standing = tr("Install is switched off in the demo.")
    return " · ".join([standing, *limits])
