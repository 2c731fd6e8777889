"""The dialogs that connect DSH, and that choose a profile's default model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtWidgets import QGridLayout, QWidget

from siwc_desktop.base.i18n import sentences, tr
from siwc_desktop.core.catalog.costs import everyday_model
from siwc_desktop.core.catalog.picker import costs_explained, name_with_cost
from siwc_desktop.core.catalog.saver import review_risk, saver_summary
from siwc_desktop.dsh.plugin.plans import Changes, Description
from siwc_desktop.ui.kit.buttons import Button, Kind
from siwc_desktop.ui.kit.dialogs import Dialog
from siwc_desktop.ui.kit.groups import Card, Row
from siwc_desktop.ui.kit.inputs import CheckBox, Combo
from siwc_desktop.ui.kit.labels import Label, Style, set_tooltip
from siwc_desktop.ui.kit.layout import boxed, clear, hbox, vbox
from siwc_desktop.ui.kit.tasks import TaskSlot
from siwc_desktop.ui.pages.base import Page
from siwc_desktop.ui.pages.harness.profile import purpose
from siwc_desktop.ui.pages.plans import fitted, plan_steps, plan_warnings

if TYPE_CHECKING:
    from siwc_desktop.core.catalog.models import Model
    from siwc_desktop.dsh.plugin.connect import Choices, Suggestion
    from siwc_desktop.dsh.status import ProfileStatus

_COLUMNS = 3


class Accepted(NamedTuple):
    changes: Changes
    turns_saver_on: bool


class ConnectDialog(Dialog):
    """The choices, and below them exactly what they would change. `no_models` says why there are none."""

    def __init__(
        self,
        page: Page,
        suggestion: Suggestion,
        models: Sequence[Model],
        no_models: str,
        *,
        offers_saver: bool,
    ) -> None:
        super().__init__(page, tr("Connect DSH to your ChatGPT plan"), width=560)
        self._page, self._offered = page, suggestion.offered
        # The plan below names each rival that it switches off, so that needs no choice of its own.
        self._choices = choices = suggestion.choices._replace(replace_rivals=True)
        self._accepted: Accepted | None = None
        self._names = {each.slug: each.name for each in models}
        self._planning = TaskSlot()
        title = tr("Make ChatGPT the default model")
        self._make_default = CheckBox(title, self._plan_again)
        self._make_default.setChecked(bool(models))
        self._make_default.setEnabled(bool(models))
        self._model = Combo(
            tr("Default model"), ((each.slug, name_with_cost(each)) for each in models), self._pick_model
        )
        self._model.setMaximumWidth(self.maximumWidth())
        if choices.model:
            self._model.set_value(choices.model)
        default = Row(title, "" if models else no_models, leading=self._make_default)
        self._make_default.labelled_by(default.title)
        self._costs, self._model_note = costs_explained(models), Label("", Style.CAPTION)
        indent = self._make_default.width() + 12
        picker = boxed(vbox(self._model, self._model_note, spacing=6, margins=(indent, 0, 0, 0)))
        default.below.setSpacing(2)
        default.below.addWidget(picker)
        picker.setVisible(bool(models))

        title = tr("Use your plan for web search")
        self._search = CheckBox(title, self._plan_again)
        self._search.setChecked(choices.search)
        reason = tr("It counts in your usage. Without it, search needs a DeepSeek key.")
        search = Row(title, reason, leading=self._search)
        self._search.labelled_by(search.title)

        title = tr("Turn on the saver")
        self._saver = CheckBox(title, self._plan_again)
        self._saver.setAccessibleDescription(sentences(saver_summary(), review_risk()))
        saver = Row(title, saver_summary(), leading=self._saver)
        self._risk = Label(review_risk(), Style.CAPTION)
        self._risk.setContentsMargins(indent, 0, 0, 0)
        self._risk.hide()
        saver.below.addWidget(self._risk)
        self._saver.labelled_by(saver.title)

        self._ticks = [CheckBox(profile.name, self._plan_again) for profile in self._offered]
        grid = QGridLayout()
        for index, (profile, tick) in enumerate(zip(self._offered, self._ticks, strict=True)):
            tick.setChecked(profile in choices.profiles)
            set_tooltip(tick, purpose(profile.name))
            cell = hbox(tick, tick.labelled_by(Label(profile.name)), spacing=12)
            cell.setStretch(1, 1)
            grid.addLayout(cell, *divmod(index, _COLUMNS))
            grid.setColumnStretch(index % _COLUMNS, 1)
        profiles = Row(tr("Profiles"), tr("Each way of running DSH has its own plugins."))
        profiles.below.addLayout(grid)

        self._heading, self._plan = Label("", Style.STRONG), vbox()
        heading = vbox(self._heading, margins=(4, 6, 0, 0))
        # First, as a small window shows only the top.
        self._warnings = vbox(spacing=10)
        self._content = boxed(
            vbox(self._warnings, Card(default, search, saver, profiles), heading, self._plan)
        )
        saver.setVisible(offers_saver)
        self._content.setAccessibleName(tr("What changes"))
        self._again = Button(tr("Check again"), self._plan_again)
        self.add_aside(self._again)
        self.add_button(tr("Cancel"), 0)
        self._accept = self.add_button(tr("Connect"), 1, Kind.PRIMARY)

    async def choose(self) -> Accepted | None:
        """The changes that the user saw and accepted."""
        try:
            await self._make_plan()
            self.body.addWidget(fitted(self._content, self._page.window()))
            self._accept.setFocus()
            return self._accepted if await self.ask() else None
        finally:
            self._planning.cancel()
            self.deleteLater()

    def _pick_model(self, slug: str) -> None:
        self._choices = self._choices.with_model(slug)
        self._plan_again()

    def _explain_model(self, choices: Choices) -> None:
        kept = (
            tr("Profile {profile} keeps {model}.", profile=name, model=self._names[slug])
            for name, slug in choices.exceptions.items()
        )
        self._model_note.setText(sentences(tr("New sessions in DSH start on it."), *kept, self._costs))
        self._model.setAccessibleDescription(self._model_note.text())

    def _plan_again(self, _: object = None) -> None:
        self._accept.setEnabled(False)
        self._model.setEnabled(self._make_default.isChecked())
        self._risk.setVisible(self._saver.isChecked())
        self._planning.replace(self._page.run(self._make_plan()))

    async def _make_plan(self) -> None:
        chosen = [each for each, tick in zip(self._offered, self._ticks, strict=True) if tick.isChecked()]
        choices = self._choices if self._make_default.isChecked() else self._choices.with_model(None)
        choices = choices._replace(profiles=chosen, search=self._search.isChecked())
        self._explain_model(choices)
        changes = await self._page.harness.plan_connection(choices)
        is_stuck = bool(changes.shortfalls) and not changes.descriptions
        can_connect = bool(changes.plans) and not is_stuck
        saver = [Description(tr("Turn on the saver."))] if can_connect and self._saver.isChecked() else []
        self._accepted = Accepted(changes, bool(saver))
        if changes.descriptions or saver:
            self._heading.setText(tr("What changes"))
        elif is_stuck:
            self._heading.setText(tr("Nothing can be changed now"))
        else:
            self._heading.setText(tr("Nothing needs to change") if changes.plans else tr("Choose a profile"))
        steps = plan_steps([*changes.descriptions, *saver])
        for layout, views in ((self._warnings, plan_warnings(changes)), (self._plan, steps)):
            clear(layout)
            for view in views:
                layout.addWidget(view)
        self._again.setVisible(bool(changes.failures or changes.shortfalls))
        self._accept.setEnabled(can_connect)


async def ask_default(parent: QWidget, status: ProfileStatus, models: Sequence[Model]) -> str | None:
    """A model's slug, an empty text to leave the choice to DSH, or None for Cancel."""
    title = tr("Default model of profile {profile}", profile=status.profile.name)
    default = status.default
    dialog = Dialog(parent, title, tr("New sessions start on it, until you pick another model in DSH."))
    choices = {model.slug: name_with_cost(model) for model in models} | {"": tr("DSH's own (DeepSeek)")}
    combo = Combo(tr("Default model"), choices.items())
    if default and (current := default.model if default.on_plan else default.ours) in choices:
        combo.set_value(current)
    elif everyday := everyday_model(models):
        combo.set_value(everyday.slug)
    combo.setMaximumWidth(dialog.maximumWidth())  # It fills the dialog, as a field does.
    dialog.body.addWidget(combo)
    dialog.body.addWidget(Label(costs_explained(models), Style.CAPTION, optional=True))
    dialog.add_button(tr("Cancel"), 0)
    dialog.add_button(tr("Save"), 1, Kind.PRIMARY)
    combo.setFocus()
    return combo.value() if await dialog.ask() else None
