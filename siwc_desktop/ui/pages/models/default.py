"""Making the model in view the one that DSH starts new sessions on."""

from siwc_desktop.base.i18n import listed, sentences, tr
from siwc_desktop.core.catalog.models import Model
from siwc_desktop.ui.kit.buttons import Button
from siwc_desktop.ui.kit.dialogs import confirm
from siwc_desktop.ui.kit.groups import Row
from siwc_desktop.ui.kit.tasks import TaskSlot
from siwc_desktop.ui.pages.base import Page
from siwc_desktop.ui.pages.change import ChangeProgress
from siwc_desktop.ui.pages.dsh_connection import Connection
from siwc_desktop.ui.pages.plans import fitted, plan_view, show_failures


class DefaultRow(Row):
    """It is there from the start, so that the rows below do not move when DSH answers."""

    def __init__(self, page: Page, connection: Connection) -> None:
        self._button = Button(tr("Make default…"), self.start)
        super().__init__(tr("New DSH sessions"), "", self._button)
        self._page, self._connection = page, connection
        self._model: Model | None = None
        self._change = TaskSlot(page.redraw)
        self._progress = ChangeProgress(page)
        self.below.addWidget(self._progress)

    def show_model(self, model: Model) -> None:
        self._model = model
        defaults = {
            status.profile.name: status.default
            for status in self._connection.profiles
            if status.default and status.connected
        }
        using = [name for name, each in defaults.items() if each.is_on(model.slug)]
        if using:
            text = tr("They start on this model in {profiles}.", profiles=listed(using))
        elif defaults:
            text = tr("They start on another model.")
        elif self._connection.connected:
            text = tr("No profile with the plugin has a default model.")
        else:
            text = tr("Connect DSH to choose their model.") if self._connection.known else tr("Checking DSH…")
        self.subtitle.setText(text)
        self._button.setVisible(len(using) < len(defaults) or not defaults)
        self._button.setEnabled(bool(defaults) and not self._change.running)

    def start(self) -> None:
        if self._model:
            self._page.clear_error()
            self._change.replace(self._page.run(self._make_default(self._model), retry=self.start))

    async def _make_default(self, model: Model) -> None:
        page = self._page
        changes = await page.harness.plan_default_everywhere(model.slug)
        if not changes.plans:
            self._connection.check()
            show_failures(page, changes.failures, self.start)
            if not changes.failures:
                page.toast(tr("Nothing needs to change"))
            return
        title = tr("Make {model} the default in DSH?", model=model.name)
        text = tr("This applies to {profiles}.", profiles=changes.names)
        body = fitted(plan_view(changes), page.window())
        if not await confirm(page, title, text, tr("Make default"), body=body):
            return
        try:
            done = await self._progress.run(tr("Changing DSH…"), page.harness.apply_all(changes))
        finally:
            self._connection.check()
        show_failures(page, done.failures, self.start)
        if done.plans:
            page.toast(sentences(done.outcome, done.afterwards))
