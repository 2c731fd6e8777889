import os
import re
import sys
from pathlib import Path

import pytest

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.dsh.host.manifest import InstallMethod
from siwc_desktop.dsh.host.packages import install_method
from siwc_desktop.dsh.host.process import batch_command, run_program
from siwc_desktop.dsh.host.profile_files import read_profile
from tests.support.dsh import DesktopApp, find_with, write_program

WINDOWS_CLI = "DeepSeek Harness/resources/runtime/cli/bin/dsh.cmd"
MACOS_CLI = "Applications/DeepSeek Harness.app/Contents/Resources/runtime/cli/bin/dsh"


@pytest.fixture
def user(tmp_path):
    return tmp_path / "张 三 & co"


def make_profiles(home, *names):
    for name in names:
        (home / "profiles" / name).mkdir(parents=True)
        (home / "profiles" / name / "package.json").write_text("{}")


def code_of(action):
    with pytest.raises(SiwcError) as raised:
        action()
    return raised.value.code


def test_the_real_runtime_reports_its_version_and_is_left_untouched(dsh_home):
    dsh = dsh_home.find()
    assert dsh.cli.version == "0.2.1-rc.2"
    assert [(profile.name, profile.exists) for profile in dsh.profiles()] == [("web", False)]
    assert [each.name for each in dsh.offered_profiles()] == ["web", "headless", "sdk", "sdk-minimal", "acp"]
    assert list(dsh_home.path.iterdir()) == []


@pytest.mark.parametrize(
    ("platform", "variable", "command"),
    [
        ("win32", "LOCALAPPDATA", f"Programs/{WINDOWS_CLI}"),
        ("darwin", "HOME", MACOS_CLI),
    ],
)
def test_desktop_is_found_in_its_usual_places(user, platform, variable, command):
    write_program(user / command, "")
    make_profiles(user / ".dsh", "zeta", "sdk", "desktop", "web", "node_modules")
    dsh = find_with({variable: str(user), "DSH_HOME": str(user / ".dsh")}, platform)
    assert [profile.name for profile in dsh.profiles()] == ["desktop", "web", "sdk", "zeta"]
    assert {profile.cli.path for profile in dsh.profiles()} == {user / command}
    assert dsh.cli.has_pnpm()
    assert dsh.profile("Desktop").is_desktop


def test_a_plain_command_never_manages_the_desktop_profile(user):
    plain = write_program(user / "npm" / "dsh.cmd", "")
    write_program(user / "npm" / "dsh", "")  # npm's shim for Unix shells, which Windows cannot start
    make_profiles(user / ".dsh", "desktop", "web")
    environ = {"PATH": f'"{plain.parent}"', "LOCALAPPDATA": str(user), "DSH_HOME": str(user / ".dsh")}
    assert [profile.name for profile in find_with(environ, "win32").profiles()] == ["web"]
    assert code_of(lambda: find_with(environ, "win32").profile("desktop")) == "DESKTOP_NOT_FOUND"

    own = write_program(user / "Programs" / WINDOWS_CLI, "")
    commands = {
        each.name: (each.cli.path, each.cli.has_pnpm()) for each in find_with(environ, "win32").profiles()
    }
    assert commands == {"desktop": (own, True), "web": (plain, False)}


@pytest.mark.skipif(sys.platform == "win32", reason="a symbolic link needs a privilege")
def test_desktops_link_on_path_is_recognised(user):
    (user / "bin").mkdir(parents=True)
    (user / "bin" / "dsh").symlink_to(write_program(user / "elsewhere" / MACOS_CLI, ""))
    assert find_with({"PATH": str(user / "bin")}, "darwin").desktop_cli.path == user / "bin" / "dsh"


def test_the_current_folder_is_never_searched(user, monkeypatch):
    write_program(user / "dsh.exe", "")
    monkeypatch.chdir(user)
    assert code_of(lambda: find_with({"PATH": f".{os.pathsep}"}, "win32")) == "DSH_NOT_FOUND"


def test_a_chosen_command_wins_and_a_wrong_one_is_named(user):
    chosen, other = write_program(user / "my-dsh", "echo hello"), write_program(user / "dsh", "")
    for value in (f'"{chosen}"', chosen.name):
        assert find_with({"SIWC_DSH": value, "PATH": str(other.parent)}).cli.path == chosen
    assert code_of(lambda: find_with({"SIWC_DSH": str(chosen)}).cli.version) == "DSH_UNUSABLE"
    assert code_of(lambda: find_with({"SIWC_DSH": str(user / "gone"), "PATH": str(user)})) == "DSH_UNUSABLE"


