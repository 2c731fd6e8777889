"""Changing the default model that DSH saved in a profile's patch file. Only that DSH can, while it runs."""

import asyncio
import time

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.home import Home
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.tasks.orders import DONE, Order
from siwc_desktop.core.usage.live import Host
from siwc_desktop.dsh.host.profile_files import ProfileFiles, read_profile
from siwc_desktop.dsh.host.profiles import Profile
from siwc_desktop.dsh.plugin.default_model import DefaultModel, read_default_model
from siwc_desktop.dsh.restarts import runs

_ORDER = "default-model"
#: How long a running DSH may take to load a plugin that was just installed.
LOAD_SECONDS = 10
_POLL_SECONDS = 0.05


def obstacle(home: Home, profile: Profile, default: DefaultModel) -> SiwcError | None:
    """Why this default, from a patch file, cannot be changed now."""
    if not default.saved:
        return SiwcError(
            Code.DEFAULT_MODEL_OVERRIDDEN, path=default.path, line=default.line, theirs=default.name
        )
    hosts = _hosts(home, profile)
    if any(_ORDER in host.orders for host in hosts):
        return None
    if not hosts:
        return SiwcError(Code.DEFAULT_MODEL_SAVED, model=default.name)
    return SiwcError(
        Code.DEFAULT_MODEL_SAVED,
        tr(
            "DSH has saved {model} as its default model, and the plugin that it runs cannot change that.",
            model=default.name,
        ),
        tr("Pick the model in DSH. Or update the plugin, restart DSH and try again."),
    )


def left_behind(files: ProfileFiles) -> SiwcError | None:
    """What to say of a profile that loses the plugin, if DSH has saved one of our models there."""
    default = read_default_model(files)
    if not (default and default.saved and default.on_plan):
        return None
    message = tr(
        "DSH has saved {model} as the default model of profile {profile}. "
        "It does not work without the plugin.",
        model=default.name,
        profile=files.profile.name,
    )
    return SiwcError(Code.DEFAULT_MODEL_SAVED, message, tr("Pick another model in DSH."))


def ask_dsh(
    home: Home, profile: Profile, default: DefaultModel, model: str | None, *, just_installed: bool = False
) -> None:
    """Have DSH save `model` in place of `default`, or with None forget it. Raises unless it then has."""
    deadline = time.monotonic() + (LOAD_SECONDS if just_installed else 0)
    while error := obstacle(home, profile, default):
        if time.monotonic() >= deadline:
            raise error
        time.sleep(_POLL_SECONDS)
    # As the plugin spells it, which may be another path to the same folder.
    folder = next((host.dsh_home for host in _hosts(home, profile) if _ORDER in host.orders), None)
    order = Order(_ORDER, {"model": model} if model else {}, folder or str(profile.home), profile.name)
    # This is a worker thread, which must not get a loop of the window's kind.
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        outcomes = runner.run(Provider(home).orders.send([order]))
    now = read_default_model(read_profile(profile)) or DefaultModel()
    if outcomes != [DONE] or not (now.is_on(model) if model else not now.saved):
        raise SiwcError(
            Code.DEFAULT_MODEL_SAVED,
            tr("DSH did not change its default model."),
            tr("Restart DSH, without any --patch that sets the model. Then try again."),
        )


def _hosts(home: Home, profile: Profile) -> list[Host]:
    running = Provider(home).running()
    return [each.host for each in running if each.host and runs(each, profile.home, profile.name)]
