"""What the Account page asks before it acts. It is imported on first use, as dialogs are slow to load."""

from functools import partial

from siwc_desktop.base.i18n import tr
from siwc_desktop.core.accounts.store import Account, SecretStore
from siwc_desktop.ui.kit.buttons import Handler, Kind
from siwc_desktop.ui.kit.dialogs import Dialog, ask_text, confirm
from siwc_desktop.ui.pages.base import Page


async def explain_plan(page: Page) -> None:
    text = tr(
        "Eligible requests from DeepSeek Harness now draw on your ChatGPT plan. "
        "You can review and limit that usage in ChatGPT's settings."
    )
    dialog = Dialog(page, tr("You're using your ChatGPT plan"), text)
    dialog.add_aside(page.manage_usage_button())
    dialog.add_button(tr("Got it"), 1, Kind.PRIMARY).setFocus()
    await dialog.ask()
    await page.provider.acknowledge_plan_notice()


async def rename(page: Page, account: Account) -> None:
    text = tr("The label is shown only on this computer.")
    problem = partial(page.provider.accounts.read().label_problem, account.id)
    label = await ask_text(
        page, tr("Rename account"), text, tr("Rename"), value=account.label, problem=problem
    )
    if label is not None:
        await page.provider.label_account(account.id, label)


async def sign_out(page: Page, account: Account) -> None:
    title = tr("Sign out of {account}?", account=account.label)
    text = tr("Its running requests end, and ChatGPT is asked to revoke its access. It stays in the list.")
    if await confirm(page, title, text, tr("Sign out"), destructive=True):
        await page.provider.sign_out(account.id)


async def remove(page: Page, account: Account) -> None:
    title = tr("Remove {account}?", account=account.label)
    text = tr("It is signed out and forgotten. Adding it again makes a new entry in ChatGPT's settings.")
    if await confirm(page, title, text, tr("Remove"), destructive=True):
        await page.provider.remove_account(account.id)
        page.toast(tr("The account was removed"))


async def move_key(page: Page, then: Handler | None) -> None:
    provider = page.provider
    if provider.secret_store is SecretStore.KEYRING:
        store, title, action = SecretStore.FILE, tr("Keep the key in a file?"), tr("Use a file")
        text = tr(
            "Only your user can open the file, but any program that you run, and any backup, could then "
            "read your tokens. Choose this when you have no keyring."
        )
    else:
        store, title, action = SecretStore.KEYRING, tr("Move the key to the keyring?"), tr("Use the keyring")
        text = tr("Your tokens get a new key in the system keyring, and the key file is deleted.")
    if await confirm(page, title, text, action):
        await provider.move_key(store)
        page.clear_error()
        page.reload()
        if then:
            then()
        else:
            page.toast(tr("The key was moved"))
