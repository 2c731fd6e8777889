"""Starting at login, in registry keys of the test's own."""

import json
import os
import subprocess
import sys
import winreg
from pathlib import Path

import pytest

from siwc_desktop.base.autostart import Autostart, windows
from siwc_desktop.base.errors import SiwcError


@pytest.fixture
def keys(monkeypatch):
    names = [rf"Software\siwc-test-{os.getpid()}-{name}" for name in ("run", "approved")]
    monkeypatch.setattr(windows, "_RUN", names[0])
    monkeypatch.setattr(windows, "_APPROVED", names[1])
    with (
        winreg.CreateKey(winreg.HKEY_CURRENT_USER, names[0]) as run,
        winreg.CreateKey(winreg.HKEY_CURRENT_USER, names[1]) as approved,
    ):
        yield run, approved
    for name in names:
        winreg.DeleteKey(winreg.HKEY_CURRENT_USER, name)


@pytest.mark.parametrize("folder", [r"C:\my data", r"C:\100% $a & b^", r"C:\数据", "C:\\"])
def test_windows_starts_exactly_the_command_with_no_console(keys, tmp_path, folder):
    (script := tmp_path / "a.py").write_text(
        "import json, sys\nwith open(__file__[:-2] + 'out', 'w') as file: json.dump(sys.argv, file)"
    )
    (entry := Autostart(Path(folder))).turn_on([sys.executable, str(script)])
    _, line, kind = winreg.EnumValue(keys[0], 0)
    assert (kind, line.split('"')[1]) == (winreg.REG_SZ, str(Path(sys.executable).with_name("pythonw.exe")))
    subprocess.run(line, check=True)
    assert json.loads(script.with_suffix(".out").read_text())[1:] == ["--hidden", "--data-folder", folder]
    assert entry.is_on()


def test_the_switch_in_settings_counts_and_only_our_value_is_deleted(keys):
    run, approved = keys
    ours, other = Autostart(Path(r"C:\a")), Autostart(Path(r"C:\b"))
    other.turn_on([sys.executable])
    ours.turn_on([sys.executable])
    name = ours.location.rpartition("\\")[2]
    winreg.SetValueEx(approved, name, 0, winreg.REG_BINARY, b"\3" + bytes(11))
    assert (ours.exists(), ours.is_on()) == (True, False)
    ours.turn_on([sys.executable])
    assert ours.is_on()
    ours.turn_off()
    assert (ours.exists(), other.is_on(), winreg.QueryInfoKey(run)[1]) == (False, True, 1)


@pytest.mark.parametrize("folder", [r"C:\%SYSTEMROOT%", "C:\\" + "a" * 240])
def test_a_command_that_windows_would_change_or_skip_is_refused(keys, folder):
    with pytest.raises(SiwcError, match="too long or too unusual"):
        Autostart(Path(folder)).turn_on([sys.executable])
    assert winreg.QueryInfoKey(keys[0])[1] == 0
