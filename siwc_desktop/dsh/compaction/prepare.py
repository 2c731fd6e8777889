"""Making a bundle, for the presets that one can reach."""

from collections.abc import Sequence
from typing import NamedTuple

from siwc_desktop.base import yaml
from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.dsh.compaction import transform
from siwc_desktop.dsh.compaction.bundle import APP_LIMIT, Bundle, manifest_text, new_provenance
from siwc_desktop.dsh.compaction.hazards import check_portable
from siwc_desktop.dsh.compaction.sites import Site, preset_backend
from siwc_desktop.dsh.compaction.survey import Survey
from siwc_desktop.dsh.contract import TOP_LEVEL
from siwc_desktop.dsh.host.config_rows import Layer, items, label


class Prepared(NamedTuple):
    bundle: Bundle
    presets: tuple[str, ...]
    #: The presets that were left out, and why.
    skipped: dict[str, SiwcError]


def prepare(survey: Survey, presets: Sequence[str] = (), limits: transform.Limits | None = None) -> Prepared:
    """Make a bundle in memory, for `presets` or else for every preset that one can hold.

    A profile has one bundle, so the installed one's presets and limits are carried over.
    """
    if survey.unsupported:
        raise survey.unsupported
    sites = survey.base_sites
    for name in presets:
        if name not in sites:
            raise SiwcError(Code.PRESET_UNKNOWN, profile=survey.profile, name=name, names=", ".join(sites))
        if refusal := obstacle(sites[name]):
            raise refusal
    wanted = {*presets, *survey.installed_presets} if presets else sites.keys()
    candidates = [site for site in sites.values() if site.id in wanted and _is_candidate(site)]
    skipped = {site.id: refusal for site in candidates if (refusal := obstacle(site))}
    chosen = [site for site in candidates if site.id not in skipped]
    if not chosen:
        raise next(iter(skipped.values()), SiwcError(Code.COMPACTION_NOTHING_TO_REPAIR, name=survey.profile))
    merged = {**survey.installed_limits, **(limits or {})}
    limits = {key: value for key, value in merged.items() if value != APP_LIMIT}
    return Prepared(_bundle(survey, chosen, limits), tuple(site.id for site in chosen), skipped)


def _is_candidate(site: Site) -> bool:
    return site.problem is not None or (site.backend is not None and not site.is_ours)


def obstacle(site: Site) -> SiwcError | None:
    """Why a bundle cannot hold `site`."""
    if site.problem:
        return site.problem
    if not _is_candidate(site):
        return SiwcError(Code.COMPACTION_NOTHING_TO_REPAIR, name=site.id)
    if site.file:
        return SiwcError(Code.COMPACTION_OVERRIDDEN, place=site.source.place(site.row, (label(site.row),)))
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


def _bundle(survey: Survey, sites: list[Site], limits: transform.Limits) -> Bundle:
    original, patch, rows = [], [], []
    for site in sites:
        text = original_text(survey, site)
        root = yaml.parse(text, site.source.name)
        [row], source = items(root), Layer(site.source.name)
        if backend := site.id != TOP_LEVEL and preset_backend(row, source):
            patch.append(transform.swap_backend(text, root, backend, limits, source))
        else:
            patch.append(transform.top_level_patch(row, limits))
        original.append(text)
        rows.append(row.plain())
    manifest = manifest_text(new_provenance(survey.profile, rows, survey.base.fingerprint))
    return Bundle(manifest.encode(), "".join(original).encode(), "".join(patch).encode())
