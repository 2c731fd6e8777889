"""Everything about one profile that coverage, preparing and installing start from."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from pathlib import Path

from siwc_desktop import RESOURCES
from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import listed, tr
from siwc_desktop.dsh.compaction.bundle import Bundle, read_bundle
from siwc_desktop.dsh.compaction.composition import Composition, compose
from siwc_desktop.dsh.compaction.sites import Site, find_sites
from siwc_desktop.dsh.compaction.verdict import BundleVerdict, judge
from siwc_desktop.dsh.contract import PINNED_DSH, PLUGIN_PACKAGE, TOP_LEVEL, bundle_package
from siwc_desktop.dsh.host.manifest import require_loadable
from siwc_desktop.dsh.host.packages import installed
from siwc_desktop.dsh.host.patch_files import PatchFile, read_patch_files
from siwc_desktop.dsh.host.process import job_pool
from siwc_desktop.dsh.host.profiles import Profile, profile_names


@dataclass(frozen=True)
class Survey:
    profile: str
    dsh_version: str
    #: What DSH would run now.
    effective: Composition
    #: What it would run without our bundle, which is what a new one is made from.
    base: Composition
    files: list[PatchFile]
    has_bundle: bool = False
    #: The installed bundle, if it can still be read.
    installed_bundle: BundleVerdict | None = None
    #: Other profiles, without the provider, that would stop working if the home's patch named our backend.
    profiles_without_plugin: tuple[str, ...] = ()
    home_patch: Path | None = None

    @cached_property
    def base_sites(self) -> dict[str, Site]:
        return find_sites(self.base, self.files)

    @cached_property
    def effective_sites(self) -> dict[str, Site]:
        return self.base_sites if self.effective is self.base else find_sites(self.effective, self.files)

    @property
    def installed_presets(self) -> tuple[str, ...]:
        return self.installed_bundle.presets if self.installed_bundle else ()

    @property
    def unsupported(self) -> SiwcError | None:
        if self.dsh_version == PINNED_DSH:
            return None
        return SiwcError(
            Code.COMPACTION_DSH_UNSUPPORTED,
            tr(
                "The compaction repair is for DSH {pinned} only, and this is DSH {version}.",
                pinned=PINNED_DSH,
                version=self.dsh_version,
            ),
            tr("Chat still works, but long sessions will not compact. Look for an update to SIWC Desktop."),
        )

    @property
    def provider_missing(self) -> SiwcError | None:
        if self.effective.has_provider:
            return None
        return SiwcError(
            Code.COMPACTION_PROVIDER_MISSING,
            tr("The repair needs the provider plugin, which {profile} does not load.", profile=self.profile),
            tr(
                "Install it on the Harness page, or run: siwc dsh install --profile {profile}",
                profile=self.profile,
            ),
        )

    def risk_of_repairing(self, file: PatchFile) -> SiwcError | None:
        """What would break if that file named our backend now."""
        if self.provider_missing or file.path != self.home_patch or not self.profiles_without_plugin:
            return self.provider_missing
        return SiwcError(
            Code.COMPACTION_PROVIDER_MISSING,
            tr(
                "This file also applies to profiles without the plugin, "
                "where the change would stop sessions from starting: {names}.",
                names=listed(self.profiles_without_plugin),
            ),
            tr("Install the plugin in them first, or move the preset to this profile's own patch file."),
        )


def take_survey(profile: Profile) -> Survey:
    """Runs DSH, on a copy. A fault in the user's files is reported from our own reading, with its line."""
    require_loadable(profile)
    if profile.is_desktop and not profile.exists:
        profile.require_changeable()
    files = read_patch_files(profile)
    package = bundle_package(profile.name)
    found = installed(profile, package)
    with job_pool() as pool:
        version = pool.submit(lambda: profile.cli.version)
        base = pool.submit(compose, profile, without=package) if found and found.listed else None
        effective = compose(profile)
        verdict = None
        with suppress(SiwcError):
            verdict = judge(bundle) if (bundle := installed_bundle(profile)) else None
        survey = Survey(
            profile.name,
            version.result(),
            effective,
            base.result() if base else effective,
            files,
            found is not None,
            verdict,
        )
        home_patch = profile.patch_paths[1]
        shared = any(file.path == home_patch for file in files)
        if not shared or all(site.is_ours for site in _written_in(home_patch, survey.base_sites)):
            return survey
        others = [Profile(name, profile.cli) for name in profile_names(profile.home) if name != profile.name]
        harmed = pool.map(_would_break, others)
        profiles_without_plugin = tuple(other.name for other in compress(others, harmed))
        return replace(survey, profiles_without_plugin=profiles_without_plugin, home_patch=home_patch)


def running_sites(profile: Profile) -> dict[str, Site]:
    """Where this profile's sessions get their compaction. Runs DSH, on a copy."""
    composition = compose(profile)
    sites = find_sites(composition, read_patch_files(profile))
    runs_presets = composition.runs_presets
    return {name: site for name, site in sites.items() if runs_presets or name == TOP_LEVEL}


def _written_in(path: Path, sites: dict[str, Site]) -> list[Site]:
    return [site for site in sites.values() if site.backend and site.file and site.file.path == path]


def _would_break(profile: Profile) -> bool:
    """Whether it lacks the plugin and takes a backend from the home's patch. True if it is unreadable."""
    try:
        found = installed(profile, PLUGIN_PACKAGE)
        if found and found.listed and found.folder:
            return False
        return bool(_written_in(profile.patch_paths[1], running_sites(profile)))
    except SiwcError:
        return True


def installed_bundle(profile: Profile) -> Bundle | None:
    found = installed(profile, bundle_package(profile.name))
    with suppress(SiwcError):
        if found and found.listed and found.folder:
            return read_bundle(found.folder)._replace(strays=())
    return None


def sample_survey() -> Survey:
    """The demo's profile: invented presets, put through the same code as real ones."""
    composition = Composition((RESOURCES / "sample-profile.yml").read_text(encoding="utf-8"))
    return Survey("sample", PINNED_DSH, composition, composition, files=[])
