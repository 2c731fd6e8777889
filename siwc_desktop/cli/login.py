"""siwc login and siwc logout"""

import asyncio
from contextlib import aclosing, suppress

import click

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.places import USAGE_URL
from siwc_desktop.cli.accounts import account_report
from siwc_desktop.cli.browser import forwarding_command, has_display, open_in_browser
from siwc_desktop.cli.output import json_option, print_json, say
from siwc_desktop.cli.paste import pastes
from siwc_desktop.cli.provider import run
from siwc_desktop.core.accounts.status import usable
from siwc_desktop.core.accounts.store import FILE_STORE_OFFERED, Account, Status
from siwc_desktop.core.home import UNREGISTERED_CLIENT, Home
from siwc_desktop.core.provider import Provider
from siwc_desktop.dsh.harness import Harness


@click.command()
@click.option("--account", "name", metavar="ACCOUNT", help="Sign in again to this ID, label or e-mail.")
@click.option("--new", is_flag=True, help="Add another account.")
@click.option("--enable-plan", is_flag=True, help="Ask again for permission to use the plan.")
@click.option("--no-browser", is_flag=True, help="Only print the link.")
@json_option
def login(name: str | None, new: bool, enable_plan: bool, no_browser: bool, as_json: bool) -> None:
    """Sign in with ChatGPT.

    Prints the link on a line of its own, then waits for the browser. If that is on another computer, paste
    the address that it ends on. Without --new, the active or pending registration is reused.
    """
    if name is not None and new:
        raise click.UsageError("--account and --new exclude each other.")

    async def sign_in(provider: Provider) -> None:
        account_id = None if name is None else provider.read_accounts().named(name).id
        account = await _sign_in(
            provider, account_id, new=new, enable_plan=enable_plan, browser=not no_browser
        )
        stored = provider.read_accounts()
        if as_json:
            print_json(account_report(provider, account))
        else:
            say(f"Signed in as {account.label}.")
        if account.status is Status.PLAN_DISABLED:
            say(
                f"Plan use was not allowed. To allow it: siwc login --account {account.id} --enable-plan",
                err=True,
            )
        if warning := stored.duplicate_warning(account):
            say(f"Warning: {warning}", err=True)
        if account.id != stored.active_id:
            say(f"To make this the active account: siwc accounts use {account.id}", err=True)
        if stored.plan_notice_due:
            if await _dsh_is_connected(provider.home):
                notice = "You're using your ChatGPT plan: eligible requests from DSH draw on it."
            else:
                notice = "Your ChatGPT plan is ready: once DSH is connected, eligible requests draw on it."
            say(f"{notice} Manage usage: {USAGE_URL}", err=True)
            await provider.acknowledge_plan_notice()

    run(sign_in)


async def _sign_in(
    provider: Provider, account_id: str | None, *, new: bool, enable_plan: bool, browser: bool
) -> Account:
    waiting = asyncio.Event()

    def show(url: str) -> None:
        click.echo(url)
        _say_how(url)
        if browser:
            open_in_browser(url)
        waiting.set()

    def receive(text: str) -> None:
        try:
            provider.paste_callback(text)
            waiting.clear()
        except SiwcError as error:
            say(f"{error.in_full} Still waiting...", err=True)

    try:
        async with pastes(waiting, receive):
            return await provider.sign_in(show, account_id=account_id, new=new, enable_plan=enable_plan)
    except SiwcError as error:
        # Without a display, the keyring cannot ask for its password.
        cannot_ask = error.code is Code.KEYRING_LOCKED and FILE_STORE_OFFERED and not has_display()
        if cannot_ask and not provider.read_accounts().has_tokens:
            way_out = "Unlock it, or keep the key in an owner-only file: run “siwc accounts store file”."
            raise error.replace(next_step=way_out) from None
        raise


def _say_how(url: str) -> None:
    if has_display():
        lines = [
            "Open that link in a browser.",
            "If the browser is on another computer, paste the address that it ends on here, and press Enter.",
        ]
    else:
        lines = [
            "Open that link in a browser on any computer, and approve it.",
            "If it ends on a page that cannot be reached, paste that page's address here, and press Enter.",
            "Or, before you open the link, run this on the computer that has the browser:",
            f"  {forwarding_command(url)}",
        ]
    if UNREGISTERED_CLIENT not in url:
        lines.append("The link is for the account used before. For another one, run: siwc login --new")
    say("\n".join([*lines, "Waiting (Ctrl-C cancels)..."]), err=True)


async def _dsh_is_connected(home: Home) -> bool:
    with suppress(SiwcError):  # It only chooses a sentence. Setup says what is wrong with DSH.
        async with aclosing(Harness(home)) as harness:
            return (await harness.status(only_with_plugin=True)).connected
    return False


@click.command()
@click.option(
    "--account", "name", metavar="ACCOUNT", help="This ID, label or e-mail, not the active account."
)
@json_option
def logout(name: str | None, as_json: bool) -> None:
    """Revoke an account's tokens, then delete them.

    The registration is kept for the next sign-in. If ChatGPT does not confirm the revocation, the tokens
    are deleted all the same and the exit status is 1.
    """

    async def sign_out(provider: Provider) -> None:
        stored = provider.read_accounts()
        account = (stored.active or usable(stored)) if name is None else stored.named(name)
        await provider.sign_out(account.id)
        after = provider.read_accounts()
        if as_json:
            print_json(account_report(provider, after.get(account.id)))
        elif account.tokens:
            say(f"Signed out of {account.label}. ChatGPT confirmed the revocation.")
        else:
            say(f"{account.label} is signed out.")

    run(sign_out)
