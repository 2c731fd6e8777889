import asyncio
import json
import subprocess
import sys
import threading

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QCheckBox, QComboBox

from siwc_desktop.dsh.compaction import verdict
from siwc_desktop.dsh.compaction.bundle import read_bundle, write_bundle
from siwc_desktop.dsh.compaction.deploy import install
from siwc_desktop.dsh.compaction.prepare import prepare
from siwc_desktop.dsh.compaction.survey import installed_bundle, take_survey
from siwc_desktop.dsh.contract import PATCH
from siwc_desktop.dsh.harness import Harness
from siwc_desktop.dsh.host.profile_files import read_profile
from siwc_desktop.ui.kit.indicators import Pill
from siwc_desktop.ui.pages.compaction.review import ReviewPane
from tests.support.presets import group, inserted, large_bundle, preset, tool
from tests.support.waiting import until
from tests.support.window import choose_path, click, dialog, find, open_window, pick, sees, text_of, visible

NO_DSH = {"PATH": ""}


def selected(window):
    window.page.pane.viewer.view.copy()
    return QApplication.clipboard().text().strip()


async def test_without_dsh_the_sample_is_reviewed_by_keyboard_in_the_smallest_window(provider, tmp_path):
    async with open_window(provider, "compaction", size=(800, 560), environ=NO_DSH) as window:
        await sees(window, "DeepSeek Harness was not found")
        QTest.keyClick(find(window, "Open the sample bundle"), Qt.Key.Key_Return)
        await sees(window, "It cannot be installed.")

        assert "nothing else changed" in text_of(window)
        assert not find(window, "Install…").isEnabled()
        viewer = window.page.pane.viewer
        assert (window.width(), window.height()) == (800, 560)
        assert viewer.height() > window.height() / 2
        assert window.focusWidget() is viewer.view

        await pick(window, "More compaction actions", "Save this bundle…")
        await choose_path(window, tmp_path / "saved")
        await until((tmp_path / "saved").exists)
        assert b"preset-coding" in read_bundle(tmp_path / "saved").patch

        QTest.keyClick(viewer.view, Qt.Key.Key_Escape)
        await sees(window, "DeepSeek Harness was not found")


async def test_without_dsh_an_edited_bundle_opens_and_each_finding_leads_to_its_line(provider, tmp_path):
    bundle = large_bundle(400)
    manifest = json.dumps(json.loads(bundle.manifest) | {"scripts": {}}, indent=2).encode()
    patch = bundle.patch.replace(b"maxBytes: 1007", b"maxBytes: <b>7</b>")
    write_bundle(bundle._replace(manifest=manifest, patch=patch), tmp_path / "edited", None)

    async with open_window(provider, "compaction", environ=NO_DSH) as window:
        await sees(window, "DeepSeek Harness was not found")
        await pick(window, "More compaction actions", "Open a bundle…")
        await choose_path(window, tmp_path / "edited")
        await sees(window, "2 unexpected changes")
        await window.page.loading.wait()

        findings = find(window, "Unexpected changes")
        for row, line in enumerate(['"scripts": {}', "maxBytes: <b>7</b>"]):
            findings.setCurrentItem(findings.topLevelItem(row))
            QTest.keyClick(findings, Qt.Key.Key_Return)
            await until(lambda line=line: selected(window) == line)
        assert not find(window, "Install…").isEnabled()

        (tmp_path / "edited" / PATCH).write_text("- a: 1\n  a: 2\n")
        window.page.open_path(tmp_path / "edited" / PATCH)
        await sees(window, "cordis.patch.yml, line 2, is not valid YAML")
        window.page.open_path(tmp_path)
        await sees(window, "is not a compaction bundle")


