"""siwc logout"""

import click

from siwc_desktop.cli.accounts import account_report
from siwc_desktop.cli.output import json_option, print_json, say
from siwc_desktop.cli.running import run
from siwc_desktop.core.provider import Provider


@click.command()
@click.option("--account", "account_id", metavar="ID", help="Sign out of this account, not the active one.")
@json_option
def command(account_id: str | None, as_json: bool) -> None:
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
