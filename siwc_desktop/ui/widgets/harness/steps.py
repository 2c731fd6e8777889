"""What a plan will change, step by step."""

from PySide6.QtWidgets import QWidget

from siwc_desktop.dsh.changes import Plan, Step
from siwc_desktop.ui.theme import Tone
from siwc_desktop.ui.widgets.feedback import Notice
from siwc_desktop.ui.widgets.groups import PADDING, Card
from siwc_desktop.ui.widgets.layout import Margins, boxed, vbox
from siwc_desktop.ui.widgets.text import Label, Style


def plan_view(plan: Plan) -> QWidget:
    warnings = (Notice(Tone.WARNING, "", text) for text in plan.warnings)
    return boxed(
        vbox(Card(*(step_view(step, (PADDING, 8, PADDING, 8)) for step in plan.steps)), *warnings, spacing=10)
    )


def step_view(step: Step, margins: Margins) -> QWidget:
    detail = Label(step.detail, Style.CAPTION, optional=True)
    return boxed(vbox(Label(step.text), detail, spacing=2, margins=margins))
