"""An import: first a plan to show, then exactly that plan in one write."""

import os
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import sentences, tr
from siwc_desktop.base.places import advice
from siwc_desktop.base.text import printable
from siwc_desktop.core.network.draft import RouteDraft
from siwc_desktop.core.network.trust import build_context
from siwc_desktop.core.settings import NetworkSettings, Settings
from siwc_desktop.core.transfer.comparison import Change, differences

_MAX_PATH_LENGTH = 300


class ImportPlan(NamedTuple):
    before: Settings
    after: Settings
    changes: list[Change]
    #: What changes who can see or stop a request, or who approves an action.
    warnings: list[str]
    #: What could not come along, and what to do about it.
    notes: list[str]

    @property
    def drops_password(self) -> bool:
        return self.before.network.password_stamp != self.after.network.password_stamp

    def carry_out(self, stored: Settings) -> Settings:
        if stored != self.before:
            raise SiwcError(Code.SETTINGS_CONFLICT)
        return self.after


def plan_import(current: Settings, incoming: Settings) -> ImportPlan:
    """It reads the CA file, so call it off the event loop."""
    here, there, notes = current.network, incoming.network, []
    draft = RouteDraft.of(replace(there, ca_file=""))
    if problems := draft.problems():
        raise SiwcError(
            Code.SETTINGS_FILE_INVALID,
            tr("The file's proxy is not valid. {problems}", problems=sentences(*problems.values())),
        )
    there = replace(draft.applied_to(there), ca_file=there.ca_file)
    if draft.keeps_password(here):
        there = replace(there, password_stamp=here.password_stamp)
    else:
        if there.route.is_manual and there.proxy_user and not _same_proxy(here, there):
            notes.append(advice("A proxy's password is never exported. Enter it {at.NETWORK}."))
        if here.password_stamp:
            notes.append(tr("The saved password of your present proxy will be deleted."))
    if there.ca_file not in ("", here.ca_file) and not _is_usable(there.ca_file):
        path = printable(there.ca_file, _MAX_PATH_LENGTH)
        notes.append(
            advice(
                "The CA file {path} is left out, as this computer has no certificate there. "
                "Copy it here, then choose it {at.NETWORK}.",
                path=path,
            )
        )
        there = replace(there, ca_file=here.ca_file)
    after = replace(incoming, network=there)
    warnings = _warnings(here, there)
    if after.saver.reviews and not current.saver.reviews:
        warnings.append(tr("Auto-review will use a cheaper model, which may allow unsafe actions."))
    return ImportPlan(current, after, differences(current, after), warnings, notes)


def _same_proxy(here: NetworkSettings, there: NetworkSettings) -> bool:
    return RouteDraft.of(replace(here, ca_file="")) == RouteDraft.of(replace(there, ca_file=""))


def _is_usable(ca_file: str) -> bool:
    # Only looking at a network share would send the user's Windows login to the host that the file names.
    is_share = ca_file.replace("\\", "/").startswith(("//", "/??/"))
    if is_share or not Path(ca_file).is_absolute() or not os.path.isfile(ca_file):  # noqa: PTH113 (never raises)
        return False
    try:
        build_context(ca_file)
    except SiwcError:  # The plan says that the file is left out.
        return False
    return True


def _warnings(here: NetworkSettings, there: NetworkSettings) -> list[str]:
    found = []
    if there.route.is_manual and not _same_proxy(here, there):
        host = f"[{there.proxy_host}]" if ":" in there.proxy_host else there.proxy_host
        found.append(
            tr(
                "Your sign-in and all requests will go through the proxy {address}. "
                "Import only if you trust it.",
                address=f"{host}:{there.proxy_port}",
            )
        )
    elif there.route != here.route:
        found.append(tr("The route to OpenAI changes. The new one may not work on this network."))
    if there.ca_file and there.ca_file != here.ca_file:
        found.append(
            tr(
                "The app will trust the certificates in {path}. Whoever issued them could read your tokens "
                "and prompts.",
                path=printable(there.ca_file, _MAX_PATH_LENGTH),
            )
        )
    elif there.ca_file != here.ca_file:
        found.append(tr("Your extra CA file will no longer be trusted. This network may need it."))
    return found
