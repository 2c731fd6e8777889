import os

import pytest

from siwc_desktop.base.codes import Code
from siwc_desktop.diagnostics.findings import Finding, Verdict, passed
from siwc_desktop.diagnostics.selftest import Result, SelfTestStep, remembered
from siwc_desktop.diagnostics.selftest.results import remember
from siwc_desktop.dsh.host.location import Location, location_file
from siwc_desktop.dsh.host.profiles import Cli
from siwc_desktop.ui.pages.self_test import SelfTestGroup
from tests.support.dsh import DesktopApp, HangingDsh
from tests.support.waiting import until
from tests.support.window import click, dialog, open_window, sees, text_of


@pytest.fixture
async def group(provider):
    async with open_window(provider, "policy") as window:
        yield window.page.add(SelfTestGroup(window.page, "Self-test"))


async def test_it_shows_the_last_result_until_the_version_changes(group, home, tmp_path):
    cli = Cli(tmp_path / "dsh", tmp_path, {})
    findings = {
        SelfTestStep.TURN: passed("Chat works."),
        SelfTestStep.IMAGE: Finding(Verdict.FAILED, "No <b>image</b>.", "Update.", Code.SELF_TEST_FAILED),
    }
    remember(home, Result(str(cli.path), "1.0.0", 0, findings))
    group.show_for(cli, "1.0.0")
    await sees(group, "Needs attention: Image.")
    assert "No <b>image</b>." in text_of(group)
    assert "Chat works." not in text_of(group)
    group.show_for(cli, "1.1.0")
    await sees(group, "DSH 1.1.0 has not been tested yet")
    assert "No <b>image</b>." not in text_of(group)


async def test_stop_ends_dsh_and_offers_the_test_again(group, tmp_path):
    hanging = HangingDsh(tmp_path)
    group.show_for(Cli(tmp_path / "bin" / "dsh", tmp_path, os.environ), "1.0.0")
    await click(group, "Run self-test")
    await until(hanging.runs)
    assert "Checking…" in text_of(group)
    await click(group, "Stop")
    await sees(group, "DSH 1.0.0 has not been tested yet")
    await until(lambda: not hanging.alive())
    assert "Checking…" not in text_of(group)


async def test_connecting_tests_each_command_though_one_profile_fails(signed_in, dsh_home):
    app = DesktopApp(dsh_home)
    app.open_once()
    dsh_home.variables |= {"SIWC_DSH": str(dsh_home.command), "SIWC_HOME": str(signed_in.home.root)}
    location_file(signed_in.home.root).update_blocking(lambda _: Location(command=str(app.command)))
    dsh = dsh_home.find()
    await signed_in.acknowledge_plan_notice()
    async with open_window(signed_in, "harness", environ=dsh_home.env) as window:
        window.page.start_connecting([dsh.profile(name) for name in ("desktop", "web", "acp")])
        question = await dialog(window)
        await sees(question, str(dsh.profile("acp").manifest_path))
        dsh.profile("acp").folder.write_text("A file is in the way.")
        await click(question, "Connect")
        await sees(window, "DSH is connected in desktop, web.")
        groups = window.findChildren(SelfTestGroup)
        await until(lambda: all("passed the self-test" in text_of(each) for each in groups), timeout=90)
        assert [each.isVisible() for each in groups] == [True, True]
        assert "Unknown" not in text_of(window)
    assert all(remembered(signed_in.home, cli.path, cli.version) for cli in (dsh.cli, dsh.desktop_cli))
