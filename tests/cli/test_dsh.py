import codecs
import json
import subprocess
import sys

import pytest

from siwc_desktop.dsh.contract import PLUGIN_PACKAGE, PROVIDER_ID
from siwc_desktop.dsh.host.manifest_edits import create_profile
from tests.support.commands import Siwc
from tests.support.dsh import DshHome, write_program


@pytest.fixture
def siwc(home, dsh_home):
    return Siwc(home, **dsh_home.variables)


class SiwcAlone(Siwc):
    """As if DSH's runtime were not installed beside it."""

    def start(self, *arguments):
        program = (
            "from siwc_desktop.dsh.host import discovery; discovery.own_programs = discovery.Path\n"
            "from siwc_desktop.cli.main import main; main()"
        )
        command = [sys.executable, "-c", program, *map(str, arguments)]
        return subprocess.Popen(command, env=self.env, stdin=-1, stdout=-1, stderr=-1, encoding="utf-8")


def bundles(dsh_home, profile):
    return dsh_home.manifest(profile)["dsh"]["profile"]["bundles"]


def test_install_shows_the_change_and_asks_first(siwc, dsh_home, home):
    declined = siwc("dsh", "install", "--profile", "sdk", stdin="n\n", expect=1)
    assert str(dsh_home.profile("sdk").manifest_path) in declined.stdout
    assert dsh_home.snapshot() == {}
    assert "compaction" not in siwc("dsh", "install", "--profile", "sdk", stdin="y\n").stdout.splitlines()[-1]

    before = dsh_home.snapshot()
    status = siwc.json("dsh", "status")
    [profile] = status["profiles"]
    assert (status["version"], profile["state"], profile["route"]) == (
        "0.2.1-rc.2",
        "installed",
        "shared-folder",
    )
    assert profile["recorded"]["home"] == str(home.root)
    assert (profile["overall"], profile["compaction"], profile["compactionRepaired"]) == (
        "ready",
        None,
        False,
    )
    assert dsh_home.snapshot() == before


def test_two_installs_at_once_both_succeed(home, tmp_path):
    dsh_home = DshHome(tmp_path, pnpm=True)
    create_profile(dsh_home.profile("sdk"))
    siwc = Siwc(home, **dsh_home.variables)
    runs = [siwc.start("dsh", "install", "--profile", "sdk", "--yes") for _ in range(2)]
    first, second = sorted((run.communicate()[1], run.returncode) for run in runs)
    assert first == ("", 0)
    assert second in (("", 0), ("Waiting for another SIWC Desktop process to finish.\n", 0))
    assert bundles(dsh_home, "sdk").count(PLUGIN_PACKAGE) == 1


def test_a_rival_is_switched_off_only_on_request(siwc, dsh_home):
    create_profile(dsh_home.profile("sdk"))
    dsh_home.add_bundle(
        "sdk", "rival", "- insert: [{id: r, name: rival}]", f"registerAdapter(['{PROVIDER_ID}'])"
    )
    assert "--profile sdk --replace" in siwc("dsh", "status").stdout
    assert "ROUTE_TAKEN" in siwc("dsh", "install", "--profile", "sdk", "--yes", expect=1).stderr
    siwc("dsh", "install", "--profile", "sdk", "--yes", "--replace")
    assert bundles(dsh_home, "sdk")[2:] == [PLUGIN_PACKAGE]


def test_uninstalling_everywhere_warns_and_goes_on_past_a_failure(siwc, dsh_home, home):
    for name in ("web", "sdk", "acp"):
        dsh_home.install(home, name)
    broken, own = dsh_home.profile("web").manifest_path, dsh_home.profile("sdk").patch_paths[0]
    broken.write_bytes(codecs.BOM_UTF8 + broken.read_bytes())
    own.write_text(json.dumps([{"insert": [{"id": "mine", "name": f"{PLUGIN_PACKAGE}/compaction"}]}]))

    failed = siwc("dsh", "uninstall", "--all", "--yes", "--quiet", expect=1)
    assert failed.stdout == ""
    assert "PROFILE_HAS_BOM" in failed.stderr
    assert f"Warning: {own}, line 1" in failed.stderr
    assert PLUGIN_PACKAGE not in bundles(dsh_home, "sdk") + bundles(dsh_home, "acp")

    broken.write_bytes(broken.read_bytes().removeprefix(codecs.BOM_UTF8))
    assert "removed from profile web" in siwc("dsh", "uninstall", "--all", "--yes").stdout
    assert list(dsh_home.profile("web").shared_modules.iterdir()) == []


def test_without_dsh_uninstalling_everywhere_succeeds_only_if_nothing_is_left(home, tmp_path):
    siwc = SiwcAlone(home, PATH=str(tmp_path), HOME=str(tmp_path), DSH_HOME=str(tmp_path))
    assert "DSH_NOT_FOUND" in siwc("dsh", "status", expect=1).stderr
    assert "nothing to remove" in siwc("dsh", "uninstall", "--all", "--yes").stdout
    siwc("dsh", "uninstall", "--yes", expect=2)
    assert siwc.json("dsh", "uninstall", "--all", "--yes") == []

    (profile := tmp_path / "profiles" / "web").mkdir(parents=True)
    (profile / "package.json").write_text(json.dumps({"dsh": {"profile": {"bundles": [PLUGIN_PACKAGE]}}}))
    assert "DSH_NOT_FOUND" in siwc("dsh", "uninstall", "--all", "--yes", expect=1).stderr


def test_json_leaves_the_plan_to_standard_error(home, dsh_home):
    siwc = Siwc(home, **dsh_home.variables)
    assert siwc.json("dsh", "install", "--profile", "sdk", "--yes")["route"] == "shared-folder"
    (removed,) = siwc.json("dsh", "uninstall", "--profile", "sdk", "--yes")
    assert (removed["name"], removed["route"]) == ("sdk", None)


def test_a_located_dsh_is_used_until_it_is_gone_or_forgotten(home, dsh_home, tmp_path):
    siwc = SiwcAlone(home, PATH=str(tmp_path), HOME=str(tmp_path), DSH_HOME="")
    command = write_program(tmp_path / "far" / "dsh", f'exec "{dsh_home.command}" "$@"')
    assert "DSH_UNUSABLE" in siwc("dsh", "locate", tmp_path, expect=1).stderr
    siwc("dsh", "locate", command, "--home", dsh_home.path)
    status = siwc.json("dsh", "status")
    assert (status["command"], status["home"]) == (str(command), str(dsh_home.path))
    assert [each["name"] for each in status["profiles"]] == ["web", "headless", "sdk", "sdk-minimal", "acp"]

    command.unlink()
    assert f"is gone: {command}" in siwc("dsh", "status", expect=1).stderr
    assert siwc.json("dsh", "locate", "--forget") == {"command": None, "home": None, "problem": None}


def test_status_does_not_import_the_self_test(siwc):
    siwc.env["PYTHONPROFILEIMPORTTIME"] = "1"
    imported = siwc("dsh", "status").stderr
    assert "siwc_desktop.dsh.status" in imported
    assert "selftest" not in imported
    assert "simulator" not in imported
    assert "verify" in siwc("dsh", "--help").stdout
