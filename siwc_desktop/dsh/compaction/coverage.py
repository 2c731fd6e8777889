"""What writes the summaries in each of a profile's presets, and whether a bundle could."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

from siwc_desktop.base import yaml
from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import normalized_text
from siwc_desktop.base.i18n import N_, tr
from siwc_desktop.base.yaml import Node
from siwc_desktop.core.policy.declarations import SETTINGS, Policy
from siwc_desktop.dsh.compaction.backend_config import config_refusal, limits_of
from siwc_desktop.dsh.compaction.bundle import Comparison, spell_limits
from siwc_desktop.dsh.compaction.hazards import has_credential
from siwc_desktop.dsh.compaction.prepare import obstacle, original_text
from siwc_desktop.dsh.compaction.sites import Site, top_level_candidates
from siwc_desktop.dsh.compaction.survey import Survey, take_survey
from siwc_desktop.dsh.contract import PRESET_MODULE, SUMMARY_LIMITS, TOP_LEVEL
from siwc_desktop.dsh.host.config_rows import ConfigRow, Layer, Trail, items, preset_id
from siwc_desktop.dsh.host.profiles import Profile
from siwc_desktop.dsh.states import PresetState

_LABELS = {
    PresetState.BROKEN: N_("Does not load"),
    PresetState.NEEDS_PLUGIN: N_("Needs the plugin"),
    PresetState.STALE: N_("Stale bundle"),
    PresetState.BUNDLE: N_("Bundle"),
    PresetState.AUTOMATIC: N_("Automatic"),
    PresetState.OWN_ROW: N_("Your own row"),
    PresetState.UNKNOWN: N_("Unknown"),
    PresetState.OTHER_ENGINE: N_("Another engine"),
    PresetState.UNUSED: N_("No compaction"),
}
_OUR_BACKEND = (PresetState.BUNDLE, PresetState.STALE, PresetState.OWN_ROW)


@dataclass(frozen=True)
class PresetCoverage:
    id: str
    state: PresetState
    #: The layer whose version of the preset DSH runs.
    layer: str
    #: That layer is one of the user's patch files.
    own: bool = False
    #: A new bundle would take it in, or bring its copy up to date.
    can_bundle: bool = False
    #: Why a bundle cannot hold it. That is no fault.
    refusal: SiwcError | None = None
    #: Why our backend does not load in it.
    fault: SiwcError | None = None
    #: The limits that its row of our backend sets. None is a value that DSH computes.
    own_limits: Mapping[str, int | None] = field(default_factory=dict)
    #: For a stale preset: as the bundle copied it, and as DSH has it now.
    drift: Comparison | None = None

    @property
    def label(self) -> str:
        return tr(_LABELS[self.state])

    @property
    def detail(self) -> str:
        """What its label leaves out. Usually nothing."""
        parts = spell_limits(self.own_limits)
        if self.state is PresetState.UNKNOWN and self.refusal:
            parts.append(self.refusal.message)
        elif self.own and not self.fault:
            parts.append(tr("Set by {layer}", layer=self.layer))
        return " · ".join(parts)

    @property
    def has_limits(self) -> bool:
        """Whether the plugin writes its summaries, or will once it is installed."""
        return self.state in (PresetState.AUTOMATIC, PresetState.NEEDS_PLUGIN, *_OUR_BACKEND)

    def limits(self, policy: Policy) -> dict[str, int | None]:
        """The limits in force: its own, and otherwise the app's."""
        if not self.has_limits:
            return {}
        return {key: self.own_limits.get(key, SETTINGS[key].value_in(policy)) for key in SUMMARY_LIMITS}


