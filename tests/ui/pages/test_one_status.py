"""Get started, the Harness page, `siwc dsh status` and the doctor agree, on the real DSH."""

import asyncio
import codecs
from contextlib import aclosing

import pytest
from msgspec.structs import replace

from siwc_desktop.diagnostics.harness import HarnessChecks
from siwc_desktop.dsh.bridge.plugin_reports import Part, PartState, PluginReport, save_report
from siwc_desktop.dsh.compaction.deploy import install
from siwc_desktop.dsh.compaction.prepare import prepare
from siwc_desktop.dsh.compaction.survey import take_survey
from siwc_desktop.dsh.contract import PLUGIN_PACKAGE, PROVIDER_ID
from siwc_desktop.dsh.harness import Harness
from siwc_desktop.dsh.host.packages import add_package
from siwc_desktop.dsh.plugin.launcher import current_launcher, plugin_package
from siwc_desktop.ui.kit.indicators import Pill
from tests.support.commands import Siwc
from tests.support.dsh import link_folder
from tests.support.waiting import until
from tests.support.window import find, go, open_window, sees, text_of, visible


def rival(home, dsh_home, profile):
    dsh_home.add_bundle("sdk", "rival", "- insert: [{name: rival}]", f"registerAdapter(['{PROVIDER_ID}'])")


def disabled(home, dsh_home, profile):
    profile.patch_paths[0].write_text(f"- {{id: {PLUGIN_PACKAGE}, disabled: true}}\n")


def stale(home, dsh_home, profile):
    add_package(home.root, profile, plugin_package(replace(current_launcher(home), command=("/old/siwc",))))


def outdated(home, dsh_home, profile):
    (profile.shared_modules / PLUGIN_PACKAGE / "old.js").touch()


def part_off(home, dsh_home, profile):
    parts = {"images": Part(PartState.OFF, "gone"), "guard": Part(PartState.ON)}
    save_report(home.root, PluginReport(1, str(profile.home), profile.name, profile.cli.version, parts))


def linked(home, dsh_home, profile):
    copy = profile.shared_modules / PLUGIN_PACKAGE
    link_folder(copy, copy.rename(dsh_home.user / "checkout"))


def bom(home, dsh_home, profile):
    profile.manifest_path.write_bytes(codecs.BOM_UTF8 + profile.manifest_path.read_bytes())


def plugin_only(home, dsh_home, profile):
    """As the plugin's install leaves it."""


def bundled(home, dsh_home, profile):
    install(home.root, profile, prepare(take_survey(profile)).bundle)


def bad_limit(home, dsh_home, profile):
    bundled(home, dsh_home, profile)
    profile.patch_paths[0].write_text("- {id: compaction-siwc, config: {maxSummaryBytes: 0}}\n")


ATTENTION = "Needs attention"
#: The command's state, the Harness page's label, the label of Connect DSH, and the doctor's finding.
EXPECTED = {
    rival: ("blocked", ATTENTION, ATTENTION, "ROUTE_TAKEN"),
    disabled: ("blocked", ATTENTION, ATTENTION, "PLUGIN_OVERRIDDEN"),
    stale: ("stale", "Needs update", ATTENTION, "PLUGIN_STALE"),
    outdated: ("stale", "Update available", "Done", "PLUGIN_STALE"),
    part_off: ("ready", "Connected", "Done", "PLUGIN_PART_OFF"),
    linked: ("linked", "Linked", ATTENTION, "INSTALL_LINKED"),
    bom: ("blocked", ATTENTION, ATTENTION, "PROFILE_HAS_BOM"),
    bad_limit: ("blocked", ATTENTION, ATTENTION, "SIWC_COMPACTION_CONFIG_INVALID"),
    plugin_only: ("ready", "Connected", "Done", "passed"),
    bundled: ("ready", "Connected", "Done", "passed"),
}


async def test_nothing_says_that_compaction_works_while_its_part_is_off(provider, home, dsh_home):
    dsh_home.install(home)
    profile, parts = dsh_home.profile("sdk"), {"summaries": Part(PartState.OFF, "gone")}
    save_report(home.root, PluginReport(1, str(profile.home), "sdk", profile.cli.version, parts))
    async with open_window(provider, "compaction", environ=dsh_home.env) as window:
        await sees(window, "Long sessions cannot be compacted.")
        assert await label_of(window, "Whole profile") == ATTENTION
        assert "Compaction works" not in text_of(window)
        finding = await HarnessChecks(provider, provider._parts.network, window.context.harness).compaction()
    assert (finding.verdict, finding.code) == ("warning", "PLUGIN_PART_OFF")
    siwc, status = Siwc(home, **dsh_home.variables), ("compaction", "status", "--profile", "sdk")
    (preset,) = (await asyncio.to_thread(siwc.json, *status))["presets"]
    assert preset["problem"]["code"] == "PLUGIN_PART_OFF"
    assert ATTENTION in (await asyncio.to_thread(siwc, *status)).stdout


async def label_of(window, name):
    [pill] = await until(lambda: (row := find(window, name)) and visible(row, Pill))
    return pill.text()


@pytest.mark.parametrize("arrange", EXPECTED)
async def test_all_four_agree(provider, home, dsh_home, arrange):
    dsh_home.install(home)
    arrange(home, dsh_home, dsh_home.profile("sdk"))

    [command] = Siwc(home, **dsh_home.variables).json("dsh", "status")["profiles"]
    async with aclosing(Harness(home, dsh_home.env)) as harness:
        doctor = HarnessChecks(provider, provider._parts.network, harness)
        plugin, compaction = await asyncio.gather(doctor.plugin(), doctor.compaction())
    async with open_window(provider, environ=dsh_home.env) as window:
        step = await label_of(window, "Connect DSH")
        row = await label_of(await go(window, "harness"), "sdk")
        row_has_loss = "Images are not sent" in text_of(window.page)
        row_has_bundle = "Compaction bundle" in text_of(window.page)

    assert (command["overall"], row, step, plugin.code or plugin.verdict) == EXPECTED[arrange]
    assert [command["partsOff"] == ["images"], row_has_loss] == [arrange is part_off] * 2
    assert (plugin.verdict == "failed") == (not command["connected"])
    assert [command["compactionRepaired"], row_has_bundle] == [arrange is bundled] * 2
    assert (command["compaction"] is not None) == (compaction.verdict == "failed") == (arrange is bad_limit)
