import shutil
import site
import sys

import pytest
from msgspec.structs import replace

from siwc_desktop.base import yaml
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.home import Home
from siwc_desktop.dsh.compaction.prepare import prepare
from siwc_desktop.dsh.contract import PLUGIN_PACKAGE, PROVIDER_ID, bundle_package
from siwc_desktop.dsh.host.archives import Package
from siwc_desktop.dsh.host.packages import add_package, installed
from siwc_desktop.dsh.host.profile_files import read_profile
from siwc_desktop.dsh.plugin import launcher
from siwc_desktop.dsh.plugin.changes import carry_out, plan_install
from siwc_desktop.dsh.plugin.conflicts import find_conflicts
from siwc_desktop.dsh.plugin.launcher import bridge_command, current_launcher, plugin_package
from siwc_desktop.dsh.plugin.state import Staleness, plugin_status, require_supported
from siwc_desktop.dsh.states import PluginState
from tests.support.dsh import write_program
from tests.support.presets import preset, survey_of

ADAPTER = f"export const apply = (ctx) => ctx.llm.registerAdapter(['{PROVIDER_ID}'], {{}});"


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "data: #1 数据 😀 \u2028", "http://127.0.0.1:9")


@pytest.fixture
def profile(dsh_home):
    profile = dsh_home.profile("sdk")
    profile.folder.mkdir(parents=True)
    profile.manifest_path.write_text('{"dsh": {"profile": {"bundles": []}}}')
    return profile


def test_dsh_reads_back_exactly_what_was_recorded(dsh_home, home, profile):
    assert plugin_status(home, read_profile(profile)).state is PluginState.NOT_INSTALLED
    dsh_home.install(home)
    assert plugin_status(home, read_profile(profile)).state is PluginState.INSTALLED
    [row] = yaml.load(dsh_home.dump("sdk").stdout, "dump")
    assert row["config"] == {
        "command": [*bridge_command()],
        "home": str(home.root),
        "sandboxUrl": home.sandbox_url,
    }


@pytest.mark.parametrize(
    ("change", "expected", "named"),
    [
        ({"command": ("/moved/siwc", "bridge")}, Staleness.COMMAND_MISSING, "/moved/siwc"),
        ({"command": ("/bin/sh", "bridge")}, Staleness.COMMAND_DIFFERS, "/bin/sh"),
        ({"home": "/old/{data}"}, Staleness.DATA_FOLDER_DIFFERS, "/old/{data}"),
        ({"sandbox_url": None}, Staleness.SANDBOX_DIFFERS, "OpenAI"),
    ],
)
def test_a_stale_record_is_explained_and_installing_mends_it(
    dsh_home, home, profile, change, expected, named
):
    add_package(home.root, profile, plugin_package(replace(current_launcher(home), **change)))
    status = plugin_status(home, read_profile(profile))
    assert (status.state, status.staleness) == (PluginState.STALE, (expected,))
    assert named in status.explain(expected)
    dsh_home.install(home)
    assert plugin_status(home, read_profile(profile)).state is PluginState.INSTALLED


def test_an_older_or_missing_copy_is_stale(home, profile):
    files = plugin_package(current_launcher(home)).files
    add_package(home.root, profile, Package(PLUGIN_PACKAGE, {**files, "index.js": b"// older"}))
    assert plugin_status(home, read_profile(profile)).staleness == (Staleness.PLUGIN_DIFFERS,)
    shutil.rmtree(profile.shared_modules)
    assert plugin_status(home, read_profile(profile)).staleness == (Staleness.INCOMPLETE,)


def test_a_deleted_data_folder_is_mended_for_the_plugin_and_the_repair(dsh_home, tmp_path):
    home, bundle = Home(tmp_path / "data"), prepare(survey_of(preset())).bundle
    dsh_home.use_pnpm(True)
    dsh_home.install(home, "web")
    profile, name = dsh_home.profile("web"), bundle_package("web")
    add_package(home.root, profile, Package(name, bundle.files))
    order = dsh_home.manifest("web")["dsh"]
    installed(profile, name).archive.unlink()
    assert plugin_status(home, read_profile(profile)).staleness == (Staleness.ARCHIVE_MISSING,)

    shutil.rmtree(home.root)
    shutil.rmtree(dsh_home.user / "pnpm-store")
    moved = Home(tmp_path / "moved")
    carry_out(moved, plan_install(moved, read_profile(profile)))
    assert plugin_status(moved, read_profile(profile)).state is PluginState.INSTALLED
    found = installed(profile, name)
    assert (found.files, dsh_home.manifest("web")["dsh"]) == (bundle.files, order)
    assert found.archive.is_file()


