"""The steps of a change to a profile, in the words that the user reviews."""

from collections.abc import Iterator
from typing import NamedTuple

from siwc_desktop.base.i18n import tr
from siwc_desktop.core.home import Home
from siwc_desktop.dsh.contract import (
    PLUGIN_PACKAGE,
    default_model_package,
    search_package,
)
from siwc_desktop.dsh.host.archives import Archives
from siwc_desktop.dsh.host.packages import (
    InstallMethod,
    install_method,
    installed,
    profiles_sharing,
)
from siwc_desktop.dsh.host.profiles import Profile
from siwc_desktop.dsh.plugin.launcher import Launcher


class Step(NamedTuple):
    text: str
    #: The path or command that it concerns.
    detail: str = ""


def install_steps(home: Home, profile: Profile, method: InstallMethod) -> Iterator[Step]:
    if not profile.exists:
        yield Step(tr("Have DSH create any missing profile."), str(profile.folder))
    if method is InstallMethod.PLUGIN_MANAGER:
        yield Step(tr("Install this app's plugin with DSH's plugin manager."), str(profile.manifest_path))
        yield Step(tr("Keep the plugin's archive for DSH."), str(Archives(home.root, profile.home).folder))
    else:
        others = ", ".join(profiles_sharing(profile, PLUGIN_PACKAGE))
        yield Step(
            tr(
                "Copy the plugin to DSH's shared folder, where these profiles use it too: {names}.",
                names=others,
            )
            if others
            else tr("Copy the plugin to DSH's shared folder."),
            str(profile.shared_modules / PLUGIN_PACKAGE),
        )
        yield Step(tr("Add it to the list of bundles."), str(profile.manifest_path))


def launcher_steps(new: Launcher, old: Launcher | None) -> Iterator[Step]:
    if old is None or old.command != new.command:
        yield Step(tr("Let DSH start this app in the background."), " ".join(new.command))
    if old is None or old.home != new.home:
        yield Step(tr("Use the accounts and settings in this folder."), new.home)
    if new.sandbox_url != (old.sandbox_url if old else None):
        yield (
            Step(tr("Send DSH's requests to the sandbox instead of OpenAI."), new.sandbox_url)
            if new.sandbox_url
            else Step(tr("Send DSH's requests to OpenAI instead of the sandbox."))
        )


def uninstall_steps(profile: Profile, method: InstallMethod) -> Iterator[Step]:
    if method is InstallMethod.PLUGIN_MANAGER:
        yield Step(tr("Remove the plugin with DSH's plugin manager."), str(profile.manifest_path))
        return
    yield Step(tr("Take the plugin off the profile's list of bundles."), str(profile.manifest_path))
    # One text for both cases, as removing it from every profile turns one into the other.
    yield Step(
        tr("Delete the shared copy, unless another profile lists it."),
        str(profile.shared_modules / PLUGIN_PACKAGE),
    )


def removal_steps(profile: Profile, package: str, text: str) -> Iterator[Step]:
    if installed(profile, package):
        install_method(profile, package)
        yield Step(text, package)


def clear_default_steps(profile: Profile) -> Iterator[Step]:
    text = tr("Remove the default model that this app set.")
    return removal_steps(profile, default_model_package(profile.name), text)


def search_off_steps(profile: Profile) -> Iterator[Step]:
    return removal_steps(profile, search_package(profile.name), tr("Stop searching the web on your plan."))
