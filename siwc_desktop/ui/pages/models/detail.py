"""Everything about one model."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QScrollArea

from siwc_desktop.base.i18n import N_, listed, tr
from siwc_desktop.core.catalog.costs import cost_label, cost_note
from siwc_desktop.core.catalog.models import Model
from siwc_desktop.ui.kit.buttons import Button, Kind
from siwc_desktop.ui.kit.dialogs import confirm
from siwc_desktop.ui.kit.groups import Card, Row, ValueRow
from siwc_desktop.ui.kit.labels import Label, Style, set_tooltip, shortened
from siwc_desktop.ui.kit.layout import STRETCH, boxed, vbox
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.base import Page
from siwc_desktop.ui.pages.dsh_connection import Connection
from siwc_desktop.ui.pages.models.default import DefaultRow
from siwc_desktop.ui.pages.models.rows import ContextRow, EffortRow, VerbosityRow
from siwc_desktop.ui.pages.models.trial import Trial

_INPUTS = {"text": N_("Text"), "image": N_("Images")}


class Detail(QScrollArea):
    def __init__(self, page: Page, connection: Connection) -> None:
        super().__init__(widgetResizable=True)
        self._page = page
        self.model: Model | None = None
        self._name = Label("", Style.HEADLINE)
        self._slug = Label("", Style.MONO, tone=Tone.NEUTRAL)
        self._description = Label(optional=True)
        self._cost = Row("", cost_note())
        self._inputs = ValueRow(tr("Inputs"))
        self._efforts = ValueRow(tr("Reasoning efforts"))
        self.trial = Trial(page)
        self.default = DefaultRow(page, connection)
        self._effort, self._verbosity = EffortRow(page), VerbosityRow(page)
        self.context = ContextRow(page)
        remove = Button(tr("Remove…"), lambda: page.run(self._remove()), Kind.DESTRUCTIVE)
        self._added = Row(tr("Added by you"), tr("The catalog does not list this model."), remove)
        heading = vbox(self._name, self._slug, self._description, spacing=4, margins=(4, 4, 0, 2))
        settings = Card(self.default, self._effort, self._verbosity, self.context)
        facts = Card(self._inputs, self._efforts, self._added)
        self._cost_card = Card(self._cost)
        content = boxed(vbox(heading, self._cost_card, self.trial, settings, facts, STRETCH, spacing=12))
        self.setWidget(content)
        content.setAutoFillBackground(False)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        # The cards keep clear of the scroll bar, while there is one.
        self.verticalScrollBar().rangeChanged.connect(
            lambda _, most: self.setViewportMargins(0, 0, 4 if most else 0, 0)
        )

    def show_model(self, model: Model) -> None:
        self.model = model
        unknown = tr("Not listed")
        self._name.setText(shortened(model.name))
        self._slug.setText(shortened(model.slug))
        self._slug.setVisible(model.slug != model.name)
        self._description.setText(shortened(model.description or ""))
        self._cost.title.setText(cost := cost_label(model.slug))
        self._cost_card.setVisible(bool(cost))
        self._inputs.value.setText(listed(tr(_INPUTS[kind]) for kind in model.inputs) or unknown)
        self._efforts.value.setText(listed(model.effort_ids) or unknown)
        explained = (
            f"{each.id}: {shortened(each.description)}" for each in model.efforts if each.description
        )
        set_tooltip(self._efforts.value, "\n".join(explained))
        self._added.setVisible(model.added)
        self._effort.show_model(model)
        self._verbosity.show_model(model)
        self.context.show_model(model)
        self.default.show_model(model)
        self.trial.show_model(model.slug)

    async def _remove(self) -> None:
        if model := self.model:
            title = tr("Remove {model}?", model=shortened(model.name))
            text = tr(
                "DSH will no longer offer it, and sessions that use it will need another model. "
                "You can add it again."
            )
            if await confirm(self._page, title, text, tr("Remove"), destructive=True):
                await self._page.provider.remove_model(model.slug)
                self._page.toast(tr("Model removed"))
