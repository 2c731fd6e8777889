"""The login entries of Linux and macOS. tests/windows has Windows'."""

import plistlib
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from siwc_desktop.base import autostart
from siwc_desktop.base.autostart import Autostart
from siwc_desktop.base.autostart.macos import LaunchAgent
from siwc_desktop.base.autostart.xdg import DesktopEntry
from siwc_desktop.base.errors import SiwcError
from tests.support.autostart import *  # noqa: F403 (fixtures)
from tests.support.waiting import until_blocking

pytestmark = [
    pytest.mark.skipif(sys.platform == "win32", reason="its entry is in the registry"),
    pytest.mark.usefixtures("login_entries"),
]
NAMES = ["plain", "my apps", "100% %f %%", "$HOME `id` 'a' \"b\"", "a=b", "a;b&<c>#~(d)*?", "数据 папка"]
INTEGRATE = Path(__file__).parents[2] / "packaging" / "linux" / "integrate"


@pytest.fixture(params=[DesktopEntry, LaunchAgent])
def system(request, monkeypatch):
    monkeypatch.setattr(autostart, "SystemEntry", request.param)
    return request.param


def program_in(folder):
    """It writes its arguments to a file beside itself."""
    folder.mkdir(exist_ok=True)
    program = folder / "siwc-desktop"
    program.write_text('#!/bin/sh\nprintf "%s\\n" "$@" > "$0.tmp" && mv "$0.tmp" "$0.out"\n')
    program.chmod(0o755)
    return program


@pytest.mark.parametrize("launcher", ["gio launch", "dex"])
@pytest.mark.parametrize("name", NAMES)
def test_the_desktop_starts_exactly_the_command(tmp_path, name, launcher):
    if sys.platform != "linux" or not shutil.which(launcher.split()[0]):
        pytest.skip("that launcher is not installed")
    program, entry = program_in(tmp_path / name), Autostart(tmp_path / name)
    entry.turn_on([str(program), "-m", "a.b"])
    if shutil.which("desktop-file-validate"):
        assert subprocess.check_output(["desktop-file-validate", entry.location]) == b""
    subprocess.run([*launcher.split(), entry.location], check=True)
    until_blocking((given := program.with_suffix(".out")).exists)
    assert given.read_text().splitlines() == ["-m", "a.b", "--hidden", "--data-folder", str(tmp_path / name)]


def test_the_launch_agent_runs_at_login(tmp_path, monkeypatch):
    monkeypatch.setattr(autostart, "SystemEntry", LaunchAgent)
    folder = tmp_path / " ".join(NAMES)
    (entry := Autostart(folder)).turn_on(["/Applications/SIWC Desktop.app/Contents/MacOS/siwc-desktop"])
    path = Path(entry.location)
    job = plistlib.loads(path.read_bytes())
    assert (path.parent, path.name) == (Path.home() / "Library" / "LaunchAgents", f"{job['Label']}.plist")
    assert job["ProgramArguments"][1:] == ["--hidden", "--data-folder", str(folder)]
    assert (job["RunAtLoad"], "KeepAlive" in job) == (True, False)


@pytest.mark.parametrize("name", [*NAMES, "back\\slash\\"])
def test_each_data_folder_has_its_own_entry(system, tmp_path, login_entries, name):
    program, ours, other = program_in(tmp_path / name), Autostart(tmp_path / name), Autostart(tmp_path)
    other.turn_on(["/bin/sh"])
    assert not ours.is_on()
    ours.turn_on([str(program)])
    (link := tmp_path / "link").symlink_to(tmp_path / name)
    assert (ours.is_on(), Autostart(link).is_on()) == (True, True)
    ours.turn_off()
    assert (ours.is_on(), login_entries()) == (False, [Path(other.location)])


def test_an_entry_that_would_start_nothing_is_off_and_can_be_turned_on_again(system, tmp_path):
    program, entry = program_in(tmp_path), Autostart(tmp_path)
    path = Path(entry.location)
    switches = {
        DesktopEntry: [("Terminal=false", "Hidden=true"), ("Terminal", "X-GNOME-Autostart-enabled")],
        LaunchAgent: [("AbandonProcessGroup", "Disabled")],
    }
    for old, new in switches[system]:
        entry.turn_on([str(program)])
        assert entry.is_on()
        path.write_text(path.read_text().replace(old, new))
        assert (entry.exists(), entry.is_on()) == (True, False)
    entry.turn_on([str(program)])
    program.unlink()
    assert (entry.exists(), entry.is_on()) == (True, False)


@pytest.mark.parametrize(
    "content", [b"", b"\xff\0", b"<?xml version='1.0'?><plist><dict>", b"[Desktop Entry]\nExec=editor\n"]
)
def test_a_file_that_is_not_ours_stays(system, tmp_path, content):
    (entry := Autostart(tmp_path)).turn_on([sys.executable])
    Path(entry.location).write_bytes(content)
    entry.turn_off()
    assert (entry.is_on(), Path(entry.location).read_bytes()) == (False, content)


@pytest.mark.parametrize("program", ["/a\nHidden=true", "/caf\udce9", "/private/AppTranslocation/1/app"])
def test_a_path_that_could_not_start_is_refused(system, tmp_path, login_entries, program):
    with pytest.raises(SiwcError, match="login"):
        Autostart(tmp_path).turn_on([program])
    assert login_entries() == []


@pytest.mark.skipif(sys.platform != "linux", reason="the script is Linux's")
@pytest.mark.parametrize("name", [*NAMES, "back\\slash\\"])
def test_taking_the_app_out_of_the_menu_ends_its_start_at_login(tmp_path, login_entries, monkeypatch, name):
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    Autostart(tmp_path / "a").turn_on([str(program_in(tmp_path / name))])
    (other := Autostart(tmp_path / "b")).turn_on([str(program_in(tmp_path / "another copy"))])
    (tmp_path / name / "share").mkdir()
    subprocess.run([shutil.copy(INTEGRATE, tmp_path / name), "--remove"], check=True, capture_output=True)
    assert login_entries() == [Path(other.location)]
