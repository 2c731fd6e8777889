"""Everything about one model."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QScrollArea

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import N_, tr
from siwc_desktop.core.catalog.context import context_warning, parse_override
from siwc_desktop.core.catalog.models import Model
from siwc_desktop.ui.kit.buttons import IconButton
from siwc_desktop.ui.kit.groups import Card, Row, ValueRow
from siwc_desktop.ui.kit.inputs import Field
from siwc_desktop.ui.kit.layout import STRETCH, boxed, vbox
from siwc_desktop.ui.kit.text import Label, Style, set_tooltip, shortened
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.base import Page
from siwc_desktop.ui.pages.connection import Connection
from siwc_desktop.ui.pages.models.default import DefaultRow
from siwc_desktop.ui.pages.models.trial import Trial

_INPUTS = {"text": N_("Text"), "image": N_("Images")}


class Detail(QScrollArea):
    def __init__(self, page: Page, connection: Connection) -> None:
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
        self._in_dsh = DefaultRow(page, connection)
        heading = vbox(self._name, self._slug, self._description, spacing=4, margins=(4, 4, 0, 2))
        facts = Card(self._in_dsh, self._inputs, self._efforts, self._default, self.context)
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
        self._in_dsh.show_model(model)
        self.trial.show_model(model.slug)


class ContextRow(Row):
    """A model's context size, which the user can override."""

    def __init__(self, page: Page) -> None:
        self.field = Field(tr("Context size"), width=104)
        self._reset = IconButton("undo", tr("Use the catalog's size"), self._use_catalog)
        super().__init__(tr("Context size"), "", self._reset, self.field)
        self._page = page
        self._model: Model | None = None
        self.field.setMaxLength(20)
        self.field.editingFinished.connect(self.commit)

    def show_model(self, model: Model) -> None:
        if model == self._model and (self.field.isModified() or self.field.property("invalid")):
            return  # The user is typing, or has a mistake to correct.
        self.commit()
        self._model = model
        settings = self._page.provider.settings.current()
        own = settings.context_overrides.get(model.slug)
        listed = model.context_window
        self.field.setText(f"{own:,}" if own else "")
        self.field.setPlaceholderText(f"{listed:,}" if listed else tr("Not set"))
        self.field.set_invalid(False)
        self._reset.setVisible(own is not None)
        if own is None:
            self.subtitle.setText(tr("In tokens. Type a size to override it."))
        else:
            self.subtitle.setText(
                tr("Set by you. The catalog says {tokens:,}.", tokens=listed) if listed else tr("Set by you.")
            )
        self.set_problem(context_warning(model, settings), tone=Tone.WARNING)

    def commit(self) -> None:
        if self._model and self.field.isModified():
            self.field.setModified(False)
            self._page.run(self._save(self._model, self.field.text()))

    async def finish_editing(self) -> None:
        if self._model and self.field.isModified():
            self.field.setModified(False)
            await self._save(self._model, self.field.text())

    def _use_catalog(self) -> None:
        self.field.clear()
        self.field.setModified(True)
        self.commit()

    async def _save(self, model: Model, text: str) -> None:
        try:
            await self._page.provider.set_context_size(model.slug, parse_override(text))
        except SiwcError as error:
            if model == self._model:
                self.field.set_invalid(True)
                self.set_problem(error.message)
            return
        self._page.toast(tr("Context size saved"))
        if model == self._model:
            self.field.set_invalid(False)
            self.show_model(model)
