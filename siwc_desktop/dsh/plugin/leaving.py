"""What a reset has to take out of DSH: whatever depends on this data folder, and nothing else."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import read_limited
from siwc_desktop.base.i18n import sentences, tr
from siwc_desktop.core.home import Home
from siwc_desktop.dsh.bridge.plugin_reports import PluginReport
from siwc_desktop.dsh.contract import PATCH, PLUGIN_PACKAGE
from siwc_desktop.dsh.host.archives import Archives
from siwc_desktop.dsh.host.location import location_file
from siwc_desktop.dsh.host.profile_files import ProfileFiles, read_profile, read_profiles
from siwc_desktop.dsh.host.profiles import Cli, Profile, dsh_home, find_dsh, profile_names
from siwc_desktop.dsh.plugin.changes import plan_uninstall
from siwc_desktop.dsh.plugin.conflicts import backend_warnings
from siwc_desktop.dsh.plugin.default_model import saved_row
from siwc_desktop.dsh.plugin.launcher import Launcher, recorded_launcher
from siwc_desktop.dsh.plugin.patch_edits import PatchEdit, edits_to_leave
from siwc_desktop.dsh.plugin.plans import Plan, about
from siwc_desktop.dsh.plugin.saved_default import left_behind

_MAX_BYTES = 1 << 20


@dataclass
class Leaving:
    plans: list[Plan] = field(default_factory=list)
    #: For each profile that depends on this folder and cannot be disconnected now, why.
    blockers: list[SiwcError] = field(default_factory=list)
    #: The profiles that stay connected, as they use another data folder, or this one outside the sandbox.
    staying: list[tuple[str, Launcher]] = field(default_factory=list)
    #: The archives that those were installed from. pnpm fails without them.
    archives: list[Path] = field(default_factory=list)
    edits: list[PatchEdit] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def plan_leaving(home: Home, environ: Mapping[str, str]) -> Leaving:
    leaving, homes = Leaving(), _dsh_homes(home, environ)
    leaving.warnings += _unknown_homes(home, homes)
    for folder in homes:
        staying_before, free = len(leaving.staying), []
        # Only files are read at first, as DSH itself may be gone.
        cli = Cli(Path(), folder, environ)
        for files in read_profiles(Profile(name, cli) for name in profile_names(folder)):
            profile = files.profile
            try:
                plugin = files.installed(PLUGIN_PACKAGE)
                launcher = recorded_launcher({PATCH: plugin.read(PATCH)}) if plugin else None
                if launcher and not _uses(launcher, home):
                    leaving.staying.append((profile.name, launcher))
                    leaving.archives += _archives(files)
                    continue
                free.append(files)
                if files.our_packages:
                    leaving.plans.append(plan_uninstall(home, read_profile(_managed(profile, environ))))
            except SiwcError as error:
                if _may_hold_ours(files):
                    leaving.blockers.append(about(profile, error))
        # The home's own patch file also serves the profiles that stay.
        shared = len(leaving.staying) == staying_before
        for files in free:
            _add_patch_notes(leaving, files, shared=shared)
    leaving.edits, leaving.warnings = (
        list(dict.fromkeys(leaving.edits)),
        list(dict.fromkeys(leaving.warnings)),
    )
    return leaving


def _dsh_homes(home: Home, environ: Mapping[str, str]) -> list[Path]:
    """The one in use, and any other that was chosen or has run the plugin with this data folder."""
    homes = [dsh_home(environ), location_file(home.root).read().existing_home]
    for path in sorted((home.root / "plugin-reports").glob("*.json")):
        with suppress(SiwcError, ValueError):  # A damaged report names no home. `_unknown_homes` warns of it.
            report = msgspec.json.decode(read_limited(path, _MAX_BYTES) or b"", type=PluginReport)
            homes.append(Path(report.dsh_home))
    distinct: dict[Path, Path] = {}
    for each in filter(None, homes):
        distinct.setdefault(each.resolve(), each)
    return list(distinct.values())


def _unknown_homes(home: Home, known: list[Path]) -> Iterator[str]:
    """Each home has a folder of archives, whose name does not tell where that home is."""
    folders = [Archives(home.root, each).folder for each in known]
    if any(path.parent not in folders for path in folders[0].parent.glob("*/*.tgz")):
        yield tr(
            "The plugin was also installed in another DSH home, which this app cannot find. "
            "If you still use it, set DSH_HOME to it and run “siwc dsh uninstall --all”."
        )


def _managed(profile: Profile, environ: Mapping[str, str]) -> Profile:
    try:
        return find_dsh({**environ, "DSH_HOME": str(profile.home)}).profile(profile.name)
    except SiwcError as error:
        gone = tr("Or, if you no longer use that profile, move {path} away.", path=profile.folder)
        raise error.replace(next_step=sentences(error.next_step, gone)) from None


def _uses(launcher: Launcher, home: Home) -> bool:
    """A sandbox's reset leaves what uses the real accounts. A real one takes the sandbox too."""
    return launcher.is_for(home.root) and bool(launcher.sandbox_url or not home.sandbox_url)


def _may_hold_ours(files: ProfileFiles) -> bool:
    """A damaged profile that never had the plugin must not keep the user from leaving."""
    with suppress(SiwcError):  # The caller then reports that the profile cannot be read.
        text = read_limited(files.profile.manifest_path, _MAX_BYTES) or b""
        return any(name.encode() in text for name in (PLUGIN_PACKAGE, *files.own_bundles))
    return True


def _archives(files: ProfileFiles) -> Iterator[Path]:
    for name in files.our_packages:
        if (found := files.installed(name)) and found.archive:
            yield found.archive


def _add_patch_notes(leaving: Leaving, files: ProfileFiles, *, shared: bool) -> None:
    for file in files.patch_files:
        if shared or file.path == files.profile.patch_paths[0]:
            leaving.edits += edits_to_leave(file, saved_row(files))
    plans = (plan for plan in leaving.plans if plan.profile.folder == files.profile.folder)
    if (left := left_behind(files)) and not any(step.in_dsh for plan in plans for step in plan.steps):
        leaving.warnings.append(left.in_full)
    leaving.warnings += [*backend_warnings(files), *(error.in_full for error in files.patch_problems)]
