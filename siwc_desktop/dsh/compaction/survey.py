"""Everything about one profile that coverage, preparing and installing start from."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from siwc_desktop.core.errors import SiwcError
from siwc_desktop.core.i18n import tr
from siwc_desktop.dsh.compaction.bundle import Bundle, read_bundle
from siwc_desktop.dsh.compaction.composition import Composition, compose
from siwc_desktop.dsh.compaction.names import PINNED_DSH, bundle_package
from siwc_desktop.dsh.compaction.patch_files import PatchFile, read_patch_files
from siwc_desktop.dsh.compaction.sites import Site, find_sites
from siwc_desktop.dsh.compaction.verdict import Verdict, judge
from siwc_desktop.dsh.host import Profile
from siwc_desktop.dsh.manifest import require_loadable
from siwc_desktop.dsh.packages import installed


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
    frozen: Verdict | None = None

    @cached_property
    def base_sites(self) -> dict[str, Site]:
        return find_sites(self.base, self.files)

    @cached_property
    def effective_sites(self) -> dict[str, Site]:
        return self.base_sites if self.effective is self.base else find_sites(self.effective, self.files)

    @property
    def frozen_presets(self) -> tuple[str, ...]:
        return self.frozen.presets if self.frozen else ()

    @property
    def unsupported(self) -> SiwcError | None:
        if self.dsh_version == PINNED_DSH:
            return None
        return SiwcError(
            "COMPACTION_DSH_UNSUPPORTED",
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
            "COMPACTION_PROVIDER_MISSING",
            tr("The repair needs the provider plugin, which {profile} does not load.", profile=self.profile),
            tr(
                "Install it on the Harness page, or run: siwc dsh install --profile {profile}",
                profile=self.profile,
            ),
        )


def take_survey(profile: Profile) -> Survey:
    """Runs DSH, on a copy. A fault in the user's files is reported from our own reading, with its line."""
    require_loadable(profile)
    if profile.is_desktop and not profile.exists:
        profile.require_changeable()
    files = read_patch_files(profile)
    package = bundle_package(profile.name)
    found = installed(profile, package)
    with ThreadPoolExecutor() as pool:
        version = pool.submit(lambda: profile.cli.version)
        base = pool.submit(compose, profile, without=package) if found and found.listed else None
        effective = compose(profile)
        frozen = None
        with suppress(SiwcError):
            frozen = judge(bundle) if (bundle := installed_bundle(profile)) else None
        return Survey(
            profile.name,
            version.result(),
            effective,
            base.result() if base else effective,
            files,
            found is not None,
            frozen,
        )


def installed_bundle(profile: Profile) -> Bundle | None:
    found = installed(profile, bundle_package(profile.name))
    with suppress(SiwcError):
        if found and found.listed and found.folder:
            return read_bundle(found.folder)._replace(strays=())
    return None
