import json
import os
import sys
from pathlib import Path

import pytest

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.dsh.host.discovery import own_programs
from siwc_desktop.dsh.host.location import location_file
from siwc_desktop.dsh.host.profiles import dsh_home, find_dsh, save_location
from tests.support.dsh import TOOLS, find_with, write_program

DESKTOP = "Applications/DeepSeek Harness.app/Contents/Resources/runtime/cli/bin/dsh"
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="uses the folders and scripts of Unix")


@pytest.fixture
def env(without_dsh, tmp_path):
    return {**without_dsh, "SIWC_HOME": str(tmp_path / "data")}


def npm_dsh(folder, packages, version="0.2.1"):
    """As npm's: it runs only if PATH leads to a node."""
    manifest = packages / "node_modules" / "@deepseek-ai" / "dsh" / "package.json"
    manifest.parent.mkdir(parents=True)
    manifest.write_text(json.dumps({"version": version}))
    return write_program(folder / "dsh", f"exec node {version}")


def under_nvm(env, node, dsh=None):
    prefix = Path(env["HOME"], ".nvm", "versions", "node", node)
    write_program(prefix / "bin" / "node", f'echo "$1+{node}"')
    return npm_dsh(prefix / "bin", prefix / "lib", dsh) if dsh else None


def under_npx(env, name, dsh):
    folder = Path(env["HOME"], ".npm", "_npx", name)
    return npm_dsh(folder / "node_modules" / ".bin", folder, dsh)


def refusal(action):
    with pytest.raises(SiwcError) as raised:
        action()
    return raised.value


@posix_only
def test_each_place_is_tried_in_order(env, tmp_path, monkeypatch):
    monkeypatch.setattr("siwc_desktop.dsh.host.discovery.own_programs", lambda: tmp_path / "own")
    saved = write_program(tmp_path / "saved", "echo 0.2.1")
    save_location(env, str(saved), None)
    chosen = write_program(tmp_path / "chosen", "")
    assert find_dsh({**env, "SIWC_DSH": str(chosen)}, "darwin").cli.path == chosen
    for command in [
        saved,
        write_program(tmp_path / "bin" / "dsh", ""),
        write_program(tmp_path / "user" / DESKTOP, ""),
        under_nvm(env, "v22.20.0", "0.2.1"),
        under_npx(env, "ab", "9.0.0"),
        write_program(tmp_path / "own" / "dsh", ""),
    ]:
        assert find_dsh(env, "darwin").cli.path == command
        command.unlink()
    assert str(saved) in refusal(lambda: find_dsh(env, "darwin")).message


def test_the_runtime_installed_beside_the_app_is_found(monkeypatch):
    monkeypatch.setattr("siwc_desktop.dsh.host.discovery.own_programs", own_programs)
    assert find_with({}).cli.path.parent == TOOLS


@pytest.mark.parametrize(
    ("platform", "variable", "command"),
    [
        ("linux", "NVM_DIR", "versions/node/v24.1.0/bin/dsh"),
        ("linux", "HOME", ".local/share/fnm/node-versions/v24.1.0/installation/bin/dsh"),
        ("linux", "HOME", ".volta/bin/dsh"),
        ("linux", "XDG_DATA_HOME", "mise/installs/node/24.1.0/bin/dsh"),
        ("linux", "HOME", ".asdf/installs/nodejs/24.1.0/bin/dsh"),
        ("linux", "npm_config_cache", "_npx/ab/node_modules/.bin/dsh"),
        ("win32", "APPDATA", "nvm/v24.1.0/dsh.cmd"),
        ("win32", "APPDATA", "fnm/node-versions/v24.1.0/installation/dsh.cmd"),
        ("win32", "LOCALAPPDATA", "npm-cache/_npx/ab/node_modules/.bin/dsh.cmd"),
    ],
)
def test_each_tools_folder_is_searched(tmp_path, platform, variable, command):
    base = tmp_path / "张 [三]"
    assert write_program(base / command, "") == find_with({variable: str(base)}, platform).cli.path


def test_desktop_is_found_where_its_installer_recorded_it(tmp_path, monkeypatch):
    command = write_program(tmp_path / "my apps" / "resources/runtime/cli/bin/dsh.cmd", "")
    folders = ["", str(tmp_path / "other"), f'"{tmp_path / "my apps"}"']
    monkeypatch.setattr("siwc_desktop.dsh.host.desktop.registered_apps", lambda: folders)
    assert find_with({}, "win32").desktop_cli.path == command


@posix_only
def test_the_newest_dsh_runs_with_the_node_and_pnpm_beside_it(env, tmp_path):
    write_program(tmp_path / "bin" / "node", "exit 1")
    older = under_nvm(env, "v24.1.0", "0.2.2-rc.9")
    newest = under_nvm(env, "v22.20.0", "0.2.2-rc.10")
    pnpm = write_program(newest.with_name("pnpm"), "")
    cli = find_dsh(env).cli
    assert (cli.version, cli.pnpm) == ("0.2.2-rc.10+v22.20.0", pnpm)

    link = tmp_path / "link"
    link.symlink_to(older)
    for chosen in (older, link):
        assert find_dsh({**env, "SIWC_DSH": str(chosen)}).cli.version == "0.2.2-rc.9+v24.1.0"


@posix_only
def test_npxs_copy_gets_a_node_that_is_new_enough(env, tmp_path):
    under_npx(env, "ff", "0.2.1")
    under_npx(env, "00", "0.2.3")
    write_program(tmp_path / "bin" / "node", 'echo "$1+system"')
    under_nvm(env, "v9.11.2")
    assert find_dsh(env).cli.version == "0.2.3+system"
    under_nvm(env, "v24.1.0")
    assert find_dsh(env).cli.version == "0.2.3+v24.1.0"


@posix_only
def test_a_saved_location_that_is_gone_is_explained_and_passed_over(env, tmp_path):
    del env["DSH_HOME"]
    saved, home = write_program(tmp_path / "saved", "echo 0.2.1"), tmp_path / "主页"
    home.mkdir()
    save_location(env, str(saved), None)
    save_location(env, None, home)
    dsh = find_dsh(env)
    assert (dsh.cli.path, dsh.home, dsh_home(env), dsh.saved.problem) == (saved, home, home, None)
    assert find_dsh({**env, "DSH_HOME": str(tmp_path)}).home == tmp_path

    home.rmdir()
    assert find_dsh(env).home == Path("~/.dsh").expanduser()
    assert str(home) in find_dsh(env).saved.problem.message
    saved.unlink()
    other = write_program(tmp_path / "bin" / "dsh", "")
    assert find_dsh(env).cli.path == other
    assert str(saved) in find_dsh(env).saved.problem.message


@posix_only
def test_only_a_working_dsh_or_the_desktop_app_is_saved(env, tmp_path):
    other = write_program(tmp_path / "other", "echo hello")
    for command in (other, tmp_path, tmp_path / "gone", "dsh", "", "~nobody-here/dsh", "/" + "x" * 5000):
        assert refusal(lambda: save_location(env, str(command), None)).code == "DSH_UNUSABLE"  # noqa: B023
    assert refusal(lambda: save_location(env, None, other)).code == "DSH_UNUSABLE"
    assert not location_file(tmp_path / "data").path.exists()

    command = write_program(tmp_path / DESKTOP, "echo 0.2.1")
    save_location(env, os.fspath(command.parents[5]), None)
    assert find_dsh(env).desktop_cli.path == command
