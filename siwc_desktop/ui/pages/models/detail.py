"""Everything about one model."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QScrollArea

from siwc_desktop.base.i18n import N_, tr
from siwc_desktop.core.catalog.models import Model
from siwc_desktop.ui.kit.groups import Card, ValueRow
from siwc_desktop.ui.kit.layout import STRETCH, boxed, vbox
from siwc_desktop.ui.kit.text import Label, Style, set_tooltip, shortened
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.base import Page
from siwc_desktop.ui.pages.models.context import ContextRow
from siwc_desktop.ui.pages.models.trial import Trial

_INPUTS = {"text": N_("Text"), "image": N_("Images")}


class Detail(QScrollArea):
    def __init__(self, page: Page) -> None:
        super().__init__(widgetResizable=True)
        self.model: Model | None = None
        self._name = Label("", Style.HEADLINE)
        self._slug = Label("", Style.MONO, tone=Tone.NEUTRAL)
        self._description = Label(optional=True)
        self._inputs = ValueRow(tr("Inputs"))
        self._efforts = ValueRow(tr("Reasoning efforts"))
        self._default = ValueRow(tr("Default effort"))
        self.context = ContextRow(page)
        self.trial = Trial(page)
        heading = vbox(self._name, self._slug, self._description, spacing=4, margins=(4, 4, 0, 2))
        facts = Card(self._inputs, self._efforts, self._default, self.context)
        content = boxed(vbox(heading, self.trial, facts, STRETCH, spacing=12))
        self.setWidget(content)
        content.setAutoFillBackground(False)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def show_model(self, model: Model) -> None:
        self.model = model
        unknown = tr("Not listed")
        self._name.setText(shortened(model.name))
        self._slug.setText(shortened(model.slug))
        self._description.setText(shortened(model.description or ""))
        self._inputs.value.setText(", ".join(tr(_INPUTS[kind]) for kind in model.inputs) or unknown)
        self._efforts.value.setText(", ".join(effort.id for effort in model.efforts) or unknown)
        explained = (
            f"{each.id}: {shortened(each.description)}" for each in model.efforts if each.description
        )
        set_tooltip(self._efforts.value, "\n".join(explained))
        self._default.value.setText(model.default_effort or unknown)
        self.context.show_model(model)
        self.trial.show_model(model.slug)
