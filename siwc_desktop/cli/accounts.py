"""siwc accounts"""

import sys
from pathlib import Path
from typing import Any

import click

from siwc_desktop.base.places import USAGE_URL
from siwc_desktop.cli.output import (
    confirm,
    json_option,
    print_json,
    print_table,
    problem_json,
    say,
    yes_option,
)
from siwc_desktop.cli.provider import open_provider, probed_provider, run
from siwc_desktop.core.accounts.status import PlanState, PlanStatus
from siwc_desktop.core.accounts.store import Account, RevocationState, SecretStore, Status
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.tasks.words import move_all_question

_DETAILS = {
    PlanState.LIMITED: "usage limit reached",
    PlanState.KEY_LOST: "key lost",
    PlanState.KEY_UNAVAILABLE: "key unavailable",
}


def account_report(provider: Provider, account: Account) -> dict[str, Any]:
    stored, status = provider.read_accounts(), provider.account_status(account)
    revocation = stored.revocation(account.id)
    return {
        "id": account.id,
        "email": account.email,
        "status": _stored_name(account, status),
        "active": account.id == stored.active_id,
        "label": account.label,
        "revocation": revocation and revocation.state,
        "limited": status.limited_at is not None,
        "limitReachedAt": status.limited_at,
        "limitResetsAt": status.resets_at,
        "folders": account.folders,
        "problem": problem_json(status.problem),
    }


def status_text(account: Account, status: PlanStatus) -> str:
    name = _stored_name(account, status)
    return f"{name}, {_DETAILS[status.state]}" if status.state in _DETAILS else name


def _stored_name(account: Account, status: PlanStatus) -> Status:
    """The file still has the tokens of a lost key, in case it comes back."""
    return Status.SIGN_IN_REQUIRED if status.state is PlanState.KEY_LOST else account.status


def _id_of(context: click.Context, _: click.Parameter, name: str) -> str:
    return name if context.resilient_parsing else open_provider().read_accounts().named(name).id


def _folder(context: click.Context, _: click.Parameter, name: str | None) -> Path:
    if not (name or context.resilient_parsing):
        raise click.BadParameter("Name a folder. For this one, give a dot.")
    return Path(name or "")


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """List, choose and remove accounts.

    ACCOUNT is an ID, a label or an e-mail, or the start of one if that fits only one account.
    """
    if context.invoked_subcommand is None:
        _list(as_json)


@command.command()
@click.argument("account_id", metavar="ACCOUNT", callback=_id_of)
@click.option("--all", "everything", is_flag=True, help="Also move every existing session to it.")
@yes_option
@json_option
def use(account_id: str, everything: bool, yes: bool, as_json: bool) -> None:
    """Choose the account for new sessions. Existing sessions stay on their accounts."""
    if not everything:
        run(lambda provider: provider.select_account(account_id))
    else:
        question = move_all_question(open_provider().read_accounts().get(account_id))
        if not yes:
            say(question.text, err=True)
            if sys.stdin.isatty():  # A script cannot answer.
                confirm(question.title)
        run(lambda provider: provider.move_session(None, account_id))
    _list(as_json)
    if not (everything or as_json):
        say("New sessions use this account. To move the existing ones too, add --all.")


@command.command()
@click.argument("account_id", metavar="ACCOUNT", callback=_id_of)
@click.argument("folder", type=click.Path(), callback=_folder)
@json_option
def pin(account_id: str, folder: Path, as_json: bool) -> None:
    """Use an account for new sessions in a folder, or below it."""
    run(lambda provider: provider.pin_folder(account_id, folder))
    _list(as_json)


@command.command()
@click.argument("folder", type=click.Path(), callback=_folder)
@json_option
def unpin(folder: Path, as_json: bool) -> None:
    """Let new sessions in a folder use the active account again."""
    run(lambda provider: provider.unpin_folder(folder))
    _list(as_json)


@command.command()
@click.argument("account_id", metavar="ACCOUNT", callback=_id_of)
@click.argument("text")
@json_option
def label(account_id: str, text: str, as_json: bool) -> None:
    """Give an account a name of your own."""
    run(lambda provider: provider.label_account(account_id, text))
    _list(as_json)


@command.command()
@click.argument("account_id", metavar="ACCOUNT", callback=_id_of)
@json_option
def remove(account_id: str, as_json: bool) -> None:
    """Revoke an account's tokens, then forget it and its pins. Its sessions stop until you move them."""
    run(lambda provider: provider.remove_account(account_id))
    _list(as_json)


@command.command()
@click.argument("place", type=click.Choice([store.value for store in SecretStore]), required=False)
@json_option
def store(place: str | None, as_json: bool) -> None:
    """Show, or change, where the key to the tokens is kept."""
    if place:
        run(lambda provider: provider.move_key(SecretStore(place)))
    current = open_provider().secret_store
    if as_json:
        print_json({"store": current})
    else:
        say(current)


def _list(as_json: bool) -> None:
    provider = probed_provider()
    stored = provider.read_accounts()
    if as_json:
        print_json([account_report(provider, account) for account in stored.accounts])
        return
    statuses = [provider.account_status(account) for account in stored.accounts]
    if stored.accounts:
        print_table(
            ("", "ID", "Label", "E-mail", "Status"),
            (
                ("*" * (a.id == stored.active_id), a.id, a.label, a.email or "", status_text(a, status))
                for a, status in zip(stored.accounts, statuses, strict=True)
            ),
        )
    else:
        say("No accounts yet. Run “siwc login”.")
    for account in stored.accounts:
        for folder in account.folders:
            say(f"Pinned to {account.label}: {folder}")
    for text in dict.fromkeys(each.problem.in_full for each in statuses if each.problem and each.reference):
        say(text)
    if any(each.limited_at for each in statuses):
        say(f"A limit is shown until that account's next request succeeds. Manage usage: {USAGE_URL}")
        say("To test an account now, run: siwc check --account ACCOUNT")
    for revocation in stored.revocations:
        if revocation.state is RevocationState.REVOKING:
            say(f"{revocation.label}: still revoking. Run: siwc logout --account {revocation.account_id}")
        elif revocation.state is RevocationState.UNCONFIRMED:
            say(f"{revocation.label}: revocation unconfirmed. Disconnect the app in ChatGPT's settings.")
