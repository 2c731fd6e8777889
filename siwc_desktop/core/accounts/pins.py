"""Folders that are pinned to an account. They are compared on the disk, so links and case do not matter."""

import os
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.base.places import advice
from siwc_desktop.core.accounts.store import Account, Accounts


def pinned_account(stored: Accounts, folder: str) -> Account | None:
    """The account of the nearest pin at or above `folder`."""
    pins = [(pin, account) for account in stored.accounts for pin in account.folders]
    if not (pins and folder):
        return None
    # A link inside a pinned folder may lead out of it.
    for start in (Path(os.path.realpath(folder)), Path(folder)):
        for place in (start, *start.parents):
            for pin, account in pins:
                if _is_same(pin, place):
                    return account
    return None


def with_pin(stored: Accounts, account_id: str, folder: Path) -> Accounts:
    path = _whole(folder)
    if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
        raise SiwcError(Code.FOLDER_INVALID, path=path)
    if str(path).encode(errors="replace").decode() != str(path):
        raise SiwcError(
            Code.FOLDER_INVALID, tr("The folder's name is not valid Unicode."), tr("Pin a folder above it.")
        )
    stored = _without(stored, path)
    return stored.with_account(account_id, folders=(*stored.get(account_id).folders, str(path)))


def without_pin(stored: Accounts, folder: Path) -> Accounts:
    """The folder need no longer exist."""
    if (changed := _without(stored, _whole(folder))) == stored:
        raise SiwcError(
            Code.FOLDER_INVALID,
            tr("{path} is not pinned.", path=_whole(folder)),
            advice("See the pinned folders {at.PINS}."),
        )
    return changed


def _whole(folder: Path) -> Path:
    return Path(os.path.abspath(os.path.expanduser(folder)))  # noqa: PTH100, PTH111


def _without(stored: Accounts, folder: Path) -> Accounts:
    accounts = (
        replace(each, folders=tuple(pin for pin in each.folders if not _is_same(pin, folder)))
        for each in stored.accounts
    )
    return replace(stored, accounts=tuple(accounts))


def _is_same(pin: str, folder: Path) -> bool:
    with suppress(OSError):  # One of them is gone, so only the names can be compared.
        return folder.samefile(pin)
    return Path(pin) == folder
