"""Request policy: one draft, shown as a form or as text, and checked on every keystroke."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QScrollArea, QWidget

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr, trn
from siwc_desktop.core.catalog.budget import budget_note
from siwc_desktop.core.policy.declarations import COMPACT_AT, Setting, resolve
from siwc_desktop.core.policy.draft import PolicyDraft
from siwc_desktop.core.policy.formats import Format, read_file, write_file, write_text
from siwc_desktop.core.policy.rules import Problem, cautions
from siwc_desktop.core.policy.values import to_typed
from siwc_desktop.ui.kit import dialogs
from siwc_desktop.ui.kit.buttons import Button, Handler, Kind, MenuButton
from siwc_desktop.ui.kit.feedback import Notice
from siwc_desktop.ui.kit.inputs import Segmented
from siwc_desktop.ui.kit.labels import Label, Style
from siwc_desktop.ui.kit.layout import STRETCH, boxed, hbox, vbox
from siwc_desktop.ui.kit.tasks import TaskSlot
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.base import Page
from siwc_desktop.ui.pages.policy.form import Form
from siwc_desktop.ui.pages.policy.picture import Picture
from siwc_desktop.ui.pages.policy.source import KeyReference, ProblemList, SourceEditor


class PolicyPage(Page):
    def build(self) -> None:
        self.subtitle.setText(tr("How long DSH waits for a reply, and how often it tries again."))
        self.draft = PolicyDraft({})
        views = [(None, tr("Form")), (Format.JSON, "JSON"), (Format.YAML, "YAML")]
        self.view: Segmented[Format | None] = self.add_action(Segmented(tr("View"), views, self._switch_view))
        self._shown_view: Format | None = None
        self._more = self.add_action(MenuButton(tr("More policy actions"), self._menu))

        self._keep = Button(tr("Keep my edits"), lambda: self._change(self.draft.merge))
        load = Button(tr("Load the saved policy"), lambda: self._change(self.draft.revert))
        self.conflict = self.add(
            Notice(Tone.WARNING, tr("The policy was changed elsewhere"), "", self._keep, load)
        )
        self.source = SourceEditor(self._type_text)
        self.problems = ProblemList(self._fix, after=self.source)
        self._text_block = self.add(boxed(vbox(self.source, self.problems)))
        self.picture = self.add(Picture())
        self._reference = self.add(KeyReference())
        self.form = self.add(Form(self._type, self._fix))

        self.status = Label("", Style.MUTED, wrap=False)
        self._find = Button(tr("Show"), self._show_first_problem, Kind.LINK)
        self._revert = Button(tr("Revert"), lambda: self._change(self.draft.revert))
        self._save_button = Button(tr("Save"), self._save, Kind.PRIMARY)
        bar = hbox(self.status, self._find, STRETCH, self._revert, self._save_button, margins=(4, 0, 0, 0))
        self._bar = self.set_footer(boxed(bar))
        QShortcut(QKeySequence.StandardKey.Save, self, self._save_button.click)
        self._saving: TaskSlot = TaskSlot(
            lambda: self._draw_state() if self._saving.running else self.redraw()
        )

    def refresh(self) -> None:
        try:
            saved = self.provider.read_settings().policy_values
        except SiwcError:
            self._set_usable(False)
            raise
        self._set_usable(True)
        if self._saving.running:
            return
        if self.draft.notice(saved):
            self._draw_all()
        else:
            self._draw()

    async def may_leave(self) -> bool:
        if not self.draft.changed:
            return True
        savable = self._save_button.isEnabled() and self._save_button.isVisible()
        choices = [(tr("Discard"), Kind.DESTRUCTIVE), *([(tr("Save"), Kind.PRIMARY)] if savable else [])]
        choice = await dialogs.choose(
            self,
            tr("Save your changes?") if savable else tr("Discard your changes?"),
            tr("DSH uses the saved policy until you save.")
            if savable
            else tr("They have problems, so they cannot be saved."),
            *choices,
        )
        if choice == 0:
            self._change(self.draft.revert)
        elif choice == 1:
            self._save()
            await self._saving.wait()
        return not self.draft.changed

    def _set_usable(self, usable: bool) -> None:
        for widget in (self.view, self._more, self._bar):
            widget.setVisible(usable)

    def _menu(self) -> Iterator[tuple[str, Handler] | None]:
        yield tr("Import…"), lambda: self.run(self._import())
        yield tr("Export…"), lambda: self.run(self._export())
        yield None
        yield tr("Reset to defaults"), lambda: self._change(self.draft.reset)

    def _type(self, setting: Setting, text: str) -> None:
        self.draft.type(setting, text)
        self._draw()

    def _type_text(self, text: str) -> None:
        self.draft.type_text(text)
        self._draw()

    def _fix(self, problem: Problem) -> None:
        if self._shown_view:
            self.source.setFocus()
        self._change(partial(self.draft.fix, problem))

    def _change(self, change: Callable[[], object]) -> None:
        self.clear_error()
        change()
        self._draw_all()

    def _switch_view(self, view: Format | None) -> None:
        if self.draft.unreadable:
            # Another view would silently drop what has been typed.
            self.view.set_value(self._shown_view)
            self.source.setFocus()
            self.toast(tr("Correct the text first, or revert it"))
        else:
            self._shown_view = view
            self._change(lambda: self.draft.replace(self.draft.entries))

    def _draw_all(self) -> None:
        if self._shown_view:
            text = write_text(self.draft.entries, self._shown_view)
            self.source.rewrite(text)
            self.draft.type_text(text)
        self._draw()

    def _draw(self) -> None:
        draft, as_text = self.draft, self._shown_view is not None
        values, problems = draft.review
        self.form.setVisible(not as_text)
        self.source.setVisible(as_text)
        self._reference.setVisible(as_text)
        if as_text:
            self.problems.draw(draft, problems, cautions(values))
            self.source.mark(draft.lines[each.place] for each in problems if each.place in draft.lines)
            self.source.set_invalid(not draft.valid)
        else:
            self.problems.draw(draft, [each for each in problems if each.place not in self.form.rows])
            self.form.draw(draft, self._budget_note())
        self._text_block.setVisible(as_text or not self.problems.isHidden())
        self.picture.draw(
            resolve(values), {each.key for each in problems if each.place in draft.entries} - values.keys()
        )
        self._draw_state()

    def _budget_note(self) -> str:
        """As it would be with the draft's budget saved."""
        budget = {key: value for key, value in self.draft.review.values.items() if key == COMPACT_AT.key}
        with suppress(SiwcError):  # `refresh` shows a file that cannot be read.
            settings = self.provider.current_settings().with_policy(budget)
            return budget_note(settings, self.provider.known_models)
        return ""

    def _draw_state(self) -> None:
        draft = self.draft
        elsewhere = draft.changed_elsewhere
        self.conflict.setVisible(bool(elsewhere))
        self.conflict.text.setText("\n".join(map(self._now_saved, elsewhere)))
        count = 1 if draft.unreadable else len(draft.review.problems)
        if count:
            self.status.setText(trn("{count} problem", "{count} problems", count))
        elif elsewhere:
            self.status.setText(tr("Changed elsewhere"))
        else:
            self.status.setText(
                tr("Unsaved changes") if draft.changed else tr("Applies to DSH's next request")
            )
        self.status.set_tone(Tone.DANGER if count else None)
        self._find.setVisible(bool(count or elsewhere))
        self._revert.setEnabled(draft.changed)
        self._save_button.setEnabled(
            draft.changed and draft.valid and not elsewhere and not self._saving.running
        )

    def _now_saved(self, setting: Setting) -> str:
        if (value := self.draft.saved.get(setting.key)) is None:
            return tr("{setting} is now at its default.", setting=tr(setting.title))
        return tr("{setting} is now {value}.", setting=tr(setting.title), value=to_typed(setting, value))

    def _show_first_problem(self) -> None:
        places = {problem.place for problem in self.draft.review.problems}
        target: QWidget
        if self.draft.valid:
            target = self._keep
        elif self._shown_view:
            target = self.source
        else:
            rows = [row for place, row in self.form.rows.items() if place in places]
            target = rows[0].control if rows else self.problems.first_fix()
        target.setFocus()
        for area in self.findChildren(QScrollArea):
            area.ensureWidgetVisible(target, 0, 80)

    def _save(self) -> None:
        async def save() -> None:
            await self.draft.save(self.provider.edit_policy)
            self.toast(tr("Saved. DSH uses it from its next request."))

        def failed(error: SiwcError) -> None:
            if error.code not in (Code.POLICY_CONFLICT, Code.SETTINGS_INVALID):  # Redrawing shows these two.
                self.show_error(error)

        self.clear_error()
        self._saving.replace(self.run(save(), on_error=failed))

    async def _import(self) -> None:
        if path := await dialogs.pick_file(self, tr("Import a policy"), _file_kinds()):
            written = await asyncio.to_thread(read_file, path)
            self._change(lambda: self.draft.replace(written.over(self.draft.entries)))
            self.toast(tr("Imported. Review it, then save."))

    async def _export(self) -> None:
        values = self.draft.accepted()
        name = f"request-policy.{self._shown_view or Format.JSON}"
        if path := await dialogs.pick_save_path(self, tr("Export the policy"), name, _file_kinds()):
            await asyncio.to_thread(write_file, path, values)
            self.toast(tr("Exported {name}", name=path.name))


def _file_kinds() -> str:
    return tr("Policy files (*.json *.jsonc *.yaml *.yml);;All files (*)")
