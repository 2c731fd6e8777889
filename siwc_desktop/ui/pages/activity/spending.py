"""Where the credits went, what the cache misses cost, and what the user can do about either."""

from PySide6.QtWidgets import QWidget

from siwc_desktop.base.i18n import tr
from siwc_desktop.core.advice import Advice, Remedy
from siwc_desktop.core.catalog.saver import SaverPart
from siwc_desktop.core.usage.spending import Spending, miss_note
from siwc_desktop.ui.kit.buttons import Button
from siwc_desktop.ui.kit.focus import relay
from siwc_desktop.ui.kit.groups import PADDING, Card, Row
from siwc_desktop.ui.kit.indicators import Icon
from siwc_desktop.ui.kit.labels import Label, Style
from siwc_desktop.ui.kit.layout import vbox
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.activity.usage_table import Cell, FigureTable, TableRow, count_cell, credits_cell
from siwc_desktop.ui.pages.activity.words import percent
from siwc_desktop.ui.pages.base import Page


class _Figures(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.table, self.note = FigureTable(), Label("", Style.CAPTION, optional=True)
        self.setLayout(vbox(self.table, self.note, spacing=4, margins=(PADDING, 8, PADDING, 8)))


class CreditParts(_Figures):
    def draw(self, spending: Spending) -> None:
        rows = [
            TableRow(
                each.kind.label,
                [count_cell(each.tokens), credits_cell(each.credits), _cell(percent(each.share))],
            )
            for each in spending.parts
        ]
        self.table.draw(tr("Where the credits went"), [tr("Tokens"), tr("Credits"), tr("Share")], rows)
        self.note.setText(spending.left_out)
        self.setVisible(bool(rows))


class MissCosts(_Figures):
    def draw(self, spending: Spending) -> None:
        headings = [tr("Steps"), tr("Tokens"), tr("Extra credits")][: 2 + spending.prices_misses]
        rows = [
            TableRow(
                each.cause.label,
                [_cell(f"{each.steps:,}"), count_cell(each.tokens), credits_cell(each.extra_credits)][
                    : len(headings)
                ],
            )
            for each in spending.misses
        ]
        self.table.draw(tr("Cache misses"), headings, rows)
        self.note.setText(miss_note(spending))
        self.setVisible(bool(rows))


def _cell(text: str) -> Cell:
    return Cell(text, text)


class AdviceCard(Card):
    """`after` takes the keyboard's focus when the advice goes away."""

    def __init__(self, page: Page, after: QWidget) -> None:
        self.advice: Advice | None = None
        self._page, self._after = page, after
        self._button = Button("", self._follow)
        self._row = Row("", "", self._button, leading=Icon("info", Tone.INFO, 18))
        super().__init__(self._row)
        self.setAccessibleName(tr("Advice"))
        self.hide()

    def draw(self, advice: Advice | None) -> None:
        self.advice = advice
        if advice:
            is_saver = advice.remedy is Remedy.SAVER
            self._row.title.setText(advice.text)
            self._button.setText(SaverPart(advice.choice).label if is_saver else tr("Change the default…"))
        held = not advice and relay.release(self)
        self.setVisible(advice is not None)
        if held:
            relay.offer(self._after)

    def _follow(self) -> None:
        page, advice = self._page, self.advice

        async def turn_on(part: SaverPart) -> None:
            await page.provider.set_saver(True, [part])
            page.toast(tr("That part of the saver is on"))

        if advice and advice.remedy is Remedy.SAVER:
            page.save_setting(lambda: turn_on(SaverPart(advice.choice)))
        elif advice:
            page.go("models", lambda models: models.offer_as_default(advice.choice))