@pytest.mark.parametrize("name", ["wbe", "", "..", "../web", "node_modules"])
def test_an_unknown_profile_is_refused_rather_than_created(dsh_home, name):
    assert code_of(lambda: dsh_home.profile(name)) == "PROFILE_UNKNOWN"


def test_desktop_must_have_been_opened_and_be_closed(dsh_home):
    app = DesktopApp(dsh_home)
    profile = dsh_home.profile("desktop")
    assert code_of(profile.require_changeable) == "DESKTOP_NEVER_OPENED"
    app.open_once()
    with app.running():
        assert code_of(profile.require_changeable) == "DESKTOP_RUNNING"
    profile.require_changeable()
    with app.running_its_command():
        profile.require_changeable()


def test_on_windows_the_task_list_tells_whether_desktop_runs(user):
    write_program(user / "Programs" / WINDOWS_CLI, "")
    make_profiles(user / ".dsh", "desktop")
    environ = {"LOCALAPPDATA": str(user), "DSH_HOME": str(user / ".dsh"), "SYSTEMROOT": str(user)}
    profile = find_with(environ, "win32").profile("desktop")
    write_program(user / "System32" / "tasklist.exe", """echo '"DeepSeek Harness.exe","812","Console","1"'""")
    assert code_of(profile.require_changeable) == "DESKTOP_RUNNING"
    powershell = user / "System32" / "WindowsPowerShell" / "v1.0" / "powershell.exe"
    app = r'"C:\resources\DeepSeek Harness.exe"'
    command = rf'{app} "C:\resources\resources\runtime\cli\bin.js" web'
    write_program(powershell, f"cat <<'END'\n{command}\n{app}\nEND")
    assert code_of(profile.require_changeable) == "DESKTOP_RUNNING"
    write_program(powershell, f"cat <<'END'\n{command}\n\nEND")
    profile.require_changeable()
    powershell.unlink()
    write_program(user / "System32" / "tasklist.exe", r"printf '\320\305\317\242: \303\273\323\320\r\n'")
    profile.require_changeable()


def test_a_batch_file_gets_its_words_through_variables():
    script, words = Path(r"C:\张 三 (x86)\dsh.cmd"), ["add", r"C:\100%PATH% & ^!\a.tgz"]
    line, environ = batch_command(script, words, {"SYSTEMROOT": "W"})
    assert line.endswith(' /d /v:off /s /c ""%SIWC_WORD_0%" "%SIWC_WORD_1%" "%SIWC_WORD_2%""')
    assert [environ[name] for name in re.findall("%(.+?)%", line)] == [str(script), *words]
    with pytest.raises(ValueError, match="quotes"):
        batch_command(script, ['a" & b'], {})


def test_a_program_starts_in_an_empty_folder_without_input(user, monkeypatch):
    program = write_program(user / "program", 'ls -A; cat; echo "$1" >&2; exit 3')
    (user / ".env").write_text("A=1")
    monkeypatch.chdir(user)
    assert run_program(program, ["数 据 $HOME"], os.environ, 30) == (3, "", "数 据 $HOME\n")


def test_a_program_that_hangs_or_cannot_start_is_reported(user):
    program = write_program(user / "program", "exec sleep 600")
    assert code_of(lambda: run_program(program, [], os.environ, 0.05)) == "DSH_TIMEOUT"
    program.chmod(0o644)
    assert code_of(lambda: run_program(program, [], os.environ, 30)) == "DSH_UNUSABLE"


def test_a_pnpm_that_cannot_run_counts_as_none_until_it_is_mended(user):
    write_program(user / "dsh", "")
    pnpm = write_program(user / "pnpm", 'echo >> "$0.runs"; exit 1')
    profile = find_with({"PATH": str(user), "DSH_HOME": str(user / ".dsh")}).profile("web")
    assert install_method(read_profile(profile), "sample", trial=False) is InstallMethod.PLUGIN_MANAGER
    assert not (user / "pnpm.runs").exists()
    assert install_method(read_profile(profile), "sample") is InstallMethod.SHARED_FOLDER

    write_program(pnpm, 'echo >> "$0.runs"')
    assert (
        install_method(read_profile(profile), "sample")
        is install_method(read_profile(profile), "sample")
        is InstallMethod.PLUGIN_MANAGER
    )
    assert (user / "pnpm.runs").read_text() == "\n\n"
