"""Exporting all settings, and importing them after a look at what changes."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from siwc_desktop.base.i18n import tr, trn
from siwc_desktop.core.transfer.file import SUGGESTED_NAME, export_file, read_file
from siwc_desktop.ui.kit.buttons import Kind
from siwc_desktop.ui.kit.dialogs import Dialog, confirm, pick_file, pick_save_path
from siwc_desktop.ui.kit.feedback import Notice
from siwc_desktop.ui.kit.groups import Card, Row, ValueRow
from siwc_desktop.ui.kit.layout import boxed, vbox
from siwc_desktop.ui.kit.theme import Tone
from siwc_desktop.ui.pages.plans import fitted

if TYPE_CHECKING:
    from siwc_desktop.core.transfer.comparison import Change
    from siwc_desktop.core.transfer.plan import ImportPlan
    from siwc_desktop.ui.shell.window import Window

_MOST_ROWS = 40
#: A title and its values share a line up to this many characters.
_ONE_LINE = 56


async def export_settings(window: Window) -> None:
    provider = window.context.provider
    if path := await pick_save_path(window, tr("Export settings"), SUGGESTED_NAME, _file_kinds()):
        await asyncio.to_thread(export_file, provider.read_settings(), path, provider.home.root)
        window.toast(tr("Exported, without sign-ins or passwords"))


async def import_settings(window: Window) -> None:
    provider = window.context.provider
    if not (path := await pick_file(window, tr("Import settings"), _file_kinds())):
        return
    await window.warmed.wait()
    plan = await provider.plan_import(await asyncio.to_thread(read_file, path))
    if not plan.changes:
        await _say_nothing_changes(window, plan)
        return
    count = len(plan.changes)
    text = trn("{count} setting will change.", "{count} settings will change.", count)
    # With a warning, Enter must not be enough.
    risky, body = bool(plan.warnings), fitted(_plan_view(plan), window)
    if await confirm(window, tr("Import these settings?"), text, tr("Import"), destructive=risky, body=body):
        await provider.import_settings(plan)
        window.notice_changes()
        if plan.after.language != plan.before.language:
            await window.change_language(plan.after.language)
        window.toast(tr("Imported. DSH uses these settings from its next request."))


async def _say_nothing_changes(window: Window, plan: ImportPlan) -> None:
    text = "\n\n".join(plan.notes) or tr("You have these settings already.")
    dialog = Dialog(window, tr("Nothing needs to change"), text)
    dialog.add_button(tr("Close"), 0, Kind.PRIMARY)
    await dialog.ask()


def _plan_view(plan: ImportPlan) -> QWidget:
    parts: list[QWidget] = [Notice(Tone.WARNING, "", text) for text in plan.warnings]
    parts += [Notice(Tone.INFO, "", text) for text in plan.notes]
    rows = [_row(each) for each in plan.changes[:_MOST_ROWS]]
    if (rest := len(plan.changes) - len(rows)) > 0:
        rows.append(Row(tr("And {count:,} more", count=rest), tr("“siwc settings import” lists them all.")))
    view = boxed(vbox(*parts, *([Card(*rows)] if rows else []), spacing=10))
    view.setAccessibleName(tr("What changes"))
    return view


def _row(change: Change) -> Row:
    values = f"{change.in_words(change.old)} → {change.in_words(change.new)}"
    return (
        ValueRow(change.title, values)
        if len(change.title + values) <= _ONE_LINE
        else Row(change.title, values)
    )


def _file_kinds() -> str:
    return tr("Settings (*.json);;All files (*)")
