"""Where the key to the tokens is kept, and moving it."""

from siwc_desktop.core.i18n import noted, tr
from siwc_desktop.core.store.accounts import SecretStore
from siwc_desktop.core.store.vault import FILE_STORE_OFFERED
from siwc_desktop.ui.pages.base import Page
from siwc_desktop.ui.widgets.buttons import Button, Handler
from siwc_desktop.ui.widgets.groups import Group, Row
from siwc_desktop.ui.widgets.indicators import Icon

_STORES = {
    SecretStore.KEYRING: (
        noted("System keyring"),
        noted("Tokens are encrypted, and the keyring holds their key."),
    ),
    SecretStore.FILE: (
        noted("Owner-only file"),
        noted("Tokens are encrypted, but their key is in a file that any program of yours can read."),
    ),
}


class Storage(Group):
    def __init__(self, page: Page, on_moved: Handler) -> None:
        super().__init__(tr("Where tokens are kept"))
        self._page = page
        self._on_moved = on_moved
        self._change = Button("", self.change)
        self._row = self.add(Row("", "", self._change, leading=Icon("key", size=36, disc=True)))
        if not FILE_STORE_OFFERED:
            self._change.hide()

    def refresh(self) -> None:
        store = self._page.provider.vault.store
        title, text = _STORES[store]
        if self._page.demo and store is SecretStore.KEYRING:
            text = noted("The demo keeps its key in memory, and leaves your keyring alone.")
        self._row.title.setText(tr(title))
        self._row.subtitle.setText(tr(text))
        self._change.setText(tr("Use a file…") if store is SecretStore.KEYRING else tr("Use the keyring…"))

    def change(self) -> None:
        self._page.run(self._move(), busy=[self._change])

    async def _move(self) -> None:
        from siwc_desktop.ui.widgets.dialogs import confirm

        vault = self._page.provider.vault
        if vault.store is SecretStore.KEYRING:
            store, title, action = SecretStore.FILE, tr("Keep the key in a file?"), tr("Use a file")
            text = tr(
                "Only your user can open the file, but any program that you run, and any backup, could then "
                "read your tokens. Choose this when you have no keyring."
            )
        else:
            store, title, action = (
                SecretStore.KEYRING,
                tr("Move the key to the keyring?"),
                tr("Use the keyring"),
            )
            text = tr("Your tokens get a new key in the system keyring, and the key file is deleted.")
        if await confirm(self, title, text, action):
            await vault.move_to(store)
            self._page.clear_error()
            self._page.toast(tr("The key was moved"))
            self._on_moved()
