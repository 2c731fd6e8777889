"""siwc login and siwc logout"""

import threading
import webbrowser
from contextlib import aclosing, suppress

import click

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.cli.accounts import account_report
from siwc_desktop.cli.output import json_option, print_json, say
from siwc_desktop.cli.running import run
from siwc_desktop.core.accounts.store import Status
from siwc_desktop.core.home import UNREGISTERED_CLIENT, USAGE_URL, Home
from siwc_desktop.core.provider import Provider
from siwc_desktop.dsh.harness import Harness


@click.command()
@click.option("--account", "account_id", metavar="ID", help="Sign in to this account again.")
@click.option("--new", is_flag=True, help="Register afresh, to add another account.")
@click.option("--enable-plan", is_flag=True, help="Ask again for permission to use the plan.")
@click.option("--no-browser", is_flag=True, help="Only print the link.")
@json_option
def login(account_id: str | None, new: bool, enable_plan: bool, no_browser: bool, as_json: bool) -> None:
    """Sign in with ChatGPT.

    Prints the link on a line of its own, then waits for the browser. Without --new, the active or
    pending registration is reused.
    """
    if account_id is not None and new:
        raise click.UsageError("--account and --new exclude each other.")

    def show(url: str) -> None:
        click.echo(url)
        say("Open that link in a browser on this computer. Waiting (Ctrl-C cancels)...", err=True)
        if UNREGISTERED_CLIENT not in url:
            say("The link is for the account used before. For another one, run: siwc login --new", err=True)
        if not no_browser:
            open_in_browser(url)

    async def sign_in(provider: Provider) -> None:
        account = await provider.sign_in(show, account_id=account_id, new=new, enable_plan=enable_plan)
        stored = provider.accounts.read()
        if as_json:
            print_json(account_report(stored, account))
        else:
            say(f"Signed in as {account.label}.")
        if account.status is Status.PLAN_DISABLED:
            say(
                f"Plan use was not allowed. To allow it: siwc login --account {account.id} --enable-plan",
                err=True,
            )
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


async def _dsh_is_connected(home: Home) -> bool:
    with suppress(SiwcError):
        async with aclosing(Harness(home)) as harness:
            return (await harness.status(only_with_plugin=True)).connected
    return False


def open_in_browser(url: str) -> None:
    # Some browsers return only when they are closed.
    threading.Thread(target=webbrowser.open, args=(url,), name="browser", daemon=True).start()


@click.command()
@click.option("--account", "account_id", metavar="ID", help="Sign out of this account, not the active one.")
@json_option
def logout(account_id: str | None, as_json: bool) -> None:
    """Revoke an account's tokens, then delete them.

    The registration is kept for the next sign-in. If ChatGPT does not confirm the revocation, the tokens
    are deleted all the same and the exit status is 1.
    """

    async def sign_out(provider: Provider) -> None:
        stored = provider.accounts.read()
        account = (stored.active or stored.usable()) if account_id is None else stored.get(account_id)
        await provider.sign_out(account.id)
        after = provider.accounts.read()
        if as_json:
            print_json(account_report(after, after.get(account.id)))
        elif account.tokens:
            say(f"Signed out of {account.label}. ChatGPT confirmed the revocation.")
        else:
            say(f"{account.label} is signed out.")

    run(sign_out)
