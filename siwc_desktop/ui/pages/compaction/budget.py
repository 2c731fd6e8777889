"""The compaction budget: the policy editor's own row, saved as soon as editing ends."""

import asyncio

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.catalog.budget import budget_note
from siwc_desktop.core.policy.declarations import COMPACT_AT, Setting, Value
from siwc_desktop.core.policy.rules import Entries, Problem, Validation, cautions, entries_of, review
from siwc_desktop.core.policy.values import from_typed, respelled
from siwc_desktop.ui.kit.feedback import announce
from siwc_desktop.ui.kit.groups import Group
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.base import Page
from siwc_desktop.ui.pages.setting_row import SettingRow


class BudgetGroup(Group):
    def __init__(self, page: Page) -> None:
        super().__init__(
            tr("When to compact"), tr("For every profile. A model with a small context is compacted sooner.")
        )
        self._page = page
        #: What was typed and is not saved yet.
        self._edit: str | None = None
        self._saving = asyncio.Lock()
        self._row = self.add(SettingRow(COMPACT_AT, self._type, self._fix, self._commit))

    def refresh(self) -> None:
        if self._edit is not None:
            return
        settings = self._page.provider.current_settings()
        text = str(settings.policy_values.get(COMPACT_AT.key, ""))
        self._row.draw(respelled(COMPACT_AT, text))
        caution = next(iter(cautions(_reviewed(text).values)), None)
        self._row.note(caution, Tone.WARNING, budget_note(settings, self._page.provider.known_models))

    def discard_edit(self) -> None:
        self._edit = None
        self._page.redraw()

    async def finish_editing(self) -> None:
        async with self._saving:
            if (text := self._edit) is None:
                return
            values, problems = _reviewed(text)
            if problems:
                self._row.note(problems[0], Tone.DANGER)
                announce(self, problems[0].rule)
                return
            try:
                await self._save(values)
            except SiwcError as error:
                self._page.show_error(error)
            if self._edit == text:  # Otherwise the user has typed on.
                self.discard_edit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and self._edit is not None:
            self.discard_edit()
        else:
            super().keyPressEvent(event)

    async def _save(self, values: dict[str, Value]) -> None:
        def edit(saved: dict[str, Value]) -> Entries:
            return entries_of({key: each for key, each in saved.items() if key != COMPACT_AT.key} | values)

        self._page.clear_error()
        await self._page.provider.edit_policy(edit)
        self._page.toast(tr("Saved. DSH uses it from its next request."))

    def _type(self, setting: Setting, text: str) -> None:
        self._edit = text
        self._row.draw(respelled(setting, from_typed(text)))

    def _fix(self, problem: Problem) -> None:
        self._type(COMPACT_AT, str(problem.fix.values.get(COMPACT_AT.key, "")))
        self._commit()

    def _commit(self) -> None:
        if self._edit is not None:
            self._page.run(self.finish_editing())


def _reviewed(text: str) -> Validation:
    return review(entries_of({COMPACT_AT.key: from_typed(text)} if text.strip() else {}))
