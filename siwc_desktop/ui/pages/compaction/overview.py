"""A profile's coverage, the step that comes next, and the confirmations for installing and rolling back."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtWidgets import QWidget

from siwc_desktop.base.i18n import N_, tr
from siwc_desktop.core.policy.quantities import DURATIONS, SIZES
from siwc_desktop.dsh.compaction.bundle import Bundle
from siwc_desktop.dsh.contract import SUMMARY_LIMITS, TOP_LEVEL, bundle_package, spell_presets
from siwc_desktop.dsh.states import PresetState
from siwc_desktop.ui.kit.buttons import Button, Handler, Kind
from siwc_desktop.ui.kit.dialogs import confirm
from siwc_desktop.ui.kit.groups import Card, Group, Row, padded
from siwc_desktop.ui.kit.indicators import Icon, Pill
from siwc_desktop.ui.kit.inputs import CheckBox, Combo
from siwc_desktop.ui.kit.layout import STRETCH, hbox, vbox
from siwc_desktop.ui.kit.text import Label, Style
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.account.steps import how_to_use

if TYPE_CHECKING:
    from siwc_desktop.dsh.compaction.coverage import Coverage, PresetCoverage
    from siwc_desktop.dsh.compaction.deploy import InstallPlan

_TONES = {
    PresetState.AUTOMATIC: Tone.SUCCESS,
    PresetState.BUNDLE: Tone.SUCCESS,
    PresetState.OWN_ROW: Tone.SUCCESS,
    PresetState.STALE: Tone.INFO,
    PresetState.BROKEN: Tone.WARNING,
}
_LIMIT_ROWS = {
    "summaryTimeoutMs": (N_("Deadline"), DURATIONS, (120_000, 300_000, 600_000, 1_200_000)),
    "maxSummaryBytes": (N_("Largest summary"), SIZES, (1 << 17, 1 << 18, 1 << 19, 1 << 20)),
}


class CoverageActions(NamedTuple):
    review_repair: Callable[[Sequence[str], Mapping[str, int]], object]
    show_preset: Callable[[PresetCoverage], object]
    show_installed: Callable[[Bundle], object]
    roll_back: Handler
    go_to_harness: Handler


class CoverageView(QWidget):
    """Drawn once, for one reading of the coverage. `outcome` is the result of the user's last change."""

    def __init__(self, coverage: Coverage, actions: CoverageActions, outcome: str = "") -> None:
        super().__init__()
        self._coverage, self._actions = coverage, actions
        self._boxes: dict[str, CheckBox] = {}
        self._limits: dict[str, tuple[Combo[int], int]] = {}
        self._review = Button(tr("Review repair"), self._review_repair, Kind.PRIMARY)
        self._review_limits = Button(tr("Review change"), self._review_repair, Kind.LINK)
        sections = [self._status(outcome)]
        if coverage.presets:
            sections.append(self._presets())
        if coverage.survey.has_bundle:
            sections.append(self._bundle())
        if coverage.survey.installed_bundle and not coverage.survey.unsupported:
            sections.append(self._summary_limits(coverage.survey.installed_bundle.limits))
        self.setLayout(vbox(*sections, STRETCH, spacing=22))
        self._choice_changed()

    def _status(self, outcome: str) -> QWidget:
        tone, title, text, action = self._next_step()
        words = vbox(Label(title, Style.HEADLINE), Label(text, Style.MUTED), spacing=4)
        if action:
            words.addLayout(hbox(action, STRETCH, margins=(0, 8, 0, 0)))
        icon = Icon("check" if tone is Tone.SUCCESS else "compaction", tone, 48, disc=True)
        line = hbox(vbox(icon, STRETCH), spacing=16, margins=(2, 4, 2, 4))
        line.addLayout(words, 1)
        card = Card(padded(line))
        if outcome:
            advice = how_to_use() if tone is Tone.SUCCESS else ""
            card.add(Row(outcome, advice, leading=Icon("info", Tone.INFO)))
        return card

    def _next_step(self) -> tuple[Tone, str, str, Button | None]:
        coverage = self._coverage
        tone = _TONES.get(coverage.state, Tone.NEUTRAL)
        return tone, coverage.summary, "", self._review if coverage.can_bundle else None

    def _presets(self) -> QWidget:
        group = Group(tr("Presets"))
        # What the installed bundle covers is always carried over, so only the rest is a choice.
        kept = self._coverage.survey.installed_presets
        optional = {each.id for each in self._coverage.presets if each.can_bundle and each.id not in kept}
        choosable = len(optional) > 1 and not self._coverage.survey.provider_missing
        for preset in self._coverage.presets:
            name = tr("Whole profile") if preset.id == TOP_LEVEL else preset.id
            box = None
            if choosable:
                box = CheckBox(tr("Repair {preset}", preset=name), lambda _: self._choice_changed())
                box.setChecked(preset.id in optional or preset.id in kept)
                box.setEnabled(preset.id in optional)
                self._boxes[preset.id] = box
            group.add(self._preset_row(preset, name, box))
        return group

    def _preset_row(self, preset: PresetCoverage, name: str, box: CheckBox | None) -> Row:
        controls: list[QWidget] = [Pill(preset.label, _TONES.get(preset.state, Tone.NEUTRAL))]
        if preset.drift:
            text = tr("What changed")
            link = Button(text, partial(self._actions.show_preset, preset), Kind.LINK)
            link.setAccessibleDescription(name)
            controls.insert(0, link)
        row = Row(name, tr("Set by {layer}", layer=preset.layer), *controls, leading=box)
        if preset.fault:
            row.set_problem(preset.fault.in_full, tone=Tone.WARNING)
        return row

    def _bundle(self) -> QWidget:
        survey, group = self._coverage.survey, Group(tr("Installed bundle"))
        roll_back = Button(tr("Roll back…"), self._actions.roll_back, Kind.DESTRUCTIVE)
        if survey.installed_bundle:
            covers = tr("For {presets}", presets=spell_presets(survey.installed_presets))
            view = Button(tr("View"), partial(self._actions.show_installed, survey.installed_bundle.bundle))
            group.add(Row(tr("Compaction repair"), covers, view, roll_back))
        else:
            group.add(Row(tr("Compaction repair"), tr("It is switched off or incomplete."), roll_back))
        return group

    def _summary_limits(self, installed: Mapping[str, int]) -> QWidget:
        group = Group(
            tr("Limits for one summary"),
            tr("A summary that exceeds either limit fails. It is never shortened."),
            self._review_limits,
        )
        for key, (title, quantity, usual) in _LIMIT_ROWS.items():
            current = installed.get(key, SUMMARY_LIMITS[key].default)
            choices = [(value, quantity.write(value)) for value in sorted({*usual, current})]
            combo = Combo(tr(title), choices, lambda _: self._choice_changed())
            combo.set_value(current)
            self._limits[key] = combo, current
            group.add(Row(tr(title), "", combo))
        return group

    def _chosen_presets(self) -> list[str]:
        repairable = (preset.id for preset in self._coverage.presets if preset.can_bundle)
        return [name for name in repairable if name not in self._boxes or self._boxes[name].isChecked()]

    def _changed_limits(self) -> dict[str, int]:
        chosen = {key: (combo.value(), current) for key, (combo, current) in self._limits.items()}
        return {key: value for key, (value, current) in chosen.items() if value and value != current}

    def _choice_changed(self) -> None:
        self._review.setEnabled(bool(self._chosen_presets()))
        if self._limits:
            self._review_limits.setVisible(bool(self._changed_limits()))

    def _review_repair(self) -> None:
        ours = bundle_package(self._coverage.survey.profile)
        kept = [
            each.id
            for each in self._coverage.presets
            if each.state is PresetState.BUNDLE and each.layer == ours
        ]
        self._actions.review_repair([*kept, *self._chosen_presets()], self._changed_limits())


