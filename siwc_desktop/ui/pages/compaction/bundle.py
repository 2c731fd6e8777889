"""The optional bundle: what it adds, its options, and the confirmations for installing and rolling back."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtWidgets import QWidget

from siwc_desktop.base.i18n import tr
from siwc_desktop.core.policy.declarations import SETTINGS
from siwc_desktop.core.policy.values import to_typed
from siwc_desktop.dsh.compaction.bundle import APP_LIMIT, Bundle, what_a_bundle_adds
from siwc_desktop.dsh.contract import TOP_LEVEL, spell_presets
from siwc_desktop.dsh.states import PresetState
from siwc_desktop.ui.kit.buttons import Button, Handler, Kind
from siwc_desktop.ui.kit.dialogs import confirm
from siwc_desktop.ui.kit.groups import Card, Group, Row
from siwc_desktop.ui.kit.indicators import Icon
from siwc_desktop.ui.kit.inputs import CheckBox, Combo

if TYPE_CHECKING:
    from siwc_desktop.dsh.compaction.coverage import Coverage
    from siwc_desktop.dsh.compaction.deploy import InstallPlan

_USUAL_LIMITS = {
    "summaryTimeoutMs": (120_000, 300_000, 600_000, 1_200_000),
    "maxSummaryBytes": (1 << 17, 1 << 18, 1 << 19, 1 << 20),
}


class BundleActions(NamedTuple):
    review_new: Callable[[Sequence[str], Mapping[str, int]], object]
    show_installed: Callable[[Bundle], object]
    roll_back: Handler


def preset_name(preset: str) -> str:
    return tr("Whole profile") if preset == TOP_LEVEL else preset


class BundleGroup(Group):
    def __init__(self, coverage: Coverage, actions: BundleActions) -> None:
        super().__init__(tr("Bundle (optional)"), what_a_bundle_adds())
        self._coverage, self._actions = coverage, actions
        self._boxes: dict[str, CheckBox] = {}
        self._limits: dict[str, Combo[int]] = {}
        self._options: list[Row] = []
        if coverage.survey.has_bundle:
            self.add(self._installed_row())
        if coverage.can_bundle or coverage.has(PresetState.BUNDLE):
            self._add_offer()

    def _installed_row(self) -> Row:
        survey = self._coverage.survey
        controls = [Button(tr("Roll back…"), self._actions.roll_back, Kind.DESTRUCTIVE)]
        text = tr("It is switched off or incomplete.")
        if verdict := survey.installed_bundle:
            text = tr("For {presets}", presets=spell_presets(verdict.presets))
            controls.insert(0, Button(tr("View"), partial(self._actions.show_installed, verdict.bundle)))
        if survey.unsupported:
            text = tr("It has no effect on DSH {version}.", version=survey.dsh_version)
        return Row(tr("Installed bundle"), text, *controls)

    def _add_offer(self) -> None:
        coverage, survey = self._coverage, self._coverage.survey
        self._review = Button(tr("Review bundle"), self._review_new)
        self._more = Button(tr("Options"), self._show_options, Kind.LINK)
        if coverage.can_bundle:
            text = tr("You see the change before anything is installed.")
        else:
            text = tr("Needed only to change the bundle's limits.")
        self.add(Row(tr("New bundle"), text, self._more, self._review))
        # What the installed bundle holds is always carried over, so only the rest is a choice.
        optional = [each.id for each in coverage.presets if each.can_bundle]
        optional = [name for name in optional if name not in survey.installed_presets]
        for name in optional if len(optional) > 1 or survey.installed_presets else ():
            title = tr("Include {preset}", preset=preset_name(name))
            self._boxes[name] = box = CheckBox(title, lambda _: self._choice_changed())
            box.setChecked(True)
            self._options.append(Row(title, "", box))
        for key, usual in _USUAL_LIMITS.items():
            setting, current = SETTINGS[key], survey.installed_limits.get(key, APP_LIMIT)
            choices = [
                (value, tr("As in the app") if value == APP_LIMIT else to_typed(setting, value))
                for value in sorted({APP_LIMIT, *usual, current})
            ]
            self._limits[key] = combo = Combo(tr(setting.title), choices, lambda _: self._choice_changed())
            combo.set_value(current)
            self._options.append(Row(tr(setting.title), "", combo))
        for row in self._options:
            self.add(row).hide()
        self._choice_changed()

    def _show_options(self) -> None:
        for row in self._options:
            row.show()
        [*self._boxes.values(), *self._limits.values()][0].setFocus()
        self._more.hide()

    def _added_presets(self) -> list[str]:
        possible = (preset.id for preset in self._coverage.presets if preset.can_bundle)
        return [name for name in possible if name not in self._boxes or self._boxes[name].isChecked()]

    def _changed_limits(self) -> dict[str, int]:
        installed = self._coverage.survey.installed_limits
        chosen = {key: combo.value() or APP_LIMIT for key, combo in self._limits.items()}
        return {key: value for key, value in chosen.items() if value != installed.get(key, APP_LIMIT)}

    def _choice_changed(self) -> None:
        new_limits = self._coverage.has(PresetState.BUNDLE) and self._changed_limits()
        self._review.setEnabled(bool(self._added_presets() or new_limits))

    def _review_new(self) -> None:
        kept = [preset.id for preset in self._coverage.presets if preset.state is PresetState.BUNDLE]
        self._actions.review_new([*kept, *self._added_presets()], self._changed_limits())


async def confirm_install(parent: QWidget, plan: InstallPlan) -> bool:
    facts = [
        (
            "check",
            tr("Replaces the backend in {presets}", presets=spell_presets(plan.presets)),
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
            tr("A --patch file overrides the bundle, and SIWC Desktop cannot see it."),
        ),
    ]
    if plan.dropped:
        lost = tr("No longer includes {presets}", presets=spell_presets(plan.dropped))
        facts.insert(1, ("warning", lost, tr("This bundle takes the place of the installed one.")))
    body = Card(*(Row(title, text, leading=Icon(icon)) for icon, title, text in facts))
    title = tr("Install the bundle in profile {profile}?", profile=plan.profile)
    return await confirm(parent, title, "", tr("Install"), body=body)


async def confirm_rollback(parent: QWidget, profile: str) -> bool:
    return await confirm(
        parent,
        tr("Roll back the bundle in profile {profile}?", profile=profile),
        tr(
            "DSH's own presets return, and the plugin handles their summaries. Your own changes, "
            "your sessions and the summaries already made all stay."
        ),
        tr("Roll back"),
        destructive=True,
    )
