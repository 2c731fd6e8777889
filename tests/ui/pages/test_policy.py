import json

import pytest
import yaml
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QScrollArea

from siwc_desktop.core.policy.declarations import SETTINGS
from siwc_desktop.core.settings import SettingsFile
from tests.support.waiting import until
from tests.support.window import (
    choose_path,
    click,
    dialog,
    find,
    open_window,
    pick,
    sees,
    settle,
    text_of,
    type_into,
)

LONG_WAIT = {"responseHeadersTimeoutMs": 90_000, "maxRetries": 1}


def smallest_window(provider):
    return open_window(provider, "policy", size=(800, 560))


def saved(window):
    return SettingsFile(window.context.provider.home.settings_file).read().policy_values


def save_elsewhere(window, values):
    SettingsFile(window.context.provider.home.settings_file).update_blocking(
        lambda stored: stored.with_policy(values)
    )


async def save(window):
    await click(window, "Save")
    await sees(window, "Applies to DSH")


async def test_every_declared_setting_has_a_control_and_all_fit(provider):
    async with smallest_window(provider) as window:
        assert all(find(window.page.form, each.title) for each in SETTINGS.values())
        for each in SETTINGS.values():
            window.page.draft.type(each, "x" * 200)
        window.page.redraw()
        await settle()
        area = window.page.findChild(QScrollArea)
        assert area.widget().width() <= area.viewport().width()


async def test_problems_show_together_beside_their_fields_and_one_click_fixes_each(provider):
    async with smallest_window(provider) as window:
        type_into(find(window, "Headers timeout"), "90s")
        type_into(find(window, "Idle timeout"), "soon")
        assert "explicitly to 0 or 1. Each retry can wait" in text_of(find(window, "Retries").parentWidget())
        assert "such as 90s" in text_of(find(window, "Idle timeout").parentWidget())
        assert "2 problems" in text_of(window)
        assert "6 × 90 s = 540 s, over the 360 s budget" in text_of(window)
        assert not find(window, "Save").isEnabled()

        await click(window, "Use 1")
        assert "At most 1 with a headers timeout of 90 s. Each retry can wait" in text_of(window)
        await click(window, "Use the default, 2 min")
        assert "2 × 90 s = 180 s of the 360 s budget" in text_of(window)
        assert "not a deadline for the whole step" in text_of(window)
        assert "Headers ≤ 90 s" in window.page.picture.clocks.accessibleDescription()
        await save(window)
        assert saved(window) == LONG_WAIT


async def test_the_keyboard_alone_types_fixes_and_saves(provider):
    async with smallest_window(provider) as window:
        window.activateWindow()
        field = find(window, "Headers timeout")
        field.setFocus()
        await until(field.hasFocus)
        QTest.keyClicks(field, "1.5 min")
        assert field.text() == "1.5 min"
        for expected in ("Use the default for Retries", "Use 1"):
            QTest.keyClick(QApplication.focusWidget(), Qt.Key.Key_Tab)
            assert QApplication.focusWidget() is (find(window, expected) or find(window, "Retries"))
        assert field.text() == "90 s"
        QTest.keyClick(QApplication.focusWidget(), Qt.Key.Key_Space)
        assert find(window, "Retries").hasFocus()
        QTest.keyClick(QApplication.focusWidget(), Qt.Key.Key_S, Qt.KeyboardModifier.ControlModifier)
        await until(lambda: saved(window) == LONG_WAIT)


async def test_show_scrolls_to_a_problem_out_of_view(provider):
    async with smallest_window(provider) as window:
        field = find(window, "Output size")
        type_into(field, "lots")
        await click(window, "Show")
        assert window.focusWidget() is field
        assert not field.visibleRegion().isEmpty()


async def test_set_to_the_default_differs_from_unset(provider):
    async with smallest_window(provider) as window:
        type_into(find(window, "Retries"), "5")
        await save(window)
        assert saved(window) == {"maxRetries": 5}
        await click(window, "Use the default for Retries")
        await save(window)
        assert (saved(window), find(window, "Retries").text()) == ({}, "")


async def test_flipping_a_switch_twice_changes_nothing(provider):
    async with smallest_window(provider) as window:
        await click(window, "Record timing")
        assert window.page.draft.accepted() == {"timing": True}
        await click(window, "Record timing")
        assert "Applies to DSH" in text_of(window)


