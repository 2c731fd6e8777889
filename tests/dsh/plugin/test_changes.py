import json
import sys

import pytest

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.home import Home
from siwc_desktop.dsh.compaction import deploy
from siwc_desktop.dsh.compaction.prepare import prepare
from siwc_desktop.dsh.compaction.survey import take_survey
from siwc_desktop.dsh.contract import (
    OUR_BACKEND,
    PATCH,
    PLUGIN_PACKAGE,
    PROVIDER_ID,
    STOCK_BACKEND,
    bundle_package,
)
from siwc_desktop.dsh.host import packages
from siwc_desktop.dsh.host.manifest import read_files
from siwc_desktop.dsh.host.manifest_edits import create_profile
from siwc_desktop.dsh.host.packages import installed, remove_package
from siwc_desktop.dsh.host.profile_files import read_profile
from siwc_desktop.dsh.plugin.changes import carry_out, plan_install, plan_uninstall
from siwc_desktop.dsh.plugin.launcher import current_launcher, plugin_package
from siwc_desktop.dsh.plugin.plans import Operation
from siwc_desktop.dsh.states import PluginState
from siwc_desktop.dsh.status import profile_coverage, profile_status
from tests.released.samples import RELEASE_0_1_0
from tests.support.dsh import DesktopApp, write_program
from tests.support.hosts import SdkHost, backend_rows, other_provider_rows
from tests.support.presets import preset


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "data", "http://127.0.0.1:9")


def install_bundle(home, profile):
    deploy.install(home.root, profile, prepare(take_survey(profile)).bundle)


def test_uninstall_removes_the_bundle_first_and_restores_the_profile(dsh_home, home, monkeypatch):
    profile, before = dsh_home.profile("web"), dsh_home.dump("web").stdout
    carry_out(home, plan_install(home, read_profile(profile)))
    report = profile_status(home, read_profile(profile))
    assert (report.state, report.compaction, report.bundle_in_force) == ("ready", None, False)
    install_bundle(home, profile)
    report = profile_status(home, read_profile(profile))
    assert (report.compaction, report.bundle_in_force, report.plan) == (None, True, None)

    unlisted, set_listed = [], packages.set_listed
    monkeypatch.setattr(
        packages, "set_listed", lambda *given: (unlisted.append(given[1]), set_listed(*given))
    )
    carry_out(home, plan_uninstall(home, read_profile(profile)))
    assert unlisted == [bundle_package("web"), PLUGIN_PACKAGE]
    assert dsh_home.dump("web").stdout == before


def test_a_bundle_left_without_the_plugin_is_reported_and_removable(dsh_home, home):
    profile = dsh_home.profile("sdk")
    dsh_home.install(home)
    install_bundle(home, profile)
    remove_package(home.root, profile, PLUGIN_PACKAGE)
    report = profile_status(home, read_profile(profile))
    assert ([problem.code for problem in report.problems], report.removable) == (["PLUGIN_MISSING"], True)
    carry_out(home, plan_uninstall(home, read_profile(profile)))
    assert installed(profile, bundle_package("sdk")) is None


def test_only_the_plan_that_was_shown_is_carried_out(dsh_home, home):
    profile = dsh_home.profile("sdk")
    shown = plan_install(home, read_profile(profile))
    assert (shown.action, dsh_home.snapshot()) == (Operation.INSTALL, {})
    dsh_home.install(home._replace(sandbox_url=None))
    before = dsh_home.snapshot()
    with pytest.raises(SiwcError, match="PLAN_OUTDATED"):
        carry_out(home, shown)
    assert dsh_home.snapshot() == before

    update = plan_install(home, read_profile(profile))
    assert (update.action, update.descriptions[-1].detail) == (Operation.UPDATE, home.sandbox_url)
    carry_out(home, update)
    carry_out(home, update)  # As when another process got there first.
    assert plan_install(home, read_profile(profile)).steps == ()


@pytest.mark.parametrize(
    ("version", "obstacle"), [("0.2.2", None), ("0.3.0", None), ("0.1.9", "DSH_VERSION_UNSUPPORTED")]
)
def test_another_dsh_version_is_explained(dsh_home, home, tmp_path, version, obstacle):
    dsh_home.install(home)
    script = f'[ "$1" = --version ] && echo {version} || exec "{dsh_home.command}" "$@"'
    dsh_home.variables["SIWC_DSH"] = str(write_program(tmp_path / "dsh", script))
    report = profile_status(home, read_profile(dsh_home.profile("sdk")))
    assert (report.obstacle and report.obstacle.code) == obstacle
    assert (report.state, report.compaction) == ("blocked" if obstacle else "ready", None)
    assert plan_uninstall(home, read_profile(report.profile)).steps


