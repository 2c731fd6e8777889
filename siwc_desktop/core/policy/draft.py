"""A policy that is being edited. The form and the text are two views of its entries."""

from collections.abc import Awaitable, Callable

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.policy.declarations import SETTINGS, Setting, Value
from siwc_desktop.core.policy.formats import read_text
from siwc_desktop.core.policy.rules import (
    Entries,
    PolicyEdit,
    Problem,
    entries_of,
    place_of,
    review,
    with_fix,
)
from siwc_desktop.core.policy.values import from_typed, respelled


class PolicyDraft:
    def __init__(self, saved: dict[str, Value]) -> None:
        #: The saved policy that editing began from.
        self.base = saved
        #: The saved policy now. It differs from `base` when it changed under unsaved edits.
        self.saved = saved
        self.revert()

    @property
    def changed(self) -> bool:
        return not self._amounts_to(self.base)

    @property
    def valid(self) -> bool:
        return not self.unreadable and not self.review.problems

    @property
    def changed_elsewhere(self) -> list[Setting]:
        return [each for key, each in SETTINGS.items() if self.saved.get(key) != self.base.get(key)]

    def typed(self, setting: Setting) -> str:
        """The text for a setting's field, which is empty while it is unset."""
        return respelled(setting, self.entries.get(place_of(setting.key), ""))

    def accepted(self) -> dict[str, Value]:
        """What would be saved. Raises the reason if nothing can be."""
        if self.unreadable:
            raise self.unreadable
        return self.review.accepted()

    def type(self, setting: Setting, text: str) -> None:
        entries = dict(self.entries)
        entries[place_of(setting.key)] = raw = from_typed(text)
        if raw == "":
            del entries[place_of(setting.key)]
        self.replace(entries)

    def type_text(self, text: str) -> None:
        """While `text` cannot be read, the entries stay as they were and nothing can be saved."""
        try:
            written = read_text(text, tr("The text"))
            self.replace(written.entries)
            self.lines = written.lines
        except SiwcError as error:
            self.unreadable: SiwcError | None = error
            self.lines = {}

    def replace(self, entries: Entries) -> None:
        self.review = review(entries)
        # Valid values are held as numbers, so that both views show what would be saved.
        self.entries: Entries = {**entries, **entries_of(self.review.values)}
        self.lines = {}
        self.unreadable = None

    def fix(self, problem: Problem) -> None:
        self.replace(with_fix(self.entries, problem))

    def reset(self) -> None:
        self.replace({})

    def revert(self) -> None:
        self.base = self.saved
        self.replace(entries_of(self.saved))

    def notice(self, saved: dict[str, Value]) -> bool:
        """Learn what is saved now. True if the draft had no edits of its own, and so took it over."""
        self.saved = saved
        if self._amounts_to(saved):
            self.base = saved
        elif not self.changed:
            self.revert()
            return True
        return False

    def merge(self) -> None:
        """Keep the edits, and take every setting that they do not touch from what is saved now."""
        entries = dict(self.entries)
        for setting in self.changed_elsewhere:
            key, place = setting.key, place_of(setting.key)
            untouched = self.review.values.get(key) == self.base.get(key)
            if untouched and (place in entries) == (key in self.base):
                entries.pop(place, None)
                entries |= {place: self.saved[key]} if key in self.saved else {}
        self.base = self.saved
        self.replace(entries)

    async def save(self, edit_policy: Callable[[PolicyEdit], Awaitable[object]]) -> None:
        """Raises POLICY_INVALID, or POLICY_CONFLICT rather than overwrite a change made elsewhere."""
        base, values = self.base, self.accepted()

        def unless_changed(saved: dict[str, Value]) -> Entries:
            if saved not in (base, values):
                raise SiwcError(Code.POLICY_CONFLICT)
            return entries_of(values)

        await edit_policy(unless_changed)
        self.base = self.saved = values

    def _amounts_to(self, values: dict[str, Value]) -> bool:
        return self.valid and self.review.values == values
