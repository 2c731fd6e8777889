"""Making the repair: a bundle for the presets that a bundle can reach, and new text for the user's own."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from siwc_desktop.base import yaml
from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import normalized_text, read_limited
from siwc_desktop.base.i18n import tr
from siwc_desktop.dsh.compaction import transform
from siwc_desktop.dsh.compaction.bundle import Bundle, Comparison, manifest_text, new_provenance
from siwc_desktop.dsh.compaction.hazards import check_portable, masked
from siwc_desktop.dsh.compaction.sites import Site, preset_backend
from siwc_desktop.dsh.compaction.survey import Survey
from siwc_desktop.dsh.contract import TOP_LEVEL
from siwc_desktop.dsh.host.patch_files import PatchFile
from siwc_desktop.dsh.host.rows import Layer, items, label


class Prepared(NamedTuple):
    bundle: Bundle
    presets: tuple[str, ...]
    #: The presets that were left out, and why.
    skipped: dict[str, SiwcError]


class Replacement(NamedTuple):
    """A user's patch file with the repair made, for them to paste over it."""

    path: Path
    before: str
    text: str
    #: With credentials masked.
    comparison: Comparison
    #: Why pasting it now would break those presets, here or in another profile.
    too_early: SiwcError | None

    def is_current(self) -> bool:
        """DSH writes to that file too, and pasting an older version would undo what it saved."""
        return normalized_text(read_limited(self.path, yaml.MAX_BYTES) or b"") == self.before


def prepare(survey: Survey, presets: Sequence[str] = (), limits: transform.Limits | None = None) -> Prepared:
    """Make a bundle in memory, for `presets` or else for every preset that one can repair.

    A profile has one bundle, so the installed one's presets and limits are carried over.
    """
    if survey.unsupported:
        raise survey.unsupported
    sites = survey.base_sites
    for name in presets:
        if name not in sites:
            raise SiwcError(
                Code.PRESET_UNKNOWN,
                tr("Profile {profile} has no preset named {name}.", profile=survey.profile, name=name),
                tr(
                    "Leave the preset out to repair them all, or choose from: {names}.",
                    names=", ".join(sites),
                ),
            )
        if refusal := obstacle(sites[name]):
            raise refusal
    wanted = {*presets, *survey.installed_presets} if presets else sites.keys()
    unrepaired = [site for site in sites.values() if site.id in wanted and needs_repair(site)]
    skipped = {site.id: refusal for site in unrepaired if (refusal := obstacle(site))}
    chosen = [site for site in unrepaired if site.id not in skipped]
    if not chosen:
        raise next(iter(skipped.values()), _nothing_to_repair(survey.profile))
    limits = {**(survey.installed_bundle.limits if survey.installed_bundle else {}), **(limits or {})}
    return Prepared(_bundle(survey, chosen, limits), tuple(site.id for site in chosen), skipped)


def needs_repair(site: Site) -> bool:
    return site.problem is not None or (site.backend is not None and not site.is_ours)


def obstacle(site: Site) -> SiwcError | None:
    """Why a bundle cannot repair `site`."""
    if site.problem:
        return site.problem
    if not needs_repair(site):
        return _nothing_to_repair(site.id)
    if site.file:
        return SiwcError(
            Code.COMPACTION_OVERRIDDEN,
            tr(
                "Your own patch at {place} overrides every bundle.",
                place=site.source.place(site.row, (label(site.row),)),
            ),
            tr("Make the change shown for that file yourself, then check again."),
        )
    try:
        check_portable(site.row, site.id, site.source)
    except SiwcError as hazard:
        return hazard
    return None


def original_text(survey: Survey, site: Site) -> str:
    """What a bundle made now would save as the original of `site`."""
    if site.id == TOP_LEVEL:
        return yaml.dump([site.row.plain()])
    return transform.excerpt(survey.base.text, site.row)


def replacement_for(survey: Survey, file: PatchFile) -> Replacement:
    """Repairs every preset of that file at once, so that one paste is enough."""
    sites = (site for site in survey.base_sites.values() if site.file is file and not site.problem)
    backends = [site.backend for site in sites if site.backend and not site.is_ours]
    text = transform.swap_backends(file.text, file.root, backends, {}, file.source)
    before, after = masked(file.text, file.root), masked(text, yaml.parse(text, file.path))
    comparison = Comparison(before, after, str(file.path), str(file.path))
    return Replacement(file.path, file.text, text, comparison, survey.risk_of_repairing(file))


def _bundle(survey: Survey, sites: list[Site], limits: transform.Limits) -> Bundle:
    original, patch, rows = [], [], []
    for site in sites:
        text = original_text(survey, site)
        root = yaml.parse(text, site.source.name)
        [row], source = items(root), Layer(site.source.name)
        if backend := site.id != TOP_LEVEL and preset_backend(row, source):
            patch.append(transform.swap_backends(text, root, [backend], limits, source))
        else:
            patch.append(transform.top_level_patch(row, limits))
        original.append(text)
        rows.append(row.plain())
    manifest = manifest_text(new_provenance(survey.profile, rows, survey.base.fingerprint))
    return Bundle(manifest.encode(), "".join(original).encode(), "".join(patch).encode())


def _nothing_to_repair(name: str) -> SiwcError:
    return SiwcError(
        Code.COMPACTION_NOTHING_TO_REPAIR,
        tr("{name} does not use DSH's basic compaction backend, so there is nothing to replace.", name=name),
        tr("To see what each preset uses, run: siwc compaction status"),
    )