@pytest.mark.skipif(sys.platform == "win32", reason="a symbolic link needs a privilege")
def test_every_way_of_starting_the_app_records_one_command(monkeypatch, tmp_path):
    def command_from(program):
        monkeypatch.setattr(sys, "executable", str(tmp_path / program))
        return bridge_command()

    (tmp_path / "python3.12").symlink_to(write_program(tmp_path / "python", ""))
    assert command_from("python3.12") == (str(tmp_path / "python"), "-I", "-m", "siwc_desktop", "bridge")
    assert command_from("python.exe")[0] == command_from("pythonw.exe")[0] == str(tmp_path / "pythonw.exe")
    monkeypatch.setattr(site, "getusersitepackages", lambda: launcher.__file__.partition("siwc_desktop")[0])
    assert command_from("python")[1:3] == ("-E", "-P")
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    assert (
        command_from("siwc-desktop.exe") == command_from("siwc.exe") == (str(tmp_path / "siwc.exe"), "bridge")
    )
    assert command_from("siwc-desktop") == (str(tmp_path / "siwc"), "bridge")


def test_chat_has_an_oldest_version_of_dsh_and_no_newest():
    for version in ("0.2.1-rc.2", "0.2.1-rc.10", "0.2.1", "0.2.9-alpha.1+build", "0.3.0-rc.1", "1.2.1"):
        require_supported(version)
    for version in ("0.2.1-rc.1", "0.2.1-beta.9", "0.1.9"):
        with pytest.raises(SiwcError, match=r"DSH_VERSION_UNSUPPORTED.*Update DSH"):
            require_supported(version)


def test_only_an_active_plugin_that_registers_the_provider_id_is_a_rival(dsh_home, home, profile):
    dsh_home.install(home)
    dsh_home.add_bundle("sdk", "caller", "- insert: [{id: a, name: caller}]", f"llm.stream('{PROVIDER_ID}')")
    dsh_home.add_bundle(
        "sdk", "other", "- insert: [{id: b, name: other}]", ADAPTER.replace(PROVIDER_ID, f"{PROVIDER_ID}-2")
    )
    dsh_home.add_bundle("sdk", "broken", "- [", ADAPTER)
    assert find_conflicts(read_profile(profile)) == ([], [])
    dsh_home.add_bundle("sdk", "@scope/rival", "- insert: [{id: c, name: '@scope/rival'}]", ADAPTER)
    assert [rival.bundle for rival in find_conflicts(read_profile(profile)).rivals] == ["@scope/rival"]
    profile.patch_paths[0].write_text("- {id: c, disabled: true}")
    assert find_conflicts(read_profile(profile)).rivals == []


def test_a_rival_in_the_users_own_patch_is_placed(profile):
    own, shared = profile.patch_paths
    (profile.folder / "mine.mjs").write_text(ADAPTER)
    text = "# mine\n- insert:\n  - {name: ./mine.mjs, config: !!js a()}\n"
    own.write_text(text, "utf-8-sig", newline="\r\n")
    shared.write_text(f"- id: llm-pi-ai\n  config: {{providers: {{{PROVIDER_ID}: {{}}}}}}\n")
    assert find_conflicts(read_profile(profile)) == (
        [("./mine.mjs", None, own, 3), ("llm-pi-ai", None, shared, 1)],
        [],
    )


@pytest.mark.parametrize(
    ("patch", "code", "words"),
    [
        ("[]\n- id: a\n", "YAML_INVALID", "line 2"),
        ("- id: @a/b\n", "YAML_INVALID", "line 1"),
        ("# nothing yet\n", "PATCH_NOT_A_LIST", "DSH cannot start"),
        ("- id: a\n- insert: {id: x, name: y}\n", "PATCH_NOT_A_LIST", "line 2: “insert”"),
        ("- insert:\n  -\n", "PATCH_NOT_A_LIST", "line 1: “insert”"),
        (f"- id: a\n- id: {PLUGIN_PACKAGE}\n  disabled: true\n", "PLUGIN_OVERRIDDEN", "line 2, switches"),
        (f"- id: {PLUGIN_PACKAGE}\n  config: {{home: x}}\n", "PLUGIN_OVERRIDDEN", "whole config"),
        (f"- insert: [{{id: x, name: {PLUGIN_PACKAGE}}}]\n", "PLUGIN_OVERRIDDEN", "a second time"),
    ],
)
def test_a_patch_that_stops_dsh_or_the_plugin_is_reported(profile, patch, code, words):
    profile.patch_paths[0].write_text(patch)
    [problem] = find_conflicts(read_profile(profile)).patch_problems
    assert problem.code == code
    assert words in problem.message
    assert str(profile.patch_paths[0]) in problem.message
    if code != "PLUGIN_OVERRIDDEN":
        assert profile.cli.run("--profile", "sdk", "--dump-config").code == 1


def test_a_rival_in_a_group_counts_while_the_group_is_on(profile):
    own, shared = profile.patch_paths
    (profile.folder / "mine.mjs").write_text(ADAPTER)
    own.write_text("- insert:\n  - id: g\n    group: true\n    config:\n    - {name: ./mine.mjs}\n")
    assert find_conflicts(read_profile(profile)).rivals == [("./mine.mjs", None, own, 5)]
    shared.write_text("- {id: g, disabled: true}")
    assert find_conflicts(read_profile(profile)).rivals == []
