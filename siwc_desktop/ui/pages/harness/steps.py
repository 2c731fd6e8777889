"""What a plan will change, step by step."""

from PySide6.QtWidgets import QWidget

from siwc_desktop.dsh.plugin.changes import Plan, Step
from siwc_desktop.ui.kit.feedback import Notice
from siwc_desktop.ui.kit.groups import PADDING, Card
from siwc_desktop.ui.kit.layout import Margins, boxed, vbox
from siwc_desktop.ui.kit.text import Label, Style
from siwc_desktop.ui.kit.theme import Tone


def plan_view(plan: Plan) -> QWidget:
    warnings = (Notice(Tone.WARNING, "", text) for text in plan.warnings)
    return boxed(
        vbox(Card(*(step_view(step, (PADDING, 8, PADDING, 8)) for step in plan.steps)), *warnings, spacing=10)
    )


def step_view(step: Step, margins: Margins) -> QWidget:
    detail = Label(step.detail, Style.CAPTION, optional=True)
    return boxed(vbox(Label(step.text), detail, spacing=2, margins=margins))