async def test_install_waits_for_the_verdict_and_takes_the_bytes_on_screen(
    provider, dsh_home, tmp_path, monkeypatch
):
    dsh_home.install(provider.home, "sdk-minimal")
    profile = dsh_home.profile("sdk-minimal")
    write_bundle(bundle := prepare(take_survey(profile)).bundle, tmp_path / "saved", profile)
    release, judge = threading.Event(), verdict.judge
    monkeypatch.setattr(verdict, "judge", lambda bundle: release.wait(60) and judge(bundle))

    async with open_window(provider, "account", environ=dsh_home.env) as window:
        window.open_bundle(tmp_path / "saved")
        await sees(window, "Install waits for the verdict.")
        assert window.page.pane.viewer.view.document.diff.changes
        assert not find(window, "Install…").isEnabled()
        (tmp_path / "saved" / PATCH).write_text("- {id: swapped-after-review, disabled: true}\n")
        release.set()

        await click(window, "Install…")
        await click(await dialog(window), "Install")
        await sees(window, "Compaction works on your plan")
        assert installed_bundle(read_profile(profile)) == bundle

        assert not find(window, "Review bundle").isEnabled()
        await click(window, "Options")
        QTest.keyClick(find(window, "Summary timeout", QComboBox), Qt.Key.Key_Down)
        await click(window, "Review bundle")
        await sees(window, "Summary timeout: 2 min")
        profile.patch_paths[0].write_text("- {id: image-offload, disabled: true}\n")
        await click(window, "Install…")
        await click(await dialog(window), "Install")
        await sees(window, "has changed since this bundle was prepared")
        assert installed_bundle(read_profile(profile)) == bundle


async def test_the_plugin_is_enough_and_a_bundle_can_be_added_and_rolled_back(provider, dsh_home):
    def labels():
        return [pill.text() for pill in visible(window.page, Pill)]

    async with open_window(provider, "compaction", environ=dsh_home.env) as window:
        await sees(window, "Compaction is automatic once the plugin is installed.")
        await asyncio.to_thread(dsh_home.install, provider.home, "web")
        await click(window, "Refresh")
        await sees(window, "Compaction works on your plan")
        assert labels() == ["Automatic"] * 4
        await provider._parts.settings.update(
            lambda settings: settings.with_policy({"summaryTimeoutMs": 420_000})
        )
        await sees(window, "7 min")

        await pick(window, "More compaction actions", "Open the sample bundle")
        await sees(window, "It cannot be installed.")
        assert not find(window, "Install…").isEnabled()
        await click(window, "Back")

        await click(window, "Options")
        QTest.keyClick(find(window, "Include standard", QCheckBox), Qt.Key.Key_Space)
        await click(window, "Review bundle")
        await click(window, "Install…")
        await click(await dialog(window), "Install")
        await sees(window, "The bundle is installed.")
        assert labels() == ["Automatic", "Bundle", "Bundle", "Bundle"]

        await click(window, "Roll back…")
        await click(await dialog(window), "Roll back")
        await sees(window, "The bundle was removed.")
        assert labels() == ["Automatic"] * 4


async def test_a_stale_preset_shows_what_changed(provider, dsh_home):
    dsh_home.install(provider.home, "sdk-minimal")
    dsh_home.add_bundle("sdk-minimal", "team", inserted(preset("team")))
    profile = dsh_home.profile("sdk-minimal")
    await asyncio.to_thread(install, provider.home.root, profile, prepare(take_survey(profile)).bundle)
    (profile.shared_modules / "team" / "p.yml").write_text(inserted(preset("team", tool(9) + group())))

    async with open_window(provider, "compaction", environ=dsh_home.env) as window:
        await sees(window, "The bundle is out of date")

        await click(window, "Review new bundle")
        await sees(window, "Nothing is installed yet.")
        await click(window, "Back")

        await click(window, "What changed")
        await sees(window, "This preset has changed since the bundle copied it")
        assert "tool-9" in window.page.pane.viewer.view.document.diff.patch("a", "b")
        await click(window, "Review new bundle")
        await sees(window, "Nothing is installed yet.")


async def test_a_diff_is_painted_before_its_bundle_is_judged(provider, tmp_path, monkeypatch):
    events, judge = [], Harness.judge_bundle
    monkeypatch.setattr(ReviewPane, "paintEvent", lambda *_: events.append("paint"))
    monkeypatch.setattr(Harness, "judge_bundle", lambda *given: events.append("judge") or judge(*given))
    write_bundle(large_bundle(4), tmp_path / "saved", None)
    async with open_window(provider, "account", environ=NO_DSH) as window:
        window.open_bundle(tmp_path / "saved")
        await until(lambda: "judge" in events)
    assert events[0] == "paint"


def test_the_page_can_paint_a_diff_before_it_imports_a_parser_or_looks_for_dsh():
    pages = ", ".join(f"siwc_desktop.ui.pages.{name}.page" for name in ("compaction", "harness"))
    script = f"import sys, {pages}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"yaml", "httpx", "cryptography", "siwc_desktop.dsh.host.profiles"} & set(loaded)