@dataclass(frozen=True)
class Coverage:
    survey: Survey
    presets: tuple[PresetCoverage, ...]
    #: Why the installed plugin writes no summaries for DSH's backend, though it loads.
    summaries_off: SiwcError | None = None
    #: Nothing tells whether another version's plugin writes summaries.
    plugin_differs: bool = False

    def has(self, *states: PresetState) -> bool:
        return any(preset.state in states for preset in self.presets)

    @property
    def state(self) -> PresetState:
        """The one among its presets' states that matters most, which is the order of the labels."""
        return next(filter(self.has, _LABELS), PresetState.UNUSED)

    @property
    def label(self) -> str:
        return tr("Needs attention") if self.summaries_off else tr(_LABELS[self.state])

    def off_in(self, preset: PresetCoverage) -> SiwcError | None:
        """Why `preset` gets no summaries, though it would be automatic."""
        return self.summaries_off if preset.state is PresetState.AUTOMATIC else None

    @property
    def can_bundle(self) -> bool:
        return any(preset.can_bundle for preset in self.presets)

    @property
    def fault(self) -> SiwcError | None:
        return next((preset.fault for preset in self.presets if preset.fault), None)

    @property
    def stale_note(self) -> SiwcError | None:
        if not self.has(PresetState.STALE):
            return None
        return SiwcError(Code.COMPACTION_NOT_REPAIRED)

    @property
    def summary(self) -> str:
        """One sentence, for this page and for others that lead here."""
        if note := self.fault or self.summaries_off or self.stale_note:
            return note.message
        if self.has(PresetState.NEEDS_PLUGIN):
            return tr("Compaction is automatic once the plugin is installed.")
        if self.plugin_differs:
            return tr("Update the plugin, so that compaction works on your plan.")
        if self.has(PresetState.AUTOMATIC, *_OUR_BACKEND):
            return tr("Compaction works on your plan.")
        if self.has(PresetState.UNKNOWN):
            return tr("Compaction is automatic wherever DSH's own backend runs.")
        return tr("This profile does not use DSH's compaction.")


def read_coverage(profile: Profile) -> Coverage:
    """Runs DSH on a copy of the profile, which takes a few tenths of a second."""
    return coverage_of(take_survey(profile))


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

    def assess(self, name: str) -> PresetCoverage:
        survey = self._survey
        base = survey.base_sites.get(name)
        live = survey.effective_sites.get(name) or survey.base_sites[name]
        if not live.backend and not live.problem:
            return PresetCoverage(name, PresetState.UNUSED, live.source.name)
        refusal = live.problem or obstacle(base or live)
        offer = partial(
            PresetCoverage,
            name,
            layer=live.source.name,
            own=live.file is not None,
            can_bundle=not (refusal or survey.unsupported),
            refusal=refusal,
        )
        if live.backend is None:
            other = live.problem is not None and live.problem.code is Code.COMPACTION_OWNER_UNKNOWN
            return offer(PresetState.OTHER_ENGINE if other else PresetState.UNKNOWN)
        if not live.is_ours:
            return offer(PresetState.NEEDS_PLUGIN if survey.provider_missing else PresetState.AUTOMATIC)
        if survey.provider_missing:
            return offer(PresetState.BROKEN, can_bundle=False, fault=_without_plugin(live, live.backend))
        if survey.unsupported:  # There our backend loads as DSH's own.
            return offer(PresetState.AUTOMATIC)
        row, trail, source = self._running_row(live, live.backend)
        if fault := config_refusal(row, trail, source):
            return offer(PresetState.BROKEN, fault=fault)
        offer = partial(offer, own_limits=limits_of(row))
        saved = self._saved.get(name)
        if live.file or (base and base.is_ours):
            return offer(PresetState.OWN_ROW, can_bundle=False, refusal=None)
        if saved is None or (base and _unchanged(saved, base)):
            return offer(PresetState.BUNDLE, can_bundle=False, refusal=None)
        return offer(PresetState.STALE, drift=self._drift(saved, base))

    def _running_row(self, live: Site, backend: ConfigRow) -> tuple[Node, Trail, Layer]:
        if live.id != TOP_LEVEL:
            return backend.node, (live.id, *backend.trail), live.source
        # The row as composed, since any later patch can replace a top-level row's config.
        effective = self._survey.effective
        [row] = top_level_candidates(effective.root)
        return row.node, row.trail, effective.source(row)

    def _drift(self, saved: Node, base: Site | None) -> Comparison | None:
        """None if the preset now holds a credential, which must not reach a screen or a log."""
        if base and has_credential(base.row):
            return None
        text = self._saved_text
        before = text[text.rfind("\n", 0, saved.start) + 1 : saved.end].removesuffix("\n") + "\n"
        now = original_text(self._survey, base) if base else ""
        return Comparison(before, now, tr("In the bundle"), tr("In DSH now"))


def _without_plugin(site: Site, backend: ConfigRow) -> SiwcError:
    return SiwcError(
        Code.COMPACTION_PROVIDER_MISSING,
        tr(
            "The row at {place} names our backend, which does not load without the plugin.",
            place=site.source.place(backend.node, (site.id,)),
        ),
        tr("Install the plugin, or put DSH's own backend back there.")
        if site.file
        else tr("Install the plugin, or roll the bundle back."),
    )


def _unchanged(saved: Node, base: Site) -> bool:
    now = base.row.plain()
    if base.id != TOP_LEVEL:
        now = {key: now.get(key) for key in ("id", "name", "config")}
    return yaml.same(saved.plain(), now)
