"""Which of a profile's presets can compact on the plan, and what each of the others needs."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from siwc_desktop.base import yaml
from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import normalized_text
from siwc_desktop.base.i18n import N_, tr, trn
from siwc_desktop.base.yaml import Node
from siwc_desktop.dsh.compaction.bundle import Comparison
from siwc_desktop.dsh.compaction.hazards import masked
from siwc_desktop.dsh.compaction.limits import config_refusal
from siwc_desktop.dsh.compaction.prepare import Replacement, obstacle, original_text, replacement_for
from siwc_desktop.dsh.compaction.sites import Site, top_level_candidates
from siwc_desktop.dsh.compaction.survey import Survey, take_survey
from siwc_desktop.dsh.contract import PLUGIN_PACKAGE, PRESET_MODULE, STOCK_BACKEND, TOP_LEVEL, bundle_package
from siwc_desktop.dsh.host.packages import installed
from siwc_desktop.dsh.host.profiles import Dsh, Profile
from siwc_desktop.dsh.host.rows import items, preset_id
from siwc_desktop.dsh.states import PresetState

_LABELS = {
    PresetState.REPAIRED: N_("Repaired"),
    PresetState.NOT_REPAIRED: N_("Not repaired"),
    PresetState.OVERRIDDEN: N_("Overridden"),
    PresetState.STALE: N_("Stale"),
    PresetState.UNUSED: N_("No compaction"),
}


@dataclass(frozen=True)
class PresetCoverage:
    id: str
    state: PresetState
    #: The layer whose version of the preset DSH runs.
    layer: str
    #: A new bundle would fix it.
    repairable: bool = False
    #: Why a bundle cannot repair it.
    problem: SiwcError | None = None
    #: For a stale preset: as the bundle copied it, and as DSH has it now.
    drift: Comparison | None = None
    #: For a preset in the user's own file.
    replacement: Replacement | None = None

    @property
    def label(self) -> str:
        return tr(_LABELS[self.state])

    @property
    def needs_attention(self) -> bool:
        return self.state not in (PresetState.REPAIRED, PresetState.UNUSED)


@dataclass(frozen=True)
class Coverage:
    survey: Survey
    presets: tuple[PresetCoverage, ...]

    @property
    def pending(self) -> tuple[PresetCoverage, ...]:
        return tuple(preset for preset in self.presets if preset.needs_attention)

    @property
    def repairable(self) -> bool:
        return any(preset.repairable for preset in self.presets)

    @property
    def summary(self) -> str:
        """One sentence, for this page and for others that lead here."""
        if self.pending and self.survey.unsupported:
            return self.survey.unsupported.message
        for preset in self.pending:
            if preset.problem and preset.problem.code is Code.COMPACTION_GLOBAL_BACKEND:
                return preset.problem.message
        if broken := [preset for preset in self.pending if preset.state is not PresetState.STALE]:
            if [preset.id for preset in broken] == [TOP_LEVEL]:
                return tr("Compaction is not repaired, so long sessions will fail.")
            return trn(
                "Compaction is not repaired in {count} preset, so its long sessions will fail.",
                "Compaction is not repaired in {count} presets, so their long sessions will fail.",
                len(broken),
            )
        if self.pending:
            return tr("DSH's own settings have changed since the repair was made.")
        if any(preset.state is PresetState.REPAIRED for preset in self.presets):
            return tr("Compaction works on your plan.")
        return tr("This profile does not use compaction.")


def read_coverage(profile: Profile) -> Coverage:
    """Runs DSH on a copy of the profile, which takes a few tenths of a second."""
    return coverage_of(take_survey(profile))


def default_profile(dsh: Dsh) -> Profile:
    """The first that has the provider, as that is where the repair matters."""
    profiles = dsh.profiles()
    for profile in profiles:
        with suppress(SiwcError):
            if installed(profile, PLUGIN_PACKAGE):
                return profile
    return profiles[0]


def coverage_of(survey: Survey) -> Coverage:
    assessor = _Assessor(survey)
    return Coverage(survey, tuple(map(assessor.assess, survey.effective_sites | survey.base_sites)))


class _Assessor:
    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        rows = items(survey.installed_bundle.original) if survey.installed_bundle else []
        self._saved = {
            preset_id(row) if row.text("name") == PRESET_MODULE else TOP_LEVEL: row for row in rows
        }
        self._saved_text = (
            normalized_text(survey.installed_bundle.bundle.original) if survey.installed_bundle else ""
        )
        self._replacement = cache(lambda index: replacement_for(survey, survey.files[index]))

    def assess(self, name: str) -> PresetCoverage:
        survey = self._survey
        base = survey.base_sites.get(name)
        live = survey.effective_sites.get(name) or survey.base_sites[name]
        layer = live.source.name
        if not live.backend and not live.problem:
            return PresetCoverage(name, PresetState.UNUSED, layer)
        if problem := survey.unsupported:
            problem = _unloadable(live, survey.dsh_version) if live.is_ours else problem
            return PresetCoverage(name, PresetState.NOT_REPAIRED, layer, problem=problem)
        if live.is_ours and not live.problem:
            return self._with_our_backend(live, base)
        problem = obstacle(base or live)
        if live.file and not live.problem:
            try:
                replacement = self._replacement([file.path for file in survey.files].index(live.file.path))
            except SiwcError as refusal:
                return PresetCoverage(name, PresetState.OVERRIDDEN, layer, problem=refusal)
            return PresetCoverage(
                name, PresetState.OVERRIDDEN, layer, problem=problem, replacement=replacement
            )
        overridden = (
            live.file or name in self._saved or (problem and problem.code is Code.COMPACTION_OVERRIDDEN)
        )
        state = PresetState.OVERRIDDEN if overridden else PresetState.NOT_REPAIRED
        return PresetCoverage(name, state, layer, repairable=problem is None, problem=problem)

    def _with_our_backend(self, live: Site, base: Site | None) -> PresetCoverage:
        name, layer, saved = live.id, live.source.name, self._saved.get(live.id)
        if missing := self._survey.provider_missing:
            return PresetCoverage(name, PresetState.NOT_REPAIRED, layer, problem=missing)
        if refusal := self._config_refusal(live):
            from_bundle = not live.file and layer == bundle_package(self._survey.profile)
            repairable = from_bundle and base is not None and obstacle(base) is None
            return PresetCoverage(name, PresetState.NOT_REPAIRED, layer, repairable, refusal)
        if live.file or saved is None or (base and _unchanged(saved, base)):
            return PresetCoverage(name, PresetState.REPAIRED, layer)
        text = self._saved_text
        before = text[text.rfind("\n", 0, saved.start) + 1 : saved.end].removesuffix("\n") + "\n"
        now = original_text(self._survey, base) if base else ""
        drift = Comparison(before, masked(now, yaml.parse(now, layer)), tr("When repaired"), tr("In DSH now"))
        problem = obstacle(base) if base else None
        return PresetCoverage(name, PresetState.STALE, layer, bool(base) and not problem, problem, drift)

    def _config_refusal(self, live: Site) -> SiwcError | None:
        if live.id != TOP_LEVEL and live.backend:
            return config_refusal(live.backend.node, (live.id, *live.backend.trail), live.source)
        # The row as composed, since any later patch can replace a top-level row's config.
        effective = self._survey.effective
        [row] = top_level_candidates(effective.root)
        return config_refusal(row.node, row.trail, effective.source(row))


def _unloadable(site: Site, version: str) -> SiwcError:
    """DSH skips our bundle on another version, but not a user's own row."""
    place = site.source.place(site.backend.node if site.backend else site.row, (site.id,))
    return SiwcError(
        Code.COMPACTION_BACKEND_UNLOADABLE,
        tr("Our backend at {place} does not load on DSH {version}.", place=place, version=version),
        tr("Put {module} back there, with what is under “basic” as its config.", module=STOCK_BACKEND),
    )


def _unchanged(saved: Node, base: Site) -> bool:
    now = base.row.plain()
    if base.id != TOP_LEVEL:
        now = {key: now.get(key) for key in ("id", "name", "config")}
    return yaml.same(saved.plain(), now)
