"""The rows that hold the user's settings for one model."""

import asyncio

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.catalog.choices import chosen_verbosity, default_verbosity, unused_choices
from siwc_desktop.core.catalog.context_size import context_size, context_warning
from siwc_desktop.core.catalog.models import Model
from siwc_desktop.ui.kit.buttons import IconButton
from siwc_desktop.ui.kit.groups import Row
from siwc_desktop.ui.kit.inputs import Combo, Field
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.base import Page

_CONTROL_WIDTH = 104


class _LevelRow(Row):
    """One of a model's levels, or its default. The row is hidden for a model that has none."""

    def __init__(self, page: Page, key: str, title: str, subtitle: str, reset: str) -> None:
        self._combo = Combo[str](title, on_change=self._choose)
        self._combo.setFixedWidth(_CONTROL_WIDTH)
        self._reset = IconButton("undo", reset, lambda: self._choose(""))
        super().__init__(title, subtitle, self._reset, self._combo)
        self._page, self._key = page, key
        self._slug = ""
        self._choices: list[tuple[str, str]] = []
        self._shown: tuple[str, str] | None = None
        self._saving = asyncio.Lock()

    def _show(self, model: Model, levels: tuple[str, ...], own: str | None, default: str | None) -> None:
        choices = [*([] if default else [("", tr("Default"))]), *((level, level) for level in levels)]
        self._slug, level = model.slug, own or default or ""
        shown = (model.slug, level)
        # An open list is left alone unless something has changed.
        if (choices, shown) != (self._choices, self._shown) and not self._saving.locked():
            self._choices, self._shown = choices, shown
            self._combo.set_choices(choices)
            self._combo.set_value(level)
        unused = unused_choices(model, self._page.provider.current_settings()).get(self._key)
        self.set_problem(unused, tone=Tone.WARNING)
        self._reset.setVisible(bool(own or unused))
        self._combo.setVisible(bool(levels))
        self.subtitle.setVisible(bool(levels))
        self.setVisible(bool(levels or unused))

    def _choose(self, level: str) -> None:
        self._page.clear_error()
        self._page.run(self._save(self._slug, level))

    async def _save(self, slug: str, level: str) -> None:
        try:
            async with self._saving:  # Arrow keys choose faster than a save, and the last choice must win.
                await self._page.provider.set_model(slug, {self._key: level})
            self._page.toast(tr("Saved"))
        finally:
            self._shown = None
            self._page.redraw()


class EffortRow(_LevelRow):
    def __init__(self, page: Page) -> None:
        super().__init__(
            page,
            "effort",
            tr("Default effort"),
            tr("Unless you choose in DSH."),
            tr("Restore the default effort"),
        )

    def show_model(self, model: Model) -> None:
        self._show(model, model.effort_ids, model.own_effort, model.default_effort)


class VerbosityRow(_LevelRow):
    def __init__(self, page: Page) -> None:
        super().__init__(
            page,
            "verbosity",
            tr("Verbosity"),
            tr("How long answers are."),
            tr("Restore the default verbosity"),
        )

    def show_model(self, model: Model) -> None:
        settings = self._page.provider.current_settings()
        own, default = (
            chosen_verbosity(model, settings.models),
            default_verbosity(model, settings.saver.verbosity),
        )
        self.subtitle.setText(tr("Set by the saver.") if default and not own else tr("How long answers are."))
        self._show(model, model.verbosities, own, default)


class ContextRow(Row):
    """A model's context size, which the user can override."""

    def __init__(self, page: Page) -> None:
        self.field = Field(tr("Context size"), width=_CONTROL_WIDTH)
        self._reset = IconButton("undo", tr("Use the catalog's size"), self._use_catalog)
        super().__init__(tr("Context size"), "", self._reset, self.field)
        self._page = page
        self._model: Model | None = None
        self._saving = asyncio.Lock()
        #: Counted at once, because a redraw can come before a save's task starts.
        self._pending_saves = 0
        self.field.setMaxLength(20)
        self.field.editingFinished.connect(self.commit)

    def show_model(self, model: Model) -> None:
        unsaved = self.field.isModified() or self._pending_saves or self.field.property("invalid")
        if unsaved and self._shows(model):
            return
        self.commit()
        self._model = model
        settings = self._page.provider.current_settings()
        own, listed = (
            (context_size(model, settings), None)
            if model.added
            else (settings.context_overrides.get(model.slug), model.context_window)
        )
        self.field.setText(f"{own:,}" if own else "")
        self.field.setPlaceholderText(f"{listed:,}" if listed else tr("Not set"))
        self.field.set_invalid(False)
        self._reset.setVisible(own is not None and not model.added)
        if model.added:
            self.subtitle.setText(tr("In tokens."))
        elif own is None:
            self.subtitle.setText(tr("In tokens. Type a size to override it."))
        else:
            self.subtitle.setText(
                tr("Set by you. The catalog says {tokens:,}.", tokens=listed) if listed else tr("Set by you.")
            )
        self.set_problem(context_warning(model, settings), tone=Tone.WARNING)

    def commit(self) -> None:
        if self._model and self.field.isModified():
            self._page.run(self._save(self._model, self._take_text()))

    async def finish_editing(self) -> None:
        if self._model and self.field.isModified():
            await self._save(self._model, self._take_text())

    def _take_text(self) -> str:
        self.field.setModified(False)
        self._pending_saves += 1
        return self.field.text()

    def _shows(self, model: Model) -> bool:
        return self._model is not None and self._model.slug == model.slug

    def _use_catalog(self) -> None:
        self.field.clear()
        self.field.setModified(True)
        self.commit()

    async def _save(self, model: Model, text: str) -> None:
        try:
            async with self._saving:
                saved = await self._page.provider.set_model(model.slug, {"context": text})
        except SiwcError as error:
            if self._shows(model):
                self.field.set_invalid(True)
                self.set_problem(error.message)
            return
        finally:
            self._pending_saves -= 1
        self._page.toast(tr("Context size saved"))
        if self._shows(model):
            self.field.set_invalid(False)
            self.show_model(saved)
