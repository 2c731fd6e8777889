"""Tests of the built installer. `packaging/wine/release` runs them; the suite does not.

They install the app for the current user, so they belong in a Wine prefix.
"""

import json
import os
import subprocess
import winreg
from pathlib import Path

import psutil
import pytest
from PySide6.QtGui import QGuiApplication

from siwc_desktop import APP_NAME, __version__
from siwc_desktop.base.autostart import Autostart
from siwc_desktop.dsh.contract import PLUGIN_PACKAGE
from siwc_desktop.simulator import Reply, ToolCall
from siwc_desktop.ui.pages.registry import PAGES
from tests.packaging.journey import InstalledApp
from tests.support.hosts import SdkHost, has_left
from tests.support.waiting import until_blocking
from tests.windows.desktop import ask_to_close, started, window_of

DIST = Path(r"Z:\w\dist")
FOLDER = Path(os.environ["LOCALAPPDATA"], "Programs", APP_NAME)
SHORTCUT = Path(os.environ["APPDATA"], r"Microsoft\Windows\Start Menu\Programs", f"{APP_NAME}.lnk")
UNINSTALL_KEY = rf"Software\Microsoft\Windows\CurrentVersion\Uninstall\{APP_NAME}"
NOT_FOUND, KEY_DELETED = 2, 1018

#: None of Python's folders, so that the app can rely only on what it brought.
BARE_PATH = str(Path(os.environ["SYSTEMROOT"], "System32"))


def install():
    return subprocess.call([DIST / "siwc-desktop-setup.exe", "/S"], timeout=170)


def registered(value):
    try:
        with winreg.OpenKey(winreg.HKEY_CURRENT_USER, UNINSTALL_KEY) as key:
            return winreg.QueryValueEx(key, value)[0]
    except OSError as error:
        if error.winerror not in (NOT_FOUND, KEY_DELETED):
            raise
        return None


@pytest.fixture(scope="module")
def installed():
    assert install() == 0
    return FOLDER


@pytest.fixture
def app(installed, home, dsh_home):
    dsh_home.variables["PATH"] = BARE_PATH
    return InstalledApp(installed, home, dsh_home, QT_QPA_PLATFORM="windows")


def test_it_installs_for_the_user(app):
    assert (registered("DisplayVersion"), registered("InstallLocation")) == (__version__, str(FOLDER))
    assert SHORTCUT.exists()
    assert app.siwc("--version").strip() == f"siwc {__version__}"


@pytest.mark.parametrize("page", PAGES)
def test_each_page_opens(app, tmp_path, page):
    command = [FOLDER / "siwc-desktop.exe", "--demo", "--page", page]
    with started(command, env={**app.env, "TMPDIR": str(tmp_path)}) as process:
        window = window_of(process)
        until_blocking(lambda: any(tmp_path.glob("*/data/timing/*")), 90)
        screen = (QGuiApplication.instance() or QGuiApplication(["", "-platform", "windows"])).primaryScreen()
        assert screen.grabWindow(window).save(str(DIST / f"{page}.png"))
        assert [log.read_text() for log in tmp_path.glob("*/data/window.log")] == []
        ask_to_close(window)
        assert (process.communicate(timeout=60)[1], process.returncode) == ("", 0)


def test_it_serves_dsh_is_not_replaced_meanwhile_and_uninstalls(app, home, dsh_home, simulator):
    app.set_up()
    stored = b"".join(path.read_bytes() for path in home.root.rglob("*") if path.is_file())
    assert simulator.issued_tokens
    assert [token for token in simulator.issued_tokens if token.encode() in stored] == []

    (dsh_home.project / "a.txt").write_text("琥珀", encoding="utf-8")
    simulator.script("你好", Reply(ToolCall("read", {"file_path": "a.txt"})), "It is amber.")
    with SdkHost(dsh_home) as host:
        session = host.session()
        assert session.run("Hello").text == "你好"
        bridge = host.bridge()
        assert Path(bridge.exe()) == FOLDER / "siwc.exe"
        assert install() == 2  # NSIS's code for an aborted run.
        assert session.run("What is in a.txt?").text == "It is amber."
        assert host.bridge() == bridge
    assert "琥珀" in simulator.requests("responses")[-1].body["input"][-1]["output"]
    until_blocking(lambda: has_left(bridge))
    app.serve_a_session(simulator)
    until_blocking(lambda: not any(each.info["name"] == "siwc.exe" for each in psutil.process_iter(["name"])))

    entries = [Autostart(home.root / name) for name in ("a", "b", "of another copy")]
    for entry, folder in zip(entries, (FOLDER, FOLDER, DIST), strict=True):
        entry.turn_on([str(folder / "siwc-desktop.exe")])

    # The uninstaller hands over to a copy of itself, and returns at once.
    subprocess.check_call(registered("QuietUninstallString"), env=app.env)
    until_blocking(lambda: registered("DisplayName") is None, 120)
    assert (FOLDER.exists(), SHORTCUT.exists()) == (False, False)
    assert [entry.exists() for entry in entries] == [False, False, True]
    entries[-1].turn_off()
    assert PLUGIN_PACKAGE not in json.dumps(dsh_home.manifest("sdk"))
    assert (home.accounts_folder / "accounts.json").exists()