async def confirm_install(parent: QWidget, plan: InstallPlan) -> bool:
    facts = [
        (
            "check",
            tr("Repairs {presets}", presets=spell_presets(plan.presets)),
            tr("Exactly what you reviewed is installed, then checked, and undone if the check fails."),
        ),
        (
            "undo",
            tr("You can roll it back"),
            tr("Your own patch files stay as they are, and DSH is never stopped or restarted."),
        ),
        (
            "info",
            tr("You confirm that no --patch option changes these presets"),
            tr("A --patch file overrides the repair, and SIWC Desktop cannot see it."),
        ),
    ]
    if plan.dropped:
        lost = tr("No longer repairs {presets}", presets=spell_presets(plan.dropped))
        facts.insert(1, ("warning", lost, tr("This bundle takes the place of the installed one.")))
    body = Card(*(Row(title, text, leading=Icon(icon)) for icon, title, text in facts))
    title = tr("Install the repair in profile {profile}?", profile=plan.profile)
    return await confirm(parent, title, "", tr("Install"), body=body)


async def confirm_rollback(parent: QWidget, profile: str) -> bool:
    return await confirm(
        parent,
        tr("Roll back the repair in profile {profile}?", profile=profile),
        tr(
            "Long sessions on your plan will stop compacting. Your own changes, your sessions and "
            "the summaries already made all stay."
        ),
        tr("Roll back"),
        destructive=True,
    )
