"""The steps of a plan. Each function puts the words of one step beside its work."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from siwc_desktop.base.i18n import tr
from siwc_desktop.core.home import Home
from siwc_desktop.dsh.contract import PLUGIN_PACKAGE, bundle_package, default_model_package, search_package
from siwc_desktop.dsh.host.archives import Archives, Package
from siwc_desktop.dsh.host.manifest import InstallMethod
from siwc_desktop.dsh.host.manifest_edits import set_listed
from siwc_desktop.dsh.host.packages import add_package, delete_shared_copy, install_method, remove_package
from siwc_desktop.dsh.host.profile_files import ProfileFiles, read_profile
from siwc_desktop.dsh.host.profiles import Profile
from siwc_desktop.dsh.plugin.default_model import DefaultModel, default_model_bundle
from siwc_desktop.dsh.plugin.launcher import Launcher, plugin_package
from siwc_desktop.dsh.plugin.plans import Description, Step
from siwc_desktop.dsh.plugin.row_bundles import Origin
from siwc_desktop.dsh.plugin.saved_default import ask_dsh
from siwc_desktop.dsh.plugin.state import to_repack
from siwc_desktop.dsh.plugin.web_search import search_bundle


def add_plugin(files: ProfileFiles, method: InstallMethod, new: Launcher, old: Launcher | None) -> Step:
    """`old` is what the installed copy starts, if there is one."""
    profile, repack = files.profile, to_repack(files, files.own_bundles)
    words = [*_install_words(files, method, Path(new.home)), *_launcher_words(new, old)]
    words += [Description(tr("Pack this installed bundle again, unchanged."), each.name) for each in repack]
    return Step(words, lambda data_folder: add_package(data_folder, profile, plugin_package(new), repack))


def switch_off(profile: Profile, name: str) -> Step:
    words = Description(tr("Switch off {name}. Its files and its sign-in stay.", name=name))
    return Step([words], lambda _: set_listed(profile, name, False))


def set_default_model(profile: Profile, model: str, now: Origin) -> Step:
    text = tr("Start new sessions on {model}, with a small bundle.", model=model)
    run = partial(_add_bundle, profile, partial(default_model_bundle, model=model), now)
    return Step([Description(text, default_model_package(profile.name))], run)


def save_default_in_dsh(
    home: Home, profile: Profile, now: DefaultModel, model: str, *, just_installed: bool
) -> Step:
    """Without the plugin, nothing tells whether DSH runs."""
    names = {"model": model, "saved": now.name}
    text = (
        tr("If DSH is running, have it save {model} as its default model. If not, {saved} stays.", **names)
        if just_installed
        else tr("Have the running DSH save {model} as its default model, in place of {saved}.", **names)
    )
    return Step(
        [Description(text, str(now.path))],
        lambda _: ask_dsh(home, profile, now, model, just_installed=just_installed),
        in_dsh=True,
    )


def clear_default_in_dsh(home: Home, profile: Profile, now: DefaultModel) -> Step:
    text = tr("Have the running DSH forget {model} as its default model.", model=now.name)
    return Step([Description(text, str(now.path))], lambda _: ask_dsh(home, profile, now, None), in_dsh=True)


def search_on_plan(profile: Profile, now: Origin) -> Step:
    words = Description(tr("Search the web on your plan, with a small bundle."), search_package(profile.name))
    return Step([words], partial(_add_bundle, profile, search_bundle, now))


def remove_bundle(files: ProfileFiles, name: str) -> Step:
    """Raises if it cannot be removed now."""
    install_method(files, name)
    profile = files.profile
    text = {
        default_model_package(profile.name): tr("Remove the default model that this app set."),
        search_package(profile.name): tr("Stop searching the web on your plan."),
        bundle_package(profile.name): tr("Remove the compaction bundle, so that DSH's own presets return."),
    }.get(name, tr("Remove this bundle, which was made for another profile."))
    return Step([Description(text, name)], lambda data_folder: remove_package(data_folder, profile, name))


def remove_plugin(files: ProfileFiles) -> Step:
    """Raises if it cannot be removed now."""
    profile, manifest = files.profile, str(files.profile.manifest_path)

    def run(data_folder: Path) -> None:
        now = read_profile(profile)
        for name in now.own_bundles:  # A removal that was killed may have left the copy of one.
            delete_shared_copy(now, name)
        remove_package(data_folder, profile, PLUGIN_PACKAGE)

    if install_method(files, PLUGIN_PACKAGE) is InstallMethod.PLUGIN_MANAGER:
        return Step([Description(tr("Remove the plugin with DSH's plugin manager."), manifest)], run)
    unlist = Description(tr("Take the plugin off the profile's list of bundles."), manifest)
    # One text for both cases, as removing it from every profile turns one into the other.
    delete = tr("Delete the shared copy, unless another profile lists it.")
    return Step([unlist, Description(delete, str(profile.shared_modules / PLUGIN_PACKAGE))], run)


def _install_words(files: ProfileFiles, method: InstallMethod, data_folder: Path) -> Iterator[Description]:
    profile, manifest = files.profile, str(files.profile.manifest_path)
    if not files.manifest.exists:
        yield Description(tr("Have DSH create any missing profile."), str(profile.folder))
    if method is InstallMethod.PLUGIN_MANAGER:
        archives = Archives(data_folder, profile.home)
        yield Description(tr("Install this app's plugin with DSH's plugin manager."), manifest)
        yield Description(tr("Keep the plugin's archive for DSH."), str(archives.folder))
        return
    others = ", ".join(files.profiles_sharing(PLUGIN_PACKAGE))
    yield Description(
        tr("Copy the plugin to DSH's shared folder, where these profiles use it too: {names}.", names=others)
        if others
        else tr("Copy the plugin to DSH's shared folder."),
        str(profile.shared_modules / PLUGIN_PACKAGE),
    )
    yield Description(tr("Add it to the list of bundles."), manifest)


def _launcher_words(new: Launcher, old: Launcher | None) -> Iterator[Description]:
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


def _add_bundle(
    profile: Profile, build: Callable[[ProfileFiles], Package], now: Origin, data_folder: Path
) -> None:
    """The bundle is built last, as earlier steps may create the profile or switch another bundle off."""
    files = read_profile(profile)
    bundle = build(files)
    if now is Origin.OTHER_BUNDLE:
        set_listed(profile, bundle.name, False)  # It is then listed again, last, where it wins.
    others = [name for name in (PLUGIN_PACKAGE, *files.own_bundles) if name != bundle.name]
    add_package(data_folder, profile, bundle, to_repack(files, others))
