"""What a change to DSH would do, as the Harness and Models pages show it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QScrollArea, QWidget

from siwc_desktop.ui.kit.feedback import Notice
from siwc_desktop.ui.kit.groups import PADDING, Card
from siwc_desktop.ui.kit.layout import STRETCH, Margins, boxed, vbox
from siwc_desktop.ui.kit.text import Label, Style
from siwc_desktop.ui.kit.theme import Tone

if TYPE_CHECKING:
    from collections.abc import Sequence

    from siwc_desktop.base.errors import SiwcError
    from siwc_desktop.dsh.plugin.plan_steps import Step

#: The inside of a dialog that shows a plan, and what its title and buttons take of the window's height.
_WIDTH, _DIALOG_FRAME = 512, 170
_BAR_GAP = 6


def plan_view(steps: Sequence[Step], warnings: Sequence[str], failures: Sequence[SiwcError] = ()) -> QWidget:
    parts: list[QWidget] = [Notice(Tone.WARNING, error.message, error.next_step) for error in failures]
    parts += [Notice(Tone.WARNING, "", text) for text in warnings]
    if steps:
        parts.append(Card(*(step_view(step, (PADDING, 8, PADDING, 8)) for step in steps)))
    return boxed(vbox(*parts, spacing=10))


def step_view(step: Step, margins: Margins) -> QWidget:
    detail = Label(step.detail, Style.CAPTION, optional=True)
    return boxed(vbox(Label(step.text), detail, spacing=2, margins=margins))


def fitted(content: QWidget, window: QWidget) -> QScrollArea:
    """For a dialog's body: it scrolls where the dialog would be taller than the window."""
    area, inner = QScrollArea(widgetResizable=True), boxed(vbox(content, STRETCH, spacing=0))
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(inner)
    inner.setAutoFillBackground(False)
    wanted, room = inner.heightForWidth(_WIDTH), window.height() - _DIALOG_FRAME
    area.setFixedHeight(min(wanted + 2, room))
    if wanted <= room:
        area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    else:
        area.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        area.setProperty("ring", True)
    bar = area.verticalScrollBar()
    bar.rangeChanged.connect(lambda _, end: inner.setContentsMargins(0, 0, _BAR_GAP if end else 0, 0))
    area.setAccessibleName(content.accessibleName())
    return area
