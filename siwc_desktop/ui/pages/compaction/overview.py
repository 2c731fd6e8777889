"""What is in force in one profile: its state, the budget, each preset, the limits and the bundle."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtWidgets import QWidget

from siwc_desktop.base.i18n import N_, tr
from siwc_desktop.core.policy.declarations import SETTINGS, Policy
from siwc_desktop.core.policy.values import to_typed
from siwc_desktop.dsh.contract import SUMMARY_LIMITS
from siwc_desktop.dsh.states import PresetState
from siwc_desktop.ui.kit.buttons import Button, Kind
from siwc_desktop.ui.kit.focus import relay
from siwc_desktop.ui.kit.groups import Card, Group, Row, ValueRow, padded
from siwc_desktop.ui.kit.indicators import Icon, Pill
from siwc_desktop.ui.kit.labels import Label, Style
from siwc_desktop.ui.kit.layout import STRETCH, clear, hbox, vbox
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.compaction.budget import BudgetGroup
from siwc_desktop.ui.pages.compaction.bundle import BundleActions, BundleGroup, preset_name

if TYPE_CHECKING:
    from siwc_desktop.dsh.compaction.coverage import Coverage, PresetCoverage

_TONES = {
    PresetState.AUTOMATIC: Tone.SUCCESS,
    PresetState.BUNDLE: Tone.SUCCESS,
    PresetState.OWN_ROW: Tone.SUCCESS,
    PresetState.STALE: Tone.INFO,
    PresetState.BROKEN: Tone.WARNING,
}
#: For a profile in any other state, compaction works.
_HEADLINES = {
    PresetState.BROKEN: N_("Our backend does not load"),
    PresetState.NEEDS_PLUGIN: N_("Connect DSH first"),
    PresetState.STALE: N_("The bundle is out of date"),
    PresetState.UNKNOWN: N_("Nothing to set up"),
    PresetState.OTHER_ENGINE: N_("Nothing to set up"),
    PresetState.UNUSED: N_("Nothing to set up"),
}


class CoverageActions(NamedTuple):
    bundle: BundleActions
    show_drift: Callable[[PresetCoverage], object]
    go: Callable[[str], object]


class CoverageView(QWidget):
    """`budget` outlives each reading of the coverage, which may end while the user types there."""

    def __init__(self, budget: BudgetGroup, actions: CoverageActions) -> None:
        super().__init__()
        self.budget, self._actions = budget, actions
        self._limits: dict[str, ValueRow] = {}
        self._above, self._below = vbox(), vbox(spacing=22)
        self.setLayout(vbox(self._above, budget, self._below, STRETCH, spacing=22))

    def draw(self, coverage: Coverage, outcome: str = "") -> None:
        """`outcome` is the result of the user's last change."""
        if not self.budget.isAncestorOf(self.window().focusWidget() or self):
            relay.release(self)
        clear(self._above)
        clear(self._below)
        self._coverage, self._limits = coverage, {}
        self._above.addWidget(self._status(outcome))
        sections: list[QWidget] = []
        if coverage.presets:
            presets = Group(tr("Presets"))
            for preset in coverage.presets:
                presets.add(self._preset_row(preset))
            sections.append(presets)
        if coverage.survey.has_bundle or coverage.can_bundle:
            sections.append(BundleGroup(coverage, self._actions.bundle))
        if any(preset.has_limits for preset in coverage.presets):
            sections.append(self._summary_limits())
        for section in sections:
            self._below.addWidget(section)

    def show_limits(self, policy: Policy) -> None:
        for key, row in self._limits.items():
            row.value.setText(to_typed(SETTINGS[key], SETTINGS[key].value_in(policy)))

    def _status(self, outcome: str) -> QWidget:
        coverage = self._coverage
        tone = _TONES.get(coverage.state, Tone.NEUTRAL)
        if coverage.summaries_off and not coverage.fault:
            tone, title = Tone.WARNING, tr("Automatic compaction is off")
            text = coverage.summaries_off.in_full
        elif headline := _HEADLINES.get(coverage.state):
            note = coverage.fault or coverage.stale_note
            title, text = tr(headline), note.in_full if note else coverage.summary
        elif coverage.plugin_differs:
            tone, title, text = Tone.NEUTRAL, tr("The plugin needs an update"), coverage.summary
        else:
            title = tr("Compaction works on your plan")
            text = tr("Long sessions are summarized as they grow. There is nothing to set up.")
        words = vbox(Label(title, Style.HEADLINE), Label(text, Style.MUTED), spacing=4)
        if step := self._next_step():
            words.addLayout(hbox(step, STRETCH, margins=(0, 8, 0, 0)))
        icon = Icon("check" if tone is Tone.SUCCESS else "compaction", tone, 48, disc=True)
        line = hbox(vbox(icon, STRETCH), spacing=16, margins=(2, 4, 2, 4))
        line.addLayout(words, 1)
        card = Card(padded(line))
        if outcome:
            card.add(Row(outcome, leading=Icon("info", Tone.INFO)))
        return card

    def _next_step(self) -> Button | None:
        coverage, actions = self._coverage, self._actions
        needs_plugin = coverage.has(PresetState.NEEDS_PLUGIN, PresetState.BROKEN)
        missing = coverage.survey.provider_missing and needs_plugin
        if coverage.summaries_off or coverage.plugin_differs or missing:
            return Button(tr("Go to Harness"), partial(actions.go, "harness"), Kind.PRIMARY)
        stale = [each.id for each in coverage.presets if each.state is PresetState.STALE and each.can_bundle]
        if stale and not coverage.fault:
            return Button(tr("Review new bundle"), lambda: actions.bundle.review_new(stale, {}), Kind.PRIMARY)
        return None

    def _preset_row(self, preset: PresetCoverage) -> Row:
        name, tone = preset_name(preset.id), _TONES.get(preset.state)
        label = preset.label
        if self._coverage.off_in(preset):
            label, tone = self._coverage.label, Tone.WARNING
        controls: list[QWidget] = [Pill(label, tone) if tone else Pill(label, icon="")]
        if preset.drift:
            link = Button(tr("What changed"), partial(self._actions.show_drift, preset), Kind.LINK)
            link.setAccessibleDescription(name)
            controls.insert(0, link)
        row = Row(name, preset.detail, *controls)
        row.setAccessibleName(name)
        if preset.fault and preset.fault is not self._coverage.fault:  # The first is shown above.
            row.set_problem(preset.fault.in_full, tone=Tone.WARNING)
        return row

    def _summary_limits(self) -> QWidget:
        text = tr("A summary that exceeds either limit fails. It is never shortened.")
        if any(preset.own_limits for preset in self._coverage.presets):
            text = tr("These apply wherever a preset has no limit of its own.")
        change = Button(tr("Change limits"), partial(self._actions.go, "policy"), Kind.LINK)
        group = Group(tr("Limits for one summary"), text, change)
        self._limits = {key: group.add(ValueRow(tr(SETTINGS[key].title))) for key in SUMMARY_LIMITS}
        return group
