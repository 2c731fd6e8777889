"""Where the key to the tokens is kept, and moving it."""

from siwc_desktop.base.i18n import N_, tr
from siwc_desktop.core.accounts.store import FILE_STORE_OFFERED, SecretStore
from siwc_desktop.ui.kit.buttons import Button, Handler
from siwc_desktop.ui.kit.groups import Group, Row
from siwc_desktop.ui.kit.indicators import Icon
from siwc_desktop.ui.pages.base import Page

_STORES = {
    SecretStore.KEYRING: (
        N_("System keyring"),
        N_("Tokens are encrypted, and the keyring holds their key."),
    ),
    SecretStore.FILE: (
        N_("Owner-only file"),
        N_("Tokens are encrypted, but their key is in a file that any program of yours can read."),
    ),
}


class Storage(Group):
    def __init__(self, page: Page) -> None:
        super().__init__(tr("Where tokens are kept"))
        self._page = page
        self._change = Button("", self.change)
        self._row = self.add(Row("", "", self._change, leading=Icon("key", size=36, disc=True)))
        if not FILE_STORE_OFFERED:
            self._change.hide()

    def refresh(self) -> None:
        store = self._page.provider.secret_store
        title, text = _STORES[store]
        if self._page.demo and store is SecretStore.KEYRING:
            text = N_("The demo keeps its key in memory, and leaves your keyring alone.")
        self._row.title.setText(tr(title))
        self._row.subtitle.setText(tr(text))
        self._change.setText(tr("Use a file…") if store is SecretStore.KEYRING else tr("Use the keyring…"))

    def change(self, then: Handler | None = None) -> None:
        from siwc_desktop.ui.pages.account.questions import move_key

        self._page.run(move_key(self._page, then), busy=[self._change])
