"""Installing a reviewed bundle, and taking it out again.

Each step leaves a profile that DSH can boot, and coverage is read from DSH rather than from a record of ours.
So a kill at any moment needs no recovery: running the same command again finishes the job.
"""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from siwc_desktop.base import yaml
from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.dsh.compaction.bundle import Bundle
from siwc_desktop.dsh.compaction.composition import compose
from siwc_desktop.dsh.compaction.coverage import Coverage, coverage_of
from siwc_desktop.dsh.compaction.prepare import obstacle
from siwc_desktop.dsh.compaction.survey import Survey, installed_bundle, take_survey
from siwc_desktop.dsh.compaction.verdict import BundleVerdict, judge
from siwc_desktop.dsh.contract import PATCH, bundle_package
from siwc_desktop.dsh.host.archives import Package
from siwc_desktop.dsh.host.config_rows import parse_file
from siwc_desktop.dsh.host.manifest import read_manifest
from siwc_desktop.dsh.host.packages import add_package, exclusively, install_method, installed, remove_package
from siwc_desktop.dsh.host.process import begin_writing, job_pool
from siwc_desktop.dsh.host.profile_files import read_profile
from siwc_desktop.dsh.host.profiles import Profile, find_dsh
from siwc_desktop.dsh.states import PresetState


class InstallPlan(NamedTuple):
    profile: str
    presets: tuple[str, ...]
    #: In the installed bundle, but not in this one, which takes its place.
    dropped: tuple[str, ...]


def plan_install(verdict: BundleVerdict, survey: Survey) -> InstallPlan:
    """Raises if this bundle cannot be installed in that profile."""
    made_for = verdict.provenance.profile
    if made_for != survey.profile:
        raise SiwcError(Code.BUNDLE_FOR_OTHER_PROFILE, made_for=made_for, profile=survey.profile)
    verdict.require_clean()
    if survey.unsupported:
        raise survey.unsupported
    if verdict.provenance.profile_fingerprint != survey.base.fingerprint:
        raise SiwcError(Code.PROFILE_CHANGED, profile=survey.profile)
    verdict.against(survey.base.root).require_clean()
    for name in verdict.presets:
        # An override that restates the preset exactly leaves the fingerprint as it was.
        site = survey.base_sites.get(name)
        if refusal := obstacle(site) if site else None:
            raise refusal
    if survey.provider_missing:
        raise survey.provider_missing
    dropped = tuple(name for name in survey.installed_presets if name not in verdict.presets)
    return InstallPlan(survey.profile, verdict.presets, dropped)


def install(data_folder: Path, profile: Profile, bundle: Bundle) -> Coverage:
    """Install exactly these bytes, or leave the profile as it was. Gives the coverage afterwards."""
    name = bundle_package(profile.name)
    verdict = judge(bundle)
    with exclusively(data_folder):
        files = read_profile(profile)
        install_method(files, name)
        before = _check_beforehand(profile, verdict)
        previous = installed_bundle(files)
        begin_writing()
        try:
            _put_last(data_folder, profile, Package(name, bundle.files))
            return _check_afterwards(profile, verdict, before)
        except BaseException:
            _undo(data_folder, profile, previous)
            raise


def rollback(data_folder: Path, profile: Profile) -> bool:
    """Remove our bundle and nothing else. False if the profile had none."""
    name = bundle_package(profile.name)
    with exclusively(data_folder):
        had_one = installed(profile, name) is not None
        begin_writing()
        remove_package(data_folder, profile, name)
        return had_one


def _check_beforehand(profile: Profile, verdict: BundleVerdict) -> Survey:
    """A running DSH loads a new bundle within seconds, so its own parser reads the patch on a copy first."""
    with job_pool() as pool:
        name = bundle_package(profile.name)
        dry_run = pool.submit(compose, profile, without=name, overlay=verdict.bundle.patch)
        survey = take_survey(profile)
        plan_install(verdict, survey)
    entries = parse_file(verdict.bundle.patch, PATCH).plain()
    expected = _patched(survey.base.root.plain(), {entry["id"]: entry for entry in entries if "id" in entry})
    expected += [row for entry in entries for row in entry.get("insert", ())]
    with suppress(SiwcError):  # DSH has just read the profile without the patch, so the patch is at fault.
        if yaml.same(dry_run.result().root.plain(), expected):
            return survey
    raise SiwcError(
        Code.BUNDLE_UNEXPECTED_CHANGE,
        tr("DSH reads this bundle differently from the way it was reviewed."),
        tr("Nothing was installed. Prepare a new bundle."),
    )


def _patched(rows: list[Any], patches: dict[str, dict[str, Any]]) -> list[Any]:
    def patch(row: Any) -> Any:
        if not isinstance(row, dict):
            return row
        if row.get("group") and isinstance(row.get("config"), list):
            return row | {"config": _patched(row["config"], patches)}
        return row | patches.get(str(row.get("id")), {})

    return [patch(row) for row in rows]


def _put_last(data_folder: Path, profile: Profile, package: Package) -> None:
    """A later bundle wins, and replacing a package keeps its place in the list."""
    if package.name in read_manifest(profile.manifest_path).bundles[:-1]:
        remove_package(data_folder, profile, package.name)
    add_package(data_folder, profile, package)


def _check_afterwards(profile: Profile, verdict: BundleVerdict, before: Survey) -> Coverage:
    now, files = compose(profile), read_profile(profile).patch_files
    coverage = coverage_of(
        replace(before, effective=now, files=files, has_bundle=True, installed_bundle=verdict)
    )
    in_force = {preset.id for preset in coverage.presets if preset.state is PresetState.BUNDLE}
    if missing := [name for name in verdict.presets if name not in in_force]:
        raise SiwcError(Code.COMPACTION_NOT_EFFECTIVE, names=", ".join(missing))
    return coverage


def _undo(data_folder: Path, profile: Profile, previous: Bundle | None) -> None:
    name = bundle_package(profile.name)
    try:
        if previous is None:
            remove_package(data_folder, profile, name)
        elif installed_bundle(read_profile(profile)) != previous:
            add_package(data_folder, profile, Package(name, previous.files))
    except SiwcError as error:
        raise SiwcError(Code.COMPACTION_UNDO_FAILED, cause=error.message, profile=profile.name) from None


class Review(NamedTuple):
    verdict: BundleVerdict
    #: None if the profile could not be read, so that the saved original was not compared with it.
    profile: Profile | None = None
    plan: InstallPlan | None = None
    obstacle: SiwcError | None = None
    #: The profile already runs this exact bundle.
    installed: bool = False


def review(verdict: BundleVerdict, environ: Mapping[str, str] = os.environ) -> Review:
    """Never raises: a bundle can be reviewed on a computer without DSH."""
    try:
        profile = find_dsh(environ).profile(verdict.provenance.profile)
        survey = take_survey(profile)
    except SiwcError as error:
        return Review(verdict, obstacle=error)
    final = verdict.against(survey.base.root)
    sites = [survey.effective_sites.get(name) for name in verdict.presets]
    if (
        survey.installed_bundle
        and survey.installed_bundle.bundle == verdict.bundle
        and all(site and site.is_ours for site in sites)
    ):
        return Review(final, profile, installed=True)
    try:
        return Review(final, profile, plan_install(verdict, survey))
    except SiwcError as error:
        return Review(final, profile, obstacle=error)
