"""The steps of a plan. Each says what it will do, and does just that."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from siwc_desktop.base.i18n import tr
from siwc_desktop.dsh.contract import PLUGIN_PACKAGE, default_model_package, search_package
from siwc_desktop.dsh.host.archives import Archives, Package
from siwc_desktop.dsh.host.manifest import InstallMethod
from siwc_desktop.dsh.host.manifest_edits import set_listed
from siwc_desktop.dsh.host.packages import add_package, delete_shared_copy, remove_package
from siwc_desktop.dsh.host.profile_files import ProfileFiles, read_profile
from siwc_desktop.dsh.host.profiles import Profile
from siwc_desktop.dsh.plugin.default_model import default_model_bundle
from siwc_desktop.dsh.plugin.launcher import Launcher, plugin_package
from siwc_desktop.dsh.plugin.plans import Description
from siwc_desktop.dsh.plugin.state import to_repack
from siwc_desktop.dsh.plugin.web_search import search_bundle


@dataclass(frozen=True)
class AddPlugin:
    method: InstallMethod
    launcher: Launcher
    #: What the installed copy starts, if there is one.
    old_launcher: Launcher | None
    creates_profile: bool
    #: The other profiles that load the copy which this writes.
    sharing: tuple[str, ...]
    repack: tuple[Package, ...]

    def describe(self, profile: Profile) -> Iterator[Description]:
        manifest = str(profile.manifest_path)
        if self.creates_profile:
            yield Description(tr("Have DSH create any missing profile."), str(profile.folder))
        if self.method is InstallMethod.PLUGIN_MANAGER:
            archives = Archives(Path(self.launcher.home), profile.home)
            yield Description(tr("Install this app's plugin with DSH's plugin manager."), manifest)
            yield Description(tr("Keep the plugin's archive for DSH."), str(archives.folder))
        else:
            yield Description(
                tr(
                    "Copy the plugin to DSH's shared folder, where these profiles use it too: {names}.",
                    names=", ".join(self.sharing),
                )
                if self.sharing
                else tr("Copy the plugin to DSH's shared folder."),
                str(profile.shared_modules / PLUGIN_PACKAGE),
            )
            yield Description(tr("Add it to the list of bundles."), manifest)
        yield from _launcher_changes(self.launcher, self.old_launcher)
        for package in self.repack:
            yield Description(tr("Pack this installed bundle again, unchanged."), package.name)

    def run(self, data_folder: Path, profile: Profile) -> None:
        add_package(data_folder, profile, plugin_package(self.launcher), self.repack)


@dataclass(frozen=True)
class SwitchOff:
    """Takes someone else's bundle off the profile's list."""

    name: str

    def describe(self, profile: Profile) -> Iterator[Description]:
        yield Description(tr("Switch off {name}. Its files and its sign-in stay.", name=self.name))

    def run(self, data_folder: Path, profile: Profile) -> None:
        set_listed(profile, self.name, False)


@dataclass(frozen=True)
class SetDefaultModel:
    model: str
    #: Another bundle sets it now, so ours has to come after that one.
    move_last: bool

    def describe(self, profile: Profile) -> Iterator[Description]:
        text = tr("Start new sessions on {model}, with a small bundle.", model=self.model)
        yield Description(text, default_model_package(profile.name))

    def run(self, data_folder: Path, profile: Profile) -> None:
        files = read_profile(profile)
        _add_bundle(data_folder, files, default_model_bundle(files, self.model), self.move_last)


@dataclass(frozen=True)
class SearchOnPlan:
    move_last: bool

    def describe(self, profile: Profile) -> Iterator[Description]:
        yield Description(
            tr("Search the web on your plan, with a small bundle."), search_package(profile.name)
        )

    def run(self, data_folder: Path, profile: Profile) -> None:
        files = read_profile(profile)
        _add_bundle(data_folder, files, search_bundle(files), self.move_last)


@dataclass(frozen=True)
class RemoveBundle:
    name: str
    text: str

    def describe(self, profile: Profile) -> Iterator[Description]:
        yield Description(self.text, self.name)

    def run(self, data_folder: Path, profile: Profile) -> None:
        remove_package(data_folder, profile, self.name)


@dataclass(frozen=True)
class RemovePlugin:
    method: InstallMethod

    def describe(self, profile: Profile) -> Iterator[Description]:
        manifest = str(profile.manifest_path)
        if self.method is InstallMethod.PLUGIN_MANAGER:
            yield Description(tr("Remove the plugin with DSH's plugin manager."), manifest)
            return
        yield Description(tr("Take the plugin off the profile's list of bundles."), manifest)
        # One text for both cases, as removing it from every profile turns one into the other.
        yield Description(
            tr("Delete the shared copy, unless another profile lists it."),
            str(profile.shared_modules / PLUGIN_PACKAGE),
        )

    def run(self, data_folder: Path, profile: Profile) -> None:
        files = read_profile(profile)
        for name in files.own_bundles:  # A removal that was killed may have left the copy of one.
            delete_shared_copy(files, name)
        remove_package(data_folder, profile, PLUGIN_PACKAGE)


def _launcher_changes(new: Launcher, old: Launcher | None) -> Iterator[Description]:
    if old is None or old.command != new.command:
        yield Description(tr("Let DSH start this app in the background."), " ".join(new.command))
    if old is None or old.home != new.home:
        yield Description(tr("Use the accounts and settings in this folder."), new.home)
    if new.sandbox_url != (old.sandbox_url if old else None):
        yield (
            Description(tr("Send DSH's requests to the sandbox instead of OpenAI."), new.sandbox_url)
            if new.sandbox_url
            else Description(tr("Send DSH's requests to OpenAI instead of the sandbox."))
        )


def _add_bundle(data_folder: Path, files: ProfileFiles, bundle: Package, move_last: bool) -> None:
    if move_last:
        set_listed(files.profile, bundle.name, False)  # It is then listed again, last, where it wins.
    others = [name for name in (PLUGIN_PACKAGE, *files.own_bundles) if name != bundle.name]
    add_package(data_folder, files.profile, bundle, to_repack(files, others))
