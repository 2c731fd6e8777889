"""Where the key to the tokens is kept, and moving it."""

from siwc_desktop.base.i18n import N_, tr
from siwc_desktop.core.accounts.prompts import Question, file_question
from siwc_desktop.core.accounts.store import FILE_STORE_OFFERED, SecretStore
from siwc_desktop.ui.kit.buttons import Button, Handler
from siwc_desktop.ui.kit.dialogs import confirm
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
        self._row.title.setText(tr(title))
        self._row.subtitle.setText(tr(text))
        self._change.setText(tr("Use a file…") if store is SecretStore.KEYRING else tr("Use the keyring…"))

    def change(self, then: Handler | None = None) -> None:
        self._page.run(_move_key(self._page, then), busy=[self._change])


async def _move_key(page: Page, then: Handler | None) -> None:
    provider = page.provider
    store, asked = SecretStore.FILE, file_question()
    if provider.secret_store is SecretStore.FILE:
        text = tr("Your tokens get a new key in the system keyring, and the key file is deleted.")
        store, asked = (
            SecretStore.KEYRING,
            Question(tr("Move the key to the keyring?"), text, tr("Use the keyring")),
        )
    if await confirm(page, *asked):
        await provider.move_key(store)
        page.clear_error()
        page.reload()
        if then:
            then()
        else:
            page.toast(tr("The key was moved"))
