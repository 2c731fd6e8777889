"""Adds a package of ours to a profile, or removes it, with DSH's plugin manager or the shared folder.

DSH skips a listed bundle that it cannot load, so it boots whichever step a kill interrupts. Running the same
operation again finishes it.
"""

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import when_unshared, write_atomically, writing
from siwc_desktop.base.i18n import tr
from siwc_desktop.base.locks import locked
from siwc_desktop.dsh.host.archives import Archives, Package
from siwc_desktop.dsh.host.manifest import Installed, InstallMethod, is_link, read_files
from siwc_desktop.dsh.host.manifest_edits import create_profile, run_plugin_command, set_listed
from siwc_desktop.dsh.host.process import JobStage, enter_stage
from siwc_desktop.dsh.host.profile_files import ProfileFiles, read_profile
from siwc_desktop.dsh.host.profiles import Profile

_holding_the_lock = ContextVar("holding_the_lock", default=False)


def installed(profile: Profile, name: str) -> Installed | None:
    """What the profile holds now."""
    return read_profile(profile).installed(name)


@contextmanager
def exclusively(data_folder: Path) -> Iterator[None]:
    """Keep our other processes and threads from changing DSH. It nests, so that steps can be joined."""
    if _holding_the_lock.get():
        yield
        return
    with locked(data_folder / "dsh" / "packages.lock", 120, lambda: enter_stage(JobStage.WAITING)):
        enter_stage(JobStage.CHECKING)
        token = _holding_the_lock.set(True)
        try:
            yield
        finally:
            _holding_the_lock.reset(token)


def install_method(files: ProfileFiles, name: str, *, trial: bool = True) -> InstallMethod:
    """How `name` would be changed now. Raises if it cannot be changed. Writes nothing.

    Without `trial`, a pnpm on PATH is taken to work.
    """
    profile = files.profile
    profile.require_changeable()
    files.manifest.require_loadable()
    found = files.installed(name)
    own_copy, shared_copy = profile.folder / "node_modules" / name, profile.shared_modules / name
    if profile.is_desktop:
        method = InstallMethod.PLUGIN_MANAGER
    elif found and (found.method is InstallMethod.PLUGIN_MANAGER or found.folder == shared_copy):
        method = found.method
    else:
        method = (
            InstallMethod.PLUGIN_MANAGER if profile.cli.has_pnpm(trial=trial) else InstallMethod.SHARED_FOLDER
        )
    if (
        (found and found.linked)
        or is_link(own_copy)
        or (method is InstallMethod.SHARED_FOLDER and is_link(shared_copy))
    ):
        raise SiwcError(Code.INSTALL_LINKED, profile=profile.name, name=name)
    # The profile's own copy would hide a shared one.
    if (method is InstallMethod.PLUGIN_MANAGER or own_copy.exists()) and not profile.cli.has_pnpm(
        trial=trial
    ):
        raise SiwcError(Code.PNPM_MISSING, name=name)
    return method


def add_package(
    data_folder: Path, profile: Profile, package: Package, repack: Sequence[Package] = ()
) -> InstallMethod:
    """Install or replace `package`, then check that the profile holds exactly its bytes.

    `repack` are installed ones that have lost their archives, any of which could make pnpm fail.
    """
    with exclusively(data_folder):
        method = install_method(read_profile(profile), package.name)
        archived = [package, *repack] if method is InstallMethod.PLUGIN_MANAGER else repack
        if archived:
            _add_archives(Archives(data_folder, profile.home), profile, archived)
        if method is InstallMethod.SHARED_FOLDER:
            create_profile(profile)
            _replace_folder(profile.shared_modules / package.name, package)
        # DSH lists only a new dependency, so it never finishes an interrupted add by itself.
        set_listed(profile, package.name, True)
        if not _holds(profile, package):
            raise SiwcError(Code.INSTALL_UNVERIFIED, profile=profile.name, name=package.name)
        return method


