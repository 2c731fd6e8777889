"""What a change to DSH would do, and where it failed, as the Harness and Models pages show it."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QScrollArea, QWidget

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.dsh.plugin.plans import Changes, Description
from siwc_desktop.ui.kit.buttons import Handler
from siwc_desktop.ui.kit.feedback import Notice, announce
from siwc_desktop.ui.kit.groups import PADDING, Card
from siwc_desktop.ui.kit.labels import Label, Style
from siwc_desktop.ui.kit.layout import STRETCH, Margins, boxed, vbox
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.base import Page

#: The inside of a dialog that shows a plan, and what its title and buttons take of the window's height.
_WIDTH, _DIALOG_FRAME = 512, 170
_BAR_GAP = 6
#: A page's error does not scroll with the page, so a longer list scrolls inside it.
_FAILURES_THAT_FIT = 3


def plan_view(changes: Changes) -> QWidget:
    return boxed(vbox(*plan_warnings(changes), *plan_steps(changes.descriptions), spacing=10))


def plan_warnings(changes: Changes) -> list[QWidget]:
    failures = (Notice(Tone.WARNING, each.message, each.next_step) for each in _by_cause(changes.failures))
    return [*failures, *(Notice(Tone.WARNING, "", text) for text in changes.warnings)]


def plan_steps(steps: Sequence[Description]) -> list[QWidget]:
    return [Card(*(step_view(step, (PADDING, 8, PADDING, 8)) for step in steps))] if steps else []


def show_failures(page: Page, failures: Sequence[SiwcError], retry: Handler | None) -> None:
    """Every profile that failed, in one notice above the page's content."""
    if not failures:
        return
    few = len(failures) <= _FAILURES_THAT_FIT
    first, *others = _by_cause(failures) if few else (failures[0], *_by_cause(failures[1:]))
    notice, more = page.show_error(first, retry), vbox(spacing=0)
    for error in others:
        words = Label(error.message, Style.STRONG), Label(error.next_step, optional=True)
        more.addLayout(vbox(*words, Label(error.code, Style.CAPTION), spacing=3, margins=(0, 10, 0, 0)))
        announce(page, error.message)
    content = boxed(more)
    content.setAccessibleName(first.message)
    notice.add(content if few else fitted(content, page.window(), page.height() // 4))


def _by_cause(failures: Sequence[SiwcError]) -> list[SiwcError]:
    """Profiles that failed in the same way share one next step."""
    causes: dict[tuple[str, str], list[SiwcError]] = {}
    for error in failures:
        causes.setdefault((error.code, error.next_step), []).append(error)
    return [same[0].replace(message="\n".join(each.message for each in same)) for same in causes.values()]


def step_view(step: Description, margins: Margins) -> QWidget:
    detail = Label(step.detail, Style.CAPTION, optional=True)
    return boxed(vbox(Label(step.text), detail, spacing=2, margins=margins))


def fitted(content: QWidget, window: QWidget, room: int = 0) -> QScrollArea:
    """It scrolls if it is taller than `room`, by default what a dialog's body can have in the window."""
    area, inner = QScrollArea(widgetResizable=True), boxed(vbox(content, STRETCH, spacing=0))
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(inner)
    inner.setAutoFillBackground(False)
    wanted, room = inner.heightForWidth(_WIDTH), room or window.height() - _DIALOG_FRAME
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