def test_a_running_desktop_is_an_obstacle_only_to_a_change(dsh_home, home):
    app = DesktopApp(dsh_home)
    app.open_once()
    dsh_home.install(home, "desktop")
    profile = dsh_home.profile("desktop")
    with app.running():
        report = profile_status(home, read_profile(profile))
        assert (report.plugin.state, report.obstacle, report.problems) == (PluginState.INSTALLED, None, [])
        with pytest.raises(SiwcError, match="DESKTOP_RUNNING"):
            plan_uninstall(home, read_profile(profile))


@pytest.mark.skipif(sys.platform == "win32", reason="needs the slashes of a macOS path")
def test_a_temporary_place_on_macos_is_not_recorded(dsh_home, home, monkeypatch):
    monkeypatch.setattr(
        sys, "executable", "/private/var/T/AppTranslocation/1/d/SIWC Desktop.app/siwc-desktop"
    )
    with pytest.raises(SiwcError, match="APP_NOT_MOVED"):
        plan_install(home, read_profile(dsh_home.profile("sdk")))


def write_profile(dsh_home, name, *bundles):
    folder = dsh_home.path / "profiles" / name
    folder.mkdir(parents=True)
    (folder / "package.json").write_text(json.dumps({"dsh": {"profile": {"bundles": bundles}}}))
    return dsh_home.profile(name)


def test_uninstall_names_each_line_that_chooses_our_route(home, dsh_home):
    profile = write_profile(dsh_home, "sdk", PLUGIN_PACKAGE)
    own, shared = profile.patch_paths
    own.write_text(f"- id: acp\n  config:\n    provider: {PROVIDER_ID}\n    model: m\n")
    shared.write_text(
        f"- id: compaction-basic\n  config:\n    note: {PROVIDER_ID}\n    modelPolicies:\n"
        f"      - provider: other\n        summarizationProvider: {PROVIDER_ID}\n"
    )
    places = [
        warning.partition(", chooses")[0] for warning in plan_uninstall(home, read_profile(profile)).warnings
    ]
    assert places == [f"{own}, line 3", f"{shared}, line 6"]


def test_our_backend_in_the_homes_patch_is_a_fault_only_where_it_would_run(dsh_home, home):
    dsh_home.install(home, "web")
    web, bare = dsh_home.profile("web"), write_profile(dsh_home, "bare", "@deepseek-ai/dsh-base")
    work = write_profile(dsh_home, "work", "@deepseek-ai/dsh-base", "@deepseek-ai/dsh-web-app")
    shared = web.patch_paths[1]
    shared.write_text(preset("standard").replace(STOCK_BACKEND, OUR_BACKEND))
    [problem] = profile_status(home, read_profile(work)).problems
    assert (problem.code, problem.message.startswith(f"{shared}, line 22,")) == ("PLUGIN_MISSING", True)
    assert profile_status(home, read_profile(bare)).problems == []


def test_the_released_plugin_works_and_is_offered_an_update(dsh_home, home):
    profile = dsh_home.profile("sdk")
    current = plugin_package(current_launcher(home))
    released = read_files(RELEASE_0_1_0.plugin)
    packages.add_package(
        home.root, profile, current._replace(files={**released, PATCH: current.files[PATCH]})
    )
    status = profile_status(home, read_profile(profile))
    assert (status.connected, status.plugin.staleness) == (True, ("plugin-differs",))
    assert profile_coverage(home, profile).summary.startswith("Update the plugin")
    carry_out(home, status.plan)
    assert profile_status(home, read_profile(profile)).state == "ready"
    assert profile_coverage(home, profile).summary == "Compaction works on your plan."


def test_a_top_level_row_without_the_plugin_is_not_said_to_stop_sessions(dsh_home, home):
    profile = dsh_home.profile("sdk")
    create_profile(profile)
    profile.patch_paths[0].write_text(json.dumps(backend_rows({})))
    with SdkHost(dsh_home, other_provider_rows(dsh_home), provider="other", model="m") as host:
        assert host.session().run("hi").outcome == "completed"
    [problem] = profile_status(home, read_profile(profile)).problems
    assert "long sessions cannot be compacted" in problem.message
