"""What a plan will change, step by step."""

from PySide6.QtWidgets import QWidget

from siwc_desktop.dsh.changes import Plan, Step
from siwc_desktop.ui.theme import Tone
from siwc_desktop.ui.widgets.feedback import Notice
from siwc_desktop.ui.widgets.groups import PADDING, Card
from siwc_desktop.ui.widgets.layout import boxed, vbox
from siwc_desktop.ui.widgets.text import Label, Style


def plan_view(plan: Plan) -> QWidget:
    warnings = (Notice(Tone.WARNING, "", text) for text in plan.warnings)
    return boxed(vbox(Card(*map(_step_view, plan.steps)), *warnings, spacing=10))


def _step_view(step: Step) -> QWidget:
    detail = Label(step.detail, Style.CAPTION, optional=True)
    return boxed(vbox(Label(step.text), detail, spacing=2, margins=(PADDING, 8, PADDING, 8)))
