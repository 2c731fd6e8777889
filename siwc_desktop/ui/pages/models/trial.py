"""Test this model: one small request on the plan, with its reply shown as it streams."""

import time

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.ui.kit.buttons import Button, Kind
from siwc_desktop.ui.kit.groups import PADDING, Card, ProblemLabel
from siwc_desktop.ui.kit.indicators import Spinner
from siwc_desktop.ui.kit.labels import Label, Style, shortened
from siwc_desktop.ui.kit.layout import boxed, clear, hbox, vbox
from siwc_desktop.ui.kit.tasks import TaskSlot
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.base import Page


class Trial(Card):
    def __init__(self, page: Page) -> None:
        super().__init__()
        self._page = page
        self._slug = ""
        self._test_run = TaskSlot(self._draw_button)
        self._button = Button(tr("Test this model"), self._toggle, Kind.PRIMARY)
        self._spinner = Spinner()
        self.reply = Label(optional=True)
        self._outcome = ProblemLabel()
        self._failure = vbox()
        note = Label(tr("One short request, on your ChatGPT plan."), Style.CAPTION)
        line = hbox(note, self._spinner, self._button)
        line.setStretch(0, 1)
        self.add(
            boxed(vbox(line, self.reply, self._outcome, self._failure, margins=(PADDING, 12, PADDING, 12)))
        )
        self._spinner.hide()

    def show_model(self, slug: str) -> None:
        if slug != self._slug:
            self._slug = slug
            self._test_run.cancel()
            self._reset()

    def _reset(self) -> None:
        self.reply.setText("")
        self._outcome.set(None)
        clear(self._failure)

    def _toggle(self) -> None:
        if self._test_run.running:
            self._outcome.set(tr("Stopped."), tone=Tone.NEUTRAL)
        self._test_run.toggle(lambda: self._page.run(self._test(), on_error=self._failed))

    async def _test(self) -> None:
        self._reset()
        await self._page.shell.warmed.wait()
        started = time.monotonic()
        usage = (await self._page.provider.probe(self._slug, self._append)).usage
        seconds = time.monotonic() - started
        if usage:
            text = tr(
                "Answered in {seconds:.1f} s. Tokens: {sent:,} in, {received:,} out.",
                seconds=seconds,
                sent=usage.all_input_tokens,
                received=usage.output_tokens,
            )
        else:
            text = tr("Answered in {seconds:.1f} s.", seconds=seconds)
        self._outcome.set(text, tone=Tone.SUCCESS)

    def _draw_button(self) -> None:
        running = self._test_run.running
        self._button.setText(tr("Stop") if running else tr("Test this model"))
        self._button.set_kind(Kind.SECONDARY if running else Kind.PRIMARY)
        self._spinner.setVisible(running)

    def _append(self, text: str) -> None:
        self.reply.setText(shortened(self.reply.text() + text))

    def _failed(self, error: SiwcError) -> None:
        if error.code is Code.USAGE_LIMIT_REACHED:  # The page has a card for it.
            self._outcome.set(tr("Not answered: a usage limit is reached."), tone=Tone.WARNING)
        else:
            self._failure.addWidget(self._page.error_notice(error))
