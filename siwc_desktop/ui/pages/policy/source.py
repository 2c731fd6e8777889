"""The policy as text, and the list of problems that belong to no field."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from PySide6.QtCore import QSignalBlocker
from PySide6.QtGui import QColor, QTextCharFormat, QTextCursor, QTextFormat
from PySide6.QtWidgets import QTextEdit, QWidget

from siwc_desktop.base.i18n import tr
from siwc_desktop.core.policy.declarations import SETTINGS
from siwc_desktop.core.policy.draft import PolicyDraft
from siwc_desktop.core.policy.formats import Format, write_text
from siwc_desktop.core.policy.rules import Problem, entries_of
from siwc_desktop.ui.kit import groups
from siwc_desktop.ui.kit.inputs import TextArea
from siwc_desktop.ui.kit.labels import Label, Style
from siwc_desktop.ui.kit.layout import vbox
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.setting_row import OnFix


class SourceEditor(TextArea):
    def __init__(self, on_type: Callable[[str], object]) -> None:
        super().__init__(tr("Policy text"))
        self.set_height_in_lines(15)
        self.textChanged.connect(lambda: on_type(self.toPlainText()))

    def rewrite(self, text: str) -> None:
        """Unlike setPlainText, this can be undone."""
        with QSignalBlocker(self):
            cursor = QTextCursor(self.document())
            cursor.select(QTextCursor.SelectionType.Document)
            cursor.insertText(text)

    def mark(self, lines: Iterable[int]) -> None:
        look = QTextCharFormat()
        # Translucent, so that it suits the light and the dark scheme alike.
        look.setBackground(QColor(230, 60, 60, 36))
        look.setProperty(QTextFormat.Property.FullWidthSelection, True)
        marks = []
        for line in lines:
            mark = QTextEdit.ExtraSelection()
            mark.cursor = QTextCursor(self.document().findBlockByNumber(line - 1))
            mark.format = look
            marks.append(mark)
        self.setExtraSelections(marks)


class KeyReference(groups.Group):
    """The text holds only what is set, so this shows what else can be written."""

    def __init__(self) -> None:
        super().__init__(tr("Keys and their defaults"))
        defaults = entries_of({key: each.default for key, each in SETTINGS.items()})
        self.add(groups.padded(Label(write_text(defaults, Format.YAML).strip(), Style.MONO)))


class ProblemList(QWidget):
    def __init__(self, on_fix: OnFix, after: QWidget) -> None:
        """The fixes follow `after` in the tab order."""
        super().__init__()
        self._last_stop = after
        self._on_fix = on_fix
        self._lines: list[groups.ProblemLabel] = []
        self._column = vbox(spacing=4, margins=(4, 0, 0, 0))
        self.setLayout(self._column)

    def draw(self, draft: PolicyDraft, problems: Sequence[Problem], cautions: Sequence[Problem] = ()) -> None:
        if draft.unreadable:
            self._line(0).set(draft.unreadable.in_full)
            used = 1
        else:
            by_line = sorted((*problems, *cautions), key=lambda each: draft.lines.get(each.place, 0))
            for index, problem in enumerate(by_line):
                number = draft.lines.get(problem.place)
                text = tr("Line {line}, {problem}", line=number, problem=problem) if number else str(problem)
                fix = (problem.fix.label, partial(self._on_fix, problem))
                self._line(index).set(text, fix, Tone.DANGER if problem in problems else Tone.WARNING)
            used = len(by_line)
        for spare in self._lines[used:]:
            spare.set(None)
        self.setVisible(used > 0)

    def first_fix(self) -> QWidget:
        return self._line(0).fix

    def _line(self, index: int) -> groups.ProblemLabel:
        if index == len(self._lines):
            self._lines.append(groups.ProblemLabel())
            self._column.addWidget(self._lines[index])
            QWidget.setTabOrder(self._last_stop, self._lines[index].fix)
            self._last_stop = self._lines[index].fix
        return self._lines[index]
