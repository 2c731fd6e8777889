"""What the page runs on a thread. Each job imports its own modules there, off the path to the first paint."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from siwc_desktop.base.diff import Diff
from siwc_desktop.base.files import normalized_text
from siwc_desktop.dsh.compaction.bundle import Bundle, read_bundle

if TYPE_CHECKING:
    from siwc_desktop.dsh.compaction.coverage import Coverage
    from siwc_desktop.dsh.compaction.deploy import Review
    from siwc_desktop.dsh.compaction.verdict import BundleVerdict
    from siwc_desktop.dsh.host.profiles import Profile


class Opened(NamedTuple):
    bundle: Bundle
    diff: Diff


def find_profile(environ: Mapping[str, str], name: str | None) -> tuple[Profile, list[str]]:
    """The profile called `name`, or else the likeliest, and the names of them all."""
    from siwc_desktop.dsh.compaction.coverage import likeliest_profile
    from siwc_desktop.dsh.host.profiles import find_dsh

    dsh = find_dsh(environ)
    names = [profile.name for profile in dsh.profiles()]
    return dsh.profile(name) if name in names else likeliest_profile(dsh), names


def read_coverage(profile: Profile | None) -> Coverage:
    """With no profile, the demo's."""
    from siwc_desktop.dsh.compaction import coverage, sample

    return coverage.read_coverage(profile) if profile else coverage.coverage_of(sample.sample_survey())


def prepare(profile: Profile | None, presets: Sequence[str], limits: Mapping[str, int]) -> Opened:
    from siwc_desktop.dsh.compaction.prepare import prepare

    return compare(prepare(read_coverage(profile).survey, presets, limits).bundle)


def roll_back(data_folder: Path, profile: Profile) -> Coverage:
    from siwc_desktop.dsh.compaction.deploy import rollback

    rollback(data_folder, profile)
    return read_coverage(profile)


def open_saved(path: Path) -> Opened:
    return compare(read_bundle(path))


def compare(bundle: Bundle) -> Opened:
    return Opened(bundle, Diff(normalized_text(bundle.original), normalized_text(bundle.patch)))


def judge(bundle: Bundle) -> BundleVerdict:
    from siwc_desktop.dsh.compaction.verdict import judge

    return judge(bundle)


def review(verdict: BundleVerdict, environ: Mapping[str, str] | None) -> Review:
    """With no environment, as in the demo, DSH is not looked for."""
    from siwc_desktop.dsh.compaction.deploy import Review, review

    return Review(verdict) if environ is None else review(verdict, environ)


def compare_manifest(verdict: BundleVerdict) -> Diff:
    from siwc_desktop.dsh.compaction.manifest import manifest_text

    return Diff(manifest_text(verdict.provenance), normalized_text(verdict.bundle.manifest))
