"""The two confirmations."""

from PySide6.QtWidgets import QWidget

from siwc_desktop.base.i18n import tr
from siwc_desktop.dsh.compaction.deploy import InstallPlan
from siwc_desktop.dsh.contract import spell_presets
from siwc_desktop.ui.kit.dialogs import confirm
from siwc_desktop.ui.kit.groups import Card, Row
from siwc_desktop.ui.kit.indicators import Icon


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
            tr("A file given that way when DSH starts outranks the repair, and cannot be seen from here."),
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
