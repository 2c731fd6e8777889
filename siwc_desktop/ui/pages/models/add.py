"""Adding a model that the catalog omits. The dialog stays open until the test request has confirmed it."""

from shiboken6 import isValid

from siwc_desktop.base.codes import Action, Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.catalog.choices import added_size, checked_slug
from siwc_desktop.core.catalog.context_size import parse_size, sibling
from siwc_desktop.core.catalog.models import Model
from siwc_desktop.ui.kit.buttons import Kind
from siwc_desktop.ui.kit.dialogs import Dialog
from siwc_desktop.ui.kit.feedback import Notice, announce
from siwc_desktop.ui.kit.groups import ProblemLabel
from siwc_desktop.ui.kit.indicators import Spinner
from siwc_desktop.ui.kit.inputs import Field
from siwc_desktop.ui.kit.labels import Label, Style
from siwc_desktop.ui.kit.layout import STRETCH, boxed, clear, hbox, vbox
from siwc_desktop.ui.kit.tasks import TaskSlot
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.base import Page

_TEST = 1


def _size_hint() -> str:
    return tr("In tokens. DSH uses it to decide when to compact.")


class AddDialog(Dialog):
    def __init__(self, page: Page, slug: str) -> None:
        text = tr(
            "ChatGPT may answer on a model that its catalog does not list. "
            "One short test request, on your ChatGPT plan, confirms it."
        )
        super().__init__(page, tr("Add a model"), text, width=480)
        self._page = page
        self._added: Model | None = None
        self._test = TaskSlot(self._draw)
        self._slug, self._size = Field(tr("Slug")), Field(tr("Context size"), tr("Such as 272k"))
        self._size.setMaxLength(20)
        self._problems = {self._slug: ProblemLabel(), self._size: ProblemLabel()}
        self._size_hint = Label("", Style.CAPTION)
        self._size_is_typed = False
        hints = Label(tr("The model's name in OpenAI's API."), Style.CAPTION), self._size_hint
        for (field, problem), hint in zip(self._problems.items(), hints, strict=True):
            name = Label(field.accessibleName(), Style.STRONG)
            self.body.addLayout(vbox(name, field, hint, problem, spacing=4, margins=(0, 4, 0, 0)))
            field.textEdited.connect(lambda _, field=field: self._object(field, None))
        self._failure = vbox()
        self.body.addLayout(self._failure)
        self._progress = boxed(hbox(Spinner(), Label(tr("Testing…"), Style.MUTED, wrap=False), STRETCH))
        self.add_aside(self._progress)
        self.add_button(tr("Cancel"), 0)
        self._add = self.add_button(tr("Test and add"), _TEST, Kind.PRIMARY)
        self._progress.hide()
        self._slug.setText(slug)
        self._slug.textEdited.connect(self._suggest_size)
        self._size.textEdited.connect(self._note_typed_size)
        self._suggest_size(slug)
        self._slug.setFocus()

    async def added(self) -> Model | None:
        try:
            await self.ask()
        finally:
            self._test.cancel()
        return self._added

    def done(self, result: int) -> None:
        if result != _TEST:
            self._test.cancel()
            super().done(result)
        elif not self._test.running and self._is_valid():
            clear(self._failure)
            self._test.replace(self._page.run(self._test_and_add(), on_error=self._failed))

    def _suggest_size(self, typed: str) -> None:
        """It follows the slug until the user types a size."""
        if self._size_is_typed:
            return
        provider, slug = self._page.provider, typed.strip()
        catalog = provider.cached_catalog()
        size, hint = added_size(provider.current_settings(), slug), _size_hint()
        if size is None and (like := sibling(slug, catalog.models if catalog else ())):
            size = like.context_window
            hint = tr(
                "In tokens. This is only a guess: the size of {model}. Change it if you know better.",
                model=like.name,
            )
        self._size.setText(f"{size:,}" if size else "")
        self._show_size_hint(hint)

    def _note_typed_size(self) -> None:
        self._size_is_typed = True
        self._show_size_hint(_size_hint())

    def _show_size_hint(self, hint: str) -> None:
        self._size_hint.setText(hint)
        self._size.setAccessibleDescription(hint)
        if self.isVisible():
            self._fit()

    def _is_valid(self) -> bool:
        problems = {}
        try:
            checked_slug(self._slug.text(), self._page.provider.cached_catalog())
        except SiwcError as error:
            problems[self._slug] = error.message
        try:
            parse_size(self._size.text().strip() or "?")  # Empty text would mean the catalog's size.
        except SiwcError as error:
            problems[self._size] = error.message
        for field in self._problems:
            self._object(field, problems.get(field))
        if problems:
            field, message = next(iter(problems.items()))
            field.setFocus()
            announce(self, message)
        return not problems

    async def _test_and_add(self) -> None:
        await self._page.shell.warmed.wait()
        self._added = await self._page.provider.add_model(self._slug.text(), self._size.text())
        super().done(_TEST)

    def _failed(self, error: SiwcError) -> None:
        # The page's other buttons lead to pages behind this dialog.
        actions = [self._page.manage_usage_button()] if error.code.action is Action.MANAGE_USAGE else []
        detail = " · ".join(error.references)
        self._failure.addWidget(Notice(Tone.DANGER, error.message, error.next_step, *actions, detail=detail))
        announce(self, error.message)
        if error.code is Code.MODEL_NOT_AVAILABLE:
            self._slug.setFocus()

    def _object(self, field: Field, problem: str | None) -> None:
        field.set_invalid(bool(problem))
        self._problems[field].set(problem)
        self._fit()

    def _draw(self) -> None:
        if isValid(self):  # A cancelled test ends after the dialog has gone.
            for field in self._problems:
                field.setReadOnly(self._test.running)
            self._add.setEnabled(not self._test.running)
            self._progress.setVisible(self._test.running)
            self._fit()

    def _fit(self) -> None:
        self._column.activate()
        self.setFixedHeight(self._column.totalHeightForWidth(self.width()))