async def test_the_form_and_the_text_stay_in_step(provider):
    async with smallest_window(provider) as window:
        source = window.page.source
        type_into(find(window, "Idle timeout"), "45s")
        await click(window, "JSON")
        assert json.loads(source.toPlainText())["requestPolicy"] == {"streamIdleTimeoutMs": 45_000}

        source.setPlainText("maxRetry: 2\nlimits:\n  maxEventBytes: 1 MiB\n")
        assert "Line 1, 'maxRetry': There is no such setting. Did you mean maxRetries?" in text_of(window)
        await click(window, "Rename to maxRetries")
        await click(window, "YAML")
        assert yaml.safe_load(source.toPlainText())["requestPolicy"] == {"maxRetries": 2}

        await click(window, "Form")
        assert [find(window, name).text() for name in ("Idle timeout", "Retries", "Event size")] == [
            "",
            "2",
            "1 MiB",
        ]


async def test_unreadable_text_is_kept_until_it_is_corrected_or_reverted(provider):
    async with smallest_window(provider) as window:
        await click(window, "YAML")
        window.page.source.setPlainText("maxRetries: [1")
        await click(window, "Form")
        assert (window.page.view.value(), window.page.source.toPlainText()) == ("yaml", "maxRetries: [1")
        assert "is not valid YAML" in text_of(window)
        assert not find(window, "Save").isEnabled()
        await click(window, "Revert")
        assert "Applies to DSH" in text_of(window)


async def test_export_reset_and_import(provider, tmp_path):
    async with smallest_window(provider) as window:
        path = tmp_path / "策略.yaml"
        save_elsewhere(window, LONG_WAIT)
        await until(lambda: find(window, "Retries").text() == "1")
        await pick(window, "More policy actions", "Export…")
        await choose_path(window, path)
        await until(path.exists)
        assert yaml.safe_load(path.read_text())["requestPolicy"] == LONG_WAIT

        await pick(window, "More policy actions", "Reset to defaults")
        assert saved(window) == LONG_WAIT
        await save(window)
        await pick(window, "More policy actions", "Import…")
        await choose_path(window, path)
        await sees(window, "Unsaved changes")
        assert (window.page.draft.accepted(), saved(window)) == (LONG_WAIT, {})


async def test_a_failed_import_keeps_the_edits(provider, tmp_path):
    async with smallest_window(provider) as window:
        (tmp_path / "other.json").write_text("[1, 2]")
        type_into(find(window, "Retries"), "2")
        await pick(window, "More policy actions", "Import…")
        await choose_path(window, tmp_path / "other.json")
        await sees(window, "does not hold key: value pairs")
        assert find(window, "Retries").text() == "2"


@pytest.mark.parametrize(
    ("answer", "page", "result"),
    [("Cancel", "policy", {}), ("Discard", "timing", {}), ("Save", "timing", {"maxRetries": 2})],
)
async def test_leaving_asks_about_unsaved_changes(provider, answer, page, result):
    async with smallest_window(provider) as window:
        policy = window.page
        type_into(find(window, "Retries"), "2")
        window.go("timing")
        await click(await dialog(window), answer)
        await until(lambda: window.page.name == page)
        assert (saved(window), policy.draft.changed) == (result, answer == "Cancel")


async def test_an_invalid_draft_is_not_offered_for_saving(provider):
    async with smallest_window(provider) as window:
        type_into(find(window, "Retries"), "always")
        window.go("timing")
        question = await dialog(window)
        assert find(question, "Save") is None
        await click(question, "Cancel")


async def test_a_change_from_another_process_is_not_overwritten(provider):
    async with smallest_window(provider) as window:
        type_into(find(window, "Retries"), "2")
        save_elsewhere(window, {"catalogTimeoutMs": 9000})
        find(window, "Save").click()
        await sees(window, "Model list timeout is now 9 s.")
        assert saved(window) == {"catalogTimeoutMs": 9000}
        await click(window, "Keep my edits")
        await save(window)
        assert saved(window) == {"catalogTimeoutMs": 9000, "maxRetries": 2}


async def test_a_save_that_cannot_be_written_keeps_the_edits(provider):
    provider.home.settings_file.with_suffix(".lock").mkdir(parents=True)
    async with smallest_window(provider) as window:
        type_into(find(window, "Retries"), "2")
        await click(window, "Save")
        await sees(window, "STORE_UNWRITABLE")
        assert find(window, "Save").isEnabled()


async def test_a_hand_broken_file_is_reported_left_intact_and_costs_no_edits(provider):
    async with smallest_window(provider) as window:
        type_into(find(window, "Retries"), "2")
        path = provider.home.settings_file
        path.parent.mkdir(exist_ok=True)
        path.write_text("{oops")
        find(window, "Save").click()
        await sees(window, "Open data folder")
        assert (find(window, "Save"), path.read_text()) == (None, "{oops")
        path.unlink()
        await click(window, "Try again")
        await save(window)
        assert saved(window) == {"maxRetries": 2}
        assert "SETTINGS_INVALID" not in text_of(window)