def remove_package(data_folder: Path, profile: Profile, name: str) -> None:
    """Remove `name` from this profile. A shared copy stays while another profile lists it."""
    with exclusively(data_folder):
        files = read_profile(profile)
        if found := files.installed(name):
            install_method(files, name)
            if found.method is InstallMethod.PLUGIN_MANAGER:
                _plugin_manager(profile, "remove", name)
            set_listed(profile, name, False)
            if installed(profile, name):
                raise SiwcError(
                    Code.PLUGIN_MANAGER_FAILED,
                    tr("DSH's plugin manager did not remove {name}.", name=name),
                    profile=profile.name,
                )
        delete_shared_copy(files, name)
        Archives(data_folder, profile.home).prune()


def delete_shared_copy(files: ProfileFiles, name: str) -> None:
    """For a package that this profile no longer lists. It stays while another profile does."""
    folder = files.profile.shared_modules / name
    if not is_link(folder) and not files.profiles_sharing(name):
        _, aside = _discard_drafts(folder)
        with writing(folder):
            _set_aside(folder, aside)
        _discard_drafts(folder)


def _holds(profile: Profile, package: Package) -> bool:
    found = installed(profile, package.name)
    return found is not None and found.files == package.files


def _add_archives(archives: Archives, profile: Profile, packages: Sequence[Package]) -> None:
    if "#" in str(archives.folder):
        raise SiwcError(Code.DATA_FOLDER_UNSUPPORTED, path=archives.folder)
    try:
        paths = [str(archives.keep(package)) for package in packages]
        _plugin_manager(profile, "add", *paths)
        for package, path in zip(packages, paths, strict=True):
            if not _holds(profile, package):
                # pnpm trusts its own records, and so leaves a damaged copy as it is.
                _plugin_manager(profile, "remove", package.name)
                _plugin_manager(profile, "add", path)
    finally:
        archives.prune()


def _plugin_manager(profile: Profile, *arguments: str) -> None:
    # Killed while it writes this record, pnpm refuses everything but an install from its lock file.
    record = profile.folder / "node_modules" / ".modules.yaml"
    if record.is_file() and not record.stat().st_size:
        _run_pnpm(profile, "install", "--force")
    _run_pnpm(profile, *arguments)


def _run_pnpm(profile: Profile, *arguments: str) -> None:
    # Ours have no scripts, and pnpm 11 fails while another plugin's script awaits the user's approval.
    finished = run_plugin_command(profile, *arguments, "--config.ignore-scripts=true")
    # That failure comes after the work is done, and the caller checks the result.
    if finished.code and "ERR_PNPM_IGNORED_BUILDS" not in finished.stderr + finished.stdout:
        # The rest of pnpm's output can hold a registry's address with its password.
        named = re.search(r"ERR_PNPM_\w+|installation rejected", finished.stderr + finished.stdout)
        raise SiwcError(
            Code.PLUGIN_MANAGER_FAILED, reason=named[0] if named else finished.code, profile=profile.name
        )


def _replace_folder(folder: Path, package: Package) -> None:
    """DSH sees the old copy, none or the new one, but never a mixture."""
    draft, aside = _discard_drafts(folder)
    with suppress(OSError):  # A copy that cannot be read is replaced.
        if read_files(folder) == package.files:
            return  # Another profile has just written it.
    with writing(folder):
        for name, data in package.files.items():
            write_atomically(draft / name, data, 0o644)
        _set_aside(folder, aside)
        try:
            when_unshared(lambda: draft.rename(folder))
        except BaseException:
            with suppress(OSError):  # The first error says more.
                aside.rename(folder)
            raise
    _discard_drafts(folder)


def _discard_drafts(folder: Path) -> tuple[Path, Path]:
    """Empty and return the places for the new and the old copy, which a kill may have left behind."""
    draft, aside = (folder.with_name(f".{folder.name}.{suffix}") for suffix in ("new", "old"))
    shutil.rmtree(draft, ignore_errors=True)
    shutil.rmtree(aside, ignore_errors=True)
    return draft, aside


def _set_aside(folder: Path, aside: Path) -> None:
    """Hide `folder` from DSH in one step."""
    with suppress(FileNotFoundError):  # There is no copy yet.
        when_unshared(lambda: folder.rename(aside))
