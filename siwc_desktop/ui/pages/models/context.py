"""A model's context size, and the user's own figure in its place."""

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.catalog.context import context_warning, parse_override
from siwc_desktop.core.catalog.models import Model
from siwc_desktop.ui.kit.buttons import IconButton
from siwc_desktop.ui.kit.groups import Row
from siwc_desktop.ui.kit.inputs import Field
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.base import Page


class ContextRow(Row):
    def __init__(self, page: Page) -> None:
        self.field = Field(tr("Context size"), width=104)
        self._reset = IconButton("undo", tr("Use the catalog's size"), self._use_catalog)
        super().__init__(tr("Context size"), "", self._reset, self.field)
        self._page = page
        self._model: Model | None = None
        self.field.setMaxLength(20)
        self.field.editingFinished.connect(self.commit)

    def show_model(self, model: Model) -> None:
        if model == self._model and self.field.isModified():
            return  # The user is typing.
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
                tr("Yours. The catalog says {tokens:,}.", tokens=listed) if listed else tr("Yours.")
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
            self._refuse(model, error.message)
            return
        self._page.toast(tr("Context size saved"))
        if model == self._model:
            self.show_model(model)

    def _refuse(self, model: Model, reason: str) -> None:
        if model == self._model:
            self.field.set_invalid(True)
            self.set_problem(reason)
