"""The folders whose new sessions use an account of their own."""

from pathlib import Path

from siwc_desktop.base.i18n import tr
from siwc_desktop.core.accounts.store import Account, Accounts
from siwc_desktop.ui.kit.buttons import Button, Kind
from siwc_desktop.ui.kit.dialogs import Dialog, pick_folder
from siwc_desktop.ui.kit.focus import relay
from siwc_desktop.ui.kit.groups import Group, Row
from siwc_desktop.ui.kit.indicators import Icon
from siwc_desktop.ui.kit.inputs import Combo
from siwc_desktop.ui.kit.labels import Label, Style
from siwc_desktop.ui.pages.base import Page

_DIALOG_WIDTH = 440


class Pins(Group):
    def __init__(self, page: Page) -> None:
        self._add = Button(tr("Pin a folder…"), self._start, icon="plus")
        text = tr("New sessions in a pinned folder, or below it, use its account.")
        super().__init__(tr("Pinned folders"), text, self._add)
        self._page = page
        self._drawn: object = None

    def draw(self, stored: Accounts) -> None:
        pins = sorted((folder, each.id) for each in stored.accounts for folder in each.folders)
        if (state := [(folder, stored.get(owner).label) for folder, owner in pins]) != self._drawn:
            self._drawn = state
            had_focus = relay.release(self.card)
            self.clear()
            for folder, owner in pins:
                self.add(self._row(Path(folder), stored.get(owner)))
            if not pins:
                self.add(Row(tr("No folder is pinned"), leading=Icon("folder", size=36, disc=True)))
            if had_focus:
                relay.offer(self._add)
        self.setVisible(bool(pins) or len(stored.accounts) > 1)

    def _row(self, folder: Path, account: Account) -> Row:
        unpin = Button(tr("Unpin"), lambda: self._page.run(self._page.provider.unpin_folder(folder)))
        unpin.setAccessibleName(tr("Unpin {folder}", folder=folder))
        title = tr("{folder} uses {account}", folder=folder.name or folder, account=account.label)
        return Row(title, str(folder), unpin, leading=Icon("folder", size=36, disc=True))

    def _start(self) -> None:
        self._page.clear_error()
        self._page.run(self._pin(), retry=self._start)

    async def _pin(self) -> None:
        provider = self._page.provider
        if not (folder := await pick_folder(self, tr("Pin a folder"))):
            return
        stored = provider.read_accounts()
        choice = Combo(tr("Account"), [(each.id, each.label) for each in stored.accounts])
        # The active account needs no pin to be used.
        if others := [each.id for each in stored.accounts if each.id != stored.active_id]:
            choice.set_value(others[0])
        text = tr("New sessions there use it. Sessions that have already begun stay on their accounts.")
        dialog = Dialog(self, tr("Which account is this folder for?"), text, width=_DIALOG_WIDTH)
        dialog.body.addWidget(Label(str(folder), Style.CAPTION))
        dialog.body.addWidget(choice)
        choice.setMaximumWidth(_DIALOG_WIDTH)
        dialog.add_button(tr("Cancel"), 0)
        dialog.add_button(tr("Pin"), 1, Kind.PRIMARY)
        choice.setFocus()
        if await dialog.ask() and (account_id := choice.value()):
            await provider.pin_folder(account_id, folder)
