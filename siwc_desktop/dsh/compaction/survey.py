"""Everything about one profile that coverage, preparing and installing start from."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from siwc_desktop import RESOURCES
from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.dsh.compaction.bundle import Bundle, read_bundle
from siwc_desktop.dsh.compaction.composition import Composition, compose
from siwc_desktop.dsh.compaction.sites import Site, find_sites
from siwc_desktop.dsh.compaction.verdict import BundleVerdict, judge
from siwc_desktop.dsh.contract import PINNED_DSH, TOP_LEVEL, bundle_package
from siwc_desktop.dsh.host.patch_files import PatchFile
from siwc_desktop.dsh.host.process import job_pool
from siwc_desktop.dsh.host.profile_files import ProfileFiles, read_profile
from siwc_desktop.dsh.host.profiles import Profile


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
    def installed_limits(self) -> Mapping[str, int]:
        return self.installed_bundle.limits if self.installed_bundle else {}

    @property
    def unsupported(self) -> SiwcError | None:
        if self.dsh_version == PINNED_DSH:
            return None
        return SiwcError(Code.COMPACTION_DSH_UNSUPPORTED, pinned=PINNED_DSH, version=self.dsh_version)

    @property
    def provider_missing(self) -> SiwcError | None:
        if self.effective.has_provider:
            return None
        return SiwcError(Code.COMPACTION_PROVIDER_MISSING, profile=self.profile)


def take_survey(profile: Profile) -> Survey:
    """Runs DSH, on a copy. A fault in the user's files is reported from our own reading, with its line."""
    files = read_profile(profile)
    files.manifest.require_loadable()
    if profile.is_desktop and not profile.exists:
        profile.require_changeable()
    if files.patch_problems:
        raise files.patch_problems[0]
    package = bundle_package(profile.name)
    found = files.installed(package)
    with job_pool() as pool:
        version = pool.submit(lambda: profile.cli.version)
        base = pool.submit(compose, profile, without=package) if found and found.listed else None
        effective = compose(profile)
        verdict = None
        with suppress(SiwcError):  # A damaged bundle can still be replaced or rolled back.
            verdict = judge(bundle) if (bundle := installed_bundle(files)) else None
        return Survey(
            profile.name,
            version.result(),
            effective,
            base.result() if base else effective,
            files.patch_files,
            found is not None,
            verdict,
        )


def running_sites(files: ProfileFiles) -> dict[str, Site]:
    """Where this profile's sessions get their compaction. Runs DSH, on a copy."""
    composition = compose(files.profile)
    sites = find_sites(composition, files.patch_files)
    runs_presets = composition.runs_presets
    return {name: site for name, site in sites.items() if runs_presets or name == TOP_LEVEL}


def installed_bundle(files: ProfileFiles) -> Bundle | None:
    found = files.installed(bundle_package(files.profile.name))
    with suppress(SiwcError):  # An incomplete one has nothing to carry over or to put back.
        if found and found.listed and found.folder:
            return read_bundle(found.folder)._replace(strays=())
    return None


def sample_survey() -> Survey:
    """The sample bundle's profile: invented presets, put through the same code as real ones."""
    composition = Composition((RESOURCES / "sample-profile.yml").read_text(encoding="utf-8"))
    return Survey("sample", PINNED_DSH, composition, composition, files=[])
