"""The checks of DSH, against the real one and a real bridge."""

import sys

import pytest

from siwc_desktop.diagnostics.doctor import Check, examine
from siwc_desktop.diagnostics.findings import Verdict
from siwc_desktop.diagnostics.harness import HarnessChecks
from siwc_desktop.dsh.compaction.deploy import install
from siwc_desktop.dsh.compaction.prepare import prepare
from siwc_desktop.dsh.compaction.survey import take_survey
from siwc_desktop.dsh.harness import Harness
from siwc_desktop.dsh.host.packages import add_package
from siwc_desktop.dsh.plugin.launcher import Launcher, plugin_package
from tests.support.dsh import DshHome, write_program


async def codes(provider, dsh):
    findings = await examine(provider, dsh.env)
    checks = Check.DSH, Check.PLUGIN, Check.BRIDGE, Check.COMPACTION
    return [findings[check].code or findings[check].verdict for check in checks]


async def test_each_step_of_setting_up_is_seen_and_nothing_is_changed(provider, home, tmp_path):
    dsh = DshHome(tmp_path)
    assert await codes(provider, dsh) == ["passed", "PLUGIN_NOT_INSTALLED", "passed", "skipped"]
    dsh.install(home, "web")
    assert await codes(provider, dsh) == ["passed"] * 4
    profile = dsh.profile("web")
    install(home.root, profile, prepare(take_survey(profile)).bundle)
    before = dsh.snapshot()
    assert await codes(provider, dsh) == ["passed"] * 4
    assert dsh.snapshot() == before


async def test_the_handshake_is_with_the_command_that_dsh_would_start(provider, home, tmp_path):
    dsh = DshHome(tmp_path)
    moved = Launcher((str(tmp_path / "moved" / "siwc"), "bridge"), str(home.root), home.sandbox_url)
    add_package(home.root, dsh.profile("sdk"), plugin_package(moved))
    assert (await codes(provider, dsh))[1:3] == ["PLUGIN_STALE", "BRIDGE_MISSING"]


async def test_a_bridge_on_another_route_is_noticed(far_provider, http_proxy, monkeypatch):
    # The bridge goes to the sandbox, which is direct; this provider goes through the proxy.
    monkeypatch.setenv("HTTPS_PROXY", http_proxy.url)
    finding = await HarnessChecks(
        far_provider, far_provider._parts.network, Harness(far_provider.home, {})
    ).bridge()
    assert finding.code == "BRIDGE_ROUTE_DIFFERS"
    assert f"is direct, but this app's is {http_proxy.url}" in finding.message


@pytest.mark.skipif(sys.platform == "win32", reason="uses a shell script for another version of DSH")
@pytest.mark.parametrize(
    ("version", "verdict", "code"),
    [
        ("0.2.2", Verdict.PASSED, None),
        ("0.1.5", Verdict.FAILED, "DSH_VERSION_UNSUPPORTED"),
    ],
)
async def test_other_versions_of_dsh(provider, tmp_path, version, verdict, code):
    command = write_program(tmp_path / "dsh", f"echo {version}")
    finding = (await examine(provider, {"SIWC_DSH": str(command), "DSH_HOME": str(tmp_path)}))[Check.DSH]
    assert (finding.verdict, finding.code) == (verdict, code)
